//! Two ends of a link whose every drop and delay is known.

use tickscope_analysis::join::{End, EndSummary, JoinError, Joined, PacketFate, join};
use tickscope_analysis::summary::ConnectionReport;
use tickscope_model::*;

use crate::common::{Script, ms};

#[derive(Clone, Copy)]
struct Link {
    seed: u64,
    hashed: bool,
    sequence_bits: Option<u8>,
    relay_bytes: u32,
}

const LINK: Link = Link { seed: 1, hashed: true, sequence_bits: Some(16), relay_bytes: 0 };

/// The delay of each packet of each direction, or none if it was lost.
type Log = [Vec<Option<Micros>>; 2];

/// The server's clock is an hour ahead, and gains 100 ppm.
fn on_server(time: Micros) -> Micros {
    Micros::from_secs(3_600) + time + time / 10_000
}

fn play(link: Link) -> (Script, Script, Log) {
    let mut random = fastrand::Rng::with_seed(link.seed);
    let (mut client, mut server) = (Script::new(Role::Client), Script::new(Role::Server));
    let mut log = Log::default();
    for (n, direction) in (0..3_000).flat_map(|n| Direction::BOTH.map(|way| (n, way))) {
        let packet = Packet::new(direction, random.u32(40..80))
            .with_sequence(link.sequence_bits.map(|bits| Sequence::new(n as u64, bits)))
            .with_content_hash(link.hashed.then(|| random.u64(..)));
        let mut record = |at_client, time, packet| match at_client {
            true => client.packet(time, packet),
            false => server.packet(on_server(time), packet),
        };
        record(direction == Direction::Up, ms(20) * n, packet.clone());
        let lost = (10..2_990).contains(&n) && random.u8(..10) == 0;
        let delay = (!lost).then(|| ms(30) + Micros(random.i64(0..30_000)));
        log[direction.index()].push(delay);
        let copy = delay.filter(|_| n % 100 == 0).map(|delay| delay + ms(3));
        for delay in delay.into_iter().chain(copy) {
            let content_hash = packet.content_hash.map(|hash| hash ^ u64::from(link.relay_bytes));
            let mut packet = packet.clone().with_content_hash(content_hash);
            packet.bytes += link.relay_bytes;
            record(direction == Direction::Down, ms(20) * n + delay, packet);
        }
    }
    (client, server, log)
}

fn joined(first: &Script, second: &Script) -> Result<Joined, JoinError> {
    join(&first.play(End::new()), &second.play(End::new()))
}

fn summary(first: &Script, second: &Script) -> ConnectionReport {
    let ends = [first, second].map(|end| end.play(EndSummary::new()));
    joined(first, second).unwrap().summary([&ends[0], &ends[1]]).connections.remove(0)
}

#[test]
fn each_fate_and_delay_is_found_by_content_or_by_sequence() {
    for link in [
        LINK,
        Link { sequence_bits: None, ..LINK },
        Link { hashed: false, ..LINK },
        Link { hashed: false, sequence_bits: Some(8), ..LINK },
        Link { relay_bytes: 4, ..LINK },
    ] {
        let (client, server, log) = play(link);
        let pair = joined(&server, &client).unwrap().pairs.remove(0);
        assert_eq!(pair.by_content, link.hashed && link.relay_bytes == 0);
        assert!((pair.clock.offset() - on_server(Micros::ZERO)).abs() < ms(1));
        assert!((pair.clock.drift_ppm().unwrap() - 100.0).abs() < 5.0);
        for (direction, log) in Direction::BOTH.into_iter().zip(&log) {
            assert_eq!(pair.journeys(direction).len(), log.len());
            for (journey, truth) in pair.journeys(direction).iter().zip(log) {
                match (journey.fate, *truth) {
                    (PacketFate::Arrived { delay, .. }, Some(truth)) => {
                        assert!((delay - truth).abs() < Micros(200), "{delay} for {truth}");
                    }
                    (fate, truth) => assert_eq!((fate, truth), (PacketFate::Lost, None)),
                }
            }
        }
    }
}

#[test]
fn a_protocol_without_numbers_gets_the_figures_of_one_with_them() {
    let (client, server, _) = play(LINK);
    let numbered = summary(&client, &server);
    assert_eq!(numbered, summary(&server, &client));
    let (client, server, _) = play(Link { sequence_bits: None, ..LINK });
    let bare = summary(&client, &server);
    for direction in Direction::BOTH {
        let (bare, numbered) = (bare.direction(direction), numbered.direction(direction));
        assert!(bare.lost > Some(200) && bare.reordered > Some(50) && bare.duplicated > Some(20));
        // One is on the client's clock and the other on the receiver's, which differ by 100 ppm.
        let [a, b] = [bare, numbered].map(|it| it.interval_ms.unwrap());
        assert!(a.samples == b.samples && (a.mean - b.mean).abs() < 0.01, "{a:?} {b:?}");
        let mut bare = *bare;
        assert!((bare.updates_per_s.unwrap() - numbered.updates_per_s.unwrap()).abs() < 0.01);
        (bare.interval_ms, bare.updates_per_s) = (Some(b), numbered.updates_per_s);
        assert_eq!(bare, *numbered);
    }
    assert!((bare.rtt_ms.unwrap().mean - 90.0).abs() < 1.0);
}

#[test]
fn what_an_end_did_not_record_is_not_lost() {
    let (mut client, server, _) = play(LINK);
    let missing = |time| (ms(20_000)..ms(30_000)).contains(&time) || time > ms(50_000);
    client.events.retain(|event| !missing(event.time));
    client.add(ms(30_000), EventKind::Gap(Gap { since: ms(20_000), records: None }));
    let pair = joined(&client, &server).unwrap().pairs.remove(0);
    let unseen = pair
        .journeys(Direction::Down)
        .iter()
        .filter(|it| missing(it.sent + ms(30)) && missing(it.sent + ms(60)));
    assert!(
        unseen.clone().count() > 990 && unseen.into_iter().all(|it| it.fate == PacketFate::Unknown)
    );
}

#[test]
fn a_client_is_found_among_the_servers_others() {
    for hashed in [true, false] {
        let mut server = Script::new(Role::Server);
        for id in 0..8 {
            let own = play(Link { seed: id.into(), hashed, ..LINK }).1.events.into_iter();
            server.events.extend(own.map(|it| Event { connection: Some(ConnectionId(id)), ..it }));
        }
        let pairs = joined(&play(Link { seed: 6, hashed, ..LINK }).0, &server).unwrap().pairs;
        assert_eq!(pairs.iter().map(|pair| pair.server.0).collect::<Vec<_>>(), [6]);
    }
}

#[test]
fn timing_corrects_the_end_that_was_guessed_for_a_pcap() {
    let (client, server, _) = play(LINK);
    let mut guessed = Script::new(Role::Client);
    let pcap = RecordingInfo::new("pcap");
    guessed.events.insert(0, Event::global(Micros::ZERO, EventKind::Recording(pcap)));
    guessed.events.extend_from_slice(&server.events[1..]);
    assert_eq!(summary(&guessed, &client), summary(&client, &server));
    assert_eq!(summary(&client, &guessed), summary(&client, &server));
    let same = JoinError::SameEnd { role: Role::Client, related: true };
    assert_eq!(joined(&guessed, &guessed).unwrap_err(), same);
}

#[test]
fn recordings_that_cannot_be_joined_say_why() {
    for hashed in [true, false] {
        let (client, ..) = play(Link { hashed, ..LINK });
        let (stranger, elsewhere, _) = play(Link { seed: 2, hashed, ..LINK });
        assert_eq!(joined(&client, &elsewhere).unwrap_err(), JoinError::Unrelated);
        for (other, related) in [(&client, true), (&stranger, false)] {
            let expected = JoinError::SameEnd { role: Role::Client, related };
            assert_eq!(joined(&client, other).unwrap_err(), expected);
        }
        let (_, bare, _) = play(Link { hashed: false, sequence_bits: None, ..LINK });
        assert_eq!(joined(&client, &bare).unwrap_err(), JoinError::Unrecognisable { first: false });
    }
}

#[test]
fn a_clock_that_jumps_keeps_the_fates_and_gives_no_delays() {
    let (client, mut server, _) = play(LINK);
    let steady = summary(&client, &server).joined.unwrap();
    let later = server.events.iter_mut().filter(|event| event.time > on_server(ms(30_000)));
    later.for_each(|event| event.time += ms(2_000));
    let jumped = summary(&client, &server).joined.unwrap();
    assert_eq!((jumped.clock.stepped, jumped.up.delay_ms), (true, None));
    assert_eq!((jumped.up.lost, jumped.down.lost), (steady.up.lost, steady.down.lost));
}

#[test]
fn the_stages_of_an_input_add_up() {
    let (mut client, mut server) = (Script::new(Role::Client), Script::new(Role::Server));
    for tick in 0..200 {
        let at = |millis| ms(200) * tick.into() + ms(millis);
        let step = |stage| EventKind::Input(Input::new(tick, stage));
        let packet = |way| Packet::new(way, 9).with_content_hash(Some(tick.into()));
        client.add(at(0), step(InputStage::Sampled));
        client.add(at(10), step(InputStage::Sent));
        client.packet(at(10), packet(Direction::Up));
        server.packet(on_server(at(50)), packet(Direction::Up));
        server.add(on_server(at(50)), step(InputStage::Arrived { margin: 2 }));
        server.add(on_server(at(80)), step(InputStage::Executed));
        server.packet(on_server(at(100)), packet(Direction::Down));
        client.packet(at(145), packet(Direction::Down).with_socket_wait(ms(5)));
        client.add(at(145), step(InputStage::Seen));
    }
    let report = summary(&client, &server);
    assert_eq!((report.inputs.sampled, report.inputs.missed), (Some(200), Some(0)));
    let it = report.joined.unwrap().key_to_result.unwrap();
    let stages = [
        it.client_wait_ms,
        it.uplink_ms,
        it.server_buffer_ms,
        it.snapshot_wait_ms,
        it.downlink_ms,
        it.total_ms,
    ];
    assert_eq!(stages.map(|stage| stage.mean.round()), [10.0, 40.0, 30.0, 20.0, 45.0, 145.0]);
}

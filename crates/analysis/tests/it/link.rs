//! Sequence accounting, against counts made the slow way.

use std::collections::BTreeSet;

use tickscope_analysis::link::{Arrival, LinkTracker, Observation};
use tickscope_analysis::summary::Summary;
use tickscope_analysis::{Select, Selection};
use tickscope_model::*;

use crate::common::{Script, ms, numbered};

fn counts(client: &Script) -> (u64, u64, u64) {
    let down = client.summary().down;
    (down.lost.unwrap(), down.reordered.unwrap(), down.duplicated.unwrap())
}

fn receiving(numbers: impl IntoIterator<Item = u32>) -> Script {
    let mut client = Script::new(Role::Client);
    numbers.into_iter().zip(0..).for_each(|(number, n)| client.received(ms(20) * n, number));
    client
}

fn gap(since: Micros) -> EventKind {
    EventKind::Gap(Gap { since, records: Some(1) })
}

#[test]
fn every_width_wraps_through_loss_reordering_and_duplicates() {
    for bits in 4..=64 {
        let mut random = fastrand::Rng::with_seed(bits.into());
        let mut arrivals = Vec::new();
        for n in 0..1_500 {
            for _ in 0..[0, 1, 1, 1, 1, 1, 1, 1, 1, 2][random.usize(..10)] {
                arrivals.push((ms(10) * n + ms(random.i64(0..25)), n));
            }
        }
        arrivals.sort();
        let (mut seen, mut late, mut repeats) = (BTreeSet::new(), 0, 0);
        let mut client = Script::new(Role::Client);
        for (time, n) in arrivals {
            client.received(time, Sequence::new(u64::MAX - 700, bits).advanced(n));
            let behind = seen.last() > Some(&n);
            if seen.insert(n) { late += u64::from(behind) } else { repeats += 1 }
        }
        let lost = seen.last().unwrap() - seen.first().unwrap() + 1 - seen.len() as i64;
        assert_eq!(counts(&client), (lost as u64, late, repeats), "{bits} bits");
    }
}

#[test]
fn fates_find_their_packets_at_every_width() {
    for bits in 4..=64 {
        let mut client = Script::new(Role::Client);
        for n in 0..300 {
            let sequence = Sequence::new(u64::MAX - 100, bits).advanced(n);
            client.sent(ms(10) * n, sequence);
            match n % 10 {
                3 => client.fate(ms(10) * n + ms(125), sequence, Outcome::Lost),
                _ => client.acked(ms(10) * n + ms(125), sequence),
            }
        }
        let report = client.summary();
        let rtt = report.rtt_ms.unwrap();
        assert_eq!((report.up.lost, rtt.min, rtt.max), (Some(30), 125.0, 125.0), "{bits} bits");
    }
}

#[test]
fn each_arrival_says_what_it_meant() {
    let client = receiving([7, 10, 8, 8]);
    let mut tracker = LinkTracker::new(&client.info);
    let arrivals = client.events.iter().filter_map(|event| match tracker.observe(event) {
        Observation::Received { arrival, .. } => Some(arrival),
        _ => None,
    });
    let expected = [
        Arrival::New { number: 7, missing: 0, after_incomplete: false },
        Arrival::New { number: 10, missing: 2, after_incomplete: false },
        Arrival::Late { number: 8, behind: 2, recovered: true },
        Arrival::Duplicate { number: 8, behind: 2 },
    ];
    assert_eq!(arrivals.collect::<Vec<_>>(), expected);
}

#[test]
fn a_packet_older_than_the_first_is_reordered() {
    assert_eq!(counts(&receiving([5, 2, 4, 6])), (1, 2, 0));
}

#[test]
fn an_update_that_lacks_a_fragment_is_one_loss() {
    let pieces = |pieces: &[(u32, u16)]| {
        let mut client = Script::new(Role::Client);
        for &(number, index) in pieces {
            let fragment = Some(Fragment { index, count: (index == 2).then_some(3) });
            client.packet(ms(0), numbered(Direction::Down, number).with_fragment(fragment));
        }
        counts(&client)
    };
    assert_eq!(pieces(&[(1, 0), (1, 2), (1, 1), (2, 0)]), (0, 0, 0));
    assert_eq!(pieces(&[(1, 0), (2, 0), (2, 1), (2, 2)]), (1, 0, 0));
    assert_eq!(pieces(&[(1, 0), (1, 2), (2, 0), (1, 1)]), (0, 1, 0));
    assert_eq!(pieces(&[(1, 0), (1, 0), (1, 1), (1, 2), (1, 1)]), (0, 0, 2));
    assert_eq!(pieces(&[(1, 2), (2, 0)]), (0, 0, 0), "the recording began inside the first");
}

#[test]
fn a_stray_number_or_a_fresh_start_is_not_loss() {
    assert_eq!(counts(&receiving((1..50).chain([900_000]).chain(51..99))), (1, 0, 0));
    assert_eq!(counts(&receiving((9_000..9_200).chain(1..50).chain(51..99))), (1, 0, 0));
    assert_eq!(counts(&receiving((1..600).chain(1..50).chain(51..99))), (1, 0, 0));
    assert_eq!(counts(&receiving((1..200).chain(700_000..700_100))), (0, 0, 0));
}

#[test]
fn the_clock_tells_an_outage_that_laps_the_counter_from_a_pause() {
    let after_silence = |step: i64| {
        let mut client = Script::new(Role::Client);
        (0..200).for_each(|n| client.received(ms(10) * n, n as u8));
        (0..50).for_each(|n| client.received(ms(10) * (599 + n), (199 + step + n) as u8));
        counts(&client)
    };
    assert_eq!(after_silence(400), (399, 0, 0));
    assert_eq!(after_silence(1), (0, 0, 0));
}

#[test]
fn missing_records_are_never_loss() {
    let with = |events: &[(i64, EventKind)]| {
        let mut client = Script::new(Role::Client);
        events.iter().for_each(|(time, kind)| client.add(ms(*time), kind.clone()));
        for n in (0..50).chain(100..150).filter(|&n| n != 20 && n != 120) {
            client.received(ms(10) * n, n as u16);
        }
        let down = client.summary().down;
        (down.lost.unwrap(), down.interval_ms.unwrap().max)
    };
    let (stats, packets) = (EventKind::Tier(Tier::Stats), EventKind::Tier(Tier::Packets));
    assert_eq!(with(&[]), (52, 510.0));
    assert_eq!(with(&[(1_000, gap(ms(490)))]), (2, 20.0));
    assert_eq!(with(&[(1_050, gap(ms(490)))]).0, 2, "another thread reports the gap late");
    assert_eq!(with(&[(500, stats.clone()), (1_000, packets.clone())]), (2, 20.0));
    assert_eq!(with(&[(0, stats), (1_000, packets)]).0, 52, "a live view sees the stats tier");
}

#[test]
fn gaps_that_may_be_choke_are_skipped_and_not_lost() {
    let info = ConnectionInfo::new(Role::Client, "demo");
    let only_direction = Some(Direction::Down);
    let mut demo =
        Script::of(info.with_gaps_may_be_choke(true).with_only_direction(only_direction));
    [1u32, 2, 5].into_iter().for_each(|number| demo.received(ms(0), number));
    let report = demo.summary();
    assert_eq!((report.down.lost, report.down.skipped), (None, Some(2)));
    assert_eq!(report.up, Default::default());
}

#[test]
fn choke_and_jitter_count_each_update_once() {
    let mut client = Script::new(Role::Client);
    for n in 0..100 {
        let packet = numbered(Direction::Down, n as u16)
            .with_choke(Choke::times(1))
            .with_sender_time(ms(3_600_000) + ms(100) * n)
            .with_socket_wait(ms(n % 7));
        let time = ms(100) * n + ms(n % 2 * 4) + ms(n % 7);
        client.packet(time, packet.clone());
        client.packet(time + ms(30), packet);
    }
    let down = client.summary().down;
    assert_eq!(
        (down.choked, down.choke_percent, down.jitter_ms),
        (Some(100), Some(50.0), Some(4.0))
    );
}

#[test]
fn the_window_equals_a_summary_of_the_same_second() {
    let (mut client, mut random) = (Script::new(Role::Client), fastrand::Rng::with_seed(3));
    for n in 0..600u16 {
        let time = ms(15) * n.into();
        client.sent(time, n);
        match random.u8(..10) {
            0 => client.fate(time + ms(200), n, Outcome::Lost),
            _ => client.acked(time + ms(random.i64(40..60)), n),
        }
        if random.u8(..10) > 0 {
            let choke = Some(Choke::times(random.u32(..2)));
            client.packet(time + ms(7), numbered(Direction::Down, n).with_choke(choke));
        }
    }
    for now in (1_500..9_000).step_by(333).map(ms) {
        let mut so_far = client.clone();
        so_far.events.retain(|event| event.time <= now);
        let recent = so_far.play(LinkTracker::with_window(&client.info, ms(1_000))).recent(now);
        let second = Selection::default().with_from(now - ms(1_000) + Micros(1));
        let report = so_far.play(Select::new(second, Summary::new())).into_inner().report();
        let report = &report.connections[0];
        let same = |a: Option<f64>, b: Option<f64>| (a.unwrap() - b.unwrap()).abs() < 1e-3;
        for direction in Direction::BOTH {
            let figures = report.direction(direction);
            assert_eq!(recent.bytes_per_s(direction), figures.bytes.map(|bytes| bytes as f64));
            assert!(same(recent.loss_share(direction).map(|it| it * 100.0), figures.loss_percent));
        }
        assert!(same(
            recent.choke_share(Direction::Down).map(|it| it * 100.0),
            report.down.choke_percent
        ));
        assert!(same(recent.rtt.map(Micros::as_millis_f64), report.rtt_ms.map(|rtt| rtt.mean)));
    }
}

#[test]
fn the_window_shows_an_outage_longer_than_itself() {
    let mut client = Script::new(Role::Client);
    (0..100).chain(300..350).for_each(|n| client.received(ms(10) * n, n as u16));
    let recent = client.play(LinkTracker::with_window(&client.info, ms(1_000))).recent(ms(3_500));
    assert_eq!(recent.loss_share(Direction::Down), Some(0.8));
}

#[test]
fn nonsense_never_panics() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut client = Script::new(Role::Client);
        for _ in 0..300 {
            let scale = random.u8(0..64).max(seed as u8 % 64);
            let time = Micros(random.i64(..) >> scale);
            let sequence = Sequence::new(random.u64(..) >> scale, random.u8(..70));
            let fragment = Fragment { index: random.u16(..) >> (scale % 16), count: Some(2) };
            let packet = numbered(Direction::BOTH[random.usize(..2)], sequence)
                .with_fragment(random.bool().then_some(fragment))
                .with_sender_time(Micros(random.i64(..)))
                .with_choke(Choke { times: u32::MAX, missed_updates: f32::NAN });
            match random.u8(..8) {
                0 => client.add(time, gap(Micros(random.i64(..) >> scale))),
                1 => client.fate(time, sequence, Outcome::Lost),
                2 => client.acked(time, sequence),
                _ => client.packet(time, packet),
            }
        }
        let mut sinks = (Summary::new(), LinkTracker::with_window(&client.info, ms(1_000)));
        client.events.iter().for_each(|event| sinks.event(event));
        let loss = sinks.0.report().connections[0].down.loss_percent.unwrap();
        assert!((0.0..=100.0).contains(&loss), "seed {seed}");
        sinks.1.recent(Micros(random.i64(..)));
    }
}

#[test]
fn a_stacks_own_counts_of_packets_give_loss_in_all_and_in_the_window() {
    let sample = |figure, value| EventKind::Sample(Sample { figure, value });
    let mut client = Script::new(Role::Client);
    for (second, lost) in [(1, 0.0), (2, 10.0)] {
        client.add(Micros::from_secs(second), sample(Figure::PacketsSent, 100.0));
        client.add(Micros::from_secs(second), sample(Figure::PacketsLost, lost));
    }
    let (up, down) = (client.summary().up, client.summary().down);
    assert_eq!((up.lost, up.loss_percent, down.lost), (Some(10), Some(5.0), None));
    let tracker = client.play(LinkTracker::with_window(&client.info, Micros::SECOND));
    assert_eq!(tracker.recent(ms(2_500)).loss_share(Direction::Up), Some(0.1));

    let mut losses_only = Script::new(Role::Client);
    losses_only.add(ms(0), sample(Figure::PacketsLost, 1.0));
    assert_eq!(losses_only.summary().up.loss_percent, None);
    (0..50).for_each(|n| losses_only.packet(ms(n), Packet::new(Direction::Up, 10)));
    assert_eq!(losses_only.summary().up.loss_percent, Some(2.0));
}

#[test]
fn an_input_that_is_missed_and_also_reported_counts_once() {
    let mut server = Script::new(Role::Server);
    server.add(ms(1), EventKind::Input(Input::new(7, InputStage::Missed)));
    server.add(ms(2), EventKind::Sample(Sample { figure: Figure::MissedInputs, value: 1.0 }));
    let tracker = server.play(LinkTracker::with_window(&server.info, Micros::SECOND));
    assert_eq!(tracker.recent(ms(3)).missed_inputs, Some(1));
    assert_eq!(server.summary().inputs.missed, Some(1));
}

#[test]
fn packets_in_flight_when_the_clock_jumps_get_their_fates_and_give_no_round_trip() {
    let mut summary = Summary::new();
    let sent = |number: u16| {
        EventKind::Packet(Packet::new(Direction::Down, 9).with_sequence(Sequence::from(number)))
    };
    let fate = |number: u16, outcome| EventKind::Fate(Fate { sequence: number.into(), outcome });
    let (before, after) = (Micros::SECOND, Micros::from_secs(20_000));
    for (time, kind) in [
        (before, EventKind::Open(ConnectionInfo::new(Role::Server, "alice"))),
        (before, sent(0)),
        (before, sent(1)),
        (after, sent(2)),
        (after, sent(3)),
        (after, fate(0, Outcome::Lost)),
        (after, fate(1, Outcome::Acked(Some(AckTiming::default())))),
    ] {
        summary.event(&Event::new(time, ConnectionId(0), kind));
    }
    let connection = &summary.report().connections[0];
    assert_eq!(connection.down.lost, Some(1));
    assert!(connection.rtt_ms.is_none());
}

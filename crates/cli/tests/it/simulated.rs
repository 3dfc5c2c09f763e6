//! The join, what-if and replayed links, against the arena on a virtual clock.

use std::fs::File;
use std::path::Path;

use tickscope_analysis::doctor::{Cause, Doctor};
use tickscope_analysis::join::{End, EndSummary, PacketFate, join};
use tickscope_analysis::replay::Recording;
use tickscope_arena::sim::{Discard, Host, Setup, Simulation};
use tickscope_import::Format;
use tickscope_linksim::{Fate, LinkTrace, LogEntry};
use tickscope_model::*;

use crate::common::shared;

#[test]
fn each_joined_fate_equals_the_simulators_log() {
    for (link, setting) in [
        ("delay=40ms,down.loss=3%,up.loss=10%", "bots=4"),
        ("delay=50ms,jitter=40ms,duplicate=5%,reorder=5%,burst=5%", "cl_updaterate=66"),
        ("delay=20ms,outage=400ms/4s,stall=300ms/3s,loss=2%", "fault_voice_bytes=2000"),
        ("delay=20ms,down.bandwidth=24kbit,queue=1s", "bots=24"),
    ] {
        let mut sim = Simulation::at_tier(Setup::default(), Tier::Packets).unwrap();
        sim.set(setting).unwrap();
        sim.add_client("bystander", "delay=10ms".parse().unwrap());
        let clock_offset = Micros::from_secs(3_600);
        let mut host = Host::default();
        (host.clock_offset, host.drift_ppm) = (clock_offset, 100.0);
        sim.add_client_on(host, "ada", link.parse().unwrap()).link.keep_log();
        let (mut server, mut clients) = (End::new(), End::new());
        let length = Micros::from_secs(15);
        sim.run(length, &mut server, &mut clients);

        let joined = join(&server, &clients).unwrap();
        assert_eq!(joined.pairs.len(), 2);
        let pair = joined.pairs.iter().find(|pair| pair.client == ConnectionId(1)).unwrap();
        let log = sim.clients_mut()[1].link.take_log();
        let mut lost = 0;
        for direction in Direction::BOTH {
            let log: Vec<_> = log.iter().filter(|entry| entry.direction == direction).collect();
            assert_eq!(pair.journeys(direction).len(), log.len(), "{link}");
            let settled = |entry: &&LogEntry| entry.sent < length - Micros::from_secs(2);
            let quickest = |delays: &mut dyn Iterator<Item = Micros>| delays.min().unwrap();
            let true_delay = |entry: &LogEntry| match entry.fate {
                Fate::Arrives { at, .. } => Some(at - entry.sent),
                Fate::Dropped(_) => None,
            };
            // No join can tell how the quickest round trip divides, so delays count from the least.
            let skew = quickest(&mut pair.journeys(direction).iter().filter_map(|it| it.delay()))
                - quickest(&mut log.iter().filter_map(|it| true_delay(it)));
            for (entry, journey) in
                log.iter().copied().take_while(settled).zip(pair.journeys(direction))
            {
                match (journey.fate, entry.fate) {
                    (PacketFate::Lost, Fate::Dropped(_)) => lost += 1,
                    (
                        PacketFate::Arrived { delay, copies, .. },
                        Fate::Arrives { at, duplicate_at },
                    ) => {
                        assert_eq!(
                            copies,
                            1 + u16::from(duplicate_at.is_some()),
                            "{link}: {entry:?}"
                        );
                        let error = delay - skew - (at - entry.sent);
                        assert!(error.abs() < Micros(2_000), "{link}: {error} in {entry:?}");
                    }
                    _ => panic!("{link}: {journey:?} for {entry:?}"),
                }
            }
        }
        assert!(lost > 5, "{link}");
    }
}

#[test]
fn the_time_from_key_press_to_result_follows_the_link_and_the_settings() {
    let mut sim = Simulation::at_tier(Setup::default(), Tier::Packets).unwrap();
    sim.add_client("ada", "delay=40ms".parse().unwrap());
    let [mut server, mut client] = [(); 2].map(|()| (End::new(), EndSummary::new()));
    sim.run(Micros::from_secs(10), &mut server, &mut client);
    let report = join(&client.0, &server.0).unwrap().summary([&client.1, &server.1]);
    let it = report.connections[0].joined.as_ref().unwrap().key_to_result.unwrap();
    // Each way, a packet also waits for the tick or the frame that reads it.
    for (stage, expected) in
        [(it.uplink_ms, 47.5), (it.downlink_ms, 48.3), (it.snapshot_wait_ms, 19.0)]
    {
        assert!((stage.mean - expected).abs() < 2.0, "{it:#?}");
    }
}

fn problems(doctor: &Doctor) -> Vec<Cause> {
    let mut causes: Vec<_> = doctor.report().problems().map(|finding| finding.cause).collect();
    causes.dedup();
    causes
}

fn play_over(trace: &LinkTrace, client: &mut dyn Sink) {
    let mut sim = Simulation::at_tier(Setup::default(), Tier::Packets).unwrap();
    sim.add_client("ada", Default::default()).link.replay(Micros::ZERO, Some(trace));
    sim.run(trace.length(), &mut Discard, client);
}

fn link_of(recording: &Recording) -> LinkTrace {
    recording.link(recording.connections()[0].0).unwrap().trace
}

#[test]
fn a_game_over_a_replayed_link_has_the_same_trouble() {
    for link in [
        "up.loss=10%",
        "down.stall=300ms",
        "up.stall=300ms",
        "outage=400ms",
        "jitter=40ms",
        "loss=0%",
    ] {
        let mut setup = Setup::default();
        setup.seed = 9;
        let mut sim = Simulation::at_tier(setup, Tier::Packets).unwrap();
        sim.add_client("ada", format!("delay=40ms,{link}").parse().unwrap());
        let (mut first, mut again) = ((Doctor::new(), Recording::new()), Doctor::new());
        sim.run(Micros::from_secs(20), &mut Discard, &mut first);
        play_over(&link_of(&first.1), &mut again);
        assert_eq!(problems(&first.0).is_empty(), link == "loss=0%", "{link}");
        assert_eq!(problems(&again), problems(&first.0), "{link}");
    }
}

fn read_pcap(path: &Path, sink: &mut dyn Sink) {
    let mut file = File::open(path).unwrap();
    tickscope_import::read(Format::Pcap, &mut file, &Default::default(), sink).unwrap();
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_arena_over_a_real_games_link_has_the_links_trouble_and_not_the_servers() {
    let mut wrong = Vec::new();
    for (name, causes) in [
        ("oa-stall", &[Cause::NetworkStall][..]),
        ("oa-burst", &[Cause::Outage]),
        ("oa-loss", &[Cause::Loss]),
        ("oa-jitter", &[Cause::Jitter]),
        ("oa-bufferbloat", &[Cause::Bufferbloat]),
        ("oa-clean", &[]),
        ("oa-hitch", &[]),
        ("oa-choke", &[]),
    ] {
        let (mut recording, mut doctor) = (Recording::new(), Doctor::new());
        read_pcap(&shared(&format!("games/{name}.pcap")), &mut recording);
        play_over(&link_of(&recording), &mut doctor);
        wrong.extend(Some((name, problems(&doctor))).filter(|(_, found)| found != causes));
    }
    assert_eq!(wrong, []);
}

//! Real games under known faults, as they were captured and altered.

use serde_json::Value;
use tickscope_analysis::doctor::Cause::{self, *};
use tickscope_linksim::{Fate, Link};
use tickscope_model::{Direction, Micros};

use super::pcap::{Datagram, diagnose, parse};
use super::{Score, Truth};

const SAMPLES: [(&str, &[Cause]); 18] = [
    ("oa-clean", &[]),
    ("oa-busy-clean", &[]),
    ("oa-lowsnaps", &[]),
    ("oa-dup", &[]),
    ("tw-clean", &[]),
    ("oa-connect", &[]),
    ("ioq71-connect", &[]),
    ("oa-loss", &[Loss]),
    ("oa-burst", &[Outage]),
    ("oa-hitch", &[ServerHitch]),
    ("oa-stall", &[NetworkStall]),
    ("oa-jitter", &[Jitter]),
    ("oa-choke", &[Choke]),
    ("oa-busy-choke", &[Choke]),
    ("oa-bufferbloat", &[Bufferbloat]),
    ("oa-pair", &[Loss, ServerHitch]),
    ("ioq71-loss-choke", &[Loss, Choke]),
    ("tw-loss", &[Loss]),
];

fn read(file: &str) -> Vec<u8> {
    let path = format!("{}/../../../shared/data/games/{file}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn capture(name: &str) -> Vec<Datagram> {
    parse(&read(&format!("{name}.pcap")))
}

fn facts(name: &str) -> Value {
    serde_json::from_slice(&read(&format!("{name}.truth.json"))).unwrap()
}

fn truth(name: &str, causes: &[Cause]) -> Truth {
    let facts = facts(name);
    let down = &facts["relay"]["down"];
    let lists = [
        (ServerHitch, &facts["server_hitches_s"]),
        (Outage, &down["outages_s"]),
        (NetworkStall, &down["stalls_s"]),
    ];
    let timed = lists.into_iter().find(|(cause, _)| causes.contains(cause));
    let spans = timed.map(|(cause, list)| (cause, serde_json::from_value(list.clone()).unwrap()));
    Truth { spans, ..Truth::of(causes) }
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_capture_gives_its_faults_on_time_and_nothing_else() {
    let mut score = Score::default();
    for (name, causes) in SAMPLES {
        score.add(name, &truth(name, causes), &diagnose(&capture(name)));
    }
    score.add(
        "the server's",
        &truth("oa-pair", &[Loss, ServerHitch]),
        &diagnose(&capture("oa-pair.server")),
    );
    score.assert_right_in(1.0);
}

#[test]
#[ignore = "needs ../shared/data"]
fn so_it_does_at_other_speeds_and_from_other_starts() {
    let mut score = Score::default();
    for (name, causes) in SAMPLES {
        for (pace, start) in
            [(0.6, 0.0), (0.8, 0.0), (1.3, 0.0), (1.0, 1.3), (1.0, 6.1), (1.0, 10.2)]
        {
            let mut datagrams = capture(name);
            datagrams.retain(|datagram| datagram.at >= start);
            datagrams.iter_mut().for_each(|datagram| datagram.at *= pace);
            // The shortest captures have no play left.
            if datagrams.len() > 500 {
                let name = format!("{name} x{pace} from {start}");
                score.add(name, &Truth::of(causes), &diagnose(&datagrams));
            }
        }
    }
    score.assert_right_in(0.97);
}

#[test]
#[ignore = "needs ../shared/data"]
fn eight_seconds_tell_choke_from_a_low_update_rate() {
    let mut score = Score::default();
    for (name, causes) in [("oa-choke", &[Choke][..]), ("oa-lowsnaps", &[]), ("oa-clean", &[])] {
        for start in [0.0, 4.0, 8.0, 12.0, 16.0] {
            let mut datagrams = capture(name);
            datagrams.retain(|datagram| (start..start + 8.0).contains(&datagram.at));
            score.add(format!("{name} from {start}"), &Truth::of(causes), &diagnose(&datagrams));
        }
    }
    score.assert_right_in(1.0);
}

#[test]
#[ignore = "needs ../shared/data"]
fn faults_injected_into_the_clean_captures_are_found() {
    let faults = [
        ("loss=3%", Loss),
        ("loss=15%", Loss),
        ("outage=200ms/6s", Outage),
        ("outage=900ms@7s", Outage),
        ("burst=8%,burst-length=8", Outage),
        ("stall=180ms/5s", NetworkStall),
        ("stall=700ms@9s", NetworkStall),
        ("delay=40ms,jitter=25ms", Jitter),
        ("delay=90ms,jitter=80ms", Jitter),
        ("reorder=4%,reorder-delay=80ms", Jitter),
        ("bandwidth=NARROW,queue=300ms", Bufferbloat),
        ("bandwidth=NARROW,queue=1500ms", Bufferbloat),
    ];
    let mut score = Score::default();
    for (name, _) in &SAMPLES[..5] {
        let (clean, server) = (capture(name), facts(name)["ports"]["server"].clone());
        let (down, up): (Vec<_>, Vec<_>) = clean.into_iter().partition(|it| server == it.ports[0]);
        let need = down.iter().map(|it| it.payload.len() + 28).sum::<usize>() / 24;
        for ((fault, cause), seed) in faults.iter().flat_map(|fault| [(fault, 1), (fault, 2)]) {
            let narrow = format!("{}B/s", need * (10 - 2 * seed) / 10);
            let mut link =
                Link::new(fault.replace("NARROW", &narrow).parse().unwrap(), seed as u64);
            let crossed = down.iter().filter_map(|it| {
                match link.send(Micros::from_secs_f64(it.at), Direction::Down, &it.payload) {
                    Fate::Arrives { at, .. } => {
                        Some(Datagram { at: at.as_secs_f64(), ..it.clone() })
                    }
                    Fate::Dropped(_) => None,
                }
            });
            let datagrams: Vec<_> = crossed.filter(|it| it.at < 24.0).chain(up.clone()).collect();
            score.add(
                format!("{name} {fault} {seed}"),
                &Truth::of(&[*cause]),
                &diagnose(&datagrams),
            );
        }
    }
    score.assert_right_in(0.95);
}

//! Files whose clock jumps, through every command. Each is held to the same file on a steady clock.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tickscope_model::{Event, EventKind, Micros, Tier};

use super::{Bench, files};
use crate::common::{Run, capture};
use crate::view::served::Served;

const HOUR: Micros = Micros::from_secs(3_600);
const YEAR: Micros = Micros::from_secs(365 * 86_400);
/// Each stretch between two jumps is long enough for the doctor.
const STRETCH: i64 = 4;
const SECONDS: i64 = 3 * STRETCH;
const PCAP_FLAGS: &str = " --sequence 0:u16le";

/// What is added to the clock in each stretch.
type Jumps = [Micros; 3];

const STEADY: Jumps = [Micros::ZERO; _];
const FORWARDS: Jumps = [Micros::ZERO, Micros(5 * HOUR.0), Micros(30 * YEAR.0)];
const BACKWARDS: Jumps = [Micros::ZERO, Micros(-5 * HOUR.0), Micros(-30 * YEAR.0)];
const THERE_AND_BACK: Jumps = [Micros::ZERO, Micros(30 * YEAR.0), Micros(-5 * HOUR.0)];
const TO_BOTH_ENDS: Jumps = [Micros::ZERO, Micros::MAX, Micros::MIN];

fn shifted(time: Micros, jumps: &Jumps) -> Micros {
    time + jumps[(time.0 / 1_000_000 / STRETCH).clamp(0, 2) as usize]
}

/// Twenty packets a second each way, as their time, whether they go down, and their number.
/// One in ten of those that go down is lost.
fn traffic(jumps: &Jumps) -> impl Iterator<Item = (Micros, bool, u16)> {
    let both = (0..20 * SECONDS as u16).flat_map(|number| [(false, number), (true, number)]);
    both.filter(|&(is_down, number)| !is_down || number % 10 != 5).map(|(is_down, number)| {
        let time = Micros::from_millis(50 * i64::from(number) + 10 * i64::from(is_down));
        (shifted(time, jumps), is_down, number)
    })
}

fn arena(end: usize, jumps: &Jumps) -> Vec<u8> {
    static ENDS: LazyLock<[Vec<Event>; 2]> = LazyLock::new(|| files::arena(SECONDS, Tier::Packets));
    let mut events = ENDS[end].clone();
    for event in &mut events {
        event.time = shifted(event.time, jumps);
        if let EventKind::Recording(recording) = &mut event.kind {
            recording.origin = Some(YEAR * 50 + jumps[1]);
        }
    }
    capture(&events)
}

fn json_lines(jumps: &Jumps) -> Vec<u8> {
    let line = |(time, is_down, number): (Micros, bool, u16)| {
        let direction = if is_down { "down" } else { "up" };
        let packet = json!({"event": "packet", "connection": 0, "time_us": time.0,
            "direction": direction, "bytes": 40, "sequence": number, "sequence_bits": 16});
        format!("{packet}\n")
    };
    (files::JSONL_HEAD.to_owned() + &traffic(jumps).map(line).collect::<String>()).into()
}

fn pcap(jumps: &Jumps) -> Vec<u8> {
    let record = |(time, is_down, number): (_, _, u16)| {
        files::pcap_record(YEAR * 50 + time, 1, is_down, &number.to_le_bytes())
    };
    files::pcap_head().into_iter().chain(traffic(jumps).flat_map(record)).collect()
}

fn qlog(jumps: &Jumps) -> Vec<u8> {
    let line = |(time, is_down, number): (Micros, bool, u16)| {
        let verb = if is_down { "received" } else { "sent" };
        files::qlog_packet(time.0 / 1_000, verb, number.into(), 40)
    };
    (files::QLOG_HEAD.to_owned() + &traffic(jumps).map(line).collect::<String>()).into()
}

/// A replay and a join need one clock, so they may refuse a jump, in one line.
#[track_caller]
fn answers_or_refuses(run: &Run) {
    match run.status {
        Some(0) => assert!((1..20_000).contains(&run.stdout.len()), "{run:?}"),
        status => {
            let errors: Vec<_> =
                run.stderr.lines().filter(|line| !line.starts_with("warning: ")).collect();
            assert_eq!((status, errors.len(), run.stdout.len()), (Some(2), 1, 0), "{run:?}");
            let reasons =
                ["10 million ticks", "no steady stream", "do not belong together", "clock jumped"];
            assert!(reasons.iter().any(|reason| errors[0].contains(reason)), "{run:?}");
        }
    }
}

/// All that must not depend on the clock, and the size of each command's output.
fn outcome(bytes: Vec<u8>, flags: &str) -> (Value, Vec<(&'static str, u64)>) {
    let bench = Bench::with(bytes);
    bench.write("budget", "[down]\npacket_size = \"9000 B\"");
    let run = |line: &str| bench.run(&format!("{line}{flags}"));
    let stored = || bench.files().iter().map(|file| file.1).sum::<u64>();
    let mut sizes = Vec::new();
    for line in [
        "doctor in",
        "graph in",
        "graph in --size 320x240 -o out.png",
        "diff in in",
        "check in --budget budget",
        "view in -o out.html",
        "convert in -o out.tickscope",
        "convert in -o out.pftrace",
        "convert in -o out.parquet",
    ] {
        let (before, run) = (stored(), run(line));
        assert_eq!(run.status, Some(0), "{line}: {run:?}");
        sizes.push((line, run.stdout.len() as u64 + stored() - before));
    }

    answers_or_refuses(&run("whatif in --set cl_interp=0.05 --set rate=9000"));

    // What follows a long step back in a pcap may be another part of it, and so is a new connection.
    let connections = run("summary in --json").json()["connections"].take();
    let total = |way, key| {
        let figures = connections.as_array().unwrap().iter();
        figures.map(|connection| connection[way][key].as_u64()).sum::<Option<u64>>()
    };
    let keys = ["packets", "bytes", "lost", "skipped", "reordered", "duplicated"];
    let counts = ["down", "up"].map(|way| keys.map(|key| total(way, key)));
    let bits = run("bits in --json").json()["bits"].take();
    let lines = |line, mark| run(line).text().lines().filter(|it| it.contains(mark)).count();
    let packets = [
        lines("dump in", " down: "),
        lines("convert in --format jsonl -o -", r#""event":"packet""#),
        lines("convert in --format csv -o -", ","),
    ];
    assert!(packets.iter().all(|&count| count > 50), "{packets:?}");

    let served = Served::start_as(bench.program(":"), &[&"out.tickscope"]);
    assert_eq!(served.ask("0/ledger", json!({}))["report"]["bits"], bits);
    served.ask("0/survey", json!(null));
    served.ask("0/log", json!({}));
    served.ask("0/graph", json!({"at": 3, "width": 640, "height": 480}));
    let timeline = served.ask("0/timeline", json!({"columns": 500}));
    let drawn = ["down.Bytes", "up.Bytes"].map(|it| &timeline["series"][it]["total"]);
    (json!({"counts": counts, "bits": bits, "packets": packets, "drawn": drawn}), sizes)
}

fn bears(all: &[Jumps], flags: &str, file: impl Fn(&Jumps) -> Vec<u8>) {
    let (steady, usual_sizes) = outcome(file(&STEADY), flags);
    for jumps in all {
        println!("the clock is off by {jumps:?}");
        let (found, sizes) = outcome(file(jumps), flags);
        assert_eq!(found, steady);
        for ((line, size), (_, usual)) in sizes.into_iter().zip(&usual_sizes) {
            assert!(size < 2 * usual + 4_000, "{line}: {size} B, and usually {usual} B");
        }
    }
}

#[test]
fn a_capture() {
    bears(&[THERE_AND_BACK], "", |jumps| arena(0, jumps));
}

#[test]
fn a_pcap() {
    bears(&[THERE_AND_BACK], PCAP_FLAGS, pcap);
}

#[test]
fn json_lines_and_a_qlog() {
    bears(&[THERE_AND_BACK], "", json_lines);
    bears(&[THERE_AND_BACK], "", qlog);
}

#[test]
#[ignore = "slow"]
fn every_jump_in_every_format() {
    let all = [FORWARDS, BACKWARDS, TO_BOTH_ENDS];
    let writers: [fn(&Jumps) -> Vec<u8>; 4] =
        [|it| arena(0, it), |it| arena(1, it), json_lines, qlog];
    for file in writers {
        bears(&all, "", file);
    }
    // Its seconds have only 32 bits.
    bears(&all[..2], PCAP_FLAGS, pcap);
}

#[test]
fn two_ends_of_which_one_jumps() {
    let bench = Bench::with(arena(1, &STEADY));
    for jumps in [FORWARDS, BACKWARDS, TO_BOTH_ENDS] {
        bench.write("other", arena(0, &jumps));
        for line in ["summary in other", "doctor other in", "whatif in other", "diff in other"] {
            answers_or_refuses(&bench.run(line));
        }
    }
}

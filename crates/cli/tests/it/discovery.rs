//! The search for a header, on real games and on the kit. These tests make the table in
//! `docs/discovery.md`, and fail if it is out of date or if a figure is wrong.

use std::net::SocketAddr;
use std::path::Path;

use serde_json::Value;
use tickscope::Scope;
use tickscope_arena::linksim::{Direction, Link};
use tickscope_arena::{ArenaClient, ArenaServer, Pilot, settings};
use tickscope_model::Micros;

use crate::common::{Run, run, shared};
use crate::tickscope;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/discovery.md");
/// A counter of one class of datagram is a sample of the link.
const LOSS_POINTS: f64 = 1.5;

/// What the link did to the datagrams that the capturing host was sent.
struct Truth {
    direction: &'static str,
    loss_percent: f64,
    round_trip_ms: Option<f64>,
}

/// The files of one game, and how many of them gave each figure.
#[derive(Default)]
struct Row {
    files: usize,
    loss: usize,
    round_trip: usize,
    updates: usize,
}

impl Row {
    fn add(&mut self, name: &str, truth: &Truth, summary: impl Fn(&[&str]) -> Run) {
        let found = summary(&["--protocol", "discover"]);
        let mut connection = found.json()["connections"][0].take();
        let loss = connection[truth.direction]["loss_percent"].as_f64();
        let allowed = if truth.loss_percent == 0.0 { 0.0 } else { LOSS_POINTS };
        let is_true = |loss: f64| (loss - truth.loss_percent).abs() <= allowed;
        assert!(loss.is_none_or(is_true), "{name}: {loss:?} for {}", truth.loss_percent);
        let round_trip = connection["rtt_ms"]["min"].as_f64().zip(truth.round_trip_ms);
        let is_bound = |(least, truth): (f64, f64)| (0.0..=15.0).contains(&(least - truth));
        assert!(round_trip.is_none_or(is_bound), "{name}: {round_trip:?}");

        let layout =
            found.stderr.split_once("--header '").and_then(|(_, rest)| rest.split('\'').next());
        assert_eq!(connection["protocol"].take().as_str(), layout.map(|_| "discovered"), "{name}");
        if let Some(layout) = layout {
            let given = summary(&["--header", layout]).json()["connections"][0].take();
            for key in ["down", "up", "rtt_ms"] {
                assert_eq!(given[key], connection[key], "{name}: {layout}");
            }
        }
        self.files += 1;
        self.loss += usize::from(loss.is_some());
        self.round_trip += usize::from(round_trip.is_some());
        self.updates += usize::from(layout.is_some_and(|layout| layout.contains("update")));
    }

    fn add_file(&mut self, path: &Path, truth: &Truth) {
        let path = path.to_str().unwrap();
        // Nothing in a capture of loopback shows at which end it was made.
        let end = if truth.direction == "up" { "server" } else { "client" };
        self.add(path, truth, |flags| {
            summary(path, &[flags, &["--captured-at", end]].concat(), &[])
        });
    }

    fn text(&self, game: &str) -> String {
        let Self { files, loss, round_trip, updates } = self;
        format!("| {game} | {files} | {loss} | {round_trip} | {updates} |")
    }
}

fn summary(path: &str, flags: &[&str], stdin: &[u8]) -> Run {
    let arguments = ["summary", "--json", path].into_iter().chain(flags.iter().copied());
    run(&arguments.map(AsRef::as_ref).collect::<Vec<_>>(), stdin)
}

#[track_caller]
fn are_in_the_docs(rows: &[String]) {
    let docs = std::fs::read_to_string(DOCS).unwrap();
    assert!(
        rows.iter().all(|row| docs.contains(row)),
        "the table should have:\n{}",
        rows.join("\n")
    );
}

/// Each clip of a folder whose name begins so, at each end that it was captured at.
fn clips(folder: &str, prefixes: &[&str]) -> Row {
    let mut row = Row::default();
    for entry in shared(folder).read_dir().unwrap() {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path())).unwrap();
        let Some(clip) = name.to_str().unwrap().strip_suffix(".truth.json") else { continue };
        let truth: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        for (end, direction) in [("", "down"), (".server", "up")] {
            let files =
                ["pcap", "pcap.gz"].map(|kind| path.with_file_name(format!("{clip}{end}.{kind}")));
            let is_wanted = prefixes.iter().any(|prefix| clip.starts_with(prefix));
            let Some(file) = files.iter().find(|file| is_wanted && file.exists()) else { continue };
            let relay = &truth["relay"][direction];
            let dropped = relay["dropped"].as_f64().unwrap();
            // tshark counted at the client, where what went up includes what was later dropped.
            let captured = truth["tshark"][direction]["packets"].as_f64();
            let sent =
                captured.map(|captured| captured + if end.is_empty() { dropped } else { 0.0 });
            let loss_percent = 100.0 * dropped / relay["offered"].as_f64().or(sent).unwrap();
            let round_trip_ms = truth["true_base_rtt_ms"].as_f64();
            row.add_file(file, &Truth { direction, loss_percent, round_trip_ms });
        }
    }
    row
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_games_give_true_figures_or_none() {
    let games: [(&str, &str, &[&str]); 7] = [
        ("OpenArena and ioquake3", "games", &["oa", "ioq"]),
        ("OpenArena, mixed faults", "matches/openarena", &[""]),
        ("Nexuiz", "matches/nexuiz", &[""]),
        ("Cube 2", "matches/cube2", &[""]),
        ("Cube 2, with ENet's throttle at work", "matches/cube2-throttled", &[""]),
        ("DDNet", "matches/ddnet", &[""]),
        ("Teeworlds 0.7", "games", &["tw"]),
    ];
    let mut rows =
        games.map(|(game, folder, prefixes)| clips(folder, prefixes).text(game)).to_vec();
    let lossless = [
        ("Firefall", &["internet/firefall-2014", "internet/firefall-2015"][..]),
        (
            "Source with choke, modelled",
            &["faults/protocols/source-choke-plain", "faults/protocols/source-choke-compressed"],
        ),
        (
            "Random payloads",
            &["faults/verdicts/acks-between-updates", "faults/verdicts/windows-timer"],
        ),
    ];
    for (game, files) in lossless {
        let mut row = Row::default();
        let truth = Truth { direction: "down", loss_percent: 0.0, round_trip_ms: None };
        files.iter().for_each(|file| row.add_file(&shared(&format!("{file}.pcap.gz")), &truth));
        rows.push(row.text(game));
    }
    are_in_the_docs(&rows);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_sequence_that_does_not_fit_gets_a_message_and_no_figure() {
    for (file, field) in [
        ("faults/protocols/enet-clean.pcap.gz", "7:u16le"),
        ("faults/protocols/source-choke-plain.pcap.gz", "0:u32le"),
        ("internet/firefall-2014.pcap.gz", "6:u16be"),
        ("matches/ddnet/ddnet-clean.pcap.gz", "1:u8"),
    ] {
        let run = tickscope!("summary", "--json", shared(file), "--sequence", field);
        assert_eq!(run.json()["connections"][0]["down"]["lost"], Value::Null, "{file}");
        assert!(run.stderr.contains(&format!("seq={field} does not fit")), "{}", run.stderr);
    }
}

#[test]
fn real_libraries_give_true_figures_or_none() {
    const SAMPLES: &str =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../protocols/tests/libraries/samples");
    // Each file has the percentage that its relay dropped of the datagrams that carry updates, or of all.
    let libraries: [(&str, &[(&str, f64)]); 5] = [
        ("RakNet", &[("raknet-clean", 0.0), ("raknet-loss", 5.1)]),
        ("KCP", &[("kcp-clean", 0.0), ("kcp-loss", 6.6)]),
        (
            "LiteNetLib",
            &[
                ("litenetlib-0.9-loss", 6.3),
                ("litenetlib-1.3-crc-loss", 4.4),
                ("litenetlib-1.3-reliable-loss", 4.1),
                ("litenetlib-2.1-loss", 4.3),
            ],
        ),
        ("netcode.io and renet", &[("netcode-loss", 6.0), ("renet-loss", 5.9)]),
        ("RTP", &[("rtp-loss", 5.7)]),
    ];
    are_in_the_docs(&libraries.map(|(library, files)| {
        let mut row = Row::default();
        for &(file, loss_percent) in files {
            let truth = Truth { direction: "down", loss_percent, round_trip_ms: Some(40.0) };
            row.add_file(Path::new(&format!("{SAMPLES}/{file}.pcap.gz")), &truth);
        }
        row.text(library)
    }));
}

/// A pcap of raw IP, made at a client of the arena, and the percentage that the link dropped going down.
fn kit_capture(link: &str) -> (Vec<u8>, f64) {
    let mut link = Link::new(link.parse().unwrap(), 7);
    let scope = Scope::builder().log_to(|_, _| {}).manual().unwrap().0;
    let (table, address) = (settings::table(), SocketAddr::from(([192, 0, 2, 1], 7_777)));
    let mut server = ArenaServer::new(Micros::ZERO, &scope, &table, 1, 1);
    let mut client = ArenaClient::new(Micros::ZERO, &scope, &table, 2, "player", address);
    let mut file = [0xa1b2_c3d4_u32, 0x0004_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat();
    let mut capture = |time: Micros, is_down: bool, payload: &[u8]| {
        let mut ends = [([10, 0, 0, 2], 50_000), ([192, 0, 2, 1], 7_777)];
        ends.rotate_left(is_down.into());
        let length = 28 + payload.len() as u16;
        let head = [time.0 / 1_000_000, time.0 % 1_000_000, length.into(), length.into()];
        file.extend(head.map(|word| (word as u32).to_le_bytes()).concat());
        file.extend(
            [0x4500, length, 0, 0, if is_down { 0x3211 } else { 0x4011 }, 0]
                .map(u16::to_be_bytes)
                .concat(),
        );
        file.extend([ends[0].0, ends[1].0].concat());
        file.extend([ends[0].1, ends[1].1, length - 20, 0].map(u16::to_be_bytes).concat());
        file.extend(payload);
    };
    let (mut random, mut next_frame) = (fastrand::Rng::with_seed(3), Micros::ZERO);
    for now in (0..20_000).map(Micros::from_millis) {
        while let Some(datagram) = link.receive(now, Direction::Up) {
            let _ = server.receive(now, address, datagram.bytes, None);
        }
        if now >= server.net().next_tick_at() {
            server.update(now);
            server.flush(now, |_, bytes| {
                link.send(now, Direction::Down, bytes);
            });
        }
        while let Some(datagram) = link.receive(now, Direction::Down) {
            capture(now, true, datagram.bytes);
            let _ = client.receive(now, datagram.bytes, None);
        }
        if now >= next_frame {
            next_frame = now + Micros::from_millis(random.i64(7..=9));
            client.frame(now, Pilot::Script, |bytes| {
                capture(now, false, bytes);
                link.send(now, Direction::Up, bytes);
            });
        }
    }
    let counts = link.counts(Direction::Down);
    (file, 100.0 * counts.dropped as f64 / counts.sent as f64)
}

#[test]
fn the_kit_s_bit_packed_header_gives_true_figures() {
    let mut row = Row::default();
    for (fault, round_trip_ms) in [
        ("", 60.0),
        (",loss=5%", 60.0),
        (",up.loss=10%", 60.0),
        (",jitter=10ms", 40.0),
        (",duplicate=5%", 60.0),
        (",burst=5%", 60.0),
    ] {
        let (file, loss_percent) = kit_capture(&format!("delay=30ms{fault}"));
        let truth = Truth { direction: "down", loss_percent, round_trip_ms: Some(round_trip_ms) };
        row.add(fault, &truth, |flags| summary("-", flags, &file));
    }
    are_in_the_docs(&[row.text("The netcode kit, bit-packed")]);
}

#[test]
fn a_layout_that_cannot_be_read_is_bad_usage() {
    let run = tickscope!("summary", "game.pcap", "--header", "seq=0:u16le ack=2:u16");
    assert_eq!(run.status, Some(2));
    assert!(run.stderr.contains("`ack=2:u16` is not a name and a field"), "{}", run.stderr);
}

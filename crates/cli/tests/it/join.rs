//! A server's recording together with its clients'.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use tempfile::NamedTempFile;
use tickscope_model::*;

use crate::common::{capture, run, shared};
use crate::tickscope;

/// A little-endian pcap of microseconds, as a clock an hour ahead that gains 100 ppm would stamp it.
fn with_another_clock(mut file: Vec<u8>) -> Vec<u8> {
    assert_eq!(file[..4], [0xd4, 0xc3, 0xb2, 0xa1]);
    let (mut at, mut start) = (24, None);
    while at < file.len() {
        let word =
            |n: usize| u64::from(u32::from_le_bytes(file[at + 4 * n..][..4].try_into().unwrap()));
        let (time, length) = (word(0) * 1_000_000 + word(1), word(2));
        let time = time + 3_600_000_000 + (time - *start.get_or_insert(time)) / 10_000;
        let stamp = [time / 1_000_000, time % 1_000_000].map(|part| (part as u32).to_le_bytes());
        file[at..at + 8].copy_from_slice(stamp.as_flattened());
        at += 16 + length as usize;
    }
    file
}

fn number(json: &Json, pointer: &str) -> f64 {
    json.pointer(pointer).and_then(Json::as_f64).expect(pointer)
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_game_is_joined_through_a_relay_whatever_the_clocks() {
    let (client, server) = (shared("games/oa-pair.pcap"), shared("games/oa-pair.server.pcap"));
    let moved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&moved, with_another_clock(std::fs::read(&server).unwrap())).unwrap();
    for (server, offset_ms, drift_ppm) in
        [(server.as_path(), 0.0, 0.0), (moved.path(), 3.6e6, 100.0)]
    {
        let json = tickscope!("summary", client, server, "--json").json();
        assert_eq!(json, tickscope!("summary", server, client, "--json").json());
        let [it] = &json["connections"].as_array().unwrap()[..] else { panic!("{json}") };
        for (pointer, truth, tolerance) in [
            ("/down/lost", 25.0, 0.0),
            ("/up/lost", 79.0, 0.0),
            ("/joined/down/lost", 25.0, 0.0),
            ("/joined/up/lost", 79.0, 0.0),
            ("/rtt_ms/min", 40.0, 0.5),
            ("/joined/down/send_interval_ms/max", 303.2, 0.1),
            ("/joined/down/delay_ms/max", 35.8, 0.5),
            ("/joined/clock/wall_clock_offset_ms", offset_ms, 0.2),
            ("/joined/clock/drift_ppm", drift_ppm, 5.0),
        ] {
            assert!((number(it, pointer) - truth).abs() <= tolerance, "{pointer}: {it:#}");
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_range_goes_by_the_first_files_clock() {
    let (client, server) = (shared("games/oa-pair.pcap"), shared("games/oa-pair.server.pcap"));
    let json = tickscope!("summary", client, server, "--to", "1.9", "--json").json();
    let up = |figure| number(&json, &format!("/connections/0/up/{figure}"));
    assert!(up("lost") == 0.0 && (100.0..130.0).contains(&up("packets")), "{json:#}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn recordings_that_do_not_fit_say_so() {
    for (first, second, cause) in [
        ("oa-loss", "oa-pair.server", "do not belong together"),
        ("tw-clean", "oa-pair.server", "do not belong together"),
        ("oa-pair", "oa-pair", "same end, the client"),
        ("oa-pair.server", "oa-pair.server", "same end, the server"),
        ("oa-pair", "oa-clean", "same end, the client"),
    ] {
        let [first, second] = [first, second].map(|name| shared(&format!("games/{name}.pcap")));
        let run = tickscope!("summary", first, second);
        assert!(run.error().contains(cause), "{run:?}");
    }
}

/// A packed little-endian pcap, as a capture with this snap length would have stored it.
pub fn cut(packed: &Path, snap_length: usize) -> NamedTempFile {
    let mut file = Vec::new();
    flate2::read::GzDecoder::new(File::open(packed).unwrap()).read_to_end(&mut file).unwrap();
    assert_eq!(file[..4], [0xd4, 0xc3, 0xb2, 0xa1]);
    let (mut out, mut rest) = (file[..24].to_vec(), &file[24..]);
    while !rest.is_empty() {
        let length = u32::from_le_bytes(rest[8..12].try_into().unwrap()) as usize;
        let kept = length.min(snap_length);
        out.extend([&rest[..8], &(kept as u32).to_le_bytes(), &rest[12..16 + kept]].concat());
        rest = &rest[16 + length..];
    }
    let cut = NamedTempFile::new().unwrap();
    std::fs::write(&cut, out).unwrap();
    cut
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_recorded_match_has_the_relays_loss_and_round_trip_whole_or_cut() {
    let entries = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut matches = 0;
    for path in entries(shared("matches")).flat_map(entries) {
        let Some(name) = path.to_str().unwrap().strip_suffix(".truth.json") else { continue };
        let truth: Json = serde_json::from_reader(File::open(&path).unwrap()).unwrap();
        let whole = ["pcap.gz", "server.pcap.gz"].map(|end| PathBuf::from(format!("{name}.{end}")));
        let short = whole.each_ref().map(|file| cut(file, 128));
        let ([client, server], [short_client, short_server]) =
            (whole.each_ref().map(PathBuf::as_path), short.each_ref().map(NamedTempFile::path));
        for ends in [[client, server], [short_client, short_server], [short_client, server]] {
            let json = tickscope!("summary", ends[0], ends[1], "--json").json();
            let error = |ours: &str, theirs: &str| {
                (number(&json["connections"][0], ours) - number(&truth, theirs)).abs()
            };
            assert!(error("/down/lost", "/relay/down/dropped") <= 2.0, "{name}: {json:#}");
            assert!(error("/up/lost", "/relay/up/dropped") <= 2.0, "{name}: {json:#}");
            let has_jitter = truth["parameters"].to_string().contains("jitter_ms");
            assert!(
                has_jitter || error("/rtt_ms/min", "/true_base_rtt_ms") <= 2.0,
                "{name}: {json:#}"
            );
        }
        matches += 1;
    }
    assert!(matches >= 40);
}

#[test]
#[ignore = "needs ../shared/data"]
fn hard_pairs_give_their_true_figures() {
    let ends = ["client.tickscope", "server.tickscope"];
    let (lines, peers) = (["client.jsonl.gz", "server.jsonl.gz"], ["p0.tickscope", "p1.tickscope"]);
    for (name, endings, pointer, truth, tolerance) in [
        ("figures/clock-step", lines, "/down/jitter_ms", 0.0, 0.01),
        ("figures/long-queue", ends, "/down/lost", 203.0, 0.0),
        ("figures/long-queue", ends, "/up/lost", 200.0, 0.0),
        // Numbers 268 to 447. The server closed at the first of three farewells.
        ("figures/dead-uplink", ends, "/up/lost", 180.0, 0.0),
        ("figures/dead-uplink", ends, "/inputs/missed", 395.0, 0.0),
        ("protocols/enet-loss", ["pcap.gz", "server.pcap.gz"], "/down/lost", 64.0, 0.0),
        ("protocols/enet-loss", ["pcap.gz", "server.pcap.gz"], "/up/lost", 102.0, 0.0),
        ("recorded/ggrs-220ms", peers, "/joined/down/delay_ms/min", 220.0, 1.0),
        ("recorded/ggrs-220ms", peers, "/joined/up/delay_ms/min", 220.0, 1.0),
        ("recorded/ggrs-clean", peers, "/up/lost", 0.0, 0.0),
        // One machine, whose clock did not jump.
        ("recorded/renet-slow-tick", ends, "/joined/up/delay_ms/min", 0.0, 1.0),
    ] {
        let [client, server] = endings.map(|ending| shared(&format!("faults/{name}.{ending}")));
        let json = tickscope!("summary", client, server, "--json").json();
        let figure = number(&json["connections"][0], pointer);
        assert!((figure - truth).abs() <= tolerance, "{name}: {pointer} is {figure}");
    }
}

/// One end of `players`, each with its own payloads, of which every fiftieth up is lost.
fn recording(role: Role, players: Range<u32>, ticks: Range<u32>) -> Vec<u8> {
    let id = |player| ConnectionId(player - players.start);
    let open = |player| {
        let info = ConnectionInfo::new(role, format!("{} {player}", role.peer().name()));
        Event::new(Micros::ZERO, id(player), EventKind::Open(info))
    };
    let mut events: Vec<_> = players.clone().map(open).collect();
    for (tick, player) in ticks.flat_map(|tick| players.clone().map(move |player| (tick, player))) {
        for direction in [role.sends(), role.receives()] {
            let is_received = direction == role.receives();
            let time = Micros::from_millis(i64::from(tick) * 50 + if is_received { 20 } else { 0 });
            let hash = (tick * 100 + player) * 2 + direction.index() as u32;
            let packet = Packet::new(direction, 90).with_content_hash(u64::from(hash));
            if !(is_received && role == Role::Server && tick % 50 == 25) {
                events.push(Event::new(time, id(player), EventKind::Packet(packet)));
            }
        }
    }
    capture(&events)
}

#[test]
fn a_long_server_file_from_a_pipe_joins_the_last_minute_of_several_players() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, stranger] = [0, 2, 7].map(|player| {
        let path = folder.path().join(format!("{player}.tickscope"));
        std::fs::write(&path, recording(Role::Client, player..player + 1, 4_800..6_000)).unwrap();
        path
    });
    let server = recording(Role::Server, 0..3, 0..6_000);
    let run = |command: &str| {
        let files = [first.as_os_str(), "-".as_ref(), second.as_os_str(), stranger.as_os_str()];
        let run = run(&[&[command.as_ref(), "--json".as_ref()], &files[..]].concat(), &server);
        assert!(run.stderr.contains("7.tickscope: left out"), "{run:?}");
        run.json()
    };
    let summary = run("summary");
    let [one, other] = &summary["connections"].as_array().unwrap()[..] else { panic!("{summary}") };
    for (player, name) in [(one, "client 0"), (other, "client 2")] {
        let up = ["/up/lost", "/up/packets"].map(|pointer| number(player, pointer));
        assert_eq!((player["name"].as_str(), up), (Some(name), [24.0, 1_176.0]));
    }
    let doctor = run("doctor");
    // Both lose the same packets, so it is everyone's loss.
    let finding = &doctor["findings"][0];
    assert!(finding["cause"] == "loss" && finding["connection"].is_null(), "{doctor:#}");
    assert_eq!(number(&run("whatif"), "/recorded/down/updates_per_s").round(), 20.0);
}

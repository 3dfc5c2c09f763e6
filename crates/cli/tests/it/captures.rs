//! Packet captures as people make them. `tests/captures/README.md` has what really happened in each.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Micros, Packet, Role,
};

use crate::common::{Run, capture, run, shared};
use crate::export::files_in;
use crate::tickscope;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/captures/{name}.zst"))
}

fn summary(files: &[PathBuf]) -> Run {
    let files = files.iter().map(|file| file.as_os_str());
    run(&["summary", "--json"].map(OsStr::new).into_iter().chain(files).collect::<Vec<_>>(), &[])
}

fn first(file: PathBuf) -> Value {
    summary(&[file]).json()["connections"][0].take()
}

fn tcp(name: &str) -> Value {
    first(sample(&format!("tcp-{name}.pcap")))
}

fn both(connection: &Value, figure: &str) -> [u64; 2] {
    ["down", "up"].map(|way| connection[way][figure].as_u64().unwrap())
}

#[test]
fn each_way_of_capturing_gives_each_packet_once_and_keeps_the_routers_duplicates() {
    let ring =
        [54, 44, 56, 48, 52, 50].map(|second| sample(&format!("ring{second}.pcap"))).to_vec();
    let alone = |name| vec![sample(name)];
    for (files, has_copies) in [
        (alone("any-sll2.pcap"), true),
        (alone("any-sll.pcap"), true),
        (alone("two-interfaces.pcapng"), true),
        (alone("nflog.pcap"), false),
        (ring, false),
    ] {
        let run = summary(&files);
        let report = run.json();
        let connection = &report["connections"][0];
        assert_eq!(both(connection, "packets"), [159, 420], "{files:?}");
        assert_eq!((&connection["role"], &report["gaps"]), (&json!("server"), &json!(0)));
        assert_eq!(run.stderr.contains("counts once"), has_copies, "{files:?}");
    }
    let text = tickscope!("summary", sample("any-sll2.pcap"));
    assert!(text.text().contains("1 too big for an MTU of 1,280 B"), "{text:?}");
}

#[test]
fn a_missing_file_of_a_ring_is_a_gap_that_lowers_no_rate() {
    let run = summary(&["ring54.pcap", "ring50.pcap"].map(sample));
    let report = run.json();
    let rate = report["connections"][0]["down"]["packets_per_s"].as_f64().unwrap();
    assert!(report["gaps"] == 1 && (19.5..20.5).contains(&rate), "{report}");
    assert!(run.stderr.contains("a gap at 2.0-4.0 s"), "{}", run.stderr);
}

#[test]
fn parquet_has_every_file_of_a_ring() {
    let folder = tempfile::tempdir().unwrap();
    let [first, last] = ["ring50.pcap", "ring54.pcap"].map(sample);
    let out = folder.path().join("fleet.parquet");
    let ring = tickscope!("convert", first, last, "-o", out);
    assert!(ring.stderr.contains("a gap at 2.0-4.0 s"), "{ring:?}");

    // Its first file alone is another recording, with fewer packets.
    tickscope!("convert", first, "-o", out).text();
    let tables = files_in(&out.join("packets"));
    let sizes: Vec<_> = tables.iter().map(|table| table.metadata().unwrap().len()).collect();
    assert!(matches!(sizes[..], [one, other] if one != other), "{sizes:?}");
}

#[test]
fn a_video_stream_is_listed_last_and_left_out_unless_it_is_chosen() {
    let mut events = Vec::new();
    for (id, name, packets) in [(0, "video", 9), (1, "game", 2)] {
        let event = |kind| Event::new(Micros::ZERO, ConnectionId(id), kind);
        let info = ConnectionInfo::new(Role::Client, name).with_background(name == "video");
        events.push(event(EventKind::Open(info)));
        events.extend(vec![event(EventKind::Packet(Packet::new(Direction::Down, 100))); packets]);
    }
    let with =
        |flags: &[&str]| run(&flags.iter().map(OsStr::new).collect::<Vec<_>>(), &capture(&events));
    let listed = with(&["summary", "--json", "-"]).json()["connections"].take();
    assert_eq!([&listed[0]["name"], &listed[1]["name"]], ["game", "video"]);
    let bits = |run: &Run| nodes(&run.json(), "all")[0]["bits"].as_u64();
    let game = with(&["bits", "--json", "-"]);
    assert!(bits(&game) == Some(1_600) && game.stderr.contains("`video` is left out"), "{game:?}");
    assert_eq!(bits(&with(&["bits", "--json", "-", "--connection", "video"])), Some(7_200));
}

#[test]
fn tcps_loss_is_about_what_was_dropped_and_reordering_is_none() {
    for (name, dropped) in [("loss", [6, 31]), ("nft", [12, 16]), ("reorder", [0, 0])] {
        let connection = tcp(name);
        let lost = both(&connection, "lost");
        assert!(lost[0].abs_diff(dropped[0]) <= dropped[0] / 10, "{name}: {lost:?}");
        assert!(lost[1].abs_diff(dropped[1]) <= dropped[1] / 10, "{name}: {lost:?}");
        assert_eq!(connection["tcp"]["up"]["nagle"], Value::Null, "{name}");
    }
    // A resend takes a round trip, and so would show in the longest if Karn's rule were broken.
    let lossy = tcp("loss");
    let millis = |value: &Value| value.as_f64().unwrap();
    assert!(millis(&lossy["rtt_ms"]["min"]) > 60.0 && millis(&lossy["rtt_ms"]["max"]) < 120.0);
    assert_eq!(lossy["tcp"]["down"]["blocked"]["times"], 6);
    assert!((60.0..120.0).contains(&millis(&lossy["tcp"]["down"]["blocked"]["longest_ms"])));
}

#[test]
fn nagle_is_told_from_a_game_that_only_answers_and_from_a_closed_window() {
    assert!(tcp("nagle")["tcp"]["up"]["nagle"]["times"].as_u64() > Some(100));
    assert_eq!(tcp("wwr")["tcp"]["delayed_acks"]["times"], 72);
    let window = tcp("window");
    for waits in [&tcp("pingpong")["tcp"], &window["tcp"]] {
        assert!(waits["down"]["nagle"].is_null() && waits["up"]["nagle"].is_null(), "{waits}");
    }
    let closed = &window["tcp"]["down"]["window_closed"];
    assert!(
        closed["times"] == 1 && (1_500.0..3_000.0).contains(&closed["total_ms"].as_f64().unwrap())
    );
}

/// The nodes of the ledger with this name, in both directions.
fn nodes<'v>(tree: &'v Value, name: &str) -> Vec<&'v Value> {
    match tree {
        Value::Object(node) if node.get("name").is_some_and(|own| own == name) => vec![tree],
        Value::Object(node) => node.values().flat_map(|child| nodes(child, name)).collect(),
        Value::Array(children) => children.iter().flat_map(|child| nodes(child, name)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_ledger_has_the_messages_that_the_programs_wrote_despite_loss() {
    let sum = |nodes: Vec<&Value>, key: &str| {
        nodes.iter().map(|node| node[key].as_u64().unwrap()).sum::<u64>()
    };
    let mut websocket = tickscope!("bits", "--json", sample("tcp-ws.pcap")).json();
    websocket["dearest_fields"].take();
    let messages =
        ["binary message", "text message"].map(|name| sum(nodes(&websocket, name), "count"));
    assert_eq!(messages, [240 + 288, 72]);
    let kinds = ["binary message", "text message", "continuation"];
    let data =
        kinds.iter().flat_map(|kind| nodes(&websocket, kind)).flat_map(|kind| nodes(kind, "data"));
    assert_eq!(sum(data.collect(), "bits") / 8, 205_350 + 7_200);
    assert_eq!(tcp("tls")["protocol"], "tls");
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_captures_own_damage_is_not_the_networks() {
    let fault = |name: &str| shared(&format!("faults/captures/{name}.pcap.gz"));
    let hitch = first(shared("games/oa-hitch.pcap"));
    assert_eq!(both(&first(fault("bridge-copies")), "bytes"), both(&hitch, "bytes"));
    for name in ["pktmon-5-components", "link-pktap", "link-nflog", "link-radiotap", "link-ppp"] {
        assert_eq!(both(&first(fault(name)), "packets"), [400, 400], "{name}");
    }
    for (name, cause) in
        [("ring-wrapped", "out of order"), ("ring-file-missing", "gap"), ("clock-step", "gap")]
    {
        assert_eq!(first(fault(name))["down"]["lost"], 0, "{name}");
        let doctor = tickscope!("doctor", "--json", fault(name));
        let findings = doctor.json()["findings"].take();
        assert!(
            findings.as_array().unwrap().iter().all(|finding| finding["severity"] != "problem"),
            "{findings}"
        );
        assert!(doctor.stderr.contains(cause), "{name}");
    }
    assert!(summary(&[fault("gso")]).stderr.contains("offloading"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn ends_addresses_and_icmp_are_as_they_were() {
    assert_eq!(first(shared("internet/firefall-2015.pcap.gz"))["peer"], "203.0.113.9:59238");
    let players =
        summary(&[shared("faults/verdicts/address-change.pcap.gz")]).json()["connections"].take();
    let changes: Vec<_> =
        players.as_array().unwrap().iter().map(|each| each["address_changes"].as_u64()).collect();
    assert_eq!(changes, [None, Some(1)]);
    let errors = &first(shared("faults/verdicts/icmp-too-big.server.pcap.gz"))["icmp"]["down"];
    assert_eq!([&errors["too_big"], &errors["mtu"]], [120, 1_280]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn other_peoples_tcp_agrees_with_tshark() {
    // tshark 4.0's `tcp.analysis.ack_rtt` and `conv,tcp`. It flags no retransmission.
    let minecraft = first(shared("internet/minecraft-java.pcap.gz"));
    assert_eq!(both(&minecraft, "packets"), [2_354, 2_355]);
    assert_eq!([both(&minecraft, "resent"), both(&minecraft, "lost")], [[0; 2]; 2]);
    assert_eq!(minecraft["rtt_ms"]["max"], 0.145);

    let nagle = first(shared("faults/protocols/tcp-nagle.pcap.gz"));
    assert_eq!([&nagle["up"]["bytes"], &nagle["tcp"]["up"]["nagle"]["times"]], [3_000, 99]);
    assert_eq!(nagle["rtt_ms"]["p50"].as_f64().map(f64::round), Some(150.0));
    assert_eq!(first(shared("faults/protocols/websocket.pcap.gz"))["protocol"], "websocket");
}

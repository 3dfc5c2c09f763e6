//! Real captures against counts that other programs made.

use serde_json::Value;
use tickscope_model::{Direction, EventKind, Figure, Role};

use super::{Counts, counts, totals};
use crate::common::{Imported, shared, shared_json};

const GAMES: [&str; 16] = [
    "ioq71-connect",
    "ioq71-loss-choke",
    "oa-bufferbloat",
    "oa-burst",
    "oa-busy-choke",
    "oa-busy-clean",
    "oa-choke",
    "oa-clean",
    "oa-connect",
    "oa-dup",
    "oa-hitch",
    "oa-jitter",
    "oa-loss",
    "oa-lowsnaps",
    "oa-pair",
    "oa-stall",
];

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[test]
#[ignore = "needs ../shared/data"]
fn other_peoples_captures_give_their_packets_and_bytes() {
    for (name, truth) in shared_json("pcap/truth.json")["files"].as_object().unwrap() {
        let imported = Imported::new(&shared(&format!("pcap/{name}")));
        let expected = (number(&truth["udp_packets"]), number(&truth["udp_payload_bytes"]));
        if expected.0 == 0 {
            assert_eq!(imported.settings(), [("(protocol)", "tcp")], "{name}");
            continue;
        }
        assert_eq!(totals(&imported, None), expected, "{name}");
        assert_eq!(imported.connections().len() as u64, truth["udp_conversations"], "{name}");
        // Nintendo's header has a packet number in bytes 6 and 7, which the search finds.
        let is_dissected =
            ["raknet.pcap", "genshin-impact.pcap", "nintendo.pcap"].contains(&name.as_str());
        assert!(
            is_dissected || imported.packets().all(|packet| packet.sequence.is_none()),
            "{name}"
        );
        assert!(!imported.report.truncated, "{name}");
        let EventKind::Recording(recording) = &imported.events[0].kind else { panic!("{name}") };
        assert_eq!(recording.origin.unwrap().0 as u64, number(&truth["first_ts_ns"]) / 1_000);
    }
}

fn assert_game(name: &str, truth: &Value, role: Role, sequences: [&Value; 2]) {
    let imported = Imported::new(&shared(&format!("games/{name}.pcap")));
    let [connection] = imported.connections()[..] else { panic!("{name}") };
    assert_eq!(connection.role, role, "{name}");
    assert!(connection.name.ends_with(&truth["ports"]["server"].to_string()), "{name}");
    for (direction, sequence) in Direction::BOTH.into_iter().zip(sequences) {
        let tshark = &truth["tshark"][direction.name()];
        let expected = (number(&tshark["packets"]), number(&tshark["udp_payload_bytes"]));
        assert_eq!(totals(&imported, Some(direction)), expected, "{name}");
        let field = |key: &str| sequence[key].as_u64().unwrap_or(0);
        let expected = Counts {
            first: field("first"),
            last: field("last"),
            missing: field("missing"),
            duplicates: field("duplicates"),
            late: field("late"),
            fragments: field("fragments"),
            unnumbered: field("connectionless"),
        };
        assert_eq!(counts(&imported, direction), expected, "{name} {direction}");
    }
    let connects = name.ends_with("connect");
    assert_eq!(imported.packets().any(|packet| packet.setup), connects, "{name}");
    assert!(!imported.packets().last().unwrap().setup, "{name}");
    let round_trips = imported.samples(Figure::Rtt);
    assert_eq!(round_trips.len(), if connects { 2 } else { 0 });
    assert!(round_trips.iter().all(|ms| (40.0..46.0).contains(ms)), "{round_trips:?}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn game_captures_give_their_ends_and_sequences() {
    for name in GAMES {
        let truth = shared_json(&format!("games/{name}.truth.json"));
        let sequences = ["down", "up"].map(|way| &truth["observed"][way]["sequence"]);
        assert_game(name, &truth, Role::Client, sequences);
    }
    let truth = &shared_json("games/oa-pair.truth.json")["server_side"];
    assert_game(
        "oa-pair.server",
        truth,
        Role::Server,
        ["down", "up"].map(|way| &truth["sequence"][way]),
    );
}

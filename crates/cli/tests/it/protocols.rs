//! Real games' captures, from the client's file alone and with no flag, against what their relay did.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{Run, shared};
use crate::tickscope;

fn connection(file: &Path) -> Value {
    let run = tickscope!("summary", file, "--json");
    assert_eq!(run.stderr, "", "{}", file.display());
    run.json()["connections"][0].clone()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn unattributed_percent(bits: &Run) -> f64 {
    fn sum(node: &Value) -> f64 {
        match node {
            Value::Object(_) if node["name"] == "(unattributed)" => number(&node["percent"]),
            Value::Object(fields) => fields.values().map(sum).sum(),
            Value::Array(nodes) => nodes.iter().map(sum).sum(),
            _ => 0.0,
        }
    }
    sum(&bits.json())
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

#[test]
fn real_enet_on_a_clean_link_loses_nothing_though_its_throttle_skips_a_number() {
    let file = sample("enet-clean.pcap.gz");
    let enet = connection(&file);
    assert_eq!(
        json!([enet["protocol"], enet["down"]["lost"], enet["down"]["choked"]]),
        json!(["enet", 0, 1])
    );
    assert_eq!(number(&enet["down"]["updates_per_s"]).round(), 30.0);
    assert_eq!(enet["rtt_kind"], "upper_bound");
    assert_eq!(unattributed_percent(&tickscope!("bits", file, "--json")), 0.0);
    let dump = tickscope!("dump", file, "--from", "5", "--to", "6");
    assert!(
        ["channel 0", "reliable number", "acked time"]
            .iter()
            .all(|name| dump.text().contains(name))
    );

    let undissected = tickscope!("summary", file, "--protocol", "none", "--json").json();
    assert_eq!(undissected["connections"][0]["protocol"], Value::Null);
    assert_eq!(
        unattributed_percent(&tickscope!("bits", file, "--protocol", "none", "--json")).round(),
        100.0
    );
}

#[test]
fn real_ddnet_gives_the_21_snapshots_that_were_dropped_and_its_round_trip_of_30_ms() {
    let file = sample("ddnet-mixed.pcap.gz");
    let ddnet = connection(&file);
    assert_eq!(json!([ddnet["protocol"], ddnet["down"]["lost"]]), json!(["teeworlds", 21]));
    assert!((30.0..33.0).contains(&number(&ddnet["rtt_ms"]["min"])));
    assert_eq!(unattributed_percent(&tickscope!("bits", file, "--json")), 0.0);
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_match_gives_its_protocol_loss_round_trip_and_ledger() {
    let games = [
        ("cube2", "enet"),
        ("cube2-throttled", "enet"),
        ("ddnet", "teeworlds"),
        ("nexuiz", "netquake"),
        ("openarena", "quake3"),
    ];
    for (game, protocol) in games {
        let paths = std::fs::read_dir(shared("matches").join(game)).unwrap();
        let paths = paths.map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
        let clips: Vec<_> =
            paths.filter_map(|path| Some(path.strip_suffix(".truth.json")?.to_owned())).collect();
        assert!(clips.len() >= 3);
        for clip in clips {
            let truth: Value =
                serde_json::from_slice(&std::fs::read(format!("{clip}.truth.json")).unwrap())
                    .unwrap();
            let file = PathBuf::from(format!("{clip}.pcap.gz"));
            let found = connection(&file);
            assert_eq!(
                json!([found["protocol"], found["role"]]),
                json!([protocol, "client"]),
                "{clip}"
            );

            let (relay, loss) = (&truth["relay"], number(&found["down"]["loss_percent"]));
            // A full queue drops large datagrams sooner than small ones, and only updates are numbered:
            // here 117 of the server's 500 updates, and 53 of its 378 other datagrams.
            let is_biased = clip.ends_with("cube2/cube2-bufferbloat");
            let dropped = if is_biased { 23.4 } else { number(&relay["down"]["dropped_percent"]) };
            assert!(
                (loss - dropped).abs() <= 1.5 && (loss == 0.0) == (dropped == 0.0),
                "{clip}: {loss}"
            );

            // Quake 3's header has no ack.
            if protocol != "quake3" {
                let least: f64 =
                    ["down", "up"].iter().map(|way| number(&relay[way]["delay_ms"]["min"])).sum();
                let round_trip = number(&found["rtt_ms"]["min"]);
                let allowed = least - 0.2..=number(&truth["true_base_rtt_ms"]) + 15.0;
                assert!(allowed.contains(&round_trip), "{clip}: {round_trip}");
            }
            assert!(unattributed_percent(&tickscope!("bits", file, "--json")) < 2.0, "{clip}");
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn choke_and_loss_are_kept_apart() {
    for (name, protocol, direction, lost, choked) in [
        ("faults/protocols/goldsrc-loss.pcap.gz", "goldsrc", "down", 40, Value::Null),
        ("faults/protocols/source-choke-plain.pcap.gz", "source", "down", 0, json!(250)),
        ("faults/protocols/source-choke-compressed.pcap.gz", "source", "down", 0, json!(250)),
        ("faults/protocols/source-uploss-cmdrate22.pcap.gz", "source", "up", 14, Value::Null),
        ("games/tw-clean.pcap", "teeworlds", "down", 0, Value::Null),
    ] {
        let found = connection(&shared(name));
        let figures =
            json!([found["protocol"], found[direction]["lost"], found[direction]["choked"]]);
        assert_eq!(figures, json!([protocol, lost, choked]), "{name}");
    }
}

//! The server's figures are the command line's.

use serde_json::{Value, json};
use tickscope_model::{Direction, Event, EventKind, Micros, Role};

use super::served::Served;
use super::{MARKUP, opening, recorded, saved, update};
use crate::common::shared;
use crate::tickscope;

fn total(picture: &Value, series: &str) -> f64 {
    picture["series"][series]["total"].as_f64().unwrap_or(0.0)
}

#[test]
fn the_ledger_of_any_part_and_the_findings_are_those_of_bits_and_doctor() {
    // Enough for the ledger to be merged from several pieces.
    let (_folder, file) = saved(&recorded(40_000));
    let served = Served::start(&[&file]);
    let ledger = |part| served.ask("0/ledger", part)["report"].take();
    assert_eq!(ledger(json!({})), tickscope!("bits", file, "--json").json());
    let part = tickscope!("bits", file, "--json", "--connection=alice", "--from=3.01", "--to=777");
    assert_eq!(ledger(json!({"connection": 0, "from": 3.01, "to": 777})), part.json());

    let survey = served.ask("0/survey", json!(null));
    assert_eq!(
        survey["doctor"]["findings"],
        tickscope!("doctor", file, "--json").json()["findings"]
    );
    let worst = &survey["connections"][0];
    assert_eq!((&worst["name"], &worst["problems"]), (&json!(MARKUP), &json!(["loss"])));
}

#[test]
fn a_long_file_is_drawn_at_once_and_one_lost_packet_shows_at_every_zoom() {
    let (_folder, file) = saved(&recorded(150_000));
    let served = Served::start(&[&file]);
    let all = json!({"columns": 500});
    let (first, indexed) = (served.glance("0/timeline", &all), served.ask("0/timeline", all));
    assert_eq!(first["progress"], 0.0);
    let bytes = tickscope!("bits", file, "--json").json()["bits"].as_f64().unwrap() / 8.0;
    assert_eq!([&first, &indexed].map(|picture| total(picture, "down.Bytes")), [bytes; 2]);
    assert_eq!(total(&indexed, "down.Lost"), 15_001.0);

    for reach in [3000.0, 100.0, 1.0, 0.005] {
        let range =
            json!({"connection": 0, "from": 20.0 - reach, "to": 20.0 + reach, "columns": 500});
        let picture = served.ask("0/timeline", range);
        let [start, step] = ["start", "step"].map(|name| picture[name].as_f64().unwrap());
        let lost = &picture["series"]["down.Lost"];
        assert_eq!(lost["value"], json!([1.0]));
        assert!((start + lost["at"][0].as_f64().unwrap() * step - 20.0).abs() <= step);
    }
    // Finer than the index of all connections, so the blocks are read again.
    let close = served.ask("0/timeline", json!({"from": 2000.001, "to": 2000.03, "columns": 500}));
    assert_eq!(close["series"]["down.Bytes"]["count"], json!([2]));
}

#[test]
fn a_chosen_row_costs_on_the_timeline_what_it_does_in_the_ledger() {
    let (_folder, file) = saved(&recorded(100));
    let paths =
        json!([["down", "player", "x"], ["down", "player", "(unattributed)"], ["down", "no"]]);
    let question = json!({"connection": 0, "columns": 50, "paths": paths});
    let picture = Served::start(&[&file]).ask("0/timeline", question);
    assert_eq!(["down.0", "down.1", "down.2"].map(|it| total(&picture, it)), [150.0, 100.0, 0.0]);
}

#[test]
fn a_packet_has_its_spans_its_dump_and_its_neighbours() {
    let (_folder, file) = saved(&recorded(1100));
    let served = Served::start(&[&file]);
    let range = json!({"connection": 0, "from": 19.9, "to": 20.01, "up": false});
    let packet = served.ask("0/packet", json!({"largest": range}));
    assert_eq!((&packet["sequence"], &packet["bytes"]), (&json!("999"), &json!(25)));
    let rows = packet["rows"].as_array().unwrap().iter();
    let rows: Value =
        rows.map(|it| json!([it["name"], it["offset"], it["bits"], it["value"]])).collect();
    let expected = json!([
        ["player", 0, 40, null],
        ["x", 0, 12, "999"],
        [MARKUP, 12, 20, null],
        ["(unattributed)", 32, 8, null],
        ["(unattributed)", 40, 160, null]
    ]);
    assert_eq!(rows, expected);

    // The next lies in another block, and after the lost one.
    let next = served.ask("0/packet", json!({"after": packet["address"]}));
    assert_eq!(next["sequence"], "1001");
    assert!(tickscope!("dump", file).text().contains(next["dump"].as_str().unwrap()));
    assert_eq!(served.ask("0/packet", json!({"before": next["address"]})), packet);
}

#[test]
fn a_packet_is_found_at_the_other_end_or_known_to_be_lost() {
    let end = |role, shift: fn(u32) -> i64, lost| {
        let packets = (0..500).flat_map(|number| {
            let (down, mut up) = (update(0, number), update(0, number));
            if let EventKind::Packet(packet) = &mut up.kind {
                packet.direction = Direction::Up;
            }
            let (down_delay, up_delay) = if role == Role::Client { (30, 0) } else { (0, 30) };
            let at = |event: Event, delay| Event {
                time: event.time + Micros::from_millis(shift(number) + delay),
                ..event
            };
            [Some(at(down, down_delay)).filter(|_| number != lost), Some(at(up, up_delay))]
        });
        let mut packets: Vec<_> = packets.flatten().collect();
        packets.sort_by_key(|event| event.time);
        saved(&[opening(1, role), packets].concat())
    };
    let (client, server) = (end(Role::Client, |_| 0, 200), end(Role::Server, |_| 7000, u32::MAX));
    let served = Served::start(&[&server.1, &client.1]);
    let other_end = |served: &Served, from: f64| {
        let range = json!({"from": from, "to": from + 0.01, "up": false});
        served
            .ask("0/other-end", served.ask("0/packet", json!({"largest": range}))["address"].take())
    };
    let both = tickscope!("doctor", client.1, server.1, "--json").json();
    assert_eq!(served.ask("1/survey", json!(null))["doctor"]["not_checked"], both["not_checked"]);
    assert_ne!(tickscope!("doctor", client.1, "--json").json()["not_checked"], both["not_checked"]);

    assert_eq!(other_end(&served, 11.0)["fate"], "lost");
    let found = other_end(&served, 11.02);
    assert_eq!(found["delay_ms"], 30.0);
    assert_eq!(
        (&found["packet"]["sequence"], &found["packet"]["time"]),
        (&json!("201"), &json!(4.05))
    );

    // As in the summary, a clock that jumps leaves the fates and no delays.
    let jumped = end(Role::Server, |number| if number < 300 { 7000 } else { 7500 }, u32::MAX);
    let found = other_end(&Served::start(&[&jumped.1, &client.1]), 11.02);
    assert_eq!((&found["fate"], &found["delay_ms"]), (&json!("arrived"), &Value::Null));
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_marks_of_imported_files_add_up_to_their_summaries() {
    let names =
        ["games/oa-loss.pcap", "games/oa-jitter.pcap", "games/oa-dup.pcap", "demos/small.dem"];
    for file in names.map(shared).into_iter().chain([shared("qlog/draft00-picoquic-server.qlog")]) {
        let link = tickscope!("summary", file, "--json").json()["connections"][0].take();
        let question = json!({"connection": link["id"], "columns": 700});
        let picture = Served::start(&[&file]).ask("0/timeline", question);
        for direction in ["down", "up"] {
            for name in ["Bytes", "Lost", "Skipped", "Reordered", "Duplicated", "Choked"] {
                let expected = link[direction][name.to_lowercase()].as_f64().unwrap_or(0.0);
                let series = format!("{direction}.{name}");
                assert_eq!(total(&picture, &series), expected, "{series} of {}", file.display());
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_long_lived_message_keeps_its_name_in_a_range_however_that_is_read() {
    let (lines, folder) =
        (shared("faults/figures/long-lived-message.jsonl.gz"), tempfile::tempdir().unwrap());
    let capture = folder.path().join("a.tickscope");
    tickscope!("convert", lines, "-o", capture).text();
    let streamed = tickscope!("bits", lines, "--from=60", "--json").json();
    let text = streamed.to_string();
    assert!(text.contains("\"Map\"") && !text.contains("unattributed"), "{text}");
    assert_eq!(tickscope!("bits", capture, "--from=60", "--json").json(), streamed);
    let page = Served::start(&[&capture]).ask("0/ledger", json!({"from": 60}));
    assert_eq!(page["report"], streamed);
}

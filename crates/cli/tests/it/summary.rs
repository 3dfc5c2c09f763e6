//! `summary`.

use serde_json::{Value as Json, json};
use tickscope_model::*;

use crate::common::{capture, run, shared};
use crate::tickscope;

pub const DEMOS: [&str; 4] = ["small", "short-2024", "portal_steampipe", "hl2dm_ffa"];

pub fn truth(name: &str) -> Json {
    serde_json::from_slice(&std::fs::read(shared(&format!("{name}.truth.json"))).unwrap()).unwrap()
}

/// A server's capture of players who each send for ten seconds, and lose one packet in ten.
pub fn players(names: &[&str]) -> Vec<u8> {
    let mut events = Vec::new();
    for (name, id) in names.iter().zip(0..) {
        let mut add = |time, kind| events.push(Event::new(time, ConnectionId(id), kind));
        add(Micros::ZERO, EventKind::Open(ConnectionInfo::new(Role::Server, *name)));
        for n in (0..=100u16).filter(|n| n % 10 != 5) {
            let packet = Packet::new(Direction::Up, 10 + id).with_sequence(Some(n.into()));
            add(Micros::from_millis(100) * n.into(), EventKind::Packet(packet));
        }
    }
    capture(&events)
}

fn summary(file: &[u8], flags: &str) -> crate::common::Run {
    let arguments = ["summary", "-"].into_iter().chain(flags.split_whitespace());
    run(&arguments.map(AsRef::as_ref).collect::<Vec<_>>(), file)
}

#[test]
fn a_range_that_holds_no_packet_gets_a_warning() {
    let file = players(&["ada"]);
    let warning = "the range holds no packet; they lie from 0.00 to 10.00 s";
    for flags in ["--from 99", "--from 0.41 --to 0.59"] {
        let run = summary(&file, flags);
        assert!(run.status == Some(0) && run.stderr.contains(warning), "{run:?}");
    }
    for flags in ["", "--from 9.95", "--to 0.01"] {
        assert!(!summary(&file, flags).stderr.contains("no packet"), "{flags}");
    }
}

#[test]
fn the_json_has_the_fields_that_scripts_rely_on() {
    let json = summary(&players(&["ada"]), "--json").json();
    assert_eq!((&json["truncated"], &json["records_dropped"]), (&json!(false), &json!(0)));
    let expected = json!({
        "/name": "ada", "/duration_s": 10.0, "/rtt_ms": null,
        "/up/packets": 91, "/up/bytes": 910, "/up/lost": 10, "/up/skipped": null,
        "/up/reordered": 0, "/up/duplicated": 0, "/up/choked": null,
        "/down/packets": 0, "/down/lost": null, "/inputs/sampled": null, "/inputs/missed": null,
    });
    for (path, value) in expected.as_object().unwrap() {
        assert_eq!(json["connections"][0].pointer(path), Some(value), "{path}");
    }
}

#[test]
fn many_connections_get_a_line_each_and_one_can_be_chosen() {
    let file = players(&["ada", "bob\x1b[2J", "cy"]);
    let all = summary(&file, "");
    let names: Vec<_> = all.text().lines().filter_map(|it| it.split_whitespace().nth(1)).collect();
    assert_eq!(names[1..4], ["cy", r"bob\u{1b}[2J", "ada"]);

    let chosen = summary(&file, "--connection ada --from 2 --to 4");
    let lost = chosen.text().lines().find(|line| line.contains("lost")).unwrap();
    assert_eq!(lost.split_whitespace().collect::<Vec<_>>(), ["lost", "-", "2", "(10.0%)"]);
    assert!(
        summary(&file, "--connection dee").error().contains("no connection `dee`; it has #0 `ada`")
    );
    assert_eq!(summary(&file, "--from 99 --json").json()["connections"], json!([]));
}

#[test]
fn a_cut_capture_says_so() {
    let file = players(&["ada"]);
    let cut = summary(&file[..file.len() * 2 / 3], "--json");
    assert_eq!(cut.json()["truncated"], true);
    assert!(cut.stderr.starts_with("warning: "), "{}", cut.stderr);
}

#[test]
fn drops_show_and_a_direction_that_the_source_cannot_see_is_null() {
    let only_direction = Some(Direction::Up);
    let info = ConnectionInfo::new(Role::Server, "ada").with_only_direction(only_direction);
    let sample = |figure, value| EventKind::Sample(Sample { figure, value });
    let own = [
        EventKind::Open(info),
        EventKind::Packet(Packet::new(Direction::Up, 10)),
        sample(Figure::OsDrops, 2.0),
        sample(Figure::OsDrops, 3.0),
        sample(Figure::SendQueueDrops, 7.0),
    ];
    let mut events = own.map(|kind| Event::new(Micros::ZERO, ConnectionId(0), kind)).to_vec();
    events.push(Event::global(Micros::ZERO, sample(Figure::OsDrops, 11.0)));
    let json = summary(&capture(&events), "--json").json();
    let it = &json["connections"][0];
    assert_eq!([&it["os_drops"], &it["send_queue_drops"], &json["os_drops"]], [5, 7, 11]);
    assert!(it["down"].as_object().unwrap().values().all(Json::is_null), "{it}");
    let run = summary(&capture(&events), "");
    assert!(run.text().contains("5 from a full socket, 7 from a full send queue"), "{run:?}");
    assert!(run.text().contains("all connections share: 11"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn demos_have_their_true_packets_and_bytes() {
    for name in DEMOS {
        let json = tickscope!("summary", shared(&format!("demos/{name}.dem")), "--json").json();
        let (down, truth) = (&json["connections"][0]["down"], truth(&format!("demos/{name}")));
        let both =
            |key| truth["signon"][key].as_u64().unwrap() + truth["ordinary"][key].as_u64().unwrap();
        assert_eq!(
            (&down["packets"], &down["bytes"]),
            (&json!(both("packets")), &json!(both("payload_bytes")))
        );
        assert!(down["lost"].is_null() && json["connections"][0]["up"]["packets"].is_null());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_games_have_their_true_loss_reordering_and_duplicates() {
    for name in [
        "oa-clean",
        "oa-loss",
        "oa-burst",
        "oa-jitter",
        "oa-dup",
        "oa-bufferbloat",
        "oa-connect",
        "ioq71-connect",
    ] {
        let json = tickscope!("summary", shared(&format!("games/{name}.pcap")), "--json").json();
        let (connection, truth) = (&json["connections"][0], truth(&format!("games/{name}")));
        for (ours, theirs) in
            [("lost", "missing"), ("reordered", "late"), ("duplicated", "duplicates")]
        {
            assert_eq!(
                connection["down"][ours], truth["observed"]["down"]["sequence"][theirs],
                "{name} {ours}"
            );
        }
        assert!(connection["up"]["lost"].is_null(), "{name}");
    }
}

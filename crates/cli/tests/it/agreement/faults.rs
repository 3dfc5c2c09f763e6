//! What is unknown is never zero, in the summary's text and in a budget.

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use tickscope_model::{Event, EventKind, Fate, Figure, Micros, Outcome, Role, Sample};

use super::game::{Game, Kind};
use crate::common::{Run, capture, shared};
use crate::tickscope;

fn saved(events: &[Event]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("play.tickscope");
    std::fs::write(&path, capture(events)).unwrap();
    (folder, path)
}

fn check(file: &std::path::Path, limit: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let budget = folder.path().join("budget.toml");
    std::fs::write(&budget, limit).unwrap();
    tickscope!("check", file, "--budget", budget)
}

#[test]
fn where_many_packets_have_no_fate_the_text_says_so_and_a_budget_does_not_pass() {
    let mut events = Game::play(Kind::Plain, 1).recording(Role::Server);
    let (_folder, file) = saved(&events);
    assert_eq!(check(&file, "down.loss = \"50%\"").status, Some(0));
    assert!(!tickscope!("summary", file).text().contains("no fate"));

    // From half way, nothing comes from the client, and the game gives nothing up.
    events.retain(|event| match &event.kind {
        EventKind::Fate(Fate { outcome: Outcome::Lost, .. }) => event.time < Micros::from_secs(15),
        EventKind::Packet(packet) if packet.direction == Role::Server.sends() => true,
        _ => event.time < Micros::from_secs(15),
    });
    let (_folder, file) = saved(&events);
    let (summary, verdict) = (tickscope!("summary", file), check(&file, "down.loss = \"50%\""));
    assert!(summary.text().contains("of 1,500 sent packets have no fate"), "{}", summary.stdout);
    assert!(summary.stdout.contains("nothing came in the last 15"), "{}", summary.stdout);
    assert!(verdict.status != Some(0) && verdict.stderr.contains("no fate"), "{verdict:?}");
    assert_eq!(check(&file, "down.loss = \"1%\"").status, Some(1), "what is known breaks it");
}

#[test]
fn a_range_of_two_ends_is_cut_from_their_whole_join() {
    let game = Game::play(Kind::Plain, 1);
    // From 15 s on, nothing arrives at either end.
    let [client, server] = [Role::Client, Role::Server].map(|role| {
        let mut events = game.recording(role);
        events.retain(|event| match &event.kind {
            EventKind::Packet(packet) if packet.direction == role.sends() => true,
            _ => event.time < Micros::from_secs(15),
        });
        saved(&events)
    });
    let summary = tickscope!("summary", client.1, server.1, "--from", "20", "--to", "25", "--json");
    let report: Value = serde_json::from_str(summary.text()).unwrap();
    for way in ["down", "up"] {
        assert_eq!(report["connections"][0][way]["loss_percent"], 100.0, "{way}");
    }
    let beyond = tickscope!("summary", client.1, server.1, "--from", "900");
    assert!(beyond.error().contains("the range holds no packet"), "{beyond:?}");
}

#[test]
fn a_reported_loss_that_is_out_of_range_gets_one_warning_and_is_in_no_view() {
    let mut events = Game::play(Kind::Reported, 1).recording(Role::Client);
    for event in &mut events {
        if let EventKind::Sample(Sample { figure: Figure::LossDown, value }) = &mut event.kind {
            *value = 5.0;
        }
    }
    let (_folder, file) = saved(&events);
    let [summary, graph, doctor] =
        ["summary", "graph", "doctor"].map(|view| tickscope!(view, file, "--json"));
    for run in [&summary, &graph, &doctor] {
        assert!(run.stderr.lines().count() == 1 && run.stderr.contains("loss_down"), "{run:?}");
    }
    assert_eq!(summary.json()["connections"][0]["down"]["loss_percent"], Value::Null);
    assert_eq!(graph.json()["down"]["loss_percent"], Value::Null);
    let findings = doctor.json()["findings"].take();
    let mut findings = findings.as_array().unwrap().iter();
    assert!(!findings.any(|finding| finding["cause"] == "loss" && finding["direction"] == "down"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn one_end_of_each_faulty_recording_gives_its_right_value() {
    let figure = |file: &str, path: &str| {
        let summary = tickscope!("summary", shared(&format!("faults/{file}")), "--json").json();
        summary.pointer(&format!("/connections/0/{path}")).and_then(Value::as_f64)
    };
    for (file, path, right) in [
        ("figures/acks-without-lost.tickscope", "down/lost", 94.0..=96.0),
        ("figures/dead-uplink.client.tickscope", "up/lost", 172.0..=181.0),
        ("figures/dead-uplink.server.tickscope", "up/lost", 175.0..=187.0),
        // The rest were still in the queue when the recordings ended.
        ("figures/long-queue.client.tickscope", "up/lost", 50.0..=200.0),
        ("figures/long-queue.server.tickscope", "down/lost", 50.0..=203.0),
        ("figures/two-input-streams.jsonl.gz", "inputs/missed_percent", 10.0..=10.0),
        ("recorded/renet-slow-tick.client.tickscope", "down/updates_per_s", 50.0..=61.0),
        ("recorded/renet-release.server.tickscope", "down/updates_per_s", 59.0..=61.0),
        ("recorded/renet-release.client.tickscope", "down/updates_per_s", 59.0..=61.0),
        ("verdicts/acks-between-updates.pcap.gz", "down/updates_per_s", 29.5..=30.5),
    ] {
        let value = figure(file, path);
        assert!(value.is_some_and(|value| right.contains(&value)), "{file}: {path} is {value:?}");
    }
}

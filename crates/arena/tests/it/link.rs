//! What a bad link and bad settings look like.

use std::collections::HashSet;

use tickscope::Category;
use tickscope::model::EventKind;
use tickscope_arena::sim::Host;

use crate::common::{assert_near, play, setup, summary};

#[test]
fn a_tenth_of_the_packets_lost_misses_under_a_hundredth_of_the_inputs() {
    let played = play(setup(""), Host::default(), "loss=10%,delay=40ms", 120);
    for end in [&played.server, &played.client].map(|events| summary(events)) {
        assert_near(end.down.loss_percent.unwrap(), 10.0, 2.0);
        assert_near(end.up.loss_percent.unwrap(), 10.0, 2.0);
        assert_near(end.rtt_ms.unwrap().p50, 80.0, 1.0);
    }
    let inputs = summary(&played.server).inputs;
    println!("missed {:?} of the inputs, in percent", inputs.missed_percent);
    assert!(inputs.executed > Some(7_800) && inputs.missed_percent.unwrap() < 1.0, "{inputs:?}");
}

#[test]
fn a_low_rate_is_choke_and_no_loss() {
    let played = play(setup("rate=3500 cl_updaterate=66 bots=24"), Host::default(), "none", 10);
    for end in [&played.server, &played.client].map(|events| summary(events)) {
        assert!(end.down.choke_percent > Some(50.0), "{:?}", end.down);
        assert_near(end.down.wire_bytes_per_s.unwrap(), 3_100.0, 450.0);
        assert_eq!((end.down.lost, end.up.lost), (Some(0), Some(0)));
    }
}

#[test]
fn a_healthy_game_has_no_trouble_and_fills_the_graphs_categories() {
    let played = play(setup(""), Host::default(), "delay=20ms", 20);
    let client = summary(&played.client);
    assert_eq!((client.down.choked, client.inputs.missed), (Some(0), Some(0)));
    assert_eq!(client.frames.unwrap().extrapolated, Some(0));

    let mut seen = HashSet::new();
    for event in &played.client {
        if let EventKind::Packet(packet) = &event.kind {
            seen.extend(packet.categories.iter().map(|&(category, _)| category));
        }
    }
    assert_eq!((seen.len(), seen.contains(&Category::VOICE)), (9, false), "{seen:?}");
}

#[test]
fn a_wrong_prediction_is_corrected_far_more_often_than_a_right_one() {
    let corrections = |settings| {
        let played = play(setup(settings), Host::default(), "delay=20ms", 10);
        summary(&played.client).frames.unwrap().corrections.unwrap_or(0)
    };
    assert_eq!(corrections("bots=0"), 0);
    assert!(corrections("bots=0 fault_speed_error=0.2") > 100);
}

#[test]
fn a_seed_decides_every_event() {
    let game = |seed| {
        let mut seeded = setup("");
        seeded.seed = seed;
        let played = play(seeded, Host::default(), "loss=9%,jitter=9ms", 3);
        let is_timeless =
            |kind: &EventKind| matches!(kind, EventKind::Recording(_) | EventKind::Label(..));
        let events = played.server.into_iter().chain(played.client);
        events.filter(|event| !is_timeless(&event.kind)).collect::<Vec<_>>()
    };
    assert!(game(1) == game(1) && game(1) != game(2));
}

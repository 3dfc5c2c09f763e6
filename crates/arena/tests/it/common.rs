use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::{Event, EventKind};
use tickscope::{Micros, Sink, Tier};
use tickscope_arena::sim::{Host, Setup, Simulation};

pub fn setup(assignments: &str) -> Setup {
    let mut setup = Setup::default();
    for assignment in assignments.split_whitespace() {
        setup.settings.assign(assignment).unwrap();
    }
    setup
}

/// The events of a game with one scripted client.
#[derive(Default, PartialEq)]
pub struct Played {
    pub server: Vec<Event>,
    pub client: Vec<Event>,
}

pub fn play(setup: Setup, host: Host, link: &str, seconds: i64) -> Played {
    let (mut sim, mut played) =
        (Simulation::at_tier(setup, Tier::Packets).unwrap(), Played::default());
    sim.add_client_on(host, "alice", link.parse().unwrap());
    sim.run(Micros::from_secs(seconds), &mut played.server, &mut played.client);
    played
}

pub fn summary(events: &[Event]) -> ConnectionReport {
    assert!(!events.iter().any(|event| matches!(event.kind, EventKind::Gap(_))));
    let mut summary = Summary::new();
    events.iter().for_each(|event| summary.event(event));
    summary.report().connections.remove(0)
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected} ± {tolerance}");
}

use bevy::prelude::{App, AppExit};
use bevy::time::TimeUpdateStrategy;
use tickscope::analysis::doctor::{Cause, diagnose};
use tickscope::model::{Direction, Event, EventKind};
use tickscope_bevy::renet::NetcodeClientTransport;
use tickscope_bevy::{Scope, TickscopePlugin};
use tickscope_conformance::{Count, check, ledger_node};
use tickscope_linksim::Counts;

use crate::{FRAME, Options, network, play};

struct Run {
    server: Vec<Event>,
    clients: [Vec<Event>; 3],
}

/// Plays, and holds every capture to the counts of the links.
fn run(link: &str, budget: u64) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let link = link.parse().unwrap();
    let options = Options { link, budget, seconds: 6, out: folder.path().into() };
    let counts = play(&options).unwrap();
    let [server, clients @ ..] =
        ["server", "client1", "client2", "client3"].map(|name| read(folder.path(), name));

    let sent = |it: Counts| Count::new(it.sent, it.sent_bytes);
    let delivered = |it: Counts| Count::new(it.delivered, it.delivered_bytes);
    for ((id, client), [down, up]) in (1..).zip(&clients).zip(counts) {
        check(&only(&server, &format!("client {id}")), sent(down), delivered(up)).unwrap();
        check(client, delivered(down), sent(up)).unwrap();
    }
    Run { server, clients }
}

fn read(folder: &std::path::Path, name: &str) -> Vec<Event> {
    let mut file = std::fs::File::open(folder.join(format!("{name}.tickscope"))).unwrap();
    let mut events = Vec::new();
    assert!(!tickscope::capture::read(&mut file, &mut events).unwrap().truncated);
    events
}

fn only(events: &[Event], name: &str) -> Vec<Event> {
    let opens = |it: &&Event| matches!(&it.kind, EventKind::Open(info) if info.name == name);
    let id = events.iter().find(opens).expect(name).connection;
    events.iter().filter(|it| it.connection.is_none() || it.connection == id).cloned().collect()
}

/// Each with its connection, or with none if everyone has it.
fn problems(events: &[Event]) -> Vec<(Cause, Option<String>, Option<Direction>)> {
    diagnose(events).problems().map(|it| (it.cause, it.connection.clone(), it.direction)).collect()
}

#[test]
fn the_doctor_names_the_one_client_whose_link_loses_packets() {
    let Run { server, clients } = run("down.loss=10%,delay=10ms", 60_000);
    for events in [&server, &clients[0]] {
        let loss = (Cause::Loss, Some("client 1".to_owned()), Some(Direction::Down));
        assert_eq!(problems(events), [loss]);
    }
    assert_eq!(problems(&clients[1]), []);

    // On a sound link, both ends see the same components in the same packets.
    let at_server = only(&server, "client 2");
    let path = ["down", "mutations", "Ship+Position", "Position", "x"];
    let (bits, count) = ledger_node(&at_server, &path).unwrap();
    assert!(count > 12 * 30 && count % 12 == 0 && bits == 32 * count as i64);
    let text = ["down", "channel 3 (ordered)", "Chat", "text"];
    let turn = ["up", "channel 2 (unreliable)", "Steer", "turn"];
    for events in [&at_server, &clients[1]] {
        assert!(ledger_node(events, &text).is_some() && ledger_node(events, &turn).is_some());
    }
    assert!(ledger_node(&clients[1], &path).unwrap().1 > count / 2);
}

#[test]
fn the_doctor_tells_a_small_budget_from_loss() {
    let Run { server, .. } = run("delay=10ms", 230);
    assert_eq!(problems(&server), [(Cause::Choke, None, Some(Direction::Down))]);
}

#[test]
fn a_client_that_leaves_comes_back_and_exits_is_two_whole_connections() {
    let folder = tempfile::tempdir().unwrap();
    let mut apps = ["server", "client"].map(|name| {
        let scope = Scope::builder().capture(folder.path().join(format!("{name}.tickscope")));
        let mut app = network::headless(TickscopePlugin::new(scope).unwrap().simulated_clock());
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        app
    });
    let run = |apps: &mut [App]| (0..40).for_each(|_| apps.iter_mut().for_each(App::update));
    let address = network::listen(apps[0].world_mut(), 60_000).unwrap();
    network::connect(apps[1].world_mut(), 1, address).unwrap();
    run(&mut apps);
    apps[1].world_mut().resource_mut::<NetcodeClientTransport>().disconnect();
    run(&mut apps);
    apps[1].world_mut().remove_resource::<bevy_renet::RenetClient>();
    network::connect(apps[1].world_mut(), 2, address).unwrap();
    run(&mut apps);
    for app in apps.iter_mut().rev() {
        app.world_mut().write_message(AppExit::Success);
        app.update();
    }

    for end in ["server", "client"] {
        for name in ["client 1", "client 2"] {
            let mut events = only(&read(folder.path(), end), name);
            let ships = ledger_node(&events, &["down", "mutations", "Ship+Position"]);
            assert!(ships.is_some(), "{end}, {name}");
            events.retain(|event| event.connection.is_some());
            let frames = events.iter().filter(|it| matches!(it.kind, EventKind::Frame(_))).count();
            assert_eq!(frames > 30, end == "client");
            assert!(matches!(events.last().unwrap().kind, EventKind::Close { .. }), "{end} {name}");
        }
    }
}

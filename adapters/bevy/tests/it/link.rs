use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_replicon::prelude::*;
use tickscope::Sink;
use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::{Event, EventKind};
use tickscope_bevy::Recorded;

use crate::backend::{Network, PLAIN, Setup, TICK, only};
use crate::ledger::{Position, move_all};

fn connections(events: &[Event]) -> Vec<ConnectionReport> {
    let mut summary = Summary::new();
    events.iter().for_each(|event| summary.event(event));
    summary.report().connections
}

#[test]
fn a_dropped_mutation_is_lost_at_the_server_and_skipped_at_the_client() {
    let mut network =
        Network::new(Setup { game: |app| _ = app.replicate::<Position>(), ..PLAIN }, 2);
    network.world().spawn((Replicated, Position { x: 0.0, y: 0.0 }));
    let entity = network.clients[0].entity;
    network.world().get_mut::<ConnectedClientStats>(entity).unwrap().rtt = 0.04;
    for round in 0..15 {
        network.clients[0].drops += u32::from(round == 3 || round == 6);
        move_all(&mut network);
        network.run(1);
    }

    let events = network.server.finish();
    let [lossy, sound] = [1, 2].map(|id| connections(&only(&events, id)).remove(0));
    assert_eq!((lossy.down.lost, sound.down.lost), (Some(2), Some(0)));
    assert!((lossy.rtt_ms.unwrap().p50 - 40.0).abs() < 0.5);
    assert!(sound.rtt_ms.is_none(), "a backend that reports nothing has no round trip of 0");
    let at_client = connections(&network.clients[0].end.finish()).remove(0).down;
    assert_eq!((at_client.skipped, at_client.lost), (Some(2), None));
}

#[test]
fn ticks_are_replicons_and_frames_are_bevys() {
    let mut network = Network::new(PLAIN, 1);
    for frame in [TICK * 3, TICK / 2] {
        network.world().insert_resource(TimeUpdateStrategy::ManualDuration(frame));
        network.run(2);
    }

    let events = network.server.finish();
    let ticks = events.iter().filter_map(|event| match event.kind {
        EventKind::ServerTick(it) => Some((it.tick, it.batched)),
        _ => None,
    });
    assert_eq!(ticks.collect::<Vec<_>>(), [(1, 1), (2, 1), (5, 3), (8, 3), (9, 1)]);
    let interval = EventKind::Setting { name: "tick_interval".into(), value: "0.02".into() };
    assert_eq!(events.iter().filter(|event| event.kind == interval).count(), 1);
    let at_client = network.clients[0].end.finish();
    assert_eq!(at_client.iter().filter(|it| matches!(it.kind, EventKind::Frame(_))).count(), 7);
}

#[test]
fn a_client_that_comes_back_is_a_new_connection() {
    let mut network = Network::new(PLAIN, 1);
    let mut client = network.clients.remove(0);
    network.world().despawn(client.entity);
    network.run(1);
    for (state, entities) in [(ClientState::Disconnected, 0), (ClientState::Connected, 1)] {
        client.end.app.world_mut().resource_mut::<NextState<_>>().set(state);
        client.end.app.update();
        let world = client.end.app.world_mut();
        assert_eq!(world.query::<&Recorded>().iter(world).count(), entities);
    }

    let reasons = |events: Vec<Event>| -> Vec<String> {
        let reason = |event: Event| match event.kind {
            EventKind::Close { reason } => Some(reason),
            _ => None,
        };
        events.into_iter().filter_map(reason).collect()
    };
    assert_eq!(reasons(network.server.finish()), ["disconnected"]);
    assert_eq!(reasons(client.end.finish()), ["disconnected", "the app exited"]);
}

//! Replication, and what a client draws.

use std::collections::HashMap;

use proptest::prelude::*;
use tickscope::model::Direction::Down;
use tickscope::model::{EventKind, Labels, NotSent};
use tickscope::{HoldReason, Micros};
use tickscope_netcode::{EntityId, State, Ticks, Trail};

use crate::game::{End, Game, Rock, Ship, TestServer, assert_near};

fn held(end: &End, reason: HoldReason) -> Vec<&NotSent> {
    let held = end.events.iter().filter_map(|event| match &event.kind {
        EventKind::NotSent(held) if held.reason == reason => Some(held),
        _ => None,
    });
    held.collect()
}

fn is_in_step<S: State + PartialEq>(game: &Game) -> bool {
    game.client.latest::<S>().map(|it| (it.id, it.state)).eq(game.server.world().iter::<S>())
}

fn fly(ship: EntityId) -> impl FnMut(&mut TestServer, u32) {
    move |server, tick| {
        assert!(server.world_mut().set(ship, &Ship { x: tick as f32 * 3.0, cargo: 0 }))
    }
}

/// Changes every entity by much, in each tick.
fn churn(server: &mut TestServer, tick: u32, ships: &[EntityId], rocks: &[EntityId]) {
    let noise = tick.wrapping_mul(tick).wrapping_mul(0x9e37_79b9) as i32;
    ships
        .iter()
        .for_each(|&id| assert!(server.world_mut().set(id, &Ship { x: 0.0, cargo: noise })));
    rocks.iter().for_each(|&id| {
        assert!(server.world_mut().set(id, &Rock { mass: tick as f32, cracked: false }))
    });
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn any_history_of_spawns_changes_and_despawns_reaches_the_client(
        steps in prop::collection::vec((0..6, any::<prop::sample::Index>(), any::<i32>(), 1..120i64), 1..60),
        loss in 0..50,
        budget in prop_oneof![Just(32), Just(1_150)],
    ) {
        let mut game = Game::new("none", &format!("sv_snapshot_budget={budget}")).joined();
        game.set_link(&format!("loss={loss}%,delay=60ms,jitter=55ms,duplicate=10%"));
        let mut ids = Vec::new();
        for (action, which, number, pause) in steps {
            let ship = Ship { x: (number >> 12) as f32, cargo: number };
            let rock = Rock { mass: number as f32, cracked: number < 0 };
            match (action, (!ids.is_empty()).then(|| ids[which.index(ids.len())])) {
                (0, _) | (_, None) => ids.push(game.spawn(&ship)),
                (1, _) => ids.push(game.spawn(&rock)),
                (2, Some(id)) => _ = game.server.world_mut().despawn(id),
                (3, Some(id)) => game.hidden = vec![id],
                (_, Some(id)) => _ = game.server.world_mut().set(id, &ship) || game.server.world_mut().set(id, &rock),
            }
            game.run(pause);
        }
        game.hidden.clear();
        game.set_link("none");
        game.run(4_000);
        prop_assert!(is_in_step::<Ship>(&game) && is_in_step::<Rock>(&game));
        prop_assert_eq!(game.at_client.errors, []);
    }
}

#[test]
fn steady_motion_costs_no_field_and_rest_costs_no_entity() {
    let mut game = Game::new("delay=30ms", "").joined();
    let ship = game.spawn(&Ship::default());
    let last_spans = |game: &Game| {
        let labels = game.at_client.view(Labels::default());
        let (_, last) = game.at_client.packets(Down).last().unwrap();
        ["Ship", "x"].map(|name| last.spans.iter().any(|span| labels.name(span.label) == name))
    };
    game.play(150, fly(ship), |_, _| {});
    assert_eq!(last_spans(&game), [true, true]);
    game.play(1_000, fly(ship), |_, _| {});
    assert_eq!(last_spans(&game), [true, false]);
    game.run(1_000);
    assert_eq!(last_spans(&game), [false, false]);
    assert!(is_in_step::<Ship>(&game));
}

#[test]
fn an_irrelevant_entity_leaves_and_comes_back() {
    let mut game = Game::new("delay=30ms,loss=20%", "").joined();
    let ship = game.spawn(&Ship { x: 1.0, cargo: 9 });
    for hidden in [false, true, false] {
        game.hidden = Vec::from_iter(hidden.then_some(ship));
        game.run(1_000);
        assert_eq!(game.client.view_of::<Ship>(ship).is_none(), hidden);
    }
    let held = held(&game.at_server, HoldReason::Irrelevant);
    assert_eq!(Vec::from_iter(held.iter().map(|it| it.instance)), [Some(ship.index.into())]);
}

#[test]
fn a_budget_is_shared_by_importance_and_all_that_waits_is_recorded() {
    let mut game = Game::new("none", "sv_snapshot_budget=120").joined();
    let ships: Vec<_> = (0..30).map(|_| game.spawn(&Ship::default())).collect();
    let rocks: Vec<_> = (0..30).map(|_| game.spawn(&Rock::default())).collect();
    let start = game.now;
    game.play(10_000, |server, tick| churn(server, tick, &ships, &rocks), |_, _| {});

    let labels = game.at_server.view(Labels::default());
    let (mut sent, mut snapshots) = (HashMap::<_, usize>::new(), 0);
    for (_, packet) in game.at_server.packets(Down).filter(|&(time, _)| time >= start) {
        assert!((110..=124).contains(&packet.bytes), "{}", packet.bytes);
        snapshots += 1;
        packet.spans.iter().for_each(|span| *sent.entry(labels.name(span.label)).or_default() += 1);
    }
    assert_near(sent["Ship"] as f64 / sent["Rock"] as f64, 4.0, 0.4);
    let [first, others] =
        [HoldReason::Budget, HoldReason::Priority].map(|why| held(&game.at_server, why).len());
    assert_eq!((first, sent["Ship"] + sent["Rock"] + first + others), (snapshots, 60 * snapshots));
    assert!(game.client.latest::<Rock>().all(|rock| game.server.tick() - rock.tick < 67));
}

#[test]
fn the_view_is_one_lerp_behind_and_extrapolates_only_so_far() {
    let mut game = Game::new("delay=30ms", "").joined();
    let ship = game.spawn(&Ship::default());
    let drawn_tick =
        |game: &Game| f64::from(game.client.view_of::<Ship>(ship).unwrap().state.x) / 3.0;
    game.play(2_000, fly(ship), |_, _| {});
    for _ in 0..100 {
        game.play(4, fly(ship), |_, _| {});
        // Tick 1 ran at 0 ms, and the last frame 4 ms ago.
        let behind = game.now.as_millis_f64() - 4.0 - (drawn_tick(&game) - 1.0) * 15.0;
        assert_near(behind, 30.0 + 100.0, 1.0);
    }
    assert_eq!(game.at_client.summary().frames.unwrap().extrapolated, Some(0));

    game.set_link("down.loss=100%");
    game.play(2_000, fly(ship), |_, _| {});
    assert_eq!(drawn_tick(&game), f64::from(game.client.snapshot_tick().unwrap() + 20));
    assert!(game.at_client.summary().frames.unwrap().extrapolated > Some(400));
}

#[test]
fn an_entity_stays_in_view_when_the_lerp_spans_more_states_than_are_kept() {
    let settings = "cl_updaterate=500 sv_maxupdaterate=0 cl_interp=0.25";
    let mut game = Game::with_ticks("none", settings, Ticks::new(Micros::from_millis(2))).joined();
    let ship = game.spawn(&Ship::default());
    game.play(1_000, fly(ship), |_, _| {});
    let drawn_tick = f64::from(game.client.view_of::<Ship>(ship).unwrap().state.x) / 3.0;
    assert_near(f64::from(game.client.snapshot_tick().unwrap()) - drawn_tick, 63.0, 1.0);
}

#[test]
fn what_has_stopped_is_drawn_where_it_stands_also_while_snapshots_are_full() {
    let mut game = Game::new("none", "sv_snapshot_budget=100").joined();
    let door = game.spawn(&Ship::default());
    let rocks: Vec<_> = (0..30).map(|_| game.spawn(&Rock::default())).collect();
    let stops_on = game.server.tick() + 100;
    let serve = |server: &mut TestServer, tick: u32| {
        churn(server, tick, &[], &rocks);
        fly(door)(server, tick.min(stops_on));
    };
    game.play(4_000, serve, |_, _| {});
    assert_eq!(game.client.view_of::<Ship>(door).unwrap().state.x, stops_on as f32 * 3.0);
}

#[test]
fn a_trail_blends_and_stops_at_a_death_or_a_teleport() {
    let mut trail = Trail::new(tickscope_netcode::timing::DEFAULT_TICK);
    trail.record(u32::MAX - 1, Some([0.0, 0.0]));
    trail.record(2, Some([40.0, 8.0]));
    let at = |trail: &Trail<2>, tick| trail.at(tick, 64.0);
    assert_eq!(at(&trail, u32::MAX), Some([10.0, 2.0]));
    assert_eq!((at(&trail, u32::MAX - 9), at(&trail, 9)), (Some([0.0, 0.0]), Some([40.0, 8.0])));
    trail.record(3, Some([140.0, 8.0]));
    assert_eq!((at(&trail, 2), at(&trail, 3)), (None, Some([140.0, 8.0])));
    trail.record(4, None);
    trail.record(5, Some([140.0, 8.0]));
    assert_eq!(at(&trail, 3), None);
}

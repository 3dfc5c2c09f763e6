//! `rate`, choke and the server's clamps, from end to end.

use tickscope::Micros;
use tickscope::model::Direction::{Down, Up};
use tickscope::model::EventKind;
use tickscope_netcode::Ticks;

use crate::game::{Game, assert_near, letter};

#[test]
fn the_client_gets_the_servers_clamps_on_joining_and_on_each_change() {
    let mut game = Game::new("delay=20ms,loss=20%", "rate=2000 cl_cmdrate=66").joined();
    let mut granted = |assignments| {
        game.set(assignments);
        game.run(2_000);
        let rates = game.client.rates().unwrap();
        assert_eq!(rates, game.server.client(game.player()).unwrap().rates());
        (rates.rate, rates.update_rate, rates.command_rate, rates.lerp())
    };
    assert_eq!(granted(""), (3_500, 20, 40, Micros(100_000)));
    assert_eq!(
        granted("rate=30000 cl_interp=0 cl_updaterate=66 cl_cmdrate=100"),
        (30_000, 66, 66, Micros(30_303))
    );
    assert_eq!(granted("cl_interp_ratio=0.5 cl_updaterate=100"), (30_000, 66, 66, Micros(15_152)));
    assert_eq!(granted("cl_interp_ratio=9 cl_updaterate=5"), (30_000, 10, 30, Micros(250_000)));
    assert_eq!(granted("sv_maxrate=9000").0, 9_000);
}

#[test]
fn with_no_choke_the_update_rate_is_kept() {
    for update_rate in [10, 20, 33, 66] {
        let mut game = Game::new("none", &format!("cl_updaterate={update_rate}"));
        game.run(10_000);
        let down = game.at_client.summary().down;
        assert_near(down.packets_per_s.unwrap(), update_rate.into(), 0.02 * f64::from(update_rate));
        assert_eq!(down.choked, Some(0));
    }
}

/// Ten seconds at `rate` 10000 of snapshots that are filled to a little under `bytes`.
fn filled(tick_ms: i64, bytes: usize) -> Game {
    let ticks = Ticks::new(Micros::from_millis(tick_ms));
    let mut game = Game::with_ticks("none", "rate=10000", ticks).joined();
    let (player, mut filled_after) = (game.player(), 0);
    for _ in 0..2_000 {
        let sent = game.link.counts(Down).sent;
        if std::mem::replace(&mut filled_after, sent) != sent {
            game.server.send_unreliable(player, letter(0, bytes - 24)).unwrap();
        }
        game.run(5);
    }
    let largest = game.at_client.packets(Down).map(|(_, packet)| packet.bytes as usize).max();
    assert!((bytes - 10..=bytes).contains(&largest.unwrap()), "{largest:?}");
    game
}

/// The time before each of the last 50 snapshots, and how often it was choked, if all are alike.
fn spacing(game: &Game) -> (Micros, u32) {
    let sent: Vec<_> = game.at_server.packets(Down).collect();
    let steps = sent
        .windows(2)
        .rev()
        .take(50)
        .map(|pair| (pair[1].0 - pair[0].0, pair[1].1.choke.unwrap().times));
    let mut steps: Vec<_> = steps.collect();
    steps.dedup();
    assert_eq!(steps.len(), 1, "{steps:?}");
    steps[0]
}

#[test]
fn twice_the_rate_chokes_every_other_update_and_loses_none() {
    let game = filled(50, 972);
    assert_eq!(spacing(&game), (Micros::from_millis(100), 1));
    for end in [&game.at_client, &game.at_server] {
        let down = end.summary().down;
        // Half of the updates of 10 s, among those of 11.5 s.
        assert_near(down.choke_percent.unwrap(), 50.0 * 10.0 / 11.5, 1.5);
        assert_eq!(down.lost, Some(0));
    }
    let fitting = filled(50, 472);
    assert_eq!(spacing(&fitting), (Micros::from_millis(50), 0));
}

#[test]
fn a_choked_snapshot_leaves_on_the_first_tick_that_the_rate_allows() {
    // One check more than for a lone packet, since the 15 ms by which the last was late are carried.
    assert_eq!(spacing(&filled(15, 972)), (Micros::from_millis(105), 4));
}

#[test]
fn the_rate_thins_the_clients_packets_too() {
    let mut game = Game::new("none", "rate=3500 cl_updaterate=66 cl_cmdrate=66").joined();
    let (start, before) = (game.now, game.link.counts(Up));
    game.stamp(10_000);
    let after = game.link.counts(Up);
    let wire_bytes = after.sent_bytes - before.sent_bytes + 28 * (after.sent - before.sent);
    let rate = wire_bytes as f64 / (game.now - start).as_secs_f64();
    assert!((3_000.0..=3_510.0).contains(&rate), "{rate}");
    assert!(game.at_server.summary().up.choked > Some(100));
}

#[test]
fn a_snapshot_in_fragments_is_choked_once_at_both_ends() {
    let mut game = Game::new("delay=20ms,jitter=15ms", "rate=20000").joined();
    for _ in 0..20 {
        game.server.send_unreliable(game.player(), letter(0, 3_000)).unwrap();
        game.run(400);
    }
    let held =
        game.at_server.events.iter().filter(|event| matches!(event.kind, EventKind::NotSent(_)));
    let held = held.count() as u64;
    assert!(held > 100);
    for end in [&game.at_client, &game.at_server] {
        assert_eq!(end.summary().down.choked, Some(held));
    }
}

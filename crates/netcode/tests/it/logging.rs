//! What the kit logs, at which level, and how often.

use tickscope::Level;
use tickscope_netcode::Client;

use crate::game::{Bulky, Game, Ship, letter, protocol};

/// A connection from its start to its end, in which a ship comes and goes.
fn whole_life(level: Level) -> Game {
    let mut game = Game::new("delay=10ms", "");
    [&game.at_server, &game.at_client].iter().for_each(|end| end.scope.set_level(level));
    game.client = Client::new(game.now, &game.at_client.scope, protocol(), "alice", &0);
    let ship = game.spawn(&Ship::default());
    game.run(500);
    game.server.world_mut().despawn(ship);
    game.run(500);
    let now = game.now;
    game.server.disconnect_all(now, "closing time", |_, bytes| {
        game.link.send(now, tickscope::model::Direction::Down, bytes);
    });
    game.run(100);
    game
}

#[track_caller]
fn assert_in_order(lines: &[&str], expected: &[&str]) {
    let mut rest = lines.iter();
    assert!(expected.iter().all(|part| rest.any(|line| line.contains(part))), "{lines:#?}");
}

#[test]
fn debug_adds_the_flow_and_each_entity_received() {
    let game = whole_life(Level::Debug);
    let granted = "granted rate 80000, cl_updaterate 20, cl_cmdrate 30 and a lerp of 100 ms";
    assert_in_order(
        &game.at_server.log(Level::Debug),
        &["connecting", granted, "joined", "disconnected: closing time"],
    );
    assert_in_order(
        &game.at_client.log(Level::Debug),
        &[
            "connecting",
            "connected",
            granted,
            "received entity 0 of type Ship",
            "despawn of 0",
            "closed by the peer: closing time",
        ],
    );

    let quiet = whole_life(Level::Notify);
    for level in Level::ALL {
        assert_eq!((quiet.at_server.log(level), quiet.at_client.log(level)), (vec![], vec![]));
    }
}

/// Has `trouble` happen for 12 s in rounds of 100 ms, and gives the warnings of both ends.
fn warnings(level: Level, settings: &str, mut trouble: impl FnMut(&mut Game)) -> Vec<String> {
    let mut game = Game::new("none", settings).joined();
    [&game.at_server, &game.at_client].iter().for_each(|end| end.scope.set_level(level));
    (0..120).for_each(|_| trouble(&mut game));
    let lines = [game.at_server.log(Level::Warning), game.at_client.log(Level::Warning)].concat();
    lines.into_iter().map(str::to_owned).collect()
}

#[track_caller]
fn assert_warns_every_five_seconds(settings: &str, text: &str, trouble: impl Fn(&mut Game)) {
    let lines = warnings(Level::Notify, settings, &trouble);
    assert!(lines.len() == 3 && lines.iter().all(|line| line.contains(text)), "{lines:#?}");
    assert_eq!(warnings(Level::Error, settings, &trouble), [""; 0]);
}

#[test]
fn batched_ticks_are_warned_of() {
    assert_warns_every_five_seconds("", "batched ticks", |game| {
        for (runs, millis) in [(false, 35), (true, 65)] {
            game.server_runs = runs;
            game.run(millis);
        }
    });
}

#[test]
fn a_stale_rpc_is_warned_of_unless_the_limit_is_zero() {
    let neglect = |game: &mut Game| {
        game.client_reads = false;
        game.server.send(game.player(), letter(0, 1)).unwrap();
        game.run(100);
    };
    assert_warns_every_five_seconds("", "a stale RPC: it has lain unread for 4 frames", neglect);
    assert_eq!(warnings(Level::Notify, "net_stale_rpc_frames=0", neglect), [""; 0]);
}

#[test]
fn an_oversized_command_block_is_warned_of_and_loses_no_new_input() {
    assert_warns_every_five_seconds("cl_cmdrate=10", "an oversized command block", |game| {
        let (player, input) = (game.player(), |tick| Bulky([tick as f32; 32]));
        game.play(
            100,
            |server, tick| {
                assert!(server.input(player, None).is_none_or(|ran: Bulky| ran == input(tick)))
            },
            |client, tick| client.set_input(None, &input(tick)),
        );
    });
}

//! Connections, acks, messages, fragments and compression.

use tickscope::Micros;
use tickscope::analysis::ledger::{Ledger, Node};
use tickscope::model::Direction::{Down, Up};
use tickscope_netcode::{Client, Disconnect, Protocol, SendError, ServerEvent, Status, Ticks};

use crate::game::{Game, Ship, assert_near, letter};

#[test]
fn a_connection_opens_through_heavy_loss() {
    let mut game = Game::new("loss=60%,delay=50ms", "");
    game.run(8_000);
    assert_eq!(game.client.status(), Status::Connected);
    assert_eq!(game.comings, [ServerEvent::Joined(game.player())]);
    assert_eq!(game.server.client(game.player()).unwrap().connection().name(), "alice");
}

#[test]
fn a_refused_client_is_told_why() {
    let refused = |mut game: Game, why: &str| {
        game.run(100);
        assert_eq!(game.client.status(), Status::Disconnected(&Disconnect::ByPeer(why.into())));
        assert_eq!(game.comings, []);
    };
    refused(Game::new("none", "sv_maxclients=0"), "the server is full");
    let mut game = Game::new("none", "");
    game.client = Client::new(game.now, &game.at_client.scope, Protocol::new(2), "bob", &0);
    refused(game, "another version of the game");
}

#[test]
fn silence_ends_both_ends_after_the_timeout() {
    let mut game = Game::new("none", "net_timeout=2").joined();
    let player = game.player();
    game.set_link("loss=100%");
    game.run(1_900);
    assert_eq!((game.client.status(), game.comings.len()), (Status::Connected, 1));
    game.run(200);
    assert_eq!(game.client.status(), Status::Disconnected(&Disconnect::TimedOut));
    assert_eq!(game.comings[1], ServerEvent::Left(player, Disconnect::TimedOut));
    assert_eq!(game.client.send(letter(0, 1)), Err(SendError::NoConnection));
}

#[test]
fn a_goodbye_carries_its_reason() {
    let mut game = Game::new("none", "").joined();
    let (player, now) = (game.player(), game.now);
    game.client.disconnect(now, "dinner", |bytes| {
        game.link.send(now, Up, bytes);
    });
    game.run(10);
    assert_eq!(game.comings[1..], [ServerEvent::Left(player, Disconnect::ByPeer("dinner".into()))]);
}

#[test]
fn the_round_trip_leaves_out_what_either_end_held() {
    let mut game = Game::new("delay=20ms", "");
    game.frame_time = Micros::from_millis(45);
    game.run(5_000);
    for end in [&game.at_client, &game.at_server] {
        let rtt = end.summary().rtt_ms.unwrap();
        assert_near(rtt.min, 40.0, 0.5);
        assert_near(rtt.max, 40.0, 0.5);
    }
    assert_near(game.client.rtt().unwrap().as_millis_f64(), 40.0, 0.5);
    assert!(game.at_client.summary().application_rtt_ms.unwrap().p50 > 60.0);
}

#[test]
fn both_ends_count_the_links_own_losses_in_each_direction() {
    for faults in ["up.loss=20%,down.loss=5%,jitter=30ms,duplicate=5%", "up.outage=3s@1s"] {
        let mut game = Game::new("delay=40ms", "").joined();
        game.set_link(&format!("delay=40ms,{faults}"));
        game.run(10_000);
        game.set_link("delay=40ms");
        game.run(1_000);
        assert!(game.link.counts(Up).dropped > 40);
        for (end, direction) in
            [&game.at_client, &game.at_server].into_iter().flat_map(|end| [(end, Up), (end, Down)])
        {
            let dropped = game.link.counts(direction).dropped;
            assert_eq!(
                end.summary().direction(direction).lost,
                Some(dropped),
                "{faults} {direction:?}"
            );
        }
    }
}

#[test]
fn reliable_messages_come_once_and_in_order() {
    let mut game = Game::new("none", "").joined();
    game.set_link("loss=25%,delay=40ms,jitter=35ms,duplicate=20%,outage=1s@2s");
    let size = |number| if number % 100 == 0 { 4_000 } else { number as usize % 30 };
    let letters: Vec<_> = (0..600).map(|number| letter(number, size(number))).collect();
    for letter in &letters {
        game.client.send(letter.clone()).unwrap();
        game.server.send(game.player(), letter.clone()).unwrap();
        game.run(5);
    }
    game.run(20_000);
    assert!(game.at_client.letters == letters && game.at_server.letters == letters);
    assert_eq!((game.at_client.errors, game.at_server.errors), (vec![], vec![]));
}

#[test]
fn a_message_that_cannot_go_says_why() {
    let mut game = Game::new("none", "").joined();
    assert!(matches!(game.client.send(letter(0, 4_500)), Err(SendError::TooLarge { .. })));
    assert!(matches!(game.client.send(letter(0, 5_001)), Err(SendError::Unwritable(_))));
    let refusal = (0..10_000).find_map(|number| game.client.send(letter(number, 0)).err());
    assert_eq!(refusal, Some(SendError::QueueFull));
}

/// Every path of a ledger with its bits.
fn rows(node: &Node, above: &str) -> Vec<(String, i64)> {
    let path = format!("{above}/{}", node.name);
    let mut all: Vec<_> = node.children.iter().flat_map(|child| rows(child, &path)).collect();
    all.push((path, node.bits));
    all.sort();
    all
}

#[test]
fn a_large_packet_crosses_a_small_mtu_and_both_ledgers_have_its_fields() {
    for compress in [false, true] {
        let settings = format!("net_maxpacket=600 net_compresspackets={compress}");
        let mut game = Game::new("mtu=600", &settings).joined();
        game.server.send_unreliable(game.player(), letter(1, 3_000)).unwrap();
        game.run(210);
        assert_eq!(game.at_client.letters, [letter(1, 3_000)]);

        let fragments: Vec<_> =
            game.at_client.packets(Down).filter(|(_, it)| it.fragment.is_some()).collect();
        assert_eq!(fragments.len(), 6);
        let (_, first) = fragments[0];
        assert_eq!(first.content_bytes(), 600);
        assert_eq!(first.bytes < 100, compress);

        let [sent, received] = [&game.at_server, &game.at_client]
            .map(|end| rows(end.view(Ledger::new()).report().root.find(["down"]).unwrap(), ""));
        assert_eq!(sent, received);
        assert!(sent.iter().any(|(path, bits)| path.ends_with("/text") && *bits > 24_000));
        assert!(!sent.iter().any(|(path, _)| path.contains("unattributed")), "{sent:?}");
    }
}

#[test]
fn sequence_numbers_and_message_ids_wrap() {
    let settings =
        "cl_updaterate=1000 sv_maxupdaterate=0 rate=1000000 cl_cmdrate=100 sv_mincmdrate=0";
    let ticks = Ticks::new(Micros::from_millis(1));
    let game = Game::with_ticks("delay=5ms,loss=2%", settings, ticks);
    game.at_server.scope.set_tier(tickscope::Tier::Stats);
    game.at_client.scope.set_tier(tickscope::Tier::Stats);
    let mut game = game.joined();
    let (player, ship, mut sent) = (game.player(), game.spawn(&Ship::default()), 0);
    let each_tick = |server: &mut crate::game::TestServer, _| {
        server.send(player, letter(sent, 0)).unwrap();
        sent += 1;
        server.world_mut().set(ship, &Ship { x: 0.0, cargo: sent as i32 });
    };
    game.play(67_000, each_tick, |_, _| {});
    game.run(1_000);
    assert!(game.link.counts(Down).sent > 1 << 16);
    assert!(game.at_client.letters.iter().map(|letter| letter.number).eq(0..67_000));
    assert_eq!(game.client.latest_of::<Ship>(ship).unwrap().state.cargo, 67_000);
    assert_eq!(game.at_client.errors, []);
}

#[test]
fn ticks_are_placed_by_the_time_that_has_passed() {
    let ticks = Ticks::new(Micros(15_625)).with_first(0);
    let mut game =
        Game::with_ticks("none", "net_timeout=700 cl_updaterate=10 cl_cmdrate=10", ticks).joined();
    game.frame_time = Micros::from_millis(50);
    let before = game.client.snapshot_tick().unwrap();
    game.set_link("outage=625s@0s");
    game.run(625_200);
    // In their 16 bits, 40,000 ticks on look like 25,536 back.
    assert_near((game.client.snapshot_tick().unwrap() - before).into(), 40_010.0, 12.0);
    assert!(game.server.tick() - game.client.snapshot_tick().unwrap() < 12);
}

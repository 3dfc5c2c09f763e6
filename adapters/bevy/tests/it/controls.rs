use bevy::prelude::*;
use bevy_replicon::prelude::*;
use tickscope::Tier;
use tickscope_bevy::{PacketDump, Recorded, Tickscope, TickscopeSettings};

use crate::backend::{Network, Setup};
use crate::ledger::{Position, move_all};

const GAME: Setup = Setup {
    scope: |it| it.tier(Tier::Packets),
    plugin: |it| it.fields::<Position>(),
    game: |app| _ = app.replicate::<Position>(),
};

#[test]
fn a_connection_is_dumped_while_its_entity_has_the_component() {
    let mut network = Network::new(GAME, 2);
    network.world().spawn((Replicated, Position { x: 7000.5, y: 0.0 }));
    network.run(2);
    let entity = network.clients[1].entity;
    network.world().entity_mut(entity).insert(PacketDump);
    move_all(&mut network);
    network.run(2);
    network.world().entity_mut(entity).remove::<PacketDump>();
    move_all(&mut network);
    network.run(2);
    network.server.finish();

    let files = std::fs::read_dir(network.server.folder.path()).unwrap();
    let files = files.map(|file| file.unwrap().path());
    let dumps: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "log")).collect();
    let [dump] = &dumps[..] else { panic!("{dumps:?}") };
    let text = std::fs::read_to_string(dump).unwrap();
    assert!(text.contains("client 2") && text.contains("7001.5"), "{text}");
    assert!(!text.contains("7000.5") && !text.contains("7002.5"), "{text}");
}

#[test]
fn the_settings_resource_and_the_scope_are_one_table() {
    let mut network = Network::new(GAME, 1);
    let mut settings = network.world().resource_mut::<TickscopeSettings>();
    settings.set("tier", "stats").unwrap();
    assert!(settings.set("net_graph", 9).unwrap().clamped);
    assert!(settings.console("net_grap 1").unwrap_err().to_string().contains("net_grap"));
    let entity = network.clients[0].entity;
    assert_eq!(network.world().get::<Recorded>(entity).unwrap().tier(), Tier::Stats);

    let changed = |network: &mut Network| {
        network.run(1);
        network.world().resource_ref::<TickscopeSettings>().last_changed()
    };
    let before = changed(&mut network);
    assert_eq!(changed(&mut network), before);
    network.world().resource::<Tickscope>().scope().console("net_graph 2").unwrap();
    assert_ne!(changed(&mut network), before);
    let settings = network.world().resource::<TickscopeSettings>();
    assert_eq!(settings.number(&tickscope::graph::settings::LEVEL), 2.0);
}

use bevy::picking::Pickable;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use tickscope_bevy::{Graphed, NetGraphRoot, Tickscope, TickscopeSettings};

use crate::backend::{Network, Setup};
use crate::ledger::{Position, move_all};

const GAME: Setup = Setup {
    scope: |it| it.set("net_graph", 4),
    plugin: |it| it,
    game: |app| _ = app.init_resource::<Assets<Image>>().replicate::<Position>(),
};

fn shown(network: &mut Network) -> (Vec<String>, Option<Node>) {
    network.run(2);
    let world = network.world();
    let visible = |node: &Node| node.display != Display::None;
    let mut lines = world.query::<(&Node, &Text)>();
    let lines = lines.iter(world).filter(|it| visible(it.0)).map(|it| it.1.0.clone()).collect();
    let plots = world.query_filtered::<&Node, With<ImageNode>>().single(world).unwrap().clone();
    (lines, Some(plots).filter(visible))
}

#[test]
fn the_graph_follows_the_settings_and_the_chosen_connection() {
    let mut network = Network::new(GAME, 2);
    let world = network.world();
    world.spawn((Replicated, Position { x: 0.0, y: 0.0 }));
    // With no window, nothing lays the UI out.
    let mut root = world.query_filtered::<&mut ComputedNode, With<NetGraphRoot>>();
    let mut root = root.single_mut(world).unwrap();
    (root.size, root.inverse_scale_factor) = (Vec2::new(2560.0, 1440.0), 0.5);
    let second = network.clients[1].entity;
    network.world().get_mut::<ConnectedClientStats>(second).unwrap().rtt = 0.123;
    for _ in 0..20 {
        move_all(&mut network);
        network.run(1);
    }
    // From here on the graph has every event, and stands still.
    network.world().resource::<Tickscope>().scope().finish().unwrap();

    let has_ping = |lines: &[String]| lines.iter().any(|line| line.contains("123 ms"));
    let (lines, plots) = shown(&mut network);
    assert!(lines.len() > 4 && !has_ping(&lines), "{lines:?}");
    let Some(Node { left: Val::Px(left), width: Val::Px(width), .. }) = plots else { panic!() };
    assert!(left > 640.0 && left + width <= 1280.0, "at the right, in the UI's pixels");
    let (_, image) = network.world().resource::<Assets<Image>>().iter().next().unwrap();
    assert_eq!(image.width() as f32, 2.0 * width);
    assert_eq!(image.data.as_ref().unwrap().len() as u32, 4 * image.width() * image.height());

    network.world().entity_mut(second).insert(Graphed);
    let (lines, _) = shown(&mut network);
    assert!(has_ping(&lines), "{lines:?}");

    network.world().resource_mut::<TickscopeSettings>().set("net_graph", 0).unwrap();
    assert_eq!(shown(&mut network), (vec![], None));
    let world = network.world();
    let mut nodes = world.query_filtered::<Option<&Pickable>, With<Node>>();
    assert!(nodes.iter(world).all(|it| it == Some(&Pickable::IGNORE)), "clicks reach the game");
}

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use tickscope::Connection;

/// The plugin puts this on each connection's entity: on a server, that of the `ConnectedClient`; on
/// a client, one that it spawns for as long as the connection lasts.
///
/// It derefs to the connection in the scope, to set its tier or to record the game's own events.
#[derive(Component, Clone, Debug, Deref)]
#[component(immutable, on_insert = start_dump)]
pub struct Recorded(pub(crate) Connection);

/// Writes a packet dump of the connection for as long as this is on its entity.
///
/// ```
/// # use bevy::prelude::*;
/// # use tickscope_bevy::{PacketDump, Recorded};
/// fn dump_everyone(added: On<Add, Recorded>, mut commands: Commands) {
///     commands.entity(added.entity).insert(PacketDump);
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(on_insert = start_dump, on_remove = stop_dump)]
pub struct PacketDump;

fn start_dump(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let (Some(connection), Some(PacketDump)) = (world.get::<Recorded>(entity), world.get(entity))
    {
        connection.set_dump(true);
    }
}

fn stop_dump(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    // An entity that is despawned is gone by then, so its dump goes on to the disconnection.
    world.commands().queue(move |world: &mut World| {
        if let (Some(connection), None) =
            (world.get::<Recorded>(entity), world.get::<PacketDump>(entity))
        {
            connection.set_dump(false);
        }
    });
}

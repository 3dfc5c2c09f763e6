use bevy::prelude::*;
use bevy_replicon::prelude::*;
use tickscope::model::Direction;
use tickscope::{ConnectionInfo, Frame, Micros, Role};

use crate::ending::Ending;
use crate::recording::Recording;
use crate::wire::Crossing;

/// The entity of the connection to the server, of which replicon has none.
#[derive(Resource, Default)]
struct ServerLink {
    entity: Option<Entity>,
    last_frame: Option<Micros>,
}

pub(crate) fn add(app: &mut App) {
    if !app.is_plugin_added::<ClientPlugin>() {
        return;
    }
    app.init_resource::<ServerLink>()
        .add_systems(
            PreUpdate,
            receive.after(ClientSystems::ReceivePackets).before(ClientSystems::Receive),
        )
        .add_systems(PostUpdate, send.after(ClientSystems::Send).before(ClientSystems::SendPackets))
        .add_systems(OnEnter(ClientState::Disconnected), close);
    let end_frame = end_frame.in_set(Ending::Frame);
    #[cfg(feature = "renet")]
    let end_frame = end_frame.run_if(not(crate::renet::client_has_closed));
    app.add_systems(Last, end_frame);
}

/// A backend may hand over the first messages in the frame in which it asks for the new state.
fn is_on_the_line(world: &World) -> bool {
    let channels = world.resource::<RepliconChannels>().server_channels().len();
    let messages = world.resource::<ClientMessages>();
    let state_will_change =
        !matches!(world.resource::<NextState<ClientState>>(), NextState::Unchanged);
    *world.resource::<State<ClientState>>() != ClientState::Disconnected
        || state_will_change && (0..channels).any(|it| messages.received_count(it) > 0)
}

fn with_messages(
    world: &mut World,
    run: impl FnOnce(&ClientMessages, &mut dyn FnMut(Crossing<'_>)),
) {
    if !is_on_the_line(world) {
        return;
    }
    world.resource_scope(|world, mut recording: Mut<Recording>| {
        let entity = current_link(world, &mut recording);
        world.resource_scope(|world, messages: Mut<ClientMessages>| {
            run(&messages, &mut |crossing| recording.record(world, entity, crossing));
        });
    });
}

/// Opens it if need be.
fn current_link(world: &mut World, recording: &mut Recording) -> Entity {
    #[cfg(feature = "renet")]
    let of_transport = crate::renet::client_connection(world);
    #[cfg(not(feature = "renet"))]
    let of_transport: Option<tickscope::Connection> = None;
    if let Some(entity) = world.resource::<ServerLink>().entity {
        let recorded = recording.peers.get(&entity).map(|peer| peer.connection.id());
        // A game may put in a new transport with no change of state.
        if of_transport.as_ref().is_none_or(|it| Some(it.id()) == recorded) {
            return entity;
        }
        end_link(world, recording);
    }
    let entity = world.spawn(Name::new("Connection to the server")).id();
    world.resource_mut::<ServerLink>().entity = Some(entity);
    recording.open(world, entity, of_transport, ConnectionInfo::new(Role::Client, "client"));
    entity
}

fn receive(world: &mut World) {
    let channels = world.resource::<RepliconChannels>().server_channels().len();
    with_messages(world, |messages, record| {
        for channel in 0..channels {
            for bytes in messages.iter_received(channel) {
                record(Crossing { direction: Direction::Down, channel, bytes });
            }
        }
    });
}

fn send(world: &mut World) {
    with_messages(world, |messages, record| {
        for (channel, bytes) in messages.iter_sent() {
            record(Crossing { direction: Direction::Up, channel, bytes });
        }
    });
}

fn end_frame(
    mut link: ResMut<ServerLink>,
    mut recording: ResMut<Recording>,
    stats: Res<ClientStats>,
) {
    let Some(entity) = link.entity else { return };
    recording.sample(entity, &stats);
    let now = recording.now();
    let Recording { recorder, peers, .. } = &mut *recording;
    if let (Some(before), Some(peer)) = (link.last_frame.replace(now), peers.get(&entity)) {
        recorder.frame(now, &peer.connection, Frame::new(now - before));
    }
}

fn close(world: &mut World) {
    world.resource_scope(|world, mut recording: Mut<Recording>| end_link(world, &mut recording));
}

fn end_link(world: &mut World, recording: &mut Recording) {
    recording.close("disconnected", |_, role| role == Role::Client);
    if let Some(entity) = std::mem::take(&mut *world.resource_mut::<ServerLink>()).entity {
        // The game may have despawned it already.
        let _ = world.try_despawn(entity);
    }
}

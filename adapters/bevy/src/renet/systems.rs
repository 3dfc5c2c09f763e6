//! Runs the transports in Bevy's schedules, where `bevy_renet` runs its own.

use bevy::prelude::*;
use bevy_renet::netcode::NetcodeErrorEvent;
use bevy_renet::{
    RenetClient, RenetClientPlugin, RenetReceive, RenetSend, RenetServer, RenetServerPlugin,
};
use tickscope::model::Direction;
use tickscope_renet::Tap;

use super::{NetcodeClientTransport, NetcodeServerTransport, follow_clock};
use crate::ending::Ending;
use crate::recording::Recording;

pub(crate) fn add(app: &mut App) {
    let update = (
        update_server
            .after(RenetServerPlugin::update_system)
            .before(RenetServerPlugin::emit_server_events_system),
        update_client.after(RenetClientPlugin::update_system),
    );
    app.add_systems(PreUpdate, update.in_set(RenetReceive))
        .add_systems(PostUpdate, (send_from_server, send_from_client).in_set(RenetSend))
        .add_systems(Last, leave.in_set(Ending::Transports).run_if(on_message::<AppExit>));
}

type Server<'w> = (If<ResMut<'w, NetcodeServerTransport>>, If<ResMut<'w, RenetServer>>);
type Client<'w> = (If<ResMut<'w, NetcodeClientTransport>>, If<ResMut<'w, RenetClient>>);

fn update_server(
    (If(mut transport), If(mut server)): Server,
    recording: Res<Recording>,
    time: Res<Time<Real>>,
    mut commands: Commands,
) {
    if !std::mem::replace(&mut transport.channels_named, true) {
        name_channels(transport.tap(), &recording);
    }
    follow_clock(transport.tap(), &recording.clock);
    if let Err(error) = transport.update(time.delta(), &mut server) {
        commands.trigger(NetcodeErrorEvent(error));
    }
}

fn update_client(
    (If(mut transport), If(mut client)): Client,
    recording: Res<Recording>,
    time: Res<Time<Real>>,
    mut commands: Commands,
) {
    if !std::mem::replace(&mut transport.channels_named, true) {
        name_channels(transport.tap(), &recording);
    }
    follow_clock(transport.tap(), &recording.clock);
    if let Err(error) = transport.update(time.delta(), &mut client) {
        commands.trigger(NetcodeErrorEvent(error));
    }
}

fn send_from_server((If(mut transport), If(mut server)): Server) {
    transport.send_packets(&mut server);
}

fn send_from_client((If(mut transport), If(mut client)): Client, mut commands: Commands) {
    if let Err(error) = transport.send_packets(&mut client) {
        commands.trigger(NetcodeErrorEvent(error));
    }
}

fn leave(
    server: (Option<ResMut<NetcodeServerTransport>>, Option<ResMut<RenetServer>>),
    client: Option<ResMut<NetcodeClientTransport>>,
) {
    if let (Some(mut transport), Some(mut server)) = server {
        transport.disconnect_all(&mut server);
    }
    if let Some(mut transport) = client {
        transport.disconnect();
    }
}

/// Not in `new`: a transport may be made before the game has registered its messages.
fn name_channels(tap: &mut Tap, recording: &Recording) {
    for direction in Direction::BOTH {
        for (id, channel) in (0..=u8::MAX).zip(&recording.describer.channels[direction.index()]) {
            tap.name_channel(direction, id, &channel.name, channel.category);
        }
    }
}

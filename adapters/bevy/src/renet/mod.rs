//! Transports that stand in for those of `bevy_renet::netcode`, and add packets, acks, resends and
//! choke to the recording. They speak the same protocol, and the plugin runs them.
//!
//! `connection` must be the configuration that the `RenetServer` or `RenetClient` was made with.

pub(crate) mod systems;

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use bevy::prelude::*;
use bevy_renet::netcode::{ClientAuthentication, NetcodeError, ServerConfig};
use bevy_renet::renet::ConnectionConfig;
use tickscope::{Marks, Role};
use tickscope_renet::{Tap, netcode};

use crate::Tickscope;
use crate::wire::Crossing;

/// `bevy_renet`'s resource of this name, recorded.
#[derive(Resource, Debug, Deref, DerefMut)]
pub struct NetcodeServerTransport {
    #[deref]
    inner: netcode::NetcodeServerTransport,
    channels_named: bool,
}

/// `bevy_renet`'s resource of this name, recorded.
#[derive(Resource, Debug, Deref, DerefMut)]
pub struct NetcodeClientTransport {
    #[deref]
    inner: netcode::NetcodeClientTransport,
    channels_named: bool,
}

impl NetcodeServerTransport {
    /// Begins to accept clients on `socket`.
    pub fn new(
        config: ServerConfig,
        socket: UdpSocket,
        tickscope: &Tickscope,
        connection: &ConnectionConfig,
    ) -> io::Result<Self> {
        netcode::NetcodeServerTransport::new(config, socket, tap(tickscope, connection))
            .map(|inner| Self { inner, channels_named: false })
    }
}

impl NetcodeClientTransport {
    /// Begins to connect.
    pub fn new(
        current_time: Duration,
        authentication: ClientAuthentication,
        socket: UdpSocket,
        tickscope: &Tickscope,
        connection: &ConnectionConfig,
    ) -> Result<Self, NetcodeError> {
        let tap = tap(tickscope, connection);
        netcode::NetcodeClientTransport::new(current_time, authentication, socket, tap)
            .map(|inner| Self { inner, channels_named: false })
    }
}

fn tap(tickscope: &Tickscope, connection: &ConnectionConfig) -> Tap {
    let mut tap = Tap::new(tickscope.scope(), connection);
    // The plugin records replicon's ticks and Bevy's frames.
    tap.record_frames(false);
    follow_clock(&mut tap, tickscope);
    tap
}

fn follow_clock(tap: &mut Tap, tickscope: &Tickscope) {
    if let Some(now) = tickscope.simulated() {
        tap.set_time(now);
    }
}

fn tap_of(world: &mut World, role: Role) -> Option<&mut Tap> {
    Some(match role {
        Role::Server => world.get_resource_mut::<NetcodeServerTransport>()?.into_inner().tap(),
        Role::Client => world.get_resource_mut::<NetcodeClientTransport>()?.into_inner().tap(),
    })
}

#[cfg(feature = "server")]
pub(crate) fn server_connection(world: &mut World, id: u64) -> Option<tickscope::Connection> {
    tap_of(world, Role::Server)?.connection(id).cloned()
}

#[cfg(feature = "client")]
pub(crate) fn client_connection(world: &mut World) -> Option<tickscope::Connection> {
    let id = world.get_resource::<NetcodeClientTransport>()?.client_id();
    tap_of(world, Role::Client)?.connection(id).cloned()
}

/// The transport ends its record a frame or two before replicon learns of it.
#[cfg(feature = "client")]
pub(crate) fn client_has_closed(transport: Option<Res<NetcodeClientTransport>>) -> bool {
    transport.is_some_and(|transport| transport.disconnect_reason().is_some())
}

pub(crate) fn describe(world: &mut World, role: Role, crossing: Crossing<'_>, marks: &Marks) {
    let (Some(tap), Ok(channel)) = (tap_of(world, role), u8::try_from(crossing.channel)) else {
        return;
    };
    match crossing.direction == role.sends() {
        true => tap.describe_outgoing(channel, crossing.bytes, marks),
        false => tap.describe_incoming(channel, crossing.bytes, marks),
    }
}

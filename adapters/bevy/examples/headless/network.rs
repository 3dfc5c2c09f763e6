//! The game's plugins and transports. tickscope is in `recorded` and in the two `new`s.

use std::net::{SocketAddr, UdpSocket};
use std::time::UNIX_EPOCH;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_renet::netcode::{ClientAuthentication, ServerAuthentication, ServerConfig};
use bevy_renet::{RenetClient, RenetServer, renet::ConnectionConfig};
use bevy_replicon::prelude::*;
use bevy_replicon_renet::{RenetChannelsExt, RepliconRenetPlugins};
use tickscope_bevy::TickscopePlugin;
use tickscope_bevy::renet::{NetcodeClientTransport, NetcodeServerTransport};

use crate::game::{self, Chat, Position, Ship, Shot, Steer};

/// Adds the game to `app`.
pub fn recorded(mut app: App, tickscope: TickscopePlugin) -> App {
    let tickscope = tickscope
        .fields::<Ship>()
        .fields::<Shot>()
        .fields::<Position>()
        .fields::<Steer>()
        .fields::<Chat>();
    app.add_plugins((RepliconPlugins, RepliconRenetPlugins, game::plugin, tickscope));
    app
}

/// An app with no window, which runs each time that it is updated.
pub fn headless(tickscope: TickscopePlugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin));
    let mut app = recorded(app, tickscope);
    app.finish();
    app.cleanup();
    app
}

fn connection_config(world: &World) -> ConnectionConfig {
    let channels = world.resource::<RepliconChannels>();
    ConnectionConfig {
        server_channels_config: channels.server_configs(),
        client_channels_config: channels.client_configs(),
        ..default()
    }
}

/// Starts a server that may send each client `budget` bytes in a frame.
pub fn listen(world: &mut World, budget: u64) -> Result<SocketAddr> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    let address = socket.local_addr()?;
    let server = ServerConfig {
        current_time: UNIX_EPOCH.elapsed()?,
        max_clients: 8,
        protocol_id: 0,
        public_addresses: vec![address],
        authentication: ServerAuthentication::Unsecure,
    };
    let config = ConnectionConfig { available_bytes_per_tick: budget, ..connection_config(world) };
    world.insert_resource(NetcodeServerTransport::new(server, socket, world.resource(), &config)?);
    world.insert_resource(RenetServer::new(config));
    Ok(address)
}

pub fn connect(world: &mut World, client_id: u64, server_addr: SocketAddr) -> Result {
    let (now, socket) = (UNIX_EPOCH.elapsed()?, UdpSocket::bind("127.0.0.1:0")?);
    let who =
        ClientAuthentication::Unsecure { protocol_id: 0, client_id, server_addr, user_data: None };
    let config = connection_config(world);
    world.insert_resource(NetcodeClientTransport::new(
        now,
        who,
        socket,
        world.resource(),
        &config,
    )?);
    world.insert_resource(RenetClient::new(config));
    Ok(())
}

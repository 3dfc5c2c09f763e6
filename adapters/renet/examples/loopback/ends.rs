//! An ordinary renet server and client, but for the lines that mention the tap.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, UNIX_EPOCH};

use renet::DefaultChannel::{ReliableOrdered, Unreliable};
use renet::{ClientId, ConnectionConfig, RenetClient, RenetServer};
use tickscope::model::Direction::{Down, Up};
use tickscope::{Category, Scope};
use tickscope_renet::Tap;
use tickscope_renet::format::Postcard;
use tickscope_renet::netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig,
};

use crate::Result;
use crate::game::{self, Event, Input, Snapshot};

const PROTOCOL: u64 = 1;

fn tap(scope: &Scope, config: &ConnectionConfig) -> Tap {
    let mut tap = Tap::new(scope, config);
    tap.name_channel(Down, Unreliable, "snapshots", Some(Category::ENTITIES));
    tap.name_channel(Down, ReliableOrdered, "events", Some(Category::EVENTS));
    tap.name_channel(Up, Unreliable, "inputs", None);
    tap
}

pub struct Server {
    pub renet: RenetServer,
    pub transport: NetcodeServerTransport,
    players: Vec<ClientId>,
}

impl Server {
    pub fn new(scope: &Scope, config: &ConnectionConfig) -> Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        let server_config = ServerConfig {
            current_time: UNIX_EPOCH.elapsed()?,
            max_clients: 8,
            protocol_id: PROTOCOL,
            public_addresses: vec![socket.local_addr()?],
            authentication: ServerAuthentication::Unsecure,
        };
        let transport = NetcodeServerTransport::new(server_config, socket, tap(scope, config))?;
        Ok(Self { renet: RenetServer::new(config.clone()), transport, players: Vec::new() })
    }

    pub fn tick(&mut self, tick: u32, elapsed: Duration) -> Result<()> {
        let Self { renet, transport, players } = self;
        renet.update(elapsed);
        transport.update(elapsed, renet)?;
        let tap = transport.tap();
        for id in renet.clients_id() {
            while let Some(message) = renet.receive_message(id, Unreliable) {
                let _: Input = tap.decode(Postcard, Unreliable, &message)?;
                // Play begins with the first input. netcode repeats its last handshake packet only
                // on an idle link, so a client that lost it would not get in past the snapshots.
                if !players.contains(&id) {
                    players.push(id);
                    let level = tap.encode(Postcard, ReliableOrdered, &game::level())?;
                    renet.send_message(id, ReliableOrdered, level);
                }
            }
        }
        if !players.is_empty() {
            let snapshot = tap.encode(Postcard, Unreliable, &game::snapshot(tick))?;
            renet.broadcast_message(Unreliable, snapshot);
            if let Some(chat) = game::chat(tick) {
                let chat = tap.encode(Postcard, ReliableOrdered, &chat)?;
                renet.broadcast_message(ReliableOrdered, chat);
            }
        }
        transport.send_packets(renet);
        Ok(())
    }
}

pub struct Client {
    pub renet: RenetClient,
    pub transport: NetcodeClientTransport,
}

impl Client {
    pub fn new(scope: &Scope, config: &ConnectionConfig, server_addr: SocketAddr) -> Result<Self> {
        let (now, socket) = (UNIX_EPOCH.elapsed()?, UdpSocket::bind("127.0.0.1:0")?);
        let (protocol_id, client_id, user_data) = (PROTOCOL, 1, None);
        let login =
            ClientAuthentication::Unsecure { protocol_id, client_id, server_addr, user_data };
        let transport = NetcodeClientTransport::new(now, login, socket, tap(scope, config))?;
        Ok(Self { renet: RenetClient::new(config.clone()), transport })
    }

    pub fn tick(&mut self, tick: u32, elapsed: Duration) -> Result<()> {
        let Self { renet, transport } = self;
        renet.update(elapsed);
        transport.update(elapsed, renet)?;
        if !renet.is_connected() {
            return Ok(());
        }
        let tap = transport.tap();
        while let Some(message) = renet.receive_message(Unreliable) {
            let _: Snapshot = tap.decode(Postcard, Unreliable, &message)?;
        }
        while let Some(message) = renet.receive_message(ReliableOrdered) {
            let _: Event = tap.decode(Postcard, ReliableOrdered, &message)?;
        }
        renet.send_message(Unreliable, tap.encode(Postcard, Unreliable, &game::input(tick))?);
        Ok(transport.send_packets(renet)?)
    }
}

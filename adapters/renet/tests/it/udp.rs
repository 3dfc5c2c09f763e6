//! The transports on real sockets and a virtual clock.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use renet::{ConnectionConfig, RenetClient, RenetServer};
use serde::{Deserialize, Serialize};
use tickscope::{Micros, Tier};
use tickscope_conformance::check;
use tickscope_linksim::Direction::{Down, Up};
use tickscope_linksim::Relay;
use tickscope_renet::format::Postcard;
use tickscope_renet::netcode::*;

use crate::common::{Recording, TICK, UNRELIABLE, delivered, sent};

#[derive(Serialize, Deserialize)]
struct Snapshot {
    tick: f32,
}

fn socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").unwrap()
}

fn login(client_id: u64, server_addr: SocketAddr) -> ClientAuthentication {
    ClientAuthentication::Unsecure { protocol_id: 1, client_id, server_addr, user_data: None }
}

fn server_config(socket: &UdpSocket, max_clients: usize) -> ServerConfig {
    ServerConfig {
        current_time: Duration::ZERO,
        max_clients,
        protocol_id: 1,
        public_addresses: vec![socket.local_addr().unwrap()],
        authentication: ServerAuthentication::Unsecure,
    }
}

/// A server, and clients that share one recording.
struct Game {
    server: (RenetServer, NetcodeServerTransport),
    clients: Vec<(RenetClient, NetcodeClientTransport)>,
    at_server: Recording,
    at_clients: Recording,
    relay: Relay,
    now: Micros,
}

impl Game {
    fn new(clients: u64, max_clients: usize) -> Self {
        let (at_server, at_clients) = (Recording::new(Tier::Fields), Recording::new(Tier::Fields));
        let (config, port) = (ConnectionConfig::default(), socket());
        let relay = Relay::bind(port.local_addr().unwrap(), "none".parse().unwrap(), 1).unwrap();
        let transport = NetcodeServerTransport::new(
            server_config(&port, max_clients),
            port,
            at_server.tap(&config),
        );
        let client = |id| {
            let (login, tap) = (login(id, relay.address()), at_clients.tap(&config));
            let transport = NetcodeClientTransport::new(Duration::ZERO, login, socket(), tap);
            (RenetClient::new(config.clone()), transport.unwrap())
        };
        let clients = (0..clients).map(client).collect();
        let server = (RenetServer::new(config), transport.unwrap());
        let mut game = Self { server, clients, at_server, at_clients, relay, now: Micros::ZERO };
        game.run(20, false);
        game
    }

    /// Receives. The errors are those of clients that have been disconnected.
    fn update(&mut self, elapsed: Duration) {
        self.now += elapsed.into();
        self.relay.pump(self.now).unwrap();
        let (server, transport) = &mut self.server;
        transport.tap().set_time(self.now);
        server.update(elapsed);
        transport.update(elapsed, server).unwrap();
        for (client, transport) in &mut self.clients {
            transport.tap().set_time(self.now);
            client.update(elapsed);
            let _ = transport.update(elapsed, client);
            while let Some(message) = client.receive_message(UNRELIABLE) {
                transport.tap().decode::<_, Snapshot>(Postcard, UNRELIABLE, &message).unwrap();
            }
        }
    }

    fn run(&mut self, ticks: u32, broadcast: bool) {
        for tick in 0..ticks {
            let (server, transport) = &mut self.server;
            if broadcast {
                let snapshot = Snapshot { tick: tick as f32 };
                let message = transport.tap().encode(Postcard, UNRELIABLE, &snapshot).unwrap();
                server.broadcast_message(UNRELIABLE, message);
            }
            transport.send_packets(server);
            for (client, transport) in
                self.clients.iter_mut().filter(|(client, _)| client.is_connected())
            {
                let _ = transport.send_packets(client);
            }
            self.update(TICK);
        }
    }

    fn set_link(&mut self, link: &str) {
        self.relay.set_conditions(self.now, link.parse().unwrap());
    }

    /// Waits for what the kernel may still hold, then compares.
    fn assert_conforms(&mut self) {
        let mut verdict = Ok(());
        for _ in 0..20 {
            self.update(Duration::ZERO);
            let (down, up) = (self.relay.counts(Down), self.relay.counts(Up));
            verdict = check(self.at_server.events(), sent(down), delivered(up))
                .and_then(|()| check(self.at_clients.events(), delivered(down), sent(up)));
            if verdict.is_ok() {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        verdict.unwrap();
    }
}

#[test]
fn loss_on_the_way_down_shows_at_both_ends_and_in_that_direction_only() {
    let mut game = Game::new(1, 1);
    game.set_link("down.loss=10%,delay=40ms");
    game.run(1000, true);
    game.set_link("delay=40ms");
    game.run(30, true);
    game.assert_conforms();

    let dropped = game.relay.counts(Down).dropped;
    for end in [&mut game.at_server, &mut game.at_clients] {
        let link = end.connection("client 0");
        assert_eq!((link.down.lost, link.up.lost), (Some(dropped), Some(0)));
        assert!((8.0..12.0).contains(&link.down.loss_percent.unwrap()));
    }
    assert_eq!(game.clients[0].0.packet_loss(), 0.0, "renet's own client sees none of it");
}

#[test]
fn duplicates_count_although_netcode_discards_them() {
    let mut game = Game::new(1, 1);
    game.run(5, true);
    game.set_link("duplicate=5%");
    game.run(500, true);
    game.assert_conforms();
    let (down, up) = (game.relay.counts(Down).duplicated, game.relay.counts(Up).duplicated);
    assert!(down > 0 && up > 0);
    assert_eq!(game.at_clients.connection("client 0").down.duplicated, Some(down));
    assert_eq!(game.at_server.connection("client 0").up.duplicated, Some(up));
}

#[test]
fn a_broadcast_counts_once_for_each_client() {
    let mut game = Game::new(3, 3);
    game.run(50, true);
    game.assert_conforms();
    for end in [&mut game.at_server, &mut game.at_clients] {
        assert_eq!(end.node("down/channel 0 (unreliable)/Snapshot/tick"), (3 * 50 * 4, 3 * 50));
        // A 16 B tag on each packet of renet's.
        let (bytes, packets) = end.node("down/encryption");
        assert_eq!((bytes, packets), (16 * packets, end.node("down/renet header").1));
    }
}

#[test]
fn refusals_and_departures_are_counted_and_named() {
    let mut game = Game::new(3, 2);
    game.run(5, true);
    game.clients[0].1.disconnect();
    game.run(5, false);
    game.server.0.disconnect(1);
    game.run(300, false);
    game.relay.pump(game.now).unwrap();

    let reason = |end: &mut Recording, name| end.connection(name).close_reason.unwrap();
    assert_eq!(reason(&mut game.at_server, "client 0"), "disconnected by the client");
    assert!(reason(&mut game.at_server, "client 1").contains("server"));
    assert!(reason(&mut game.at_clients, "client 1").contains("server"));
    assert!(reason(&mut game.at_clients, "client 2").contains("denied"));
    check(game.at_server.events(), sent(game.relay.counts(Down)), delivered(game.relay.counts(Up)))
        .unwrap();
    assert!(game.at_server.connection("(no connection)").up.bytes > Some(1000));
}

#[test]
fn a_stock_client_plays_on_a_recorded_server() {
    let mut game = Game::new(0, 1);
    let login = login(9, game.relay.address());
    let mut transport =
        renet_netcode::NetcodeClientTransport::new(Duration::ZERO, login, socket()).unwrap();
    let mut client = RenetClient::new(ConnectionConfig::default());
    let snapshot = (0..500).find_map(|_| {
        game.run(1, game.server.0.has_connections());
        transport.update(TICK, &mut client).unwrap();
        client.receive_message(UNRELIABLE)
    });
    assert_eq!(snapshot.as_deref(), Some(&[0; 4][..]));
}

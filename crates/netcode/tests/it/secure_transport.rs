//! The kit over renet's netcode transport, which adds the encryption and authentication that the kit
//! lacks. The kit's datagrams are its payloads, and its client ids are the kit's addresses.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use renetcode::{
    ClientAuthentication, ConnectToken, NETCODE_KEY_BYTES, NetcodeClient, NetcodeServer,
    ServerAuthentication, ServerConfig, ServerResult,
};
use tickscope::Micros;
use tickscope::model::Direction::{Down, Up};
use tickscope_linksim::Link;
use tickscope_netcode::{Client, ClientId, Server, ServerEvent, Ticks};

use crate::game::{End, Letter, Ship, Stamp, TestClient, TestServer, letter, protocol};

const GAME: u64 = 1;
const ACCOUNT: u64 = 42;
const KEY: [u8; NETCODE_KEY_BYTES] = [7; NETCODE_KEY_BYTES];
const STEP: Duration = Duration::from_millis(5);

fn address(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

struct Host {
    transport: NetcodeServer,
    server: TestServer,
    player: Option<ClientId>,
}

impl Host {
    fn update(&mut self, now: Micros, link: &mut Link) {
        let Self { transport, server, .. } = self;
        transport.update(STEP);
        while let Some(mut bytes) = link.receive(now, Up).map(|datagram| datagram.bytes.to_vec()) {
            match transport.process_packet(address(2), &mut bytes) {
                ServerResult::Payload { client_id, payload } => {
                    server.receive(now, &client_id, payload, None).unwrap();
                }
                ServerResult::PacketToSend { payload, .. }
                | ServerResult::ClientConnected { payload, .. } => {
                    link.send(now, Down, payload);
                }
                _ => {}
            }
        }
        for client_id in transport.clients_id() {
            if let ServerResult::PacketToSend { payload, .. } = transport.update_client(client_id) {
                link.send(now, Down, payload);
            }
        }

        while let Some(event) = server.poll() {
            match event {
                ServerEvent::Joined(player) => {
                    self.player = Some(player);
                    server.world_mut().spawn(&Ship::default(), Some(player));
                }
                ServerEvent::Message(player, letter) => server.send(player, letter).unwrap(),
                ServerEvent::Left(..) => self.player = None,
                other => panic!("unexpected {other:?}"),
            }
        }
        while server.next_tick(now).is_some() {
            if let Some(Stamp(cargo)) = self.player.and_then(|player| server.input(player, None)) {
                let (ship, _) = server.world().iter::<Ship>().next().unwrap();
                server.world_mut().set(ship, &Ship { x: 0.0, cargo: cargo as i32 });
            }
        }
        server.flush(
            now,
            |_, _| 1.0,
            |&client_id, datagram| {
                link.send(
                    now,
                    Down,
                    transport.generate_payload_packet(client_id, datagram).unwrap().1,
                );
            },
        );
    }
}

struct Player {
    transport: NetcodeClient,
    client: TestClient,
    /// What an eavesdropper has seen.
    overheard: Vec<u8>,
}

impl Player {
    fn frame(&mut self, now: Micros, link: &mut Link) {
        let Self { transport, client, overheard } = self;
        if let Some((bytes, _)) = transport.update(STEP) {
            link.send(now, Up, bytes);
        }
        while let Some(mut bytes) = link.receive(now, Down).map(|datagram| datagram.bytes.to_vec())
        {
            overheard.extend(&bytes);
            if let Some(payload) = transport.process_packet(&mut bytes) {
                // A snapshot may overtake the welcome, which is no fault.
                let _ = client.receive(now, payload, None);
            }
        }
        if transport.is_connected() {
            client.begin_frame(now);
            while client.next_tick().is_some() {
                client.set_input(None, &Stamp(99));
            }
            client.end_frame(now, |datagram| {
                link.send(now, Up, transport.generate_payload_packet(datagram).unwrap().1);
            });
        }
    }
}

/// Plays ten seconds with a token that was signed with `key`, and has the server echo `letter`.
fn play(key: &[u8; NETCODE_KEY_BYTES], letter: &Letter) -> (Host, Player) {
    let (end, servers, start) = (End::new(), vec![address(1)], Duration::ZERO);
    end.scope.set_tier(tickscope::Tier::Stats);
    let connect_token =
        ConnectToken::generate(start, GAME, 60, ACCOUNT, 15, servers.clone(), None, key).unwrap();
    let mut host = Host {
        transport: NetcodeServer::new(ServerConfig {
            current_time: start,
            max_clients: 4,
            protocol_id: GAME,
            public_addresses: servers,
            authentication: ServerAuthentication::Secure { private_key: KEY },
        }),
        server: Server::new(Micros::ZERO, &end.scope, protocol(), Ticks::default()),
        player: None,
    };
    let mut player = Player {
        transport: NetcodeClient::new(start, ClientAuthentication::Secure { connect_token })
            .unwrap(),
        client: Client::new(Micros::ZERO, &end.scope, protocol(), "alice", &0),
        overheard: Vec::new(),
    };
    let mut link = Link::new("delay=30ms,loss=10%".parse().unwrap(), 1);
    for now in (0..10_000).step_by(5).map(Micros::from_millis) {
        host.update(now, &mut link);
        player.frame(now, &mut link);
        if now == Micros::from_secs(4) {
            let _ = player.client.send(letter.clone());
        }
    }
    (host, player)
}

#[test]
fn a_client_with_a_token_plays_and_cannot_be_overheard() {
    let letter = letter(1, 3_000);
    let (host, mut player) = play(&KEY, &letter);
    assert_eq!(host.server.clients().map(|peer| *peer.address()).collect::<Vec<_>>(), [ACCOUNT]);
    assert_eq!(player.client.view::<Ship>().next().unwrap().state.cargo, 99);
    assert_eq!(player.client.poll(), Some(letter));
    // In the clear, the letter's text would repeat every 12 bytes, at whatever bit it began.
    let repeats = player.overheard.windows(24).any(|bytes| bytes[..12] == bytes[12..]);
    assert!(player.overheard.len() > 3_000 && !repeats);
}

#[test]
fn a_client_with_a_token_of_another_key_never_reaches_the_kit() {
    let (host, player) = play(&[8; NETCODE_KEY_BYTES], &letter(1, 10));
    assert_eq!((host.server.clients().count(), player.client.snapshot_tick()), (0, None));
}

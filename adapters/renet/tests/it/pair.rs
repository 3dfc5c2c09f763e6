//! A transport of the kind that a user would write, over a link in memory.

use renet::{ConnectionConfig, RenetClient, RenetServer};
use tickscope::{ConnectionInfo, Micros, Role, Tier};
use tickscope_conformance::check;
use tickscope_linksim::Direction::{Down, Up};
use tickscope_linksim::Link;
use tickscope_renet::Tap;

use crate::common::{Recording, TICK, delivered, sent};

pub const ID: u64 = 7;

pub struct End<R> {
    pub renet: R,
    pub tap: Tap,
    pub recording: Recording,
}

impl<R> End<R> {
    fn new(renet: R, role: Role, config: &ConnectionConfig, tier: Tier) -> Self {
        let recording = Recording::new(tier);
        let mut tap = recording.tap(config);
        tap.connect(ID, ConnectionInfo::new(role, "alice"));
        for (channel, name) in [(0, "unreliable"), (1, "unordered"), (2, "ordered")] {
            tap.name_channel(Down, channel, name, None);
        }
        Self { renet, tap, recording }
    }
}

pub struct Pair {
    pub server: End<RenetServer>,
    pub client: End<RenetClient>,
    pub link: Link,
    pub now: Micros,
}

impl Pair {
    pub fn new(link: &str, budget: u64, tier: Tier) -> Self {
        let config = ConnectionConfig { available_bytes_per_tick: budget, ..Default::default() };
        let mut server = End::new(RenetServer::new(config.clone()), Role::Server, &config, tier);
        let mut client = End::new(RenetClient::new(config.clone()), Role::Client, &config, tier);
        server.renet.add_connection(ID);
        client.renet.set_connected();
        Self { server, client, link: Link::new(link.parse().unwrap(), 1), now: Micros::ZERO }
    }

    pub fn set_link(&mut self, link: &str) {
        self.link.set_conditions(self.now, link.parse().unwrap());
    }

    /// Sends, lets a tick pass, and receives. Gives the packets that went down.
    pub fn tick(&mut self) -> Vec<Vec<u8>> {
        let Self { server, client, link, now } = self;
        let down = server.tap.get_packets_to_send(&mut server.renet, ID);
        for packet in &down {
            link.send(*now, Down, packet);
            server.tap.sent(ID, packet, None);
        }
        for packet in client.tap.get_packets_to_send(&mut client.renet, ID) {
            link.send(*now, Up, &packet);
            client.tap.sent(ID, &packet, None);
        }
        *now += TICK.into();
        server.tap.set_time(*now);
        client.tap.set_time(*now);
        server.renet.update(TICK);
        client.renet.update(TICK);
        while let Some(datagram) = link.receive(*now, Up) {
            server.tap.process_packet(&mut server.renet, ID, datagram.bytes, None);
        }
        while let Some(datagram) = link.receive(*now, Down) {
            client.tap.process_packet(&mut client.renet, ID, datagram.bytes, None);
        }
        down
    }

    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| drop(self.tick()));
    }

    pub fn assert_conforms(&mut self) {
        let (down, up) = (self.link.counts(Down), self.link.counts(Up));
        check(self.server.recording.events(), sent(down), delivered(up)).unwrap();
        check(self.client.recording.events(), delivered(down), sent(up)).unwrap();
    }
}

//! The server and the clients of a simulation.

use std::net::{Ipv4Addr, SocketAddr};

use tickscope::model::settings::{Applied, SettingError, Settings};
use tickscope::{Figure, Micros};
use tickscope_linksim::{Direction, Link};

use super::host::{Host, Socket};
use crate::{ArenaClient, ArenaServer, Pilot, settings};

/// Addresses are only recorded. They are from the range that is set aside for documentation.
pub(super) const SERVER_ADDRESS: SocketAddr = address(1, 27_015);
const FIRST_CLIENT_PORT: u16 = 1_024;

const fn address(host: u8, port: u16) -> SocketAddr {
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::new(192, 0, 2, host)), port)
}

/// The server of a [`Simulation`](super::Simulation).
#[derive(Debug)]
#[non_exhaustive]
pub struct SimServer {
    /// The game.
    pub game: ArenaServer,
    /// Its machine.
    pub host: Host,
    table: Table,
    socket: Socket,
    random: fastrand::Rng,
    busy_until: Micros,
}

/// A client of a [`Simulation`](super::Simulation).
#[derive(Debug)]
#[non_exhaustive]
pub struct SimClient {
    /// The game.
    pub game: ArenaClient,
    /// Its machine.
    pub host: Host,
    /// Its link to the server, on the simulation's clock. It can keep a log of each packet's fate.
    pub link: Link,
    /// Who plays its frames.
    pub pilot: Pilot,
    table: Table,
    socket: Socket,
    random: fastrand::Rng,
    frame_time: Micros,
    next_frame: Micros,
}

/// Settings, and whether the game has yet to take them.
#[derive(Debug)]
struct Table(Settings, bool);

impl Table {
    fn set(&mut self, assignment: &str) -> Result<Applied, SettingError> {
        self.0.assign(assignment).inspect(|_| self.1 = true)
    }

    fn changed(&mut self) -> Option<&Settings> {
        std::mem::take(&mut self.1).then_some(&self.0)
    }
}

impl SimServer {
    pub(super) fn new(game: ArenaServer, host: Host, table: Settings, seed: u64) -> Self {
        let (table, random) = (Table(table, false), fastrand::Rng::with_seed(seed));
        Self { game, host, table, socket: Socket::default(), random, busy_until: Micros::ZERO }
    }

    /// Changes a setting of the server alone, by `NAME=VALUE`, from its next update on.
    pub fn set(&mut self, assignment: &str) -> Result<Applied, SettingError> {
        self.table.set(assignment)
    }

    pub(super) fn wakes_at(&self) -> Micros {
        self.host.wake(self.host.time_of(self.game.net().next_tick_at()).max(self.busy_until))
    }

    pub(super) fn update(&mut self, time: Micros, clients: &mut [SimClient]) {
        let now = self.host.clock(time);
        if let Some(table) = self.table.changed() {
            self.game.configure(now, table);
        }
        for (index, client) in clients.iter_mut().enumerate() {
            while let Some(datagram) = client.link.receive(time, Direction::Up) {
                self.socket.push(index, datagram.arrived, datagram.bytes);
            }
        }
        let dropped = self.socket.read(&self.host, time, |client, bytes, wait| {
            // The kit records and logs what it refuses.
            let _ =
                self.game.receive(now, address(2, FIRST_CLIENT_PORT + client as u16), bytes, wait);
        });
        if dropped > 0 {
            self.game.net_mut().recorder().sample(now, None, Figure::OsDrops, dropped as f64);
        }
        self.game.update(now);
        let done = self.host.finish(time, &mut self.random);
        self.game.flush(self.host.clock(done), |to, bytes| send_down(clients, done, to, bytes));
        self.busy_until = done;
    }

    pub(super) fn close(&mut self, time: Micros, clients: &mut [SimClient]) {
        let time = time.max(self.busy_until);
        let send = |&to: &SocketAddr, bytes: &[u8]| send_down(clients, time, to, bytes);
        self.game.net_mut().disconnect_all(self.host.clock(time), "the simulation ended", send);
    }
}

fn send_down(clients: &mut [SimClient], time: Micros, to: SocketAddr, bytes: &[u8]) {
    clients[usize::from(to.port() - FIRST_CLIENT_PORT)].link.send(time, Direction::Down, bytes);
}

impl SimClient {
    pub(super) fn new(
        time: Micros,
        game: ArenaClient,
        (host, link): (Host, Link),
        table: Settings,
        seed: u64,
    ) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            game,
            host,
            link,
            pilot: Pilot::Script,
            table: Table(table, true),
            socket: Socket::default(),
            frame_time: Micros::ZERO,
            next_frame: time + Micros(random.i64(0..15_000)),
            random,
        }
    }

    /// Changes a setting of this client alone, by `NAME=VALUE`, from its next frame on.
    pub fn set(&mut self, assignment: &str) -> Result<Applied, SettingError> {
        self.table.set(assignment)
    }

    pub(super) fn wakes_at(&self) -> Micros {
        self.host.wake(self.next_frame)
    }

    pub(super) fn frame(&mut self, time: Micros) {
        let now = self.host.clock(time);
        if let Some(table) = self.table.changed() {
            self.game.configure(now, table);
            self.frame_time = Micros::from_secs_f64(1.0 / table.number(&settings::FPS));
        }
        while let Some(datagram) = self.link.receive(time, Direction::Down) {
            self.socket.push(0, datagram.arrived, datagram.bytes);
        }
        let dropped = self.socket.read(&self.host, time, |_, bytes, wait| {
            let _ = self.game.receive(now, bytes, wait);
        });
        if dropped > 0 {
            let (recorder, connection) = self.game.net_mut().recorder();
            recorder.sample(now, Some(connection), Figure::OsDrops, dropped as f64);
        }
        self.game.frame(now, self.pilot, |bytes| {
            self.link.send(time, Direction::Up, bytes);
        });
        // No real frame rate is exact, and an exact one would beat against the ticks.
        let wobble = self.frame_time.0 / 100;
        let paced = time + self.frame_time + Micros(self.random.i64(-wobble..=wobble));
        self.next_frame = paced.max(self.host.finish(time, &mut self.random));
    }

    pub(super) fn close(&mut self, time: Micros) {
        self.game.net_mut().disconnect(self.host.clock(time), "the simulation ended", |bytes| {
            self.link.send(time, Direction::Up, bytes);
        });
    }
}

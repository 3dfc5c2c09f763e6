//! A model of a Quake 3 server and client on a busy machine, with the feedback that shapes real
//! traffic: snapshots grow while no ack comes, and the rate cap then holds them back.

use std::collections::VecDeque;

use fastrand::Rng;
use tickscope_linksim::{Conditions, Fate, Link};
use tickscope_model::{Direction, Micros};

use super::pcap::Datagram;

pub const SECONDS: f64 = 24.0;
/// A baseline older than this many snapshots is forgotten.
const BASELINES: u32 = 29;
/// The game runs for this long before the captures begin.
const LEAD_IN: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Game {
    pub seed: u64,
    /// Seconds: the server's frame, the client's packet interval, and the one-way delay.
    pub tick: f64,
    pub command_interval: f64,
    pub delay: f64,
    pub ticks_per_snapshot: u32,
    /// The median size of a snapshot.
    pub bytes: f64,
    pub rate: f64,
    /// The mean lateness of whatever wakes up, in seconds.
    pub noise: f64,
    /// The link's faults, and when they act.
    pub faults: String,
    pub faulty: [f64; 2],
    /// Jitter delays packets, and never reorders them.
    pub keeps_order: bool,
    /// Without numbers it stands for any other game.
    pub numbered: bool,
    pub server_hitches: Vec<[f64; 2]>,
    pub client_hitches: Vec<[f64; 2]>,
    /// When the path loses everything, and when it holds what goes down.
    pub outages: Vec<[f64; 2]>,
    pub stalls: Vec<[f64; 2]>,
}

/// What each end captured, on one clock.
pub struct Captures {
    pub client: Vec<Datagram>,
    pub server: Vec<Datagram>,
}

impl Game {
    /// A healthy game with settings drawn from the usual ones.
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut any = |values: &[f64]| values[random.usize(..values.len())];
        let tick = any(&[0.05, 0.033, 0.025, 0.02, 0.016]);
        Self {
            seed,
            tick,
            command_interval: any(&[0.008, 0.016, 0.024, 0.033]),
            delay: any(&[0.005, 0.015, 0.03, 0.045]),
            ticks_per_snapshot: if tick <= 0.025 { any(&[1.0, 1.0, 2.0]) as u32 } else { 1 },
            bytes: any(&[45.0, 70.0, 150.0]),
            rate: any(&[25_000.0, 90_000.0]).max(600.0 / tick),
            noise: any(&[0.0003, 0.001, 0.0025]),
            faults: "loss=0%".to_owned(),
            faulty: [2.0, 22.0],
            keeps_order: true,
            numbered: true,
            server_hitches: Vec::new(),
            client_hitches: Vec::new(),
            outages: Vec::new(),
            stalls: Vec::new(),
        }
    }

    pub fn interval(&self) -> f64 {
        self.tick * f64::from(self.ticks_per_snapshot)
    }

    /// The bytes a second that its snapshots usually need, with their headers.
    pub fn need(&self) -> f64 {
        (1.15 * self.bytes + 28.0) / self.interval()
    }

    /// From one to four stretches of `length`, at uneven times.
    pub fn episodes(&self, length: f64) -> Vec<[f64; 2]> {
        let mut random = Rng::with_seed(self.seed);
        let starts = (0..1 + self.seed % 4).map(|n| 3.0 + 4.7 * n as f64 + 2.0 * random.f64());
        starts.map(|start| [start, start + length]).collect()
    }

    pub fn play(&self) -> Captures {
        let mut random = Rng::with_seed(self.seed);
        let mut path = Path::new(self, random.fork());
        let (mut next_tick, mut tick_at, mut ticks_since) = (-LEAD_IN, -LEAD_IN, 0);
        let (mut command_at, mut choked_until) = (-LEAD_IN, -LEAD_IN);
        let mut numbers = [random.u32(100..50_000), random.u32(100..50_000)];
        let (mut heard, mut acked, mut activity) = (numbers[0], numbers[0], 0.0);
        while tick_at.min(command_at) < SECONDS {
            if command_at < tick_at {
                heard = path.newest(command_at, Direction::Down).unwrap_or(0).max(heard);
                numbers[1] += 1;
                path.send(command_at, Direction::Up, numbers[1], heard, random.usize(36..47));
                let next = command_at + self.command_interval + self.lateness(&mut random) / 2.0;
                command_at = after(&self.client_hitches, next);
                continue;
            }
            acked = path.newest(tick_at, Direction::Up).unwrap_or(0).max(acked);
            activity = 0.93 * activity + 0.5 * (random.f64() - 0.5);
            ticks_since += 1;
            if ticks_since >= self.ticks_per_snapshot && tick_at >= choked_until {
                numbers[0] += 1;
                let age = numbers[0] - acked;
                let staleness = if age > BASELINES { 2.2 } else { 0.95 + 0.015 * f64::from(age) };
                let variety = (activity + 0.6 * (random.f64() - 0.5)).exp();
                let bytes = (20.0 + (self.bytes - 20.0) * variety * staleness).min(1_290.0);
                path.send(tick_at, Direction::Down, numbers[0], numbers[0], bytes as usize);
                (ticks_since, choked_until) = (0, tick_at + (bytes + 28.0) / self.rate);
            }
            // Frames that were missed are run at once, and make one snapshot.
            while next_tick <= tick_at {
                next_tick += self.tick;
            }
            tick_at = after(&self.server_hitches, next_tick + self.lateness(&mut random));
        }
        path.captures()
    }

    /// Exponential, and now and then as long as when another process has the core.
    fn lateness(&self, random: &mut Rng) -> f64 {
        let scale = if random.f64() < 0.01 { 4.0 } else { 1.0 };
        -self.noise * scale * (1.0 - random.f64()).ln()
    }
}

fn after(stretches: &[[f64; 2]], time: f64) -> f64 {
    stretches.iter().find(|[from, to]| (*from..*to).contains(&time)).map_or(time, |it| it[1])
}

struct Path<'a> {
    game: &'a Game,
    random: Rng,
    ports: [u16; 2],
    /// While it is healthy, and while it is not.
    links: [Link; 2],
    /// Each packet's arrival, and the snapshot that it is or acknowledges.
    flying: [VecDeque<(f64, u32)>; 2],
    last_arrival: [f64; 2],
    captures: [Vec<Datagram>; 2],
}

impl<'a> Path<'a> {
    fn new(game: &'a Game, mut random: Rng) -> Self {
        let healthy = format!("delay={}ms", game.delay * 1e3);
        let texts = [healthy.clone(), format!("{healthy},{}", game.faults)];
        let links =
            texts.map(|text| Link::new(text.parse::<Conditions>().unwrap(), random.u64(..)));
        let ports = [random.u16(20_000..30_000), random.u16(10_000..20_000) * 3 / 2 + 20_000];
        let (flying, captures) = Default::default();
        Self { game, random, ports, links, flying, last_arrival: [f64::MIN; 2], captures }
    }

    fn send(&mut self, at: f64, direction: Direction, number: u32, snapshot: u32, bytes: usize) {
        let (game, way) = (self.game, direction.index());
        let mut payload = vec![0; bytes];
        self.random.fill(&mut payload);
        if game.numbered {
            payload[..4].copy_from_slice(&number.to_le_bytes());
            if direction == Direction::Up {
                payload[4..8].copy_from_slice(b"port");
            }
        }
        let datagram = Datagram { at, ports: [self.ports[way], self.ports[1 - way]], payload };
        let link = &mut self.links[usize::from(after(&[game.faulty], at) > at)];
        let fate = link.send(Micros::from_secs_f64(at + LEAD_IN), direction, &datagram.payload);
        if let Fate::Arrives { at: first, duplicate_at } = fate
            && after(&game.outages, at) == at
        {
            for arrival in [first].into_iter().chain(duplicate_at) {
                let mut at =
                    arrival.as_secs_f64() - LEAD_IN + game.lateness(&mut self.random) / 2.0;
                if direction == Direction::Down {
                    at = after(&game.stalls, at);
                }
                if game.keeps_order {
                    at = at.max(self.last_arrival[way] + 2e-5);
                }
                self.last_arrival[way] = at;
                self.flying[way].push_back((at, snapshot));
                self.captures[way].push(Datagram { at, ..datagram.clone() });
            }
        }
        self.captures[1 - way].push(datagram);
    }

    /// The newest snapshot named by what has arrived since the last call.
    fn newest(&mut self, now: f64, direction: Direction) -> Option<u32> {
        let flying = &mut self.flying[direction.index()];
        let newest = flying.iter().filter(|it| it.0 <= now).map(|it| it.1).max();
        flying.retain(|it| it.0 > now);
        newest
    }

    /// Each begins in mid-stream, with a datagram between strangers that sets its time zero.
    fn captures(self) -> Captures {
        let [client, server] = self.captures.map(|mut datagrams| {
            datagrams.retain(|datagram| (0.0..SECONDS).contains(&datagram.at));
            datagrams.push(Datagram { at: 0.0, ports: [5_353, 5_354], payload: vec![0] });
            datagrams
        });
        Captures { client, server }
    }
}

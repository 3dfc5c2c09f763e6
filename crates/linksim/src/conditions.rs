use std::ops::{Index, IndexMut};

use tickscope_model::{Direction, Micros};

/// The faults of both directions. The default is a perfect link.
///
/// It parses from, and prints as, text such as `loss=5%,delay=40ms,up.jitter=10ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// Server to client.
    pub down: Faults,
    /// Client to server.
    pub up: Faults,
}

impl Conditions {
    /// The same faults each way.
    pub const fn both(faults: Faults) -> Self {
        Self { down: faults, up: faults }
    }
}

impl Index<Direction> for Conditions {
    type Output = Faults;
    fn index(&self, direction: Direction) -> &Faults {
        match direction {
            Direction::Down => &self.down,
            Direction::Up => &self.up,
        }
    }
}

impl IndexMut<Direction> for Conditions {
    fn index_mut(&mut self, direction: Direction) -> &mut Faults {
        match direction {
            Direction::Down => &mut self.down,
            Direction::Up => &mut self.up,
        }
    }
}

/// What is wrong with one direction. The default is nothing. Shares run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Faults {
    /// The time that a packet travels.
    pub delay: Micros,
    /// A packet's delay is drawn evenly from `delay` ± this, and is at least zero.
    pub jitter: Micros,
    /// The share of packets lost, each independently of the others.
    pub loss: f64,
    /// The share of packets lost in runs.
    pub burst: f64,
    /// The mean length of those runs, in packets.
    pub burst_length: f64,
    /// When every packet sent is lost.
    pub outage: Option<Schedule>,
    /// When nothing arrives. What was due arrives together at the end.
    pub stall: Option<Schedule>,
    /// The share of packets that arrive twice.
    pub duplicate: f64,
    /// The share of packets that are held back, so that later ones pass them.
    pub reorder: f64,
    /// How long those are held back.
    pub reorder_delay: Micros,
    /// Bits a second, with 28 bytes of UDP and IPv4 header on each packet.
    pub bandwidth: Option<u64>,
    /// How much may wait for the bandwidth.
    pub queue: Queue,
    /// The largest UDP payload that passes, in bytes.
    pub mtu: Option<u32>,
}

impl Default for Faults {
    fn default() -> Self {
        Self {
            delay: Micros::ZERO,
            jitter: Micros::ZERO,
            loss: 0.0,
            burst: 0.0,
            burst_length: 5.0,
            outage: None,
            stall: None,
            duplicate: 0.0,
            reorder: 0.0,
            reorder_delay: Micros::from_millis(60),
            bandwidth: None,
            queue: Queue::Time(Micros::from_millis(500)),
            mtu: None,
        }
    }
}

/// The size of the queue before a bandwidth cap. A packet that finds more ahead of it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Queue {
    /// The longest wait.
    Time(Micros),
    /// The most bytes, headers included.
    Bytes(u32),
}

/// When a fault acts. Its times count from the moment at which the link was given it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// When it first begins.
    pub start: Micros,
    /// How long it lasts.
    pub length: Micros,
    /// The time from one beginning to the next. With none, it acts once.
    pub period: Option<Micros>,
}

impl Schedule {
    /// For the last `length` of every `period`.
    pub fn every(period: Micros, length: Micros) -> Self {
        Self { start: period - length, length, period: Some(period) }
    }

    /// For `length` from `start`, and never again.
    pub const fn once(start: Micros, length: Micros) -> Self {
        Self { start, length, period: None }
    }

    /// If it acts at `time`, how much longer it does.
    pub fn remaining(self, time: Micros) -> Option<Micros> {
        let since = time - self.start;
        if since < Micros::ZERO {
            return None;
        }
        let into =
            self.period.and_then(|period| since.0.checked_rem(period.0)).map_or(since, Micros);
        (into < self.length).then(|| self.length - into)
    }
}

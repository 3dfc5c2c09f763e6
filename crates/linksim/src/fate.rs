use std::ops::AddAssign;

use tickscope_model::{Direction, Micros};

/// What the link does with a packet. It is settled when the packet is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It gets through.
    Arrives {
        /// When.
        at: Micros,
        /// When a second copy arrives, which is never sooner.
        duplicate_at: Option<Micros>,
    },
    /// It never arrives.
    Dropped(DropCause),
}

/// Why a packet was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DropCause {
    /// It was larger than the MTU.
    Mtu,
    /// It was sent during an outage.
    Outage,
    /// The queue before the bandwidth cap was full.
    Queue,
    /// It was part of a run of losses.
    Burst,
    /// Random loss.
    Loss,
    /// The simulator already held 64 MiB for this direction.
    Overflow,
    /// The link that is being replayed lost a packet then.
    Recorded,
}

/// A line of a link's own log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// The way the packet was sent.
    pub direction: Direction,
    /// How many were sent that way before it.
    pub number: u64,
    /// When it was sent.
    pub sent: Micros,
    /// Its size.
    pub bytes: usize,
    /// What became of it.
    pub fate: Fate,
}

/// What crossed one direction. Bytes are UDP payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Packets that went in.
    pub sent: u64,
    /// Their bytes.
    pub sent_bytes: u64,
    /// Packets that came out, second copies included.
    pub delivered: u64,
    /// Their bytes.
    pub delivered_bytes: u64,
    /// Packets that will never come out.
    pub dropped: u64,
    /// Second copies that came out.
    pub duplicated: u64,
    /// First copies that came out after a packet that was sent later.
    pub reordered: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.sent += other.sent;
        self.sent_bytes += other.sent_bytes;
        self.delivered += other.delivered;
        self.delivered_bytes += other.delivered_bytes;
        self.dropped += other.dropped;
        self.duplicated += other.duplicated;
        self.reordered += other.reordered;
    }
}

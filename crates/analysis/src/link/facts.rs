//! All that the tracker decides of one event. Views add these up, and decide nothing themselves.

use tickscope_model::{Choke, Direction, Micros, Purpose, Sample};

use super::{Observation, RttKind};

/// What an event meant. Its losses are in [`LinkTracker::losses`](super::LinkTracker::losses).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Facts {
    /// Where a packet stands among the others, a fate, a round trip, or missing records.
    pub observation: Observation,
    /// Present for each packet.
    pub packet: Option<PacketFacts>,
    /// The inputs that fell due or were missed with this event.
    pub inputs: InputCount,
    /// The event's sample, unless it is impossible, or says again what other events have said.
    pub sample: Option<Sample>,
    /// A stretch without records that ends with this event: a gap, or time at the stats tier.
    pub unrecorded: Option<Unrecorded>,
}

impl Facts {
    /// The facts of an event that says nothing about a link.
    pub const NONE: Self = Self {
        observation: Observation::Nothing,
        packet: None,
        inputs: InputCount { due: 0, missed: None },
        sample: None,
        unrecorded: None,
    };

    /// The sample of the round trip that the event gave.
    #[inline]
    pub fn rtt(&self) -> Option<(Micros, RttKind)> {
        self.observation.rtt()
    }
}

/// What one datagram is for, and its place in the rhythm of its direction.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PacketFacts {
    /// When it left, or reached the socket.
    pub time: Micros,
    /// As the source states it, or as far as can safely be told. A packet is taken for an update
    /// unless something shows that it is none; if only that is known, it is a message.
    pub purpose: Purpose,
    /// It is the first datagram seen of an update. Copies, further fragments and the further packets
    /// of one flush are not, so counting these counts updates.
    pub begins_update: bool,
    /// With it, all the fragments that share its number have passed. It is true of a packet that
    /// is no fragment, and false of a copy.
    pub completes: bool,
    /// The network delivered it before.
    pub is_copy: bool,
    /// Whether it carries something that was sent before, if the source can tell.
    pub resent: Option<bool>,
    /// For one that begins an update of steady play, the time since the one before.
    pub interval: Option<Micros>,
    /// How much its transit time differs from that of the update before.
    pub jitter: Option<Micros>,
    /// Its choke, unless that has been counted with a copy or another fragment.
    pub choke: Option<Choke>,
}

/// Inputs that fell due, and those of them that the server ran a tick without. Each stream's input
/// for a tick is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputCount {
    /// At a server, those whose tick ran. At a client, those that it sampled.
    pub due: u64,
    /// At a client, as the server reported them. It is unknown until this end has been told.
    pub missed: Option<u64>,
}

impl InputCount {
    /// The share that was missed, from 0 to 1.
    pub fn missed_share(self) -> Option<f64> {
        crate::ratio(self.missed? as f64, self.due as f64).map(|share| share.min(1.0))
    }
}

impl std::ops::AddAssign for InputCount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.due += other.due;
        if let Some(missed) = other.missed {
            self.missed = Some(self.missed.unwrap_or(0).saturating_add(missed));
        }
    }
}

/// A change in the count of lost packets. Those of a direction add up to its total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The way that the packets travelled.
    pub direction: Direction,
    /// The first of their numbers, if that is known. The others follow it.
    pub number: Option<i64>,
    /// How many were lost. A negative count takes back a loss that had the same `time`.
    pub count: i64,
    /// When they were sent; at a receiver, when they should have come.
    pub time: Micros,
    /// How it is known.
    pub basis: LossBasis,
}

/// How a loss is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossBasis {
    /// A received number is missing. Where gaps may be choke it is skipped, and not lost.
    Hole,
    /// The source gave the sent packet a fate.
    Stated,
    /// Later packets were acked and it was not, or acks stopped while the peer went on sending.
    Unacked,
    /// A steady peer has fallen silent, and this many of its packets were due since. It is taken
    /// back if the peer is heard again, when its numbers show what was lost.
    Silence,
    /// The stack counted it.
    Reported,
}

/// A stretch of time whose records are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unrecorded {
    /// When it began.
    pub since: Micros,
    /// When it ended.
    pub until: Micros,
}

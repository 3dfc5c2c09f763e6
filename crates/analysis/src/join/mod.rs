//! Joins a client's recording with a server's: which connections and packets are the same, how the
//! two clocks relate, and what became of each packet and each input. See `docs/two-ends.md`.
//!
//! Feed each recording to an [`End`], and [`join`] the two.

mod align;
mod clock;
mod end;
mod fates;
mod figures;
mod inputs;
mod matcher;
mod pairing;
mod report;
mod search;
mod spool;
mod stream;

use std::fmt;

pub use clock::Clock;
pub use end::End;
pub use fates::{Journey, PacketFate, Place};
pub use figures::RoundTrips;
pub use inputs::InputLife;
pub use pairing::{Pairing, Pairings};
pub use report::EndSummary;
pub use spool::Spool;
pub use stream::JoinedSink;
use tickscope_model::{ConnectionId, Direction, Micros, Role};

pub use crate::summary::joined::{ClockFigures, Figures, KeyToResult, PathFigures};

/// What two recordings have in common.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Joined {
    /// At least one; those with the most packets in common first.
    pub pairs: Vec<Pair>,
}

/// One connection, as both ends saw it. Its times are on the client's clock.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// The first recording is the client's. This is settled by the packets' timing, so it may
    /// contradict the role that was guessed for a pcap.
    pub client_is_first: bool,
    /// The connection in the client's recording.
    pub client: ConnectionId,
    /// The connection in the server's recording.
    pub server: ConnectionId,
    /// How the server's times map to the client's.
    pub clock: Clock,
    /// Packets were recognised by their content, and not by their sequence numbers and sizes.
    pub by_content: bool,
    /// The inputs that either end knows of, by stream and tick.
    pub inputs: Vec<InputLife>,
    journeys: [Vec<Journey>; 2],
    pairing: Pairing,
}

impl Pair {
    /// Each packet that was recorded as it left in `direction`, in that order.
    pub fn journeys(&self, direction: Direction) -> &[Journey] {
        &self.journeys[direction.index()]
    }

    /// Whether its delays mean anything: both directions were seen, and neither clock jumped.
    pub fn is_timed(&self) -> bool {
        self.clock.is_timed()
    }

    /// The connection in the first recording.
    pub fn in_first(&self) -> ConnectionId {
        if self.client_is_first { self.client } else { self.server }
    }

    /// A time of the first recording, as a time of the second.
    pub fn on_second_clock(&self, time: Micros) -> Micros {
        if self.client_is_first { self.clock.to_server(time) } else { self.clock.to_client(time) }
    }
}

/// Why two recordings cannot be joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinError {
    /// Both were made at this end.
    SameEnd {
        /// Which.
        role: Role,
        /// They hold the same connection.
        related: bool,
    },
    /// They have no connection in common.
    Unrelated,
    /// One has neither content hashes nor sequence numbers.
    Unrecognisable {
        /// It is the first one.
        first: bool,
    },
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNRELATED: &str =
            "they do not belong together: no connection has the same packets in both";
        match *self {
            Self::SameEnd { role, related: true } => {
                write!(f, "they are of the same end, the {}: give one from each end", role.name())
            }
            Self::SameEnd { role, related: false } => {
                write!(f, "{UNRELATED}, and both are of the same end, the {}", role.name())
            }
            Self::Unrelated => f.write_str(UNRELATED),
            Self::Unrecognisable { first } => write!(
                f,
                "the {} has no packets with a sequence number or a content hash to know them by",
                if first { "first" } else { "second" }
            ),
        }
    }
}

impl std::error::Error for JoinError {}

/// Finds the connections that both recordings hold. Either may be the client's.
pub fn join(first: &End, second: &End) -> Result<Joined, JoinError> {
    let pairings = Pairings::find(&[first, second])?;
    let pairs = pairings.all().iter().map(|pairing| {
        let mut inputs: Vec<_> = pairings.lives(pairing).collect();
        inputs.sort_by_key(|life| (life.stream, life.tick));
        Pair {
            client_is_first: pairing.client_file == 0,
            client: pairing.client,
            server: pairing.server,
            clock: pairing.clock,
            by_content: pairing.by_content,
            inputs,
            journeys: Direction::BOTH.map(|way| pairings.journeys(pairing, way).collect()),
            pairing: *pairing,
        }
    });
    Ok(Joined { pairs: pairs.collect() })
}

/// Merges two streams that are each in order of `time`.
fn interleave<T>(
    one: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
    time: impl Fn(&T) -> Micros,
) -> impl Iterator<Item = T> {
    let (mut one, mut other) = (one.peekable(), other.peekable());
    std::iter::from_fn(move || {
        let is_next = |item: &T| other.peek().is_none_or(|rival| time(item) <= time(rival));
        one.next_if(is_next).or_else(|| other.next())
    })
}

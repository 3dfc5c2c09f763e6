//! Joins a client's recording with a server's: which connections and packets are the same, how the
//! two clocks relate, and what became of each packet and each input. See `docs/two-ends.md`.
//!
//! Feed each recording to an [`End`], and [`join`] the two.

mod align;
mod candidates;
mod clock;
mod end;
mod fates;
mod inputs;
mod report;

use std::cmp::Reverse;
use std::fmt;

pub use clock::Clock;
pub use end::End;
pub use fates::{Journey, PacketFate, Place};
pub use inputs::InputLife;
pub use report::{ClockFigures, EndSummary, Figures, KeyToResult, PathFigures};
use rustc_hash::FxHashSet;
use tickscope_model::{ConnectionId, Direction, Micros, Role};

use align::Alignment;
use end::Track;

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
    /// The wall clock at time zero of the client's recording and of the server's.
    origins: Option<(Micros, Micros)>,
}

impl Pair {
    /// Each packet that was recorded as it left in `direction`, in that order.
    pub fn journeys(&self, direction: Direction) -> &[Journey] {
        &self.journeys[direction.index()]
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

/// Two taps that are closer than this round trip are at the same end.
const LEAST_DISTANCE: Micros = Micros(200);

/// Finds the connections that both recordings hold. Either may be the client's.
pub fn join(first: &End, second: &End) -> Result<Joined, JoinError> {
    if let Some(index) = [first, second].iter().position(|end| !end.is_recognisable()) {
        return Err(JoinError::Unrecognisable { first: index == 0 });
    }
    let (mut found, mut same_end) = (Vec::new(), None);
    for (one, other) in candidates::likely_pairs(first, second) {
        match orient(one, other) {
            Some(Ok((client_is_first, alignment))) => {
                found.push((one, other, client_is_first, alignment));
            }
            Some(Err(role)) => same_end = same_end.or(Some(role)),
            None => {}
        }
    }
    found.sort_by_key(|(one, other, _, it)| (Reverse(it.matched), one.id, other.id));
    let mut taken = FxHashSet::default();
    let mut pairs = Vec::new();
    for (one, other, client_is_first, alignment) in found {
        if taken.contains(&(true, one.id)) || taken.contains(&(false, other.id)) {
            continue;
        }
        taken.extend([(true, one.id), (false, other.id)]);
        let (client, server) = if client_is_first { (one, other) } else { (other, one) };
        let journeys = Direction::BOTH.map(|way| fates::journeys(client, server, way, &alignment));
        let origins = first.origin().zip(second.origin());
        pairs.push(Pair {
            client_is_first,
            client: client.id,
            server: server.id,
            clock: alignment.clock,
            by_content: alignment.by_content,
            inputs: inputs::lives(client, server, &alignment.clock, &journeys[0]),
            journeys,
            origins: origins.map(|(a, b)| if client_is_first { (a, b) } else { (b, a) }),
        });
    }
    let same_role = first.main_role().filter(|&role| second.main_role() == Some(role));
    match (pairs.is_empty(), same_end.or(same_role)) {
        (false, _) => Ok(Joined { pairs }),
        (true, Some(role)) => Err(JoinError::SameEnd { role, related: same_end.is_some() }),
        (true, None) => Err(JoinError::Unrelated),
    }
}

/// If the two hold the same packets: whether `one` is the client, or else the end that both are.
///
/// A pcap's role is only a guess, but packets leave before they arrive whatever the clocks say: the
/// round trip comes out positive only the right way round.
fn orient(one: &Track, other: &Track) -> Option<Result<(bool, Alignment), Role>> {
    let attempt = |one_is_client| {
        let (client, server) = if one_is_client { (one, other) } else { (other, one) };
        let fits = |track: &Track, role| track.role == role || track.role_is_guessed;
        let possible = fits(client, Role::Client) && fits(server, Role::Server);
        Some((one_is_client, possible, align::align(client, server)?))
    };
    let as_recorded = attempt(one.role == Role::Client);
    let apart =
        |it: &(bool, bool, Alignment)| it.1 && it.2.clock.least_rtt() > Some(LEAST_DISTANCE);
    let settled = one.role != other.role && !(one.role_is_guessed && other.role_is_guessed);
    let swapped = match &as_recorded {
        Some(it) if apart(it) => None,
        _ if settled => None,
        _ => attempt(one.role != Role::Client),
    };
    match (as_recorded, swapped) {
        (_, Some(it)) if apart(&it) => Some(Ok((it.0, it.2))),
        (Some(it), _) if apart(&it) || one.role != other.role => Some(Ok((it.0, it.2))),
        (None, None) => None,
        _ => (one.role == other.role).then_some(Err(one.role)),
    }
}

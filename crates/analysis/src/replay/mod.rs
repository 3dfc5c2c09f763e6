//! Plays a recording again: its traffic under other settings, or its link under other traffic. See
//! `docs/what-if.md` and `docs/link-simulator.md`.
//!
//! ```
//! use tickscope_analysis::replay::{Question, Recording};
//! use tickscope_model::*;
//!
//! let (mut recording, player) = (Recording::new(), ConnectionId(0));
//! let mut add = |time, kind| recording.event(&Event::new(time, player, kind));
//! add(Micros::ZERO, EventKind::Open(ConnectionInfo::new(Role::Server, "player")));
//! for number in 0..200u16 {
//!     let packet = Packet::new(Direction::Down, 972).with_sequence(Some(number.into()));
//!     add(Micros::from_millis(50) * number.into(), EventKind::Packet(packet));
//! }
//! let question = Question::new().was("tick_interval", 0.05).set("rate", 10_000);
//! let choke = recording.predict(player, &question)?.predicted.choke_percent;
//! assert_eq!(choke.map(f64::round), Some(50.0));
//! # Ok::<(), tickscope_analysis::replay::ReplayError>(())
//! ```

mod link;
mod rhythm;
mod tape;
mod whatif;

use std::collections::BTreeMap;
use std::fmt;

pub use link::RecordedLink;
use tickscope_model::settings::SettingError;
use tickscope_model::{ConnectionId, Event, EventKind, Micros, ServerTick, Sink};
pub use whatif::{Change, Outcome, Prediction, Question};

use crate::join::Pair;
use tape::Tape;

/// One recording, reduced to the times and sizes that a replay needs: up to 100 B for each packet.
#[derive(Debug, Default)]
pub struct Recording {
    tapes: BTreeMap<ConnectionId, Tape>,
    server_ticks: Vec<(Micros, ServerTick)>,
    /// The settings of no connection, which those that open later start with.
    settings: BTreeMap<&'static str, f64>,
    records: usize,
}

/// Why a recording cannot be replayed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ReplayError {
    /// The connection is not in the recording, or has too few packets of steady play.
    TooLittlePlay,
    /// The connection has no steady stream of updates from the server, which what-if needs.
    NoUpdates,
    /// The recording is longer than can be replayed at its tick.
    TooLong,
    /// The recording has few packets for the time that it spans, as when its clock jumps.
    TooSparse,
    /// A setting is unknown, or its value is bad.
    Setting(SettingError),
}

impl fmt::Display for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLittlePlay => write!(
                f,
                "too little to replay: it takes a connection with {} packets of play in one direction",
                tape::FEWEST_UPDATES
            ),
            Self::NoUpdates => f.write_str("it has no steady stream of updates from a server"),
            Self::TooSparse => f.write_str(
                "it has too few packets for its length, as when a clock jumps: choose a part of it",
            ),
            Self::TooLong => write!(
                f,
                "it spans more than {} million ticks or frames: choose a part of it",
                whatif::MAX_STEPS / 1_000_000
            ),
            Self::Setting(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ReplayError {}

impl From<SettingError> for ReplayError {
    fn from(error: SettingError) -> Self {
        Self::Setting(error)
    }
}

impl Recording {
    /// The events that it keeps. It leaves out whatever comes after them.
    pub const MAX_RECORDS: usize = 4_000_000;

    /// A recording that has had no events yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it has reached [`Self::MAX_RECORDS`].
    pub fn is_full(&self) -> bool {
        self.records >= Self::MAX_RECORDS
    }

    /// The connections that have enough play to replay, with their names, the busiest first.
    pub fn connections(&self) -> Vec<(ConnectionId, &str)> {
        let mut playable: Vec<_> = self.tapes.iter().filter(|it| it.1.is_playable()).collect();
        playable.sort_by_key(|(_, tape)| std::cmp::Reverse(tape.len()));
        playable.into_iter().map(|(&id, tape)| (id, tape.info.name.as_str())).collect()
    }

    /// Takes the link of a connection from both its ends, in place of what this end alone suggests.
    /// This recording must be the first of the two that were joined.
    pub fn join(&mut self, pair: &Pair) {
        if let Some(tape) = self.tapes.get_mut(&pair.in_first()) {
            tape.joined = link::joined(pair);
        }
    }

    /// The link that a connection shows, on this recording's clock.
    pub fn link(&self, connection: ConnectionId) -> Result<RecordedLink, ReplayError> {
        Ok(link::of(self.tape(connection)?))
    }

    /// What a connection would have been like under other settings.
    pub fn predict(
        &self,
        connection: ConnectionId,
        question: &Question,
    ) -> Result<Prediction, ReplayError> {
        whatif::predict(self.tape(connection)?, &self.server_ticks, question)
    }

    fn tape(&self, connection: ConnectionId) -> Result<&Tape, ReplayError> {
        let tape = self.tapes.get(&connection).filter(|tape| tape.is_playable());
        tape.ok_or(ReplayError::TooLittlePlay)
    }
}

impl Sink for Recording {
    fn event(&mut self, event: &Event) {
        if self.is_full() {
            return;
        }
        let room: usize = match (event.connection, &event.kind) {
            (_, EventKind::ServerTick(tick)) => {
                self.server_ticks.push((event.time, *tick));
                1
            }
            (Some(id), EventKind::Open(info)) => {
                self.tapes.entry(id).or_insert_with(|| Tape::new(info, &self.settings));
                // A connection takes the room of several packets.
                16
            }
            (Some(id), _) => self.tapes.get_mut(&id).map_or(0, |tape| tape.add(event).into()),
            (None, EventKind::Setting { .. } | EventKind::Gap(_) | EventKind::Tier(_)) => {
                self.settings.extend(tape::setting(event));
                self.tapes.values_mut().map(|tape| usize::from(tape.add(event))).sum()
            }
            (None, _) => 0,
        };
        self.records += room;
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

//! The figures that only both ends can give. The join fills them in.

use crate::Percentiles;

/// What only both ends of a connection together can tell.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Figures {
    /// What the server's recording calls the connection.
    pub server_name: String,
    /// Its number there.
    pub server_id: u32,
    /// `content` or `sequence`.
    pub matched_by: &'static str,
    /// How the two clocks relate.
    pub clock: ClockFigures,
    /// Server to client.
    pub down: PathFigures,
    /// Client to server.
    pub up: PathFigures,
    /// Where an input's time goes, if both ends recorded its steps.
    pub key_to_result: Option<KeyToResult>,
}

/// The figures of a [`Clock`](crate::join::Clock).
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ClockFigures {
    /// A moment's time in the server's recording, less its time in the client's.
    pub offset_s: f64,
    /// How far the server's wall clock is ahead of the client's.
    pub wall_clock_offset_ms: Option<f64>,
    /// How much faster the server's clock runs.
    pub drift_ppm: Option<f64>,
    /// A clock jumped, so that no line fits them, and no delay is known.
    pub stepped: bool,
}

/// The fates of the packets that one end's recording shows it sending.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct PathFigures {
    /// Those that came.
    pub arrived: u64,
    /// Those that did not. Each fragment counts.
    pub lost: u64,
    /// Those that would have come while the receiver was not recording.
    pub unknown: u64,
    /// From leaving to reaching the receiver's socket.
    pub delay_ms: Option<Percentiles>,
    /// The times between packets as they left.
    pub send_interval_ms: Option<Percentiles>,
}

/// The stages of the inputs that were executed and seen. Their means sum to the total's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct KeyToResult {
    /// Sampled, until its first copy left.
    pub client_wait_ms: Percentiles,
    /// From there until a copy reached the server, so with the wait for another if that was lost.
    pub uplink_ms: Percentiles,
    /// From there until the server ran its tick.
    pub server_buffer_ms: Percentiles,
    /// From there until a snapshot left that did arrive.
    pub snapshot_wait_ms: Percentiles,
    /// From there until the client read it.
    pub downlink_ms: Percentiles,
    /// Sampled, until seen.
    pub total_ms: Percentiles,
}

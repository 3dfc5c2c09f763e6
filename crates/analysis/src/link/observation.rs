//! What the tracker says of each event.

use tickscope_model::{AckTiming, Micros};

/// What an event meant for its link.
///
/// A `number` is a sequence number without its wraps: it starts at the first value seen, and grows
/// by the same steps. If the sender starts afresh, numbers go on from where they were.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Observation {
    /// It says nothing new about the link.
    Nothing,
    /// The recording end sent a packet.
    #[non_exhaustive]
    Sent {
        /// Its number, if it has one. Fragments and resends repeat theirs.
        number: Option<i64>,
    },
    /// The recording end received a packet.
    #[non_exhaustive]
    Received {
        /// Where it stands among the others.
        arrival: Arrival,
        /// How much its transit time differs from that of the update before, if they are stamped.
        jitter: Option<Micros>,
    },
    /// A sent packet has a new fate.
    Fate(Verdict),
    /// The stack reported a round trip.
    ReportedRtt(Micros),
    /// Records are missing.
    #[non_exhaustive]
    Interrupted {
        /// Numbers that went missing from this moment on are no longer counted as missing.
        since: Micros,
    },
    /// An observer of the wire timed a request and its answer, with the peer's hold time in it.
    MeasuredRtt(Micros),
}

impl Observation {
    /// The sample of the round trip that it gave.
    #[inline]
    pub fn rtt(&self) -> Option<(Micros, RttKind)> {
        match *self {
            Self::Fate(Verdict { round_trip: Some(round_trip), .. }) => Some(round_trip.best()),
            Self::ReportedRtt(rtt) => Some((rtt, RttKind::Reported)),
            Self::MeasuredRtt(rtt) => Some((rtt, RttKind::UpperBound)),
            _ => None,
        }
    }
}

/// Where a received packet stands among the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arrival {
    /// It has no sequence number.
    Unnumbered,
    /// It is the newest so far.
    New {
        /// Its number.
        number: i64,
        /// The numbers just before it that have not come. Any that may have come unrecorded are
        /// left out, so this can be less than the step from the number before.
        missing: u64,
        /// The number that was the newest until now lacks a fragment, so it is missing too.
        after_incomplete: bool,
    },
    /// It is a further fragment of the newest number.
    Fragment {
        /// Its number.
        number: i64,
    },
    /// A newer number came before it.
    Late {
        /// Its number.
        number: i64,
        /// The steps from it to the newest number.
        behind: u64,
        /// Its number had been counted as missing, and is no longer.
        recovered: bool,
    },
    /// It has come before.
    Duplicate {
        /// Its number.
        number: i64,
        /// The steps from it to the newest number.
        behind: u64,
    },
    /// Its number is too far from the others to be of their run. If more follow it, the sender has
    /// started afresh, and they are new.
    Stray,
}

impl Arrival {
    /// Its number.
    pub fn number(self) -> Option<i64> {
        match self {
            Self::New { number, .. }
            | Self::Fragment { number }
            | Self::Late { number, .. }
            | Self::Duplicate { number, .. } => Some(number),
            Self::Unnumbered | Self::Stray => None,
        }
    }
}

/// What became of a sent packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The packet's number.
    pub number: i64,
    /// The steps from it to the newest number sent.
    pub behind: u64,
    /// When it was sent.
    pub sent: Micros,
    /// It was given up for lost. Otherwise it was acked.
    pub lost: bool,
    /// It was acked after it had been given up, which takes that loss back.
    pub late_ack: bool,
    /// The round trip, if the ack is a sample of it.
    pub round_trip: Option<RoundTrip>,
}

/// The time from a packet to its ack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoundTrip {
    /// All of it, as the game feels it.
    pub application: Micros,
    /// Without the time that either end is known to have held the packet or its answer.
    pub network: Micros,
    /// The peer's hold time is unknown, or impossible, so `network` still includes it.
    pub upper_bound: bool,
}

impl RoundTrip {
    pub(super) fn new(application: Micros, timing: AckTiming) -> Self {
        let without = |whole: Micros, part: Option<Micros>| {
            part.filter(|part| (Micros::ZERO..=whole).contains(part)).map(|part| whole - part)
        };
        let at_socket = without(application, timing.socket_wait).unwrap_or(application);
        let network = without(at_socket, timing.peer_hold);
        Self { application, network: network.unwrap_or(at_socket), upper_bound: network.is_none() }
    }

    fn best(self) -> (Micros, RttKind) {
        (self.network, if self.upper_bound { RttKind::UpperBound } else { RttKind::Network })
    }
}

/// How a round trip is known, best first. Figures use only the best kind that they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum RttKind {
    /// Measured, with the time that the peer held the packet taken out.
    Network,
    /// Measured, with the peer's hold time still in it.
    UpperBound,
    /// The stack's own figure.
    Reported,
}

impl RttKind {
    /// Its name in JSON and in exports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Network => "network",
            Self::UpperBound => "upper_bound",
            Self::Reported => "reported",
        }
    }
}

/// The newest sample of the round trip.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LatestRtt {
    /// The sample.
    pub sample: Micros,
    /// The samples so far, each new one weighing an eighth.
    pub smoothed_ms: f64,
    /// How they are known.
    pub kind: RttKind,
    /// When the sample was taken.
    pub time: Micros,
}

impl LatestRtt {
    /// A worse kind of sample takes over only when the better has been silent for this long.
    const PATIENCE: Micros = Micros::from_secs(3);

    pub(super) fn update(latest: &mut Option<Self>, time: Micros, sample: Micros, kind: RttKind) {
        let smoothed_ms = match *latest {
            Some(old) if old.kind == kind => {
                old.smoothed_ms + (sample.as_millis_f64() - old.smoothed_ms) / 8.0
            }
            Some(old) if old.kind < kind && time - old.time < Self::PATIENCE => return,
            _ => sample.as_millis_f64(),
        };
        *latest = Some(Self { sample, smoothed_ms, kind, time });
    }
}

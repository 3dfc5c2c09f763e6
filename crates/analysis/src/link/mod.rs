//! The accounts of one connection: sequence numbers, fates, round trips, jitter and choke.
//!
//! Every view takes these from a [`LinkTracker`], so no two can disagree. `docs/figures.md` defines
//! each figure.

mod arrivals;
mod departures;
mod holes;
mod observation;
mod totals;
mod window;

pub use observation::{Arrival, LatestRtt, Observation, RoundTrip, RttKind, Verdict};
use tickscope_model::{
    Choke, ConnectionInfo, Direction, Event, EventKind, Figure, Micros, Packet, Role, Sample, Sink,
    Tier,
};
pub use totals::{Traffic, Unarrived};
pub use window::Recent;

use arrivals::Arrivals;
use departures::Departures;
use window::Window;

/// A greater change in transit time is a step of either clock, and not the network's doing.
const CLOCK_STEP: Micros = Micros::from_secs(10);

/// Follows one connection. Give it that connection's events and those of no connection, in order.
///
/// Its memory is bounded, and it allocates only while its few queues grow to fit the traffic.
#[derive(Clone, Debug)]
pub struct LinkTracker {
    role: Role,
    only_direction: Option<Direction>,
    gaps_may_be_choke: bool,
    /// Without the figures that `arrivals` and `departures` keep.
    traffic: [Traffic; 2],
    arrivals: Arrivals,
    departures: Departures,
    transit: Option<Micros>,
    rtt: Option<LatestRtt>,
    /// What the stack says that it sent and lost, besides the packets that have fates.
    reported: (u64, Option<u64>),
    /// The connection is at the stats tier and no packet has come since, as in a capture.
    unrecorded: bool,
    window: Option<Box<Window>>,
}

impl LinkTracker {
    /// A tracker of totals.
    pub fn new(connection: &ConnectionInfo) -> Self {
        Self {
            role: connection.role,
            only_direction: connection.only_direction,
            gaps_may_be_choke: connection.gaps_may_be_choke,
            traffic: Default::default(),
            arrivals: Arrivals::default(),
            departures: Departures::default(),
            transit: None,
            rtt: None,
            reported: (0, None),
            unrecorded: false,
            window: None,
        }
    }

    /// A tracker that also keeps a trailing window of this length, for [`Self::recent`].
    pub fn with_window(connection: &ConnectionInfo, length: Micros) -> Self {
        let mut tracker = Self::new(connection);
        tracker.window = Some(Box::new(Window::new(length)));
        tracker.arrivals.reserve();
        tracker.departures.reserve();
        tracker
    }

    /// The end at which the connection was recorded.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Takes the next event, and says what it meant.
    #[inline]
    pub fn observe(&mut self, event: &Event) -> Observation {
        let observation = match &event.kind {
            EventKind::Packet(packet) => self.packet(event.time, packet),
            EventKind::Fate(fate) => match self.departures.resolve(event.time, fate) {
                Some(verdict) => Observation::Fate(verdict),
                None => Observation::Nothing,
            },
            EventKind::Sample(sample) => self.sample(sample),
            EventKind::Gap(gap) => self.interrupt(gap.since, event.time),
            EventKind::Tier(tier) => {
                match std::mem::replace(&mut self.unrecorded, *tier == Tier::Stats) {
                    true => self.interrupt(event.time, event.time),
                    false => Observation::Nothing,
                }
            }
            _ => Observation::Nothing,
        };
        if let Some((rtt, kind)) = observation.rtt() {
            LatestRtt::update(&mut self.rtt, event.time, rtt, kind);
        }
        if let Some(window) = &mut self.window {
            window.observe(event, &observation, self.role);
        }
        observation
    }

    /// All that has travelled in `direction`, or nothing if the source cannot see it.
    pub fn totals(&self, direction: Direction) -> Option<Traffic> {
        let mut traffic = self.traffic[direction.index()];
        if direction == self.role.receives() {
            self.arrivals.count_into(&mut traffic, self.gaps_may_be_choke);
        } else {
            self.departures.count_into(&mut traffic);
            if let (sent, Some(lost)) = self.reported {
                traffic.add_reported(sent, lost);
            }
        }
        self.sees(direction).then_some(traffic)
    }

    /// The figures of the window that ends at `now`. Without a window they are all unknown.
    pub fn recent(&self, now: Micros) -> Recent {
        self.window.as_ref().map(|window| window.figures(now, self)).unwrap_or_default()
    }

    /// The newest round trip, however old it is.
    pub fn latest_rtt(&self) -> Option<LatestRtt> {
        self.rtt
    }

    /// The number and sending time of each packet of the last ten seconds that has no fate yet.
    pub fn in_flight(&self) -> impl Iterator<Item = (i64, Micros)> {
        self.departures.in_flight()
    }

    fn sees(&self, direction: Direction) -> bool {
        self.only_direction.is_none_or(|only| only == direction)
    }

    #[inline]
    fn packet(&mut self, time: Micros, packet: &Packet) -> Observation {
        self.unrecorded = false;
        let observation = if packet.direction == self.role.sends() {
            let number = packet.sequence.map(|it| self.departures.add(time, it, packet.fragment));
            Observation::Sent { number }
        } else {
            let arrival = match packet.sequence {
                Some(sequence) => self.arrivals.add(time, sequence, packet.fragment),
                None => Arrival::Unnumbered,
            };
            let jitter = if arrival.is_first_copy() { self.jitter(time, packet) } else { None };
            Observation::Received { arrival, jitter }
        };
        let choke = counted_choke(packet, &observation);
        self.traffic[packet.direction.index()].add(packet.bytes, choke, observation.jitter());
        observation
    }

    fn jitter(&mut self, time: Micros, packet: &Packet) -> Option<Micros> {
        let transit = time - packet.socket_wait.unwrap_or_default() - packet.sender_time?;
        let change = (transit - self.transit.replace(transit)?).abs();
        (change < CLOCK_STEP && !packet.setup).then_some(change)
    }

    fn sample(&mut self, sample: &Sample) -> Observation {
        let (sent, lost) = &mut self.reported;
        match sample.figure {
            Figure::Rtt if sample.value >= 0.0 && sample.value.is_finite() => {
                return Observation::ReportedRtt(Micros::from_millis_f64(sample.value));
            }
            Figure::PacketsSent => *sent = sent.saturating_add(sample.value as u64),
            Figure::PacketsLost => {
                *lost = Some(lost.unwrap_or(0).saturating_add(sample.value as u64));
            }
            _ => {}
        }
        Observation::Nothing
    }

    fn interrupt(&mut self, since: Micros, until: Micros) -> Observation {
        self.transit = None;
        Observation::Interrupted { since: self.arrivals.interrupt(since, until) }
    }
}

/// A packet's choke, unless it is a copy or a further fragment of an update that has been counted.
#[inline]
fn counted_choke(packet: &Packet, observation: &Observation) -> Option<Choke> {
    let repeats = matches!(
        observation,
        Observation::Received { arrival: Arrival::Duplicate { .. } | Arrival::Stray, .. }
    );
    packet.choke.filter(|_| !repeats && packet.fragment.is_none_or(|fragment| fragment.index == 0))
}

impl Sink for LinkTracker {
    fn event(&mut self, event: &Event) {
        self.observe(event);
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

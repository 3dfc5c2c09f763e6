//! What the doctor keeps of a stream of events: a few numbers for each.

use tickscope_model::settings::names;
use tickscope_model::{
    Event, EventKind, Fate, Figure, HoldReason, InputStage, LabelId, Micros, NotSent, Outcome,
    Packet,
};

use super::spans::Span;
use super::stats::Point;
use crate::link::{Arrival, Observation, RttKind, Verdict};
use crate::meaning;

/// A late fragment finds its update among this many of the newest.
const REORDER_REACH: usize = 256;
/// The same bytes again within this many seconds are the path's copy. An idle game may repeat
/// itself too, but a tick later, which is longer even at 128 a second.
const COPY_WITHIN: f64 = 0.007;

/// All the datagrams that share a sequence number.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Update {
    /// When it was sent, or reached the socket.
    pub at: f64,
    /// Its sequence number; its place in the stream where there is none.
    pub number: i64,
    /// Of a received one: when it left, on the sender's clock. Of a sent one: when it was acked.
    pub far: Option<f64>,
    /// The updates that choke cost just before it.
    pub choke: Option<f32>,
    pub bytes: u32,
    pub largest_datagram: u32,
    pub datagrams: u16,
    /// The fragments that it should have.
    pub parts: Option<u16>,
    /// Of a received one: it lacks a fragment. Of a sent one: it was given up.
    pub lost: bool,
    pub late: bool,
    pub setup: bool,
}

impl Update {
    fn add_datagram(&mut self, packet: &Packet) {
        self.bytes = self.bytes.saturating_add(packet.bytes);
        self.largest_datagram = self.largest_datagram.max(packet.bytes);
        self.datagrams = self.datagrams.saturating_add(1);
        self.parts = self.parts.or(packet.fragment.map_or(Some(1), |fragment| fragment.count));
        let missed = packet.choke.map(|choke| choke.missed_updates);
        self.choke = self.choke.or(missed.filter(|missed| missed.is_finite() && *missed >= 0.0));
    }
}

/// One direction's updates, in the order in which the recording end handled them.
#[derive(Clone, Debug, Default)]
pub(super) struct Stream {
    pub updates: Vec<Update>,
    pub numbered: bool,
    pub may_skip: bool,
    /// Both ends recorded it: these are the updates as they left, and `far` is when each arrived.
    pub followed: bool,
    /// The time and size of each repeat.
    pub duplicates: Vec<Point>,
    /// The time and content hash of the newest packet without a number.
    pub last_unnumbered: Option<(f64, u64)>,
}

impl Stream {
    /// Whether a packet without a number only repeats the one before. As an update of its own, it
    /// would put all later ones a beat out of step.
    fn is_copy(&mut self, at: f64, packet: &Packet) -> bool {
        let own = packet.content_hash.map(|hash| (at, hash));
        let before = std::mem::replace(&mut self.last_unnumbered, own);
        before
            .zip(own)
            .is_some_and(|(before, own)| before.1 == own.1 && at - before.0 < COPY_WITHIN)
    }

    /// Starts an update. Packets without a number count only where none has one.
    fn begin(&mut self, at: f64, number: Option<i64>, packet: &Packet) -> Option<&mut Update> {
        if number.is_some() && !std::mem::replace(&mut self.numbered, true) {
            self.updates.clear();
        }
        let place = || self.updates.last().map_or(0, |last| last.number + 1);
        let number = number.or_else(|| (!self.numbered).then(place))?;

        let mut update = Update { at, number, setup: packet.setup, ..Update::default() };
        update.add_datagram(packet);
        self.updates.push(update);
        self.updates.last_mut()
    }

    fn recent(&mut self, number: i64) -> Option<&mut Update> {
        let mut newest_first = self.updates.iter_mut().rev().take(REORDER_REACH);
        newest_first.find(|update| update.number == number).filter(|_| self.numbered)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Trip {
    pub at: f64,
    /// When the packet that brought the ack reached the socket.
    pub arrived: f64,
    pub network: f64,
    /// How much longer the game waited.
    pub held: Option<f64>,
    pub kind: RttKind,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub end: f64,
    pub duration: f64,
    pub extrapolated: Option<bool>,
    pub buffer_depth: Option<f32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tick {
    pub at: f64,
    pub work: Option<f64>,
    pub batched: u16,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Correction {
    pub at: f64,
    pub resimulated: u16,
    /// The field with the largest error.
    pub field: Option<LabelId>,
}

/// The settings in effect, in the units of [`names`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Settings {
    pub tick: Option<f64>,
    pub rate: Option<f64>,
    pub update_rate: Option<f64>,
    pub lerp: Option<f64>,
    pub target_margin: Option<f64>,
}

impl Settings {
    pub fn or(self, other: Self) -> Self {
        Self {
            tick: self.tick.or(other.tick),
            rate: self.rate.or(other.rate),
            update_rate: self.update_rate.or(other.update_rate),
            lerp: self.lerp.or(other.lerp),
            target_margin: self.target_margin.or(other.target_margin),
        }
    }
}

/// The recent past of a connection, or of the events that belong to none.
#[derive(Clone, Debug, Default)]
pub(super) struct Trace {
    pub settings: Settings,
    pub received: Stream,
    pub sent: Stream,
    pub socket_waits: Vec<Point>,
    pub trips: Vec<Trip>,
    pub frames: Vec<Frame>,
    pub ticks: Vec<Tick>,
    pub corrections: Vec<Correction>,
    /// The time, margin and tick of each input's first arrival.
    pub margins: Vec<(f64, i32, u32)>,
    /// For each input that fell due, whether it was missed.
    pub inputs: Vec<(f64, bool)>,
    /// The time of each delivery, how long it was blocked, and its repeats.
    pub deliveries: Vec<(f64, f32, u16)>,
    /// When a budget held a whole packet or channel back.
    pub over_budget: Vec<Span>,
    pub samples: Vec<(f64, Figure, f64)>,
    pub gaps: Vec<Span>,
}

impl Trace {
    #[inline]
    pub fn add(&mut self, event: &Event, observation: Observation) {
        let at = event.time.as_secs_f64();
        if let Some((rtt, kind)) = observation.rtt() {
            let held = match observation {
                Observation::Fate(Verdict { round_trip: Some(trip), .. }) if !trip.upper_bound => {
                    Some((trip.application - trip.network).as_secs_f64())
                }
                _ => None,
            };
            let arrived = self.arrived(event, at);
            self.trips.push(Trip { at, arrived, network: rtt.as_secs_f64(), held, kind });
        }
        match (&event.kind, observation) {
            (EventKind::Packet(packet), Observation::Received { arrival, .. }) => {
                self.receive(at, packet, arrival);
            }
            (EventKind::Packet(packet), Observation::Sent { number }) => {
                self.send(at, packet, number)
            }
            (_, Observation::Fate(verdict)) => self.resolve(self.arrived(event, at), verdict),
            (_, Observation::Interrupted { since }) => {
                self.gaps.push(Span::new(since.as_secs_f64(), at))
            }
            (_, Observation::ReportedRtt(_)) => {}
            (kind, _) => self.add_game(at, kind),
        }
    }

    fn receive(&mut self, handled: f64, packet: &Packet, arrival: Arrival) {
        let wait = packet.socket_wait.map(Micros::as_secs_f64).filter(|&wait| wait >= 0.0);
        self.socket_waits.extend(wait.map(|wait| (handled, wait)));
        let (at, stream) = (handled - wait.unwrap_or(0.0), &mut self.received);
        let begun = match arrival {
            Arrival::Stray => None,
            Arrival::Duplicate { .. } => return stream.duplicates.push((at, packet.bytes.into())),
            Arrival::Unnumbered => {
                if stream.is_copy(at, packet) {
                    return;
                }
                stream.begin(at, None, packet)
            }
            Arrival::New { number, missing, after_incomplete } => {
                if after_incomplete && let Some(before) = stream.recent(number - missing as i64 - 1)
                {
                    before.lost = true;
                }
                stream.begin(at, Some(number), packet)
            }
            Arrival::Fragment { number } | Arrival::Late { number, .. } => {
                let lost = matches!(arrival, Arrival::Late { recovered: false, .. });
                if let Some(update) = stream.recent(number) {
                    update.lost &= lost;
                    return update.add_datagram(packet);
                }
                stream.begin(at, Some(number), packet)
            }
        };
        if let Some(update) = begun {
            update.far = packet.sender_time.map(Micros::as_secs_f64);
            if let Arrival::Late { recovered, .. } = arrival {
                (update.late, update.lost) = (true, !recovered && packet.fragment.is_some());
            }
        }
    }

    fn send(&mut self, at: f64, packet: &Packet, number: Option<i64>) {
        let newest =
            self.sent.updates.last().filter(|_| self.sent.numbered).map(|last| last.number);
        let again = number.filter(|&number| Some(number) <= newest);
        match again.and_then(|number| self.sent.recent(number)) {
            Some(update) if packet.fragment.is_some() => update.add_datagram(packet),
            Some(_) => {}
            None => drop(self.sent.begin(at, number, packet)),
        }
    }

    /// When the news of an event that was handled `at` reached the socket.
    fn arrived(&self, event: &Event, at: f64) -> f64 {
        let of_last_packet =
            self.socket_waits.last().filter(|wait| wait.0 == at).map(|wait| wait.1);
        let stated = match event.kind {
            EventKind::Fate(Fate { outcome: Outcome::Acked(Some(timing)), .. }) => {
                timing.socket_wait
            }
            _ => None,
        };
        at - stated.map(Micros::as_secs_f64).or(of_last_packet).unwrap_or(0.0)
    }

    fn resolve(&mut self, at: f64, verdict: Verdict) {
        let updates = &mut self.sent.updates;
        if let Ok(index) = updates.binary_search_by_key(&verdict.number, |update| update.number) {
            updates[index].lost = verdict.lost;
            updates[index].far = (!verdict.lost).then_some(at);
        }
    }

    fn add_game(&mut self, at: f64, kind: &EventKind) {
        match kind {
            EventKind::Setting { name, value } => self.set(name, value),
            EventKind::Gap(gap) => self.gaps.push(Span::new(gap.since.as_secs_f64(), at)),
            EventKind::Frame(frame) => self.frames.push(Frame {
                end: at,
                duration: frame.duration.as_secs_f64(),
                extrapolated: meaning::extrapolates(frame),
                buffer_depth: frame.buffer_depth.map(|depth| depth.as_secs_f64() as f32),
            }),
            EventKind::ServerTick(tick) => {
                let work = tick.work.map(Micros::as_secs_f64);
                self.ticks.push(Tick { at, work, batched: tick.batched.max(1) });
            }
            EventKind::Correction(correction) => {
                let worst = correction.errors.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
                let (resimulated, field) = (correction.resimulated, worst.map(|error| error.0));
                self.corrections.push(Correction { at, resimulated, field });
            }
            EventKind::Input(input) => match input.stage {
                InputStage::Arrived { margin } => self.margins.push((at, margin, input.tick)),
                InputStage::Executed => self.inputs.push((at, false)),
                InputStage::Missed => self.inputs.push((at, true)),
                _ => {}
            },
            EventKind::Delivery(it) => {
                self.deliveries.push((at, it.blocked.as_secs_f64() as f32, it.duplicates));
            }
            EventKind::NotSent(NotSent { reason: HoldReason::Budget, instance: None, .. })
                if self.over_budget.last() != Some(&Span::at(at)) =>
            {
                self.over_budget.push(Span::at(at));
            }
            EventKind::Sample(sample) if sample.value.is_finite() => {
                self.samples.push((at, sample.figure, sample.value));
            }
            _ => {}
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        let setting = match name {
            names::TICK_INTERVAL => &mut self.settings.tick,
            names::RATE => &mut self.settings.rate,
            names::UPDATE_RATE => &mut self.settings.update_rate,
            names::LERP => &mut self.settings.lerp,
            names::TARGET_MARGIN => &mut self.settings.target_margin,
            _ => return,
        };
        let may_be_zero = matches!(name, names::LERP | names::TARGET_MARGIN);
        let value = value.trim().parse::<f64>().ok();
        *setting = value.filter(|&value| value.is_finite() && (value > 0.0 || may_be_zero));
    }
}

//! What a replay keeps of one connection.

use std::collections::BTreeMap;

use tickscope_model::settings::names;
use tickscope_model::{
    Category, Choke, ConnectionInfo, Direction, Event, EventKind, Figure, Frame, Input, InputStage,
    Micros, Packet,
};
use tickscope_timing::settings;

use super::RecordedLink;
use crate::link::{Arrival, LinkTracker, Observation, Verdict};
use crate::meaning;

pub(super) const FEWEST_UPDATES: usize = 20;
/// How far back the update that a fragment, a copy or a fate belongs to is looked for.
const SEARCHED: usize = 4_096;

#[derive(Debug)]
pub(super) struct Tape {
    pub info: ConnectionInfo,
    link: LinkTracker,
    /// Of steady play, in the order in which they were first seen.
    updates: [Vec<Update>; 2],
    pub frames: Vec<(Micros, Frame)>,
    pub inputs: Vec<(Micros, Input)>,
    pub settings: Vec<(Micros, &'static str, f64)>,
    /// The margins with which packets' newest inputs arrived, as the server reported them.
    pub reported_margins: Vec<f64>,
    pub reported_missed: Option<f64>,
    pub least_rtt: Option<Micros>,
    /// When records went missing.
    pub interruptions: Vec<Micros>,
    /// Its link, as both ends together show it.
    pub joined: Option<RecordedLink>,
    /// The last received update that carried an ack, and the one before it.
    answers: [Option<u32>; 2],
}

/// One packet, or all the fragments of one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Update {
    /// When it crossed this end's socket.
    pub time: Micros,
    pub socket_wait: Micros,
    pub number: Option<i64>,
    /// The numbers just before it that had not come, other than for a gap in the recording.
    pub missing: u32,
    pub stamp: Option<Micros>,
    pub tick: Option<u32>,
    /// With the UDP and IP headers.
    pub wire_bytes: u32,
    /// The part of that which is events, as opposed to state.
    pub event_bytes: f32,
    pub choke: Option<Choke>,
    pub duplicated: bool,
    /// The fragments that have not been seen.
    pub lacks: u16,
    pub fate: Option<Fate>,
}

/// What the acks say of an update that this end sent.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fate {
    Lost,
    Acked {
        round_trip: Option<Micros>,
        /// The places of the received update that acked it, and of the one before, which did not.
        answers: [Option<u32>; 2],
    },
}

/// The name and value of a setting that bears on a replay.
pub(super) fn setting(event: &Event) -> Option<(&'static str, f64)> {
    let EventKind::Setting { name, value } = &event.kind else { return None };
    let known = settings::ALL.iter().map(|setting| setting.name);
    let mut known = known.chain([names::TICK_INTERVAL, names::LERP, names::TARGET_MARGIN]);
    let value = value.trim().parse().ok().filter(|value: &f64| value.is_finite())?;
    Some((known.find(|known| known == name)?, value))
}

impl Tape {
    pub fn new(info: &ConnectionInfo, settings: &BTreeMap<&'static str, f64>) -> Self {
        Self {
            info: info.clone(),
            link: LinkTracker::new(info),
            updates: Default::default(),
            frames: Vec::new(),
            inputs: Vec::new(),
            settings: settings.iter().map(|(&name, &value)| (Micros::MIN, name, value)).collect(),
            reported_margins: Vec::new(),
            reported_missed: None,
            least_rtt: None,
            interruptions: Vec::new(),
            joined: None,
            answers: [None; 2],
        }
    }

    pub fn updates(&self, direction: Direction) -> &[Update] {
        &self.updates[direction.index()]
    }

    pub fn len(&self) -> usize {
        self.updates.iter().map(Vec::len).sum()
    }

    pub fn is_playable(&self) -> bool {
        self.updates.iter().any(|updates| updates.len() >= FEWEST_UPDATES)
    }

    pub fn header_bytes(&self) -> u32 {
        meaning::header_bytes(&self.info)
    }

    /// The length of the server's tick, if it is recorded.
    pub fn tick(&self) -> Option<Micros> {
        let (_, _, seconds) = self.settings.iter().rfind(|it| it.1 == names::TICK_INTERVAL)?;
        Some(Micros::from_secs_f64(*seconds)).filter(|&tick| tick > Micros::ZERO)
    }

    /// The times and ticks at which the inputs of the first stream took a step.
    pub fn steps(&self, stage: InputStage) -> impl Iterator<Item = (Micros, u32)> {
        let stream = self.inputs.first().map(|(_, input)| input.stream);
        let inputs = self.inputs.iter().filter(move |(_, it)| Some(it.stream) == stream);
        inputs.filter(move |(_, it)| it.stage == stage).map(|(time, input)| (*time, input.tick))
    }

    /// Takes an event, and tells whether it took room.
    pub fn add(&mut self, event: &Event) -> bool {
        let (observation, time) = (self.link.observe(event), event.time);
        if let Some((rtt, _)) = observation.rtt() {
            self.least_rtt = Some(self.least_rtt.map_or(rtt, |least| least.min(rtt)));
        }
        match (&event.kind, observation) {
            (EventKind::Packet(packet), _) if !packet.setup => {
                self.packet(time, packet, observation)
            }
            (EventKind::Frame(frame), _) => self.frames.push((time, *frame)),
            (EventKind::Input(input), _) => self.inputs.push((time, *input)),
            (EventKind::Setting { .. }, _) => {
                self.settings.extend(setting(event).map(|(name, value)| (time, name, value)));
            }
            (EventKind::Sample(it), _) if it.figure == Figure::InputMargin => {
                self.reported_margins.push(it.value);
            }
            (EventKind::Sample(it), _) if it.figure == Figure::MissedInputs => {
                *self.reported_missed.get_or_insert(0.0) += it.value.max(0.0);
                return false;
            }
            (_, Observation::Interrupted { .. }) => self.interruptions.push(time),
            (_, Observation::Fate(verdict)) => {
                self.resolve(verdict);
                return false;
            }
            _ => return false,
        }
        true
    }

    fn find(&mut self, direction: Direction, number: i64) -> Option<&mut Update> {
        let mut recent = self.updates[direction.index()].iter_mut().rev().take(SEARCHED);
        recent.find(|update| update.number == Some(number))
    }

    fn resolve(&mut self, Verdict { number, lost, round_trip, .. }: Verdict) {
        let acked =
            Fate::Acked { round_trip: round_trip.map(|it| it.network), answers: self.answers };
        if let Some(update) = self.find(self.info.role.sends(), number) {
            update.fate = Some(if lost { Fate::Lost } else { acked });
        }
    }

    fn packet(&mut self, time: Micros, packet: &Packet, observation: Observation) {
        let (number, missing) = match observation {
            Observation::Sent { number } => (number, 0),
            Observation::Received { arrival: Arrival::Stray, .. } => return,
            Observation::Received { arrival: Arrival::Duplicate { number, .. }, .. } => {
                self.find(packet.direction, number).into_iter().for_each(|it| it.duplicated = true);
                return;
            }
            Observation::Received { arrival: Arrival::New { number, missing, .. }, .. } => {
                (Some(number), u32::try_from(missing).unwrap_or(u32::MAX))
            }
            Observation::Received { arrival, .. } => (arrival.number(), 0),
            _ => return,
        };
        let socket_wait = packet.socket_wait.unwrap_or_default();
        let update = Update {
            time: time - socket_wait,
            socket_wait,
            number,
            missing,
            stamp: packet.sender_time,
            tick: packet.tick,
            wire_bytes: packet.bytes.saturating_add(self.header_bytes()),
            event_bytes: event_bytes(packet),
            choke: packet.choke,
            duplicated: false,
            lacks: packet.fragment.and_then(|it| it.count).map_or(0, |it| it.saturating_sub(1)),
            fate: None,
        };
        let numbered_fragment = number.filter(|_| packet.fragment.is_some());
        match numbered_fragment.and_then(|number| self.find(packet.direction, number)) {
            Some(whole) => whole.absorb(update),
            None => self.updates[packet.direction.index()].push(update),
        }
        if packet.direction == self.info.role.receives() && packet.ack.is_some() {
            let newest = Some(self.updates(packet.direction).len() as u32 - 1);
            if self.answers[0] != newest {
                self.answers = [newest, self.answers[0]];
            }
        }
    }
}

impl Update {
    fn absorb(&mut self, fragment: Self) {
        *self = Self {
            time: fragment.time,
            socket_wait: fragment.socket_wait,
            stamp: self.stamp.or(fragment.stamp),
            tick: self.tick.or(fragment.tick),
            wire_bytes: self.wire_bytes.saturating_add(fragment.wire_bytes),
            event_bytes: self.event_bytes + fragment.event_bytes,
            choke: self.choke.or(fragment.choke),
            lacks: self.lacks.saturating_sub(1),
            ..*self
        };
    }
}

/// The bytes of the standard categories that are not the state of entities, as compressed.
fn event_bytes(packet: &Packet) -> f32 {
    let events = Category::SOUNDS..=Category::VOICE;
    let bits = packet.categories.iter().filter(|(category, _)| events.contains(category));
    let share = bits.map(|&(_, bits)| bits as f32).sum::<f32>() / 8.0;
    (share / packet.content_bytes().max(1) as f32).min(1.0) * packet.bytes as f32
}

//! Says why a game lagged. `docs/doctor.md` describes the rules.
//!
//! ```
//! use tickscope_analysis::doctor::{self, Cause};
//! use tickscope_model::*;
//!
//! let open = EventKind::Open(ConnectionInfo::new(Role::Client, "player"));
//! let mut events = vec![Event::new(Micros::ZERO, ConnectionId(0), open)];
//! // Ten seconds at 50 updates a second, of which every twentieth is missing.
//! for number in (0..500u16).filter(|number| number % 20 != 7) {
//!     let packet = Packet { sequence: Some(number.into()), ..Packet::new(Direction::Down, 100) };
//!     let time = Micros::from_millis(20) * number.into();
//!     events.push(Event::new(time, ConnectionId(0), EventKind::Packet(packet)));
//! }
//! let causes: Vec<_> = doctor::diagnose(&events).problems().map(|it| it.cause).collect();
//! assert_eq!(causes, [Cause::Loss]);
//! ```

mod case;
mod casebook;
mod cause;
mod flow;
mod notebook;
mod report;
mod rules;
mod spans;
mod stats;
mod trace;
mod vitals;
mod words;

use std::collections::BTreeMap;

pub use cause::{Cause, Who};
pub use report::{Effect, Examined, Finding, NotChecked, Report, Severity};
use tickscope_model::{
    ConnectionId, ConnectionInfo, Event, EventKind, Labels, Micros, Sink, limits,
};

use crate::link::{LinkTracker, Observation};
use case::Case;
use casebook::Casebook;
use spans::Span;
use trace::Trace;

/// A recording is examined in stretches of this length, which bounds memory.
const STRETCH: Micros = Micros::from_secs(300);
/// A busy one is examined after this many events, once it has lasted long enough to judge.
const BUSY_EVENTS: usize = 500_000;
const SHORTEST_STRETCH: Micros = Micros::from_secs(20);
const MOST_EVENTS: usize = 8_000_000;
/// Stretches overlap by this many seconds, so that what happens at a seam is seen whole.
const OVERLAP: f64 = 5.0;

/// Examines a recording of any length, from any source.
#[derive(Clone, Debug, Default)]
pub struct Doctor {
    patients: BTreeMap<ConnectionId, Box<Patient>>,
    /// The events of no connection, such as the server's ticks.
    shared: Trace,
    labels: Labels,
    on_the_wire: bool,
    /// When the present stretch began, and how many events it has had.
    stretch: Option<(Micros, usize)>,
    casebook: Casebook,
}

#[derive(Clone, Debug)]
struct Patient {
    info: ConnectionInfo,
    link: LinkTracker,
    trace: Trace,
    /// It has had events since it was last examined.
    has_news: bool,
}

/// The report on some events in memory, such as the last half minute of a game. They must include
/// the opening of each connection.
pub fn diagnose<'a>(events: impl IntoIterator<Item = &'a Event>) -> Report {
    let mut doctor = Doctor::new();
    events.into_iter().for_each(|event| doctor.event(event));
    doctor.report()
}

impl Doctor {
    /// A doctor that has seen nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The findings so far.
    pub fn report(&self) -> Report {
        let mut casebook = self.casebook.clone();
        for (&id, patient) in &self.patients {
            self.discharge(id, patient, &mut casebook);
        }
        casebook.report()
    }

    fn examine(&self, id: ConnectionId, patient: &Patient, casebook: &mut Casebook) {
        let traces = [&patient.trace, &self.shared];
        let case = || Case::new(&patient.info, traces, &self.labels, self.on_the_wire);
        if let Some(case) = patient.has_news.then(case).flatten() {
            casebook.add(id, &case, rules::apply(&case));
        }
    }

    fn discharge(&self, id: ConnectionId, patient: &Patient, casebook: &mut Casebook) {
        self.examine(id, patient, casebook);
        casebook.too_short += u64::from(!casebook.knows(id));
    }

    fn close(&mut self, id: ConnectionId) {
        if let Some(patient) = self.patients.remove(&id) {
            let mut casebook = std::mem::take(&mut self.casebook);
            self.discharge(id, &patient, &mut casebook);
            self.casebook = casebook;
        }
    }

    /// Counts an event, and ends the stretch before it if that is full.
    #[inline]
    fn keep_bounded(&mut self, now: Micros) {
        let (began, events) = self.stretch.get_or_insert((now, 0));
        *events += 1;
        let length = (now - *began).abs();
        let is_busy = *events > BUSY_EVENTS && (length > SHORTEST_STRETCH || *events > MOST_EVENTS);
        if is_busy || length > STRETCH {
            // A clock that stands still would keep everything.
            let overlap = if length > SHORTEST_STRETCH { OVERLAP } else { -1.0 };
            self.end_stretch(Span { from: now.as_secs_f64() - overlap, to: now.as_secs_f64() });
            self.stretch = Some((now, 0));
        }
    }

    #[cold]
    fn end_stretch(&mut self, kept: Span) {
        let mut casebook = std::mem::take(&mut self.casebook);
        for (&id, patient) in &self.patients {
            self.examine(id, patient, &mut casebook);
        }
        self.casebook = casebook;
        self.shared.retain(kept);
        for patient in self.patients.values_mut() {
            patient.trace.retain(kept);
            patient.has_news = false;
        }
    }

    fn global(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Recording(recording) => self.on_the_wire = recording.source == "pcap",
            EventKind::Gap(_) | EventKind::Tier(_) => {
                self.patients.values_mut().for_each(|patient| patient.observe(event));
            }
            _ => self.shared.add(event, Observation::Nothing),
        }
    }
}

impl Patient {
    #[inline]
    fn observe(&mut self, event: &Event) {
        self.has_news = true;
        self.trace.add(event, self.link.observe(event));
    }
}

impl Sink for Doctor {
    fn event(&mut self, event: &Event) {
        if !event.kind.is_definition() {
            self.keep_bounded(event.time);
        }
        match (event.connection, &event.kind) {
            (_, EventKind::Label(..)) => self.labels.event(event),
            (None, _) | (_, EventKind::ServerTick(_)) => self.global(event),
            (Some(id), EventKind::Open(info)) => {
                if self.patients.len() > limits::OPEN_CONNECTIONS
                    && let Some(&oldest) = self.patients.keys().next()
                {
                    self.close(oldest);
                }
                self.patients.entry(id).or_insert_with(|| {
                    let (info, link) = (info.clone(), LinkTracker::new(info));
                    let mut trace = Trace::default();
                    trace.received.may_skip = info.gaps_may_be_choke;
                    Box::new(Patient { info, link, trace, has_news: false })
                });
            }
            (Some(id), EventKind::Close { .. }) => self.close(id),
            (Some(id), _) => {
                if let Some(patient) = self.patients.get_mut(&id) {
                    patient.observe(event);
                }
            }
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

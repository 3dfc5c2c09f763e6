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
//!     let packet = Packet::new(Direction::Down, 100).with_sequence(Some(number.into()));
//!     let time = Micros::from_millis(20) * number.into();
//!     events.push(Event::new(time, ConnectionId(0), EventKind::Packet(packet)));
//! }
//! let causes: Vec<_> = doctor::diagnose(&events).problems().map(|it| it.cause).collect();
//! assert_eq!(causes, [Cause::Loss]);
//! ```

mod both_ends;
mod case;
mod casebook;
mod cause;
mod flow;
mod monitor;
mod notebook;
mod remedy;
mod report;
mod rules;
mod spans;
mod stats;
mod timeline;
mod trace;
mod vitals;
mod ward;
mod words;

pub use both_ends::{Chart, diagnose_both};
pub use cause::{Cause, Who};
pub use monitor::Monitor;
pub use report::{Effect, Examined, Finding, NotChecked, Report, Severity};
use tickscope_model::{ConnectionId, Event, Micros, Sink};

use casebook::Casebook;
use spans::Span;
use ward::{Patient, Ward};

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
    ward: Ward,
    /// When the present stretch began, and how many events it has had.
    stretch: Option<(Micros, usize)>,
    casebook: Casebook,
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
        for (&id, patient) in &self.ward.patients {
            discharge(&self.ward, id, patient, &mut casebook);
        }
        casebook.report()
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
        for (&id, patient) in &self.ward.patients {
            examine(&self.ward, id, patient, &mut self.casebook);
        }
        self.ward.shared.retain(kept);
        for patient in self.ward.patients.values_mut() {
            patient.trace.retain(kept);
            patient.has_news = false;
        }
    }
}

fn examine(ward: &Ward, id: ConnectionId, patient: &Patient, casebook: &mut Casebook) {
    if let Some(case) = patient.has_news.then(|| ward.case(patient)).flatten() {
        casebook.add(id, &case, rules::apply(&case));
    }
}

fn discharge(ward: &Ward, id: ConnectionId, patient: &Patient, casebook: &mut Casebook) {
    examine(ward, id, patient, casebook);
    casebook.too_short += u64::from(!casebook.knows(id));
}

impl Sink for Doctor {
    fn event(&mut self, event: &Event) {
        if !event.kind.is_definition() {
            self.keep_bounded(event.time);
        }
        if let Some((id, patient)) = self.ward.take(event) {
            discharge(&self.ward, id, &patient, &mut self.casebook);
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

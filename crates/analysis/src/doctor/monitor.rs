//! Applies the rules to a game while it runs.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Event, EventKind, Micros};

use super::spans::Span;
use super::trace::Trace;
use super::ward::Ward;
use super::{Cause, Severity, rules};

/// Each connection is examined this often, over this many seconds.
const EVERY: Micros = Micros::from_secs(5);
const WINDOW: f64 = 20.0;
/// A clock that stands still would keep everything, so this many events count as time passing.
const MOST_EVENTS: u32 = 100_000;

/// Watches a running game for problems. It keeps the last twenty seconds of each connection, and
/// examines them every five.
///
/// It is off at first. While off, it only follows which connections are open, and their settings.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    is_on: bool,
    ward: Ward,
    /// For each connection, and for the events of none.
    rounds: FxHashMap<Option<ConnectionId>, Round>,
}

#[derive(Clone, Copy, Debug)]
struct Round {
    number: i64,
    events: u32,
    /// Problems that ended before this are no news.
    told_until: f64,
}

impl Monitor {
    /// Turns it on or off.
    pub fn switch(&mut self, on: bool) {
        if std::mem::replace(&mut self.is_on, on) && !on {
            self.ward.patients.values_mut().for_each(|patient| patient.start_afresh());
            self.ward.shared = Trace { settings: self.ward.shared.settings, ..Trace::default() };
            self.rounds.clear();
        }
    }

    /// Takes the next event. If its connection is due to be examined and has had a problem since the
    /// last one given, gives the root cause.
    #[inline]
    pub fn observe(&mut self, event: &Event) -> Option<Cause> {
        let is_lasting = || {
            matches!(
                event.kind,
                EventKind::Open(_) | EventKind::Close { .. } | EventKind::Setting { .. }
            )
        };
        if (self.is_on || is_lasting())
            && let Some((id, _)) = self.ward.take(event)
        {
            self.rounds.remove(&Some(id));
        }
        if !self.is_on || event.kind.is_definition() {
            return None;
        }
        let id = event.connection.filter(|id| self.ward.patients.contains_key(id));
        // The work is spread over a second, and what all players have is still found together.
        let stagger = Micros::SECOND * i64::from(id.map_or(0, |id| id.0 % 64)) / 64;
        let number = (event.time - stagger).0.div_euclid(EVERY.0);
        let round =
            self.rounds.entry(id).or_insert(Round { number, events: 0, told_until: f64::MIN });
        round.events += 1;
        let is_stuck = round.events > MOST_EVENTS;
        if round.number == number && !is_stuck {
            return None;
        }
        (round.number, round.events) = (number, 0);
        let (now, told_until) = (event.time.as_secs_f64(), round.told_until);
        let kept = Span { from: if is_stuck { f64::MAX } else { now - WINDOW }, to: now + 1.0 };
        let cause = self.examine(id, kept, told_until)?;
        self.rounds.get_mut(&id)?.told_until = now;
        Some(cause)
    }

    #[cold]
    fn examine(&mut self, id: Option<ConnectionId>, kept: Span, told_until: f64) -> Option<Cause> {
        self.ward.shared.retain(kept);
        self.ward.patients.get_mut(&id?)?.trace.retain(kept);
        let case = self.ward.case(&self.ward.patients[&id?])?;
        let mut findings = rules::apply(&case).into_findings();
        let found = findings.find(|finding| {
            finding.severity == Severity::Problem
                && finding.spans.last().is_some_and(|&[_, to]| to > told_until)
        });
        found.map(|finding| finding.cause)
    }
}

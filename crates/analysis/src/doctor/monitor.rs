//! Examines a game while it runs.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Event, EventKind, Micros};

use super::examination::{Examination, Found};
use super::recent::{NOTHING, Recent};
use super::{Cause, Severity};
use crate::link::LinkTracker;

/// Each connection is examined this often, over this long.
const EVERY: Micros = Micros::from_secs(5);
const WINDOW: Micros = Micros::from_secs(20);
/// A clock that stands still would keep everything, so this many events count as time passing.
const MOST_EVENTS: u32 = 100_000;

/// Watches a running game for problems. It keeps the last twenty seconds of each connection, and
/// examines them every five.
///
/// It is off at first. While off, it only follows which connections are open, and their settings.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    is_on: bool,
    recent: Recent,
    /// For each connection, and for the events of none.
    rounds: FxHashMap<Option<ConnectionId>, Round>,
}

#[derive(Clone, Copy, Debug)]
struct Round {
    number: i64,
    events: u32,
    /// Problems that ended before this second have been reported.
    reported_until: f64,
}

impl Monitor {
    /// Turns it on or off.
    pub fn switch(&mut self, on: bool) {
        if std::mem::replace(&mut self.is_on, on) && !on {
            self.recent.retain(&NOTHING);
            self.rounds.clear();
            // What passes while it is off must not count as lost.
            for connection in self.recent.connections.iter_mut() {
                connection.link = LinkTracker::new(&connection.info);
                let history = std::mem::take(&mut connection.state.history);
                for change in history.settings.changes() {
                    let (name, value) = (change.name.to_owned(), change.value.to_string());
                    connection
                        .link
                        .read(&Event::global(change.time, EventKind::Setting { name, value }));
                }
                connection.state.history.settings = history.settings;
            }
        }
    }

    /// Takes the next event. If its connection is due to be examined and has had a problem since the
    /// last one given, gives the root cause.
    #[inline]
    pub fn observe(&mut self, event: &Event) -> Option<Cause> {
        let is_setting = matches!(event.kind, EventKind::Setting { .. });
        let is_lasting =
            is_setting || matches!(event.kind, EventKind::Open(_) | EventKind::Close { .. });
        if (self.is_on || is_lasting)
            && let Some(left) = self.recent.take(event)
        {
            self.rounds.remove(&Some(left.id));
        }
        if is_setting {
            self.forget_replaced_settings(event.connection);
        }
        if !self.is_on || event.kind.is_definition() {
            return None;
        }
        let id = event.connection.filter(|&id| self.recent.connections.get(id).is_some());
        // The work is spread over a second, and what all players have is still found together.
        let stagger = Micros::SECOND * i64::from(id.map_or(0, |id| id.0 % 64)) / 64;
        let number = (event.time - stagger).0.div_euclid(EVERY.0);
        let round =
            self.rounds.entry(id).or_insert(Round { number, events: 0, reported_until: f64::MIN });
        round.events += 1;
        let is_stuck = round.events > MOST_EVENTS;
        if round.number == number && !is_stuck {
            return None;
        }
        (round.number, round.events) = (number, 0);
        self.examine(id, event.time, is_stuck)
    }

    fn forget_replaced_settings(&mut self, id: Option<ConnectionId>) {
        match id.and_then(|id| self.recent.connections.get_mut(id)) {
            Some(connection) => connection.state.history.settings.forget_replaced(),
            None => self.recent.shared.settings.forget_replaced(),
        }
    }

    #[cold]
    fn examine(&mut self, id: Option<ConnectionId>, now: Micros, is_stuck: bool) -> Option<Cause> {
        let kept = if is_stuck { NOTHING } else { now - WINDOW..=now + Micros::SECOND };
        self.recent.shared.retain(&kept);
        self.recent.connections.get_mut(id?)?.state.history.retain(&kept);
        let signals = self.recent.signals(self.recent.connections.get(id?)?)?;
        let round = self.rounds.get_mut(&id)?;
        let is_news = |found: &&Found| {
            let last = found.periods.iter().last();
            found.finding.severity == Severity::Problem
                && last.is_some_and(|last| last.to > round.reported_until)
        };
        let cause = Examination::of(&signals).found.iter().find(is_news)?.finding.cause;
        round.reported_until = now.as_secs_f64();
        Some(cause)
    }
}

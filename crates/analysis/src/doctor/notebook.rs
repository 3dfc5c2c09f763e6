//! Where the rules write. Each reads what those before it found, so that a symptom goes under its cause.

use tickscope_model::Direction;

use super::spans::{Span, Spans};
use super::{Cause, Effect, Finding, NotChecked, Severity};

/// A finding, before it has a connection.
pub(super) struct Entry {
    pub cause: Cause,
    pub severity: Severity,
    pub direction: Option<Direction>,
    pub spans: Spans,
    pub evidence: String,
    pub ruled_out: String,
    pub fix: String,
}

#[derive(Default)]
pub(super) struct Notebook {
    entries: Vec<(Entry, Vec<Effect>)>,
    pub not_checked: Vec<NotChecked>,
}

/// A kind of symptom, and what may lie behind it.
pub(super) struct Symptom<'a> {
    /// What it is called when nothing does.
    pub cause: Cause,
    /// Its root causes, the likeliest first.
    pub roots: &'a [Cause],
    /// Roots on the path count only in this direction.
    pub direction: Option<Direction>,
    /// How long after its root it may still show.
    pub lag: f64,
}

/// The causes that act at moments, and disturb everything for that while.
pub(super) const UPSETS: [Cause; 6] = [
    Cause::ClientHitch,
    Cause::ServerHitch,
    Cause::Outage,
    Cause::NetworkStall,
    Cause::Bufferbloat,
    Cause::SocketBacklog,
];

impl Notebook {
    pub fn add(&mut self, entry: Entry) {
        self.entries.push((entry, Vec::new()));
    }

    pub fn cannot_check(
        &mut self,
        cause: Cause,
        direction: Option<Direction>,
        needs: &'static str,
    ) {
        self.not_checked.push(NotChecked { cause, direction, needs });
    }

    /// When any of `causes` acted. With a `direction`, those of the other direction are left out.
    pub fn spans(&self, causes: &[Cause], direction: Option<Direction>) -> Spans {
        let entries = self.entries.iter().map(|(entry, _)| entry);
        let chosen =
            entries.filter(|entry| causes.contains(&entry.cause) && entry.acts_on(direction));
        chosen.flat_map(|entry| entry.spans.iter()).collect()
    }

    /// Files each item under the first root that was acting at its time, and gives the rest back.
    pub fn explain<T>(
        &mut self,
        symptom: Symptom,
        mut items: Vec<T>,
        time: impl Fn(&T) -> Span,
        describe: impl Fn(&[T]) -> String,
    ) -> Vec<T> {
        for &root in symptom.roots {
            let is_root = |entry: &Entry| entry.cause == root && entry.acts_on(symptom.direction);
            for (entry, effects) in self.entries.iter_mut().filter(|(entry, _)| is_root(entry)) {
                let reach = entry.spans.widened(symptom.lag.min(0.25), symptom.lag);
                let explained: Vec<_> =
                    items.extract_if(.., |item| reach.touches(time(item))).collect();
                if !explained.is_empty() {
                    effects.push(Effect { cause: symptom.cause, evidence: describe(&explained) });
                }
            }
        }
        items
    }

    pub fn into_findings(self) -> impl Iterator<Item = Finding> {
        let millis = |seconds: f64| (seconds * 1e3).round() / 1e3;
        self.entries.into_iter().map(move |(entry, effects)| Finding {
            cause: entry.cause,
            severity: entry.severity,
            connection: None,
            connection_id: None,
            direction: entry.direction,
            spans: entry.spans.iter().map(|span| [span.from, span.to].map(millis)).collect(),
            evidence: entry.evidence,
            ruled_out: entry.ruled_out,
            fix: entry.fix,
            who: entry.cause.who(),
            effects,
        })
    }
}

impl Entry {
    fn acts_on(&self, direction: Option<Direction>) -> bool {
        let is_on_the_path =
            !matches!(self.cause, Cause::ClientHitch | Cause::ServerHitch | Cause::ServerTimer);
        !is_on_the_path || self.direction.zip(direction).is_none_or(|(own, asked)| own == asked)
    }
}

impl Severity {
    pub(super) fn problem_if(holds: bool) -> Self {
        if holds { Self::Problem } else { Self::Note }
    }
}

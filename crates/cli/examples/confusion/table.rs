//! Counts the doctor's answers, and prints them as Markdown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tickscope::analysis::doctor::{Cause, Report};

use crate::faults::{FAULTS, Fault};
use crate::game::Reports;

const VIEWS: [&str; 3] = ["Client's file", "Server's file", "Both"];
const HEALTHY: &str = "none";
const PAIRS: &str = "two at once";
const LEAST_RIGHT: f64 = 0.95;
const LEAST_RIGHT_WHEN_HEALTHY: f64 = 0.99;
/// So that no cause can go unseen behind the others.
const LEAST_RIGHT_IN_A_ROW: f64 = 0.6;

#[derive(Default)]
pub struct Table(BTreeMap<&'static str, Row>);

#[derive(Default)]
struct Row {
    scores: [Score; 3],
    /// How often each cause was missed, or named wrongly.
    missed: BTreeMap<Cause, usize>,
    invented: BTreeMap<Cause, usize>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    right: usize,
    runs: usize,
}

impl Score {
    fn reaches(self, share: f64) -> bool {
        self.right as f64 >= share * self.runs as f64
    }
}

impl Table {
    /// A report is right if its problems are exactly the causes that were injected. Gives the others.
    pub fn add(&mut self, faults: &[&Fault], reports: &Reports) -> Vec<String> {
        let name = match faults {
            [] => HEALTHY,
            [fault] => fault.name,
            _ => PAIRS,
        };
        let (row, mut mistakes) = (self.0.entry(name).or_default(), Vec::new());
        let injected: BTreeSet<_> = faults.iter().flat_map(|it| it.causes).copied().collect();
        for (view, report) in reports.iter().enumerate() {
            if faults.iter().any(|fault| fault.shows_at.get(view) == Some(&false)) {
                continue;
            }
            let named: BTreeSet<_> = report.problems().map(|finding| finding.cause).collect();
            row.scores[view].runs += 1;
            row.scores[view].right += usize::from(named == injected);
            injected.difference(&named).for_each(|&it| *row.missed.entry(it).or_default() += 1);
            named.difference(&injected).for_each(|&it| *row.invented.entry(it).or_default() += 1);
            if named != injected {
                mistakes.push(format!("{}: {}", VIEWS[view], mistake(&injected, &named, report)));
            }
        }
        mistakes
    }

    fn with_a_fault(&self, view: usize) -> Score {
        let scores = self.0.iter().filter(|row| *row.0 != HEALTHY).map(|row| row.1.scores[view]);
        scores.fold(Score::default(), |sum, it| Score {
            right: sum.right + it.right,
            runs: sum.runs + it.runs,
        })
    }

    pub fn is_good_enough(&self) -> bool {
        let holds = |(&name, row): (&&str, &Row)| {
            let least =
                if name == HEALTHY { LEAST_RIGHT_WHEN_HEALTHY } else { LEAST_RIGHT_IN_A_ROW };
            row.scores.iter().all(|score| score.reaches(least))
        };
        self.0.iter().all(holds)
            && (0..VIEWS.len()).all(|view| self.with_a_fault(view).reaches(LEAST_RIGHT))
    }
}

fn mistake(injected: &BTreeSet<Cause>, named: &BTreeSet<Cause>, report: &Report) -> String {
    let missed = injected.difference(named).map(|cause| format!("missed {cause}"));
    let invented = report.problems().filter(|finding| !injected.contains(&finding.cause));
    let invented = invented.map(|it| {
        format!(
            "named {} at {:.1?} ({})",
            it.cause,
            &it.spans[..it.spans.len().min(3)],
            it.evidence
        )
    });
    missed.chain(invented).collect::<Vec<_>>().join("; ")
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.runs == 0 { f.write_str("-") } else { write!(f, "{}/{}", self.right, self.runs) }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Injected | Cause | {} | Missed | Named wrongly |", VIEWS.join(" | "))?;
        writeln!(f, "|---|---|--:|--:|--:|---|---|")?;
        let rows = FAULTS.iter().map(|fault| (fault.name, fault.causes));
        for (name, causes) in rows.chain([(PAIRS, &[][..]), (HEALTHY, &[])]) {
            let Some(Row { scores: [client, server, both], missed, invented }) = self.0.get(name)
            else {
                continue;
            };
            let causes = causes.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
            let [missed, invented] = [missed, invented].map(|counts| {
                let counts = counts.iter().map(|(cause, count)| format!("{cause} {count}"));
                counts.collect::<Vec<_>>().join(", ")
            });
            writeln!(
                f,
                "| {name} | {causes} | {client} | {server} | {both} | {missed} | {invented} |"
            )?;
        }
        let [client, server, both] = [0, 1, 2].map(|view| {
            let Score { right, runs } = self.with_a_fault(view);
            format!("**{:.1}%**", 100.0 * right as f64 / runs.max(1) as f64)
        });
        writeln!(f, "| **All with a fault** | | {client} | {server} | {both} | | |")
    }
}

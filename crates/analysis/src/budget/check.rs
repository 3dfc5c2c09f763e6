use std::fmt;

use tickscope_model::{Event, Sink};

use super::init;
use super::parse::{Budget, BudgetError, Subject};
use super::verdict::{Facts, Status, Verdict};
use crate::diff::Run;
use crate::doctor::Doctor;
use crate::ledger::Ledger;
use crate::summary::Summary;

/// Takes a recording's events, and says whether they keep to a budget.
pub struct Check {
    budget: Budget,
    views: (Summary, Ledger),
    /// The doctor is the slowest of the three, so it runs only if a limit asks for it.
    doctor: Option<Doctor>,
}

/// How a recording fared. It prints a line for each limit that does not hold.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// Every limit could be checked, and holds.
    pub passed: bool,
    /// The file is cut short. Only its reader knows, and sets this.
    pub truncated: bool,
    /// How many times records are missing, which makes rates read low.
    pub gaps: u64,
    /// A verdict on each limit, worst first.
    pub limits: Vec<Verdict>,
}

impl Check {
    /// A check of the limits of `budget`.
    pub fn new(budget: Budget) -> Self {
        let mut subjects = budget.limits.iter().map(|limit| limit.subject);
        let doctor = subjects.any(|subject| matches!(subject, Subject::Findings(_)));
        Self { budget, views: Default::default(), doctor: doctor.then(Doctor::new) }
    }

    /// The verdicts on the events so far.
    pub fn report(&self) -> Report {
        let facts = self.facts();
        let verdicts = self.budget.limits.iter().map(|limit| Verdict::new(limit, &facts));
        let mut limits: Vec<_> = verdicts.collect();
        limits.sort_by_key(|verdict| verdict.status);
        let passed = limits.iter().all(|verdict| verdict.status == Status::Holds);
        Report { passed, truncated: false, gaps: facts.run.summary.gaps, limits }
    }

    /// A check with no limits, which gathers all that [`Self::first_budget`] needs.
    #[doc(hidden)]
    pub fn for_first_budget() -> Self {
        Self { doctor: Some(Doctor::new()), ..Self::new(Budget { limits: Vec::new() }) }
    }

    /// The text of a budget that the events so far meet with some headroom.
    #[doc(hidden)]
    pub fn first_budget(&self) -> Result<String, BudgetError> {
        init::budget(&self.facts())
    }

    fn facts(&self) -> Facts {
        let (summary, ledger) = &self.views;
        let mut run = Run::new(summary.report(), ledger.report());

        run.summary.drop_idle();
        Facts { run, doctor: self.doctor.as_ref().map(Doctor::report).unwrap_or_default() }
    }
}

impl Sink for Check {
    fn event(&mut self, event: &Event) {
        self.views.event(event);
        if let Some(doctor) = &mut self.doctor {
            doctor.event(event);
        }
    }

    fn wants_contents(&self) -> bool {
        self.views.wants_contents() || self.doctor.as_ref().is_some_and(Doctor::wants_contents)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.passed {
            return f.write_str("the budget holds");
        }
        let failed = self.limits.iter().filter(|verdict| verdict.status != Status::Holds);
        f.write_str(&failed.map(Verdict::to_string).collect::<Vec<_>>().join("\n"))
    }
}

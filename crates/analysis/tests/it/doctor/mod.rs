//! Each cause of lag, its look-alikes, and healthy play. The program's example `confusion` injects
//! the causes that need a whole game.

mod both_ends;
mod evidence;
mod headers;
mod pcap;
mod quake;
mod samples;
mod scripts;
mod senders;

use std::collections::BTreeSet;

use tickscope_analysis::doctor::{Cause, Report};

fn problems(report: &Report) -> BTreeSet<Cause> {
    report.problems().map(|finding| finding.cause).collect()
}

/// What a recording should give.
#[derive(Clone, Debug, Default)]
struct Truth {
    causes: BTreeSet<Cause>,
    /// When one of them acted.
    spans: Option<(Cause, Vec<[f64; 2]>)>,
}

impl Truth {
    fn of(causes: &[Cause]) -> Self {
        Self { causes: causes.iter().copied().collect(), spans: None }
    }

    fn at(self, cause: Cause, spans: Vec<[f64; 2]>) -> Self {
        Self { spans: Some((cause, spans)), ..self }
    }

    /// How `report` departs from it, if it does.
    fn mistake(&self, report: &Report) -> Option<String> {
        let is_on_time = self.spans.as_ref().is_none_or(|(cause, truth)| {
            report.problems().filter(|it| it.cause == *cause).all(|finding| {
                let ends = finding.spans.as_flattened().iter().zip(truth.as_flattened());
                finding.spans.len() == truth.len()
                    && ends.clone().all(|(a, b)| (a - b).abs() <= 0.1)
            })
        });
        (problems(report) != self.causes || !is_on_time).then(|| {
            let findings = report.findings.iter().map(|it| {
                let spans = &it.spans[..it.spans.len().min(5)];
                format!(
                    "\n    {:?} {} {:?} {spans:?}: {}",
                    it.severity, it.cause, it.direction, it.evidence
                )
            });
            format!("wanted {:?} {:.2?}{}", self.causes, self.spans, findings.collect::<String>())
        })
    }
}

/// Counts the mistakes among many recordings, so that a failure shows them all.
#[derive(Default)]
struct Score {
    runs: usize,
    mistakes: Vec<String>,
}

impl Score {
    fn add(&mut self, name: impl std::fmt::Display, truth: &Truth, report: &Report) {
        self.runs += 1;
        self.mistakes.extend(truth.mistake(report).map(|mistake| format!("{name}: {mistake}")));
    }

    #[track_caller]
    fn assert_right_in(self, share: f64) {
        let (wrong, runs) = (self.mistakes.len(), self.runs);
        println!("{}\n{wrong} of {runs} wrong", self.mistakes.join("\n"));
        assert!(runs > 0 && (runs - wrong) as f64 >= share * runs as f64);
    }
}

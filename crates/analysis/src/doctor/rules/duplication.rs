//! The path repeats packets. That is a note, unless it costs real bandwidth.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::View;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::values;
use crate::doctor::{Cause, Severity, words};

const FEWEST: usize = 3;
/// The bytes of repeats, as a share of the useful ones, that are real bandwidth.
const COSTLY: f64 = 0.25;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        if !flow.view.sees_arrivals() || !flow.numbered || flow.may_skip {
            let needs = if flow.view == View::Acks {
                needs::OTHER_END
            } else {
                needs::for_path(case, flow)
            };
            notebook.cannot_check(Cause::Duplication, Some(flow.direction), needs);
            continue;
        }
        if flow.duplicates.len() < FEWEST {
            continue;
        }
        let useful: f64 = flow.updates.iter().map(|update| f64::from(update.bytes)).sum();
        let cost = values(&flow.duplicates).sum::<f64>() / useful.max(1.0);
        notebook.add(Entry {
            cause: Cause::Duplication,
            severity: Severity::problem_if(cost >= COSTLY),
            direction: Some(flow.direction),
            spans: Spans::joined(flow.duplicates.iter().map(|repeat| Span::at(repeat.0)), 10.0),
            evidence: format!("{} came twice, which adds {} to the bytes.", words::count(flow.duplicates.len(), "packet"), words::percent(cost)),
            ruled_out: "Not resends: the copies have the same sequence number.".to_owned(),
            fix: "Look for a bridge loop or a bonded link, or a capture on two interfaces. The game only has to \
                  ignore the copies."
                .to_owned(),
        });
    }
}

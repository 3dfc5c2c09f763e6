//! An update in n datagrams is lost with any of them: at 1 - (1 - p)^n, where each is at p.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::stats::{lower_bound, mean};
use crate::doctor::{Cause, Severity, words};

/// With fewer datagrams to an update than this, on average, the loss is hardly multiplied.
const MULTIPLIED: f64 = 1.5;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    if !case.flows.iter().any(|flow| flow.shows_loss()) {
        return notebook.cannot_check(
            Cause::Fragmentation,
            None,
            needs::for_path(case, &case.flows[0]),
        );
    }
    for flow in &case.flows {
        let spans = notebook.spans(&[Cause::Loss], Some(flow.direction));
        let updates =
            flow.updates.iter().filter(|update| !update.setup && spans.contains(update.at));
        let parts = mean(updates.filter_map(|update| update.parts.map(f64::from)));
        let Some(parts) = parts.filter(|&parts| parts >= MULTIPLIED) else { continue };
        let holes = flow.holes.iter().filter(|hole| spans.touches(hole.span));
        let lost = holes.map(|hole| hole.count as f64).sum::<f64>();
        let among = spans.iter().map(|span| flow.numbers_in(span)).sum::<f64>().max(lost);
        let of_datagrams = 1.0 - (1.0 - lost / among).powf(1.0 / parts);
        notebook.add(Entry {
            cause: Cause::Fragmentation,
            severity: Severity::problem_if(lower_bound(lost, among) > 0.01),
            direction: Some(flow.direction),
            spans,
            evidence: format!(
                "An update takes {parts:.1} datagrams and needs them all, so losing {} of the datagrams loses {} of \
                 the updates.",
                words::percent(of_datagrams),
                words::percent(lost / among)
            ),
            ruled_out: "Not the path's MTU: full-sized datagrams do arrive.".to_owned(),
            fix: "Make each packet decodable alone, and fit an update in one: prioritise entities, quantise fields."
                .to_owned(),
        });
    }
}

//! The least round trip is long, or steps up and stays.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::{Basis, Delays};
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::Spans;
use crate::doctor::stats::{greatest, least, values};
use crate::doctor::{Cause, Severity, words};
use crate::link::RttKind;

const FAR: f64 = 0.1;
/// With fewer samples, such as a handshake's, the least may be a slow one.
const FEWEST: usize = 10;
const LASTING: f64 = 3.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let trips: Vec<_> = case.trips.iter().map(|trip| (trip.at, trip.network)).collect();
    let Some(floor) = least(values(&trips)) else {
        let needs = if case.own.trace.sent.updates.is_empty() {
            needs::IN_THE_GAME
        } else {
            needs::OTHER_END
        };
        return notebook.cannot_check(Cause::Distance, None, needs);
    };
    let queued = notebook.spans(&[Cause::Bufferbloat, Cause::SocketBacklog], None);
    let rises = Delays::measured(&trips, Basis::RoundTrips, &case.blind).rises;
    let steps = rises
        .iter()
        .filter(|it| it.span.length() >= LASTING && !it.gradual && !queued.touches(it.span))
        .filter(|step| step.peak > case.rtt_in_loops(step.span));
    // Unless the hold time is known, a tick of it is in every sample.
    let held =
        if case.rtt_kind() == Some(RttKind::Network) { 0.0 } else { case.tick.unwrap_or(0.015) };
    let (spans, evidence): (Spans, _) = match greatest(steps.clone().map(|step| step.peak)) {
        Some(step) => (
            steps.map(|step| step.span).collect(),
            format!(
                "The least round trip stepped between {} and {}: the route changed.",
                words::time(floor),
                words::time(floor + step)
            ),
        ),
        None if floor - held > FAR && queued.overlap(case.play) < 0.9 * case.play.length() => (
            [case.play].into_iter().collect(),
            format!(
                "Even the quickest of {} took {}.",
                words::count(trips.len(), "round trip"),
                words::time(floor)
            ),
        ),
        None => return,
    };
    notebook.add(Entry {
        cause: Cause::Distance,
        severity: Severity::problem_if(trips.len() >= FEWEST),
        direction: None,
        spans,
        evidence,
        ruled_out: "Not bufferbloat: it does not build up or drain.".to_owned(),
        fix: "Play in a nearer region or through a nearer relay, and try without a VPN.".to_owned(),
    });
}

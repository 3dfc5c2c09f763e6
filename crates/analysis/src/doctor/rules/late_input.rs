//! Inputs reach the server after their tick, and nothing else made them late.

use tickscope_model::{Direction, Figure};

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook, Symptom, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{Point, lower_bound, median, quantile, values};
use crate::doctor::{Cause, Severity, words};

const TOLERABLE: f64 = 0.01;
/// A steered clock is back in step this many seconds after an upset.
const SETTLING: f64 = 2.0;
/// What makes some inputs late however good the lead is.
const UNEVEN: [Cause; 7] = [
    Cause::Mtu,
    Cause::Jitter,
    Cause::Loss,
    Cause::Choke,
    Cause::ServerTimer,
    Cause::PollingDelay,
    Cause::Distance,
];

/// When inputs were missed or came late, and how many; and how many fell due in all.
pub(super) fn missed(case: &Case) -> Option<(Vec<Point>, f64)> {
    let (inputs, margins, told) =
        (&case.commands.inputs, case.margins(), case.samples(Figure::MissedInputs));
    let (mut missed, due): (Vec<_>, _) = if inputs.iter().any(|input| input.1) {
        (
            inputs.iter().filter(|it| it.1).map(|it| (it.0, 1.0)).collect(),
            inputs.len().max(margins.len()) as f64,
        )
    } else if let Some(tick) = case.tick.filter(|_| !told.is_empty()) {
        (told.into_iter().filter(|it| it.1 > 0.0).collect(), case.play.length() / tick)
    } else {
        (
            margins.iter().filter(|it| it.1 < 0.0).map(|it| (it.0, 1.0)).collect(),
            margins.len().max(inputs.len()) as f64,
        )
    };
    missed.retain(|it| !case.blind.contains(it.0));
    (due > 0.0).then_some((missed, due))
}

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let Some((mut missed, due)) = missed(case) else {
        return notebook.cannot_check(Cause::LateInput, None, needs::IN_THE_GAME);
    };
    let margins = case.margins();
    let usual = median(values(&margins));
    let at = |point: &Point| Span::at(point.0);
    let describe = |missed: &[Point]| {
        format!("{} missed", words::count(values(missed).sum::<f64>() as usize, "input"))
    };
    let mut explain = |roots: &[Cause], direction, missed| {
        notebook.explain(
            Symptom { cause: Cause::LateInput, roots, direction, lag: SETTLING },
            missed,
            at,
            describe,
        )
    };
    missed = explain(&[Cause::ClockDrift], None, missed);
    missed = explain(&UPSETS, Some(Direction::Up), missed);
    missed = explain(&UPSETS, None, missed);
    // A lead with nothing to spare is a fault of its own, whatever else shakes the inputs.
    if usual.is_none_or(|usual| usual >= 0.5) {
        missed = explain(&UNEVEN, Some(Direction::Up), missed);
    }
    let count: f64 = values(&missed).sum();
    if lower_bound(count, due) <= TOLERABLE {
        return;
    }
    let margin =
        usual.map(|usual| format!(" Their usual margin is {usual:+.0} ticks.")).unwrap_or_default();
    let more = quantile(values(&margins), 0.01).map_or(1.0, |worst| (-worst).ceil().max(1.0));
    let length =
        case.tick.map(|tick| format!(" ({:.1} ms)", more * tick * 1e3)).unwrap_or_default();
    notebook.add(Entry {
        cause: Cause::LateInput,
        severity: Severity::Problem,
        direction: Some(Direction::Up),
        spans: Spans::joined(missed.iter().map(at), 5.0),
        evidence: format!("{} of the inputs came too late for their tick, so the server used older ones.{margin}", words::percent((count / due).min(1.0))),
        ruled_out: "Not clock drift: the margin is level. Late redundant copies are not counted.".to_owned(),
        fix: format!("Lead by at least {} more{length}, and steer the lead by the margin that the server sees.", words::count(more as usize, "tick")),
    });
}

//! The server has time to spare, and yet its ticks start unevenly.

use tickscope_model::Figure;

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{Point, median, pieces, quantile, share, values};
use crate::doctor::{Cause, Severity, words};

/// The share of updates that must be off by half a tick: fewer where all fall on a timer's steps.
const UNEVEN: f64 = 0.2;
const UNEVEN_ON_STEPS: f64 = 0.03;
/// A server that keeps no deadlines loses this share of its ticks to a timer's ceiling.
const SLOW: f64 = 0.1;
const WINDOW: usize = 200;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let (work, starts) = (work(case), case.ticks.windows(2));
    let starts = starts.filter(|it| !case.blind.touches(Span::new(it[0].at, it[1].at)));
    let intervals: Vec<_> = starts.map(|pair| (pair[1].at, pair[1].at - pair[0].at)).collect();
    let deviations = case.samples(Figure::ServerFrameDeviation);
    let (Some(tick), Some(busy)) = (case.tick, quantile(values(&work), 0.9)) else {
        return notebook.cannot_check(Cause::ServerTimer, None, needs::for_game(case));
    };
    if busy > tick / 2.0 {
        return;
    }
    let found = if intervals.is_empty() {
        reported(case, &deviations, tick)
    } else {
        measured(&intervals, tick)
    };
    let Some((spans, how)) = found else { return };
    notebook.add(Entry {
        cause: Cause::ServerTimer,
        severity: Severity::Problem,
        direction: None,
        spans,
        evidence: format!("Ticks should start every {:.1} ms, but {how}.", tick * 1e3),
        ruled_out: format!("Not overload: a tick's work takes {:.1} ms.", busy * 1e3),
        fix: "Wait with a high-resolution timer, on absolute deadlines. In a container, lift the CPU quota."
            .to_owned(),
    });
}

/// The work of each tick, as the server measured it or told the client.
pub(super) fn work(case: &Case) -> Vec<Point> {
    let own = case.ticks.windows(2).filter_map(|pair| {
        // A server that never rests batches its ticks because it must.
        let (tick, work) = (pair[0], pair[0].work?);
        let rests = work < 0.9 * (pair[1].at - tick.at);
        Some((tick.at, if rests { work / f64::from(tick.batched) } else { work }))
    });
    let told = case.samples(Figure::ServerWork).into_iter().map(|(at, millis)| (at, millis / 1e3));
    if case.ticks.is_empty() { told.collect() } else { own.collect() }
}

fn measured(intervals: &[Point], tick: f64) -> Option<(Spans, String)> {
    let off = |intervals: &[Point]| share(values(intervals), |it| (it - tick).abs() > tick / 2.0);
    let is_uneven = |window: &&[Point]| {
        let slow = median(values(window)).is_some_and(|usual| usual > (1.0 + SLOW) * tick);
        window.len() >= WINDOW / 4
            && (slow
                || off(window)
                    >= if timer_step(window, tick).is_some() { UNEVEN_ON_STEPS } else { UNEVEN })
    };
    let windows: Vec<_> = pieces(intervals, WINDOW).filter(is_uneven).collect();
    let uneven = windows.concat();
    let how = match timer_step(&uneven, tick) {
        Some(step) => format!("they start on multiples of {:.1} ms", step * 1e3),
        None => format!(
            "{} are off by half of that, up to {}",
            words::percent(off(&uneven)),
            words::time(quantile(values(&uneven), 0.99)?)
        ),
    };
    Some((Spans::joined(windows.into_iter().map(Span::of), 1.0), how))
}

/// The step of a timer other than the tick's own, if nearly every interval is a multiple of it.
fn timer_step(intervals: &[Point], tick: f64) -> Option<f64> {
    let step = quantile(values(intervals), 0.1).filter(|step| (step / tick - 1.0).abs() > 0.02)?;
    let on_step = share(values(intervals), |it| (it / step - (it / step).round()).abs() < 0.03);
    (on_step >= 0.9).then_some(step)
}

/// A hitch swells the reported deviation for a moment; a timer does so all the time.
fn reported(case: &Case, deviations: &[Point], tick: f64) -> Option<(Spans, String)> {
    let deviation = quantile(values(deviations), 0.2)? / 1e3;
    let frame = quantile(values(&case.samples(Figure::ServerFrameTime)), 0.2).unwrap_or(0.0) / 1e3;
    let how =
        format!("the server reports {:.1} ms, give or take {:.1} ms", frame * 1e3, deviation * 1e3);
    let is_uneven = deviation > UNEVEN * tick || frame > (1.0 + SLOW) * tick;
    is_uneven.then(|| ([Span::of(deviations)].into_iter().collect(), how))
}

//! Frames extrapolate because the interpolation delay is under two update intervals.

use tickscope_model::Direction;

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook, Symptom, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{lower_bound, quantile};
use crate::doctor::{Cause, Severity, words};

const TOLERABLE: f64 = 0.01;
const SETTLING: f64 = 2.0;
/// What starves a buffer of the right length.
const UNEVEN: [Cause; 8] = [
    Cause::Mtu,
    Cause::Choke,
    Cause::Jitter,
    Cause::Fragmentation,
    Cause::Loss,
    Cause::ServerTimer,
    Cause::Distance,
    Cause::ClockDrift,
];

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let frames = case.frames.iter().filter(|frame| frame.extrapolated.is_some()).count();
    if frames == 0 {
        return notebook.cannot_check(Cause::ShortInterp, None, needs::for_game(case));
    }
    let down = case.flow(Direction::Down);
    // Servers clamp the rate that was asked for, so the one received counts, unless a fault lowered it.
    let asked = case.settings.update_rate.map(|rate| 1.0 / rate);
    let is_lowered =
        !notebook.spans(&[Cause::Choke, Cause::ServerTimer], Some(Direction::Down)).is_empty();
    let interval = down.cadence.map(|cadence| cadence.beat).filter(|_| !is_lowered).or(asked);
    let depths = case.frames.iter().filter_map(|frame| frame.buffer_depth.map(f64::from));
    let lerp = case.settings.lerp.or(quantile(depths, 0.95));
    let is_short = lerp.zip(interval).map(|(lerp, interval)| lerp < 1.75 * interval);

    let starved = case.frames.iter().filter(|frame| frame.extrapolated == Some(true));
    let mut starved: Vec<_> = starved.map(|frame| Span::at(frame.end)).collect();
    let describe =
        |starved: &[Span]| format!("{} extrapolated", words::count(starved.len(), "frame"));
    let mut explain = |roots: &[Cause], direction, starved| {
        notebook.explain(
            Symptom { cause: Cause::ShortInterp, roots, direction, lag: SETTLING },
            starved,
            |&it| it,
            describe,
        )
    };
    starved = explain(&UPSETS, Some(Direction::Down), starved);
    if is_short != Some(true) {
        starved = explain(&UNEVEN, Some(Direction::Down), starved);
        starved = explain(&UPSETS, None, starved);
    }
    if lower_bound(starved.len() as f64, frames as f64) <= TOLERABLE {
        return;
    }
    let mut evidence = format!(
        "{} of the frames ran out of snapshots and extrapolated.",
        words::percent(starved.len() as f64 / frames as f64)
    );
    let mut fix = "Make the interpolation delay two update intervals plus the jitter".to_owned();
    if let Some((lerp, interval)) = lerp.zip(interval) {
        evidence += &format!(
            " The interpolation delay is {}, and updates come every {}.",
            words::time(lerp),
            words::time(interval)
        );
        fix +=
            &format!(", so at least {}", words::time((2.0 * interval).max(lerp + interval / 2.0)));
    }
    notebook.add(Entry {
        cause: Cause::ShortInterp,
        severity: Severity::Problem,
        direction: Some(Direction::Down),
        spans: Spans::joined(starved, 5.0),
        evidence,
        ruled_out: "Not loss or jitter alone: a buffer of two intervals rides out ordinary gaps."
            .to_owned(),
        fix: format!("{fix}, or ask for more updates."),
    });
}

//! The inputs' margin slopes, or steps down and stays, while the round trip is flat.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::Span;
use crate::doctor::stats::{Point, between, buckets, fit, median, values};
use crate::doctor::{Cause, Severity, words};

/// A margin that moves by fewer ticks than this is level.
const MOVED: f64 = 2.0;
/// A clock that is steered is back within this many seconds.
const RECOVERY: f64 = 4.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let margins = buckets(&case.margins(), 0.5, 0.5);
    if margins.is_empty() {
        return notebook.cannot_check(Cause::ClockDrift, None, needs::IN_THE_GAME);
    }
    let Some((span, evidence, fix)) =
        step(case, notebook, &margins).or_else(|| slope(case, &margins))
    else {
        return;
    };
    // Inputs that come later because the path got slower are no fault of the clock's.
    let (first, last) =
        (Span::at(span.from).widened(2.0, 0.0), Span::at(span.to).widened(2.0, 0.0));
    let rtt = |span: Span| {
        median(between(&case.trips, |it| it.at, span.from, span.to).iter().map(|it| it.network))
    };
    let margin = |span: Span| median(values(between(&margins, |it| it.0, span.from, span.to)));
    let moved = margin(first).zip(margin(last)).map_or(MOVED, |(a, b)| (a - b).abs())
        * case.tick.unwrap_or(0.015);
    let queued =
        notebook.spans(&[Cause::Bufferbloat, Cause::SocketBacklog, Cause::ServerHitch], None);
    if rtt(first).zip(rtt(last)).is_some_and(|(a, b)| (a - b).abs() > moved / 2.0)
        || queued.overlap(span) > span.length() / 2.0
    {
        return;
    }
    notebook.add(Entry {
        cause: Cause::ClockDrift,
        severity: Severity::Problem,
        direction: None,
        spans: [span].into_iter().collect(),
        evidence,
        ruled_out: match case.trips.is_empty() {
            true => "Not a lead that is too small: the margin moves.",
            false => "Not rising latency: the round trip does not move.",
        }
        .to_owned(),
        fix: fix.to_owned(),
    });
}

type Found = Option<(Span, String, &'static str)>;

fn step(case: &Case, notebook: &Notebook, margins: &[Point]) -> Found {
    let end = Span::of(margins).to;
    let (at, before, after) = (1..margins.len()).find_map(|index| {
        let at = margins[index].0;
        let before = median(values(&margins[index.saturating_sub(4)..index]))?;
        let drop = before - margins[index].1;
        let later = between(margins, |it| it.0, at, at + 2.0 * RECOVERY);
        let stays =
            end - at >= RECOVERY && values(later).all(|it| it < 0.0 && before - it > 0.7 * drop);
        let level = median(values(later)).filter(|&level| before - level < 1.5 * drop + 1.0);
        (drop > MOVED && before >= 0.0 && stays).then_some((at, before, level?))
    })?;
    let until = margins.iter().find(|it| it.0 > at && it.1 >= 0.0).map_or(case.play.to, |it| it.0);
    let (span, around) = (Span::new(at, until), Span::at(at).widened(1.0, 0.5));
    let fell = format!("The inputs' margin fell from {before:+.0} to {after:+.0} ticks");
    let ticks = between(&case.commands.margins, |it| it.0, around.from, around.to);
    if ticks.windows(2).any(|pair| pair[0].2 >> 15 != pair[1].2 >> 15) {
        let evidence = format!("{fell} as the tick passed a multiple of 32,768: a counter wraps.");
        return Some((
            span,
            evidence,
            "Compare ticks with wrapping arithmetic, or make them wider.",
        ));
    }
    let hitches = notebook.spans(&[Cause::ClientHitch], None);
    let when = if hitches.touches(around) { " after a client hitch" } else { "" };
    let evidence = format!(
        "{fell}{when}, and stayed there for {}: the clock did not resync.",
        words::time(span.length())
    );
    Some((
        span,
        evidence,
        "Reset the client's clock when it is too far off to steer, and feed the margin back.",
    ))
}

fn slope(case: &Case, margins: &[Point]) -> Found {
    let (slope, correlation) = fit(margins.iter().copied())?;
    let span = Span::of(margins);
    // Each half must slope too, which neither a step nor a clock that is settling does.
    let (early, late) = margins.split_at(margins.len() / 2);
    let agrees = |half: &[Point]| fit(half.iter().copied()).is_some_and(|it| it.0 / slope > 0.4);
    let target = case.settings.target_margin.unwrap_or(margins[0].1);
    let leaves = (margins[margins.len() - 1].1 - target).abs() >= MOVED;
    let drifts = (slope * span.length()).abs() >= MOVED
        && correlation.abs() > 0.85
        && agrees(early)
        && agrees(late);
    let pace = case.tick.map(|tick| {
        let way = if slope < 0.0 { "slow" } else { "fast" };
        format!(": the client's clock runs {:.0} ppm {way}", (slope * tick * 1e6).abs())
    });
    let evidence = format!(
        "The inputs' margin moves by {slope:+.2} ticks a second{}.",
        pace.unwrap_or_default()
    );
    (drifts && leaves).then_some((
        span,
        evidence,
        "Use a monotonic clock, and steer the client's tick rate gently by the margin.",
    ))
}

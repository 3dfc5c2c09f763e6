//! Inputs or snapshots wait far longer than they need to, for seconds, on a link that is fine again.

use tickscope_model::Direction;

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{Point, buckets, median, quantile, values};
use crate::doctor::{Cause, Severity, words};

/// This much more than the target is felt.
const TOO_DEEP: f64 = 0.075;
/// A buffer that is steered has drained within this many seconds.
const DRAINED: f64 = 5.0;
/// No steady link needs more margin than this, beyond two packets' worth.
const GREATEST_TARGET: f64 = 0.05;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let margins = case
        .tick
        .map(|tick| case.margins().iter().map(|&(at, ticks)| (at, ticks * tick)).collect());
    let margins: Vec<_> = margins.unwrap_or_default();
    let depths: Vec<_> =
        case.frames.iter().filter_map(|it| Some((it.end, f64::from(it.buffer_depth?)))).collect();
    if margins.is_empty() && depths.is_empty() {
        return notebook.cannot_check(Cause::DeepBuffer, None, needs::IN_THE_GAME);
    }
    // While a queue sways a deep buffer is in use. Against jitter, its least depth shows what is spare.
    let needed =
        notebook.spans(&[Cause::Bufferbloat, Cause::ClockDrift, Cause::SocketBacklog], None);
    let packets = 2.0 * case.flow(Direction::Up).cadence.map_or(0.0, |cadence| cadence.beat);
    let target = case.settings.target_margin.zip(case.tick).map(|(ticks, tick)| ticks * tick);
    let target = target
        .or(quantile(values(&margins), 0.1))
        .map(|it| it.clamp(0.0, packets + GREATEST_TARGET));
    let lerp = case.settings.lerp.or(quantile(values(&depths), 0.1));
    let buffers = [
        (Direction::Up, "Inputs waited at the server", &margins, target),
        (Direction::Down, "Snapshots waited at the client", &depths, lerp),
    ];
    for (direction, what, waits, target) in buffers {
        let Some(target) = target else { continue };
        let floor: Vec<Point> = buckets(waits, 0.5, 0.1);
        let floor: Vec<_> = floor
            .iter()
            .map(|&(at, wait)| (at, if needed.contains(at) { 0.0 } else { wait }))
            .collect();
        let deep = runs(&floor, DRAINED, |wait| wait > target + TOO_DEEP);
        let Some(wait) = median(deep.iter().flat_map(|run| values(run))) else { continue };
        let spans: Spans = deep.into_iter().map(Span::of).collect();
        notebook.add(Entry {
            cause: Cause::DeepBuffer,
            severity: Severity::Problem,
            direction: Some(direction),
            evidence: format!(
                "{what} for {} where {} would do, over {}.",
                words::time(wait),
                words::time(target),
                words::time(spans.length())
            ),
            spans,
            ruled_out: "Not distance: this wait begins after they arrive, and no ping shows it."
                .to_owned(),
            fix: "Drain the buffer faster after a spike, and cap its depth.".to_owned(),
        });
    }
}

//! A steady stream has empty slots, and nothing tells loss from choke.

use tickscope_model::Direction;

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::{Flow, SilenceKind, View};
use crate::doctor::notebook::{Entry, Notebook, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{lower_bound, mean, median, share};
use crate::doctor::{Cause, Severity, words};

/// A sender skips a beat of its own now and then.
const TOLERABLE: f64 = 0.01;
const FELT: f64 = 0.125;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let flow = case.flow(case.info.role.receives());
    // A demo without numbers was recorded at the server, and crossed no link.
    let applies = flow.view == View::Arrivals && flow.numbered == flow.may_skip;
    if !applies || case.info.messages_only || !flow.departures.is_empty() {
        return;
    }
    let Some(mut empty) =
        (if flow.numbered { Some(skipped(flow)) } else { empty_slots(case, flow) })
    else {
        return notebook.cannot_check(Cause::MissingUpdates, None, needs::STEADY);
    };
    let explained: Spans = (notebook.spans(&UPSETS, Some(flow.direction)).iter())
        .chain(notebook.spans(&[Cause::Choke], Some(flow.direction)).iter())
        .collect();
    empty.retain(|(span, _)| explained.overlap(*span) < span.length() / 2.0);

    let missing: f64 = empty.iter().map(|&(_, count)| count).sum();
    let slots = flow.updates.iter().filter(|update| !update.setup).count() as f64 + missing;
    let is_long = |&&(span, count): &&(Span, f64)| {
        count >= 4.0 && span.length() * count / (count + 1.0) >= FELT
    };
    let long: Vec<_> = empty.iter().filter(is_long).collect();
    let scattered = missing - long.iter().map(|run| run.1).sum::<f64>();
    let spans = match lower_bound(scattered, slots) > TOLERABLE {
        true => Spans::joined(empty.iter().map(|run| run.0), 5.0),
        false if long.is_empty() => return,
        false => long.iter().map(|run| run.0).collect(),
    };
    let mut evidence = format!(
        "{missing:.0} of {slots:.0} updates did not come ({})",
        words::percent(missing / slots)
    );
    if !long.is_empty() {
        let lengths = words::range(long.iter().map(|run| run.0.length()));
        evidence += &format!(", with {} of {lengths}", words::count(long.len(), "silence"));
    }
    let paused = if long.is_empty() { "" } else { ", or the sender stood still" };
    notebook.add(Entry {
        cause: Cause::MissingUpdates,
        severity: Severity::Problem,
        direction: Some(flow.direction),
        spans,
        evidence: format!(
            "{evidence}. It is loss or choke{paused}: this recording cannot tell which."
        ),
        ruled_out: "Not jitter or a stall: they did not come later.".to_owned(),
        fix: format!(
            "Check the link, and the game's rate cap. Telling them apart needs {}.",
            needs::for_path(case, flow)
        ),
    });
}

fn skipped(flow: &Flow) -> Vec<(Span, f64)> {
    let beat = flow.cadence.map_or(0.0, |cadence| cadence.beat);
    flow.holes.iter().map(|hole| (hole.span.widened(0.0, beat), hole.count as f64)).collect()
}

/// None unless the gaps are multiples of one beat, as those of a sender on a clock are.
fn empty_slots(case: &Case, flow: &Flow) -> Option<Vec<(Span, f64)>> {
    let cadence = flow.cadence?;
    let mut times: Vec<_> = flow.crossings.iter().map(|crossing| crossing.at).collect();
    if cadence.bursts {
        times.dedup_by(|next, kept| *next - *kept < cadence.beat / 2.0);
    }
    let gaps = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let rough = median(gaps()).filter(|&gap| gap > 0.0)?;
    let beat = mean(gaps().filter(|gap| (gap / rough - 1.0).abs() < 0.4))?;
    let on_beat = share(gaps(), |gap| (gap / beat - (gap / beat).round().max(1.0)).abs() < 0.25);
    if on_beat < if flow.direction == Direction::Down { 0.7 } else { 0.9 } {
        return None;
    }
    let held: Spans = (flow.silences.iter().filter(|it| matches!(it.kind, SilenceKind::Held(_))))
        .map(|silence| silence.span.widened(-1e-6, -1e-6))
        .collect();
    let empty = times.windows(5).filter_map(|run| {
        // A packet that is only late leaves a long gap too, and then the next ones catch up.
        let slots =
            |from: usize, to: usize| ((run[to] - run[from]) / beat).round() - (to - from) as f64;
        let count = [slots(1, 2), slots(0, 2), slots(1, 3), slots(1, 4)]
            .into_iter()
            .fold(f64::MAX, f64::min);
        let span = Span::new(run[1], run[2]);
        (count >= 1.0 && !case.blind.touches(span) && !held.touches(span)).then_some((span, count))
    });
    Some(empty.collect())
}

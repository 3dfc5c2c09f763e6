//! Gaps in a steady stream. Skipped numbers after one mean that the path lost its packets, a clump
//! that the path held them, and neither that the sender stopped.

use super::cadence::usual_gap;
use super::{Cadence, Crossing, Flow, View};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{between, greatest, least, median, quantile};

/// A gap counts from this much longer than a beat.
const SHORTEST: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::doctor) enum SilenceKind {
    /// The path held packets, and let this many go at once.
    Held(usize),
    /// Nothing was sent. In a stream without numbers it may have been lost instead.
    Paused,
    /// The sender waited out its rate cap.
    Choked,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::doctor) struct Silence {
    pub span: Span,
    /// How much longer it was than the stream's own rhythm explains.
    pub excess: f64,
    pub kind: SilenceKind,
}

pub(super) fn find(flow: &Flow, blind: &Spans) -> Vec<Silence> {
    let Some(cadence) = flow.cadence else { return Vec::new() };
    let mut silences = if flow.departures.len() * 2 > flow.updates.len() {
        let mut silences = pauses(flow, cadence);
        silences.extend(holds(flow, cadence));
        silences
    } else {
        from_arrivals_alone(flow, cadence)
    };
    silences.retain(|silence| !blind.touches(silence.span));
    silences
}

fn threshold(beat: f64) -> f64 {
    SHORTEST.max(1.5 * beat)
}

/// Gaps in the times at which the updates left.
fn pauses(flow: &Flow, cadence: Cadence) -> Vec<Silence> {
    let gaps = flow.departures.windows(2).filter_map(|pair| {
        let (span, missing) = (Span::new(pair[0].0, pair[1].0), pair[1].1 - pair[0].1 - 1);
        let excess = span.length() - cadence.beat - missing as f64 * cadence.interval;
        // Among many lost updates, nobody can tell how they were spaced.
        let sure = excess >= threshold(cadence.beat) && excess >= span.length() / 2.0;
        sure.then(|| Silence { span, excess, kind: why_paused(flow, span, pair[0].1, pair[1].1) })
    });
    gaps.collect()
}

/// Gaps in arrival across which the transit time leaps, and then falls back.
fn holds(flow: &Flow, cadence: Cadence) -> Vec<Silence> {
    let crossings = &flow.crossings;
    let gaps: Vec<_> = crossings.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    let beat = usual_gap(&gaps).unwrap_or(0.0).max(cadence.beat);
    let leap = |pair: &[Crossing]| Some(pair[1].transit? - pair[0].transit?);
    let ordinary =
        quantile(crossings.windows(2).filter_map(leap).map(f64::abs), 0.75).unwrap_or(0.0);
    let held = crossings.windows(2).filter_map(|pair| {
        let span = Span::new(pair[0].at, pair[1].at);
        let excess = leap(pair)?.min(span.length());
        if excess < threshold(beat).max(3.0 * ordinary) {
            return None;
        }
        let after =
            between(crossings, |it| it.at, span.to, span.to + (excess / 2.0).max(2.0 * beat));
        let fall = pair[1].transit? - least(after.iter().filter_map(|it| it.transit))?;
        let clump = after.iter().take_while(|it| it.at - span.to < cadence.beat / 2.0).count();
        (fall >= excess / 2.0).then_some(Silence { span, excess, kind: SilenceKind::Held(clump) })
    });
    held.collect()
}

fn from_arrivals_alone(flow: &Flow, cadence: Cadence) -> Vec<Silence> {
    let crossings = &flow.crossings;
    // A sender under a cap can go faster than its usual pace, but no faster than it wants to.
    let quickest = flow.cap.as_ref().map_or(cadence.interval, |cap| cap.wanted_interval);
    let quickest = quickest.min(cadence.interval);
    // How many more packets follow the one at `start` than the time allows.
    let surplus = |start: usize, horizon: f64| {
        let run = crossings[start..].iter().take_while(|it| it.at - crossings[start].at <= horizon);
        let ahead =
            run.zip(0..).map(|(it, n)| f64::from(n) - (it.at - crossings[start].at) / quickest);
        greatest(ahead).unwrap_or(0.0)
    };
    let samples = (0..crossings.len()).step_by(1 + crossings.len() / 500);
    let ordinary =
        quantile(samples.map(|start| surplus(start, 4.0 * cadence.beat)), 0.85).unwrap_or(0.0);
    let spread = if cadence.bursts { 0.0 } else { ordinary * quickest };

    let holes: Vec<_> = flow.holes.iter().map(|hole| (hole.span.from, hole.count as f64)).collect();
    let silences = (1..crossings.len()).filter_map(|index| {
        let (before, after) = (crossings[index - 1], crossings[index]);
        let span = Span::new(before.at, after.at);
        if span.length() < cadence.beat + threshold(cadence.beat) {
            return None;
        }
        let nearby = between(&holes, |hole| hole.0, span.from - spread, span.from + spread);
        let stepped = (after.number - before.number - 1).max(0) as f64;
        let missing =
            if spread < quickest / 2.0 { stepped } else { nearby.iter().map(|it| it.1).sum() };
        let excess = span.length() - cadence.beat - missing * cadence.interval;
        // A sender that hears no acks may slow down, so that an outage skips fewer numbers than it should.
        let mostly_lost =
            excess < span.length() / 2.0 || (missing >= 4.0 && excess < 0.75 * span.length());
        if mostly_lost || excess < threshold(cadence.beat).max(2.0 * spread) {
            return None;
        }
        let clump = surplus(index, (span.length() / 2.0).min(1.0));
        // For the same reason, a stall's clump can be partial.
        let kind = if clump - ordinary >= (0.3 * excess / cadence.interval).clamp(1.1, 6.0) {
            SilenceKind::Held(clump.round() as usize + 1)
        } else if cadence.bursts || lasting_delay(crossings, index, quickest) >= 0.6 * excess {
            why_paused(flow, span, before.number, after.number)
        } else {
            return None;
        };
        Some(Silence { span, excess, kind })
    });
    silences.collect()
}

/// How much later than before the updates run from `index` on. A sender never makes up for a pause,
/// whereas jitter leaves the quickest packets on time.
fn lasting_delay(crossings: &[Crossing], index: usize, interval: f64) -> f64 {
    const AROUND: usize = 10;
    let first = crossings[index].number;
    let quickest = |run: &[Crossing]| {
        least(run.iter().map(|it| it.at - (it.number - first) as f64 * interval))
    };
    let before = quickest(&crossings[index.saturating_sub(AROUND)..index]);
    let after = quickest(&crossings[index..crossings.len().min(index + AROUND)]);
    after.zip(before).map_or(0.0, |(after, before)| after - before)
}

/// Whether a rate cap explains a pause between two updates.
fn why_paused(flow: &Flow, span: Span, before: i64, after: i64) -> SilenceKind {
    let place = |number| flow.updates.partition_point(|update| update.number < number);
    let (Some(last), Some(next), Some(cadence)) =
        (flow.updates.get(place(before)), flow.updates.get(place(after)), flow.cadence)
    else {
        return SilenceKind::Paused;
    };
    let unseen = flow.view == View::Arrivals && after - before > 1;
    let choked = match (next.choke, &flow.cap) {
        (Some(missed), cap) => {
            let wanted = cap.as_ref().map_or(cadence.beat, |cap| cap.wanted_interval);
            let was_choking = missed > 0.0 || last.choke > Some(0.0);
            f64::from(missed) * wanted >= (span.length() - cadence.beat) / 3.0
                || (unseen && was_choking)
        }
        // The size of an update that was lost is anybody's guess.
        (None, Some(cap)) => {
            let around = &flow.updates[place(before - 8)..place(after + 8)];
            let largest = greatest(around.iter().map(|update| update.bytes.into())).unwrap_or(0.0);
            let lost = if unseen {
                (after - before - 1) as f64 * cap.wait_after(2.0 * largest + flow.header_bytes)
            } else {
                0.0
            };
            span.length() <= cap.wait_after(f64::from(last.bytes) + flow.header_bytes) + lost
        }
        // One large transfer can meet a cap that play never does. The cap is above the usual rate.
        (None, None) => {
            let earlier = &flow.updates[place(before - 64)..=place(before)];
            let usual = median(earlier.iter().map(|update| update.bytes.into())).unwrap_or(0.0);
            let worth = f64::from(last.bytes) / usual.max(1.0) * cadence.interval;
            last.bytes >= 1_000 && worth >= 2.0 * span.length()
        }
    };
    if choked { SilenceKind::Choked } else { SilenceKind::Paused }
}

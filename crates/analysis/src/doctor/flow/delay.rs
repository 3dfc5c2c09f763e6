//! How the one-way delay changes. Only its changes mean anything, since the clocks differ.

use super::{Cadence, Flow};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{Point, between, buckets, greatest, mean, median, quantile, values};

/// Two clocks may drift apart this fast, in seconds a second, without it being called delay.
const DRIFT: f64 = 0.002;
/// Each bucket gives its least delay, which jitter and stalls do not raise.
const BUCKET: f64 = 0.25;
pub(in crate::doctor) const LEAST_RISE: f64 = 0.05;
/// How many updates ahead a late one is compared with.
const REACH: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::doctor) enum Basis {
    #[default]
    Unknown,
    /// The sender's stamps; or round trips, less the stamped way back.
    Stamps,
    /// Round trips, which do not tell the direction.
    RoundTrips,
    /// Arrival times against the rhythm of their numbers.
    Cadence,
}

#[derive(Clone, Debug, Default)]
pub(in crate::doctor) struct Delays {
    pub basis: Basis,
    /// How much later each packet was than its neighbours, in the order of time.
    pub wobble: Vec<Point>,
    /// Lasting rises.
    pub rises: Vec<Rise>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::doctor) struct Rise {
    pub span: Span,
    pub peak: f64,
    /// It built up or swayed, as a queue does. A change of route is one clean step.
    pub gradual: bool,
    pub drained: bool,
}

impl Delays {
    pub(super) fn of(flow: &Flow, blind: &Spans) -> Self {
        if !flow.view.sees_arrivals() {
            return Self::default();
        }
        let transits = flow.crossings.iter().filter_map(|it| Some((it.at, it.transit?)));
        let transits: Vec<_> = transits.collect();
        match flow.cadence {
            _ if transits.len() * 2 > flow.crossings.len() => {
                Self::measured(&transits, Basis::Stamps, blind)
            }
            Some(cadence) if !cadence.bursts => Self::from_cadence(flow, cadence, blind),
            _ => Self::default(),
        }
    }

    /// From delays that were measured, in the order of time.
    pub fn measured(delays: &[Point], basis: Basis, blind: &Spans) -> Self {
        let floor = buckets(delays, BUCKET, 0.0);
        let (past, future) = (above_least(floor.iter().copied()), above_future_least(&floor));
        let lifted = floor.iter().zip(past.iter().zip(&future));
        let lifted: Vec<_> =
            lifted.map(|(point, (past, future))| (point.0, past.max(*future))).collect();
        let middles = buckets(delays, 2.0 * BUCKET, 0.5);
        let wobble = delays.iter().filter(|point| !blind.contains(point.0)).map(|&(at, delay)| {
            let bucket = middles.partition_point(|middle| middle.0 <= at).saturating_sub(1);
            (at, delay - middles[bucket].1)
        });
        Self { basis, wobble: wobble.collect(), rises: rises(&lifted, blind) }
    }

    /// A sender that skips a beat makes all later packets late for good. Only the path makes one late
    /// and lets the next ones catch up.
    fn from_cadence(flow: &Flow, cadence: Cadence, blind: &Spans) -> Self {
        let updates = &flow.updates;
        let interval = match &flow.cap {
            // The true interval is unknown, and too short a one only hides jitter.
            Some(_) => {
                quantile(updates.windows(2).map(|it| it[1].at - it[0].at), 0.02).unwrap_or(0.0)
            }
            None => cadence.interval,
        };
        let wobble =
            updates.windows(REACH + 1).filter(|run| !blind.contains(run[0].at)).map(|run| {
                let due = |place: usize| {
                    run[place].at - (run[place].number - run[0].number) as f64 * interval
                };
                (
                    run[0].at,
                    greatest((0..=REACH).map(|place| run[0].at - due(place))).unwrap_or(0.0),
                )
            });
        let mut wobble: Vec<_> = wobble.collect();
        wobble.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rises = flow.cap.is_none().then(|| bumps(flow, cadence, blind)).flatten();
        Self { basis: Basis::Cadence, wobble, rises: rises.unwrap_or_default() }
    }
}

/// The times when arrivals fell behind the sender's clock, and caught up again.
fn bumps(flow: &Flow, cadence: Cadence, blind: &Spans) -> Option<Vec<Rise>> {
    let (interval, agreement) = clock_interval(flow, cadence)?;
    let first = flow.updates[0].number;
    let drift =
        flow.crossings.iter().map(|it| (it.at, it.at - (it.number - first) as f64 * interval));
    let floor = buckets(&drift.collect::<Vec<_>>(), BUCKET, 0.0);
    let (past, future) = (above_least(floor.iter().copied()), above_future_least(&floor));
    let bumps = floor.iter().zip(past.iter().zip(&future));
    let bumps: Vec<_> = bumps.map(|(point, (past, future))| (point.0, past.min(*future))).collect();
    let mut rises = rises(&bumps, blind);

    // A sender that skips beats has no exact interval, and slowly wanders about any guess at one.
    let risen =
        rises.iter().map(|rise| rise.span.length()).sum::<f64>() / Span::of(&bumps).length();
    if agreement < 0.6 * (1.0 - risen) {
        for rise in &mut rises {
            let during = between(&bumps, |it| it.0, rise.span.from, rise.span.to + 1.0);
            rise.gradual &= during.windows(3).any(|run| run[0].1 - run[2].1 > 1.5 * LEAST_RISE);
        }
    }
    Some(rises)
}

/// The exact interval of a sender that runs on a clock: the one on which many seconds agree. And
/// what share of them do.
fn clock_interval(flow: &Flow, cadence: Cadence) -> Option<(f64, f64)> {
    let stride = ((1.0 / cadence.interval) as usize).max(10);
    let seconds = flow.updates.windows(stride + 1).step_by(stride / 8);
    let paces = seconds
        .map(|run| (run[stride].at - run[0].at) / (run[stride].number - run[0].number) as f64);
    let mut paces: Vec<_> = paces.filter(|pace| pace.is_finite()).collect();
    paces.sort_by(f64::total_cmp);
    let near = |pace: f64| between(&paces, |&it| it, pace * 0.993, pace * 1.007);
    let agreeing = paces.iter().map(|&pace| near(pace)).max_by_key(|near| near.len())?;
    // Without numbers, seconds may also agree on how many updates they lack.
    let is_whole = |pace: &f64| flow.numbered || *pace < 1.015 * cadence.interval;
    let agreement = agreeing.len() as f64 / paces.len() as f64;
    let pace =
        mean(agreeing.iter().copied()).filter(|pace| agreement >= 0.125 && is_whole(pace))?;
    Some((pace, agreement))
}

/// How far each point is above the least before it, beyond what drift explains.
fn above_least(points: impl Iterator<Item = Point>) -> Vec<f64> {
    let lifted = points.scan(None, |floor: &mut Option<Point>, (at, value)| {
        let least =
            floor.map_or(value, |(then, least)| value.min(least + DRIFT * (at - then).abs()));
        *floor = Some((at, least));
        Some(value - least)
    });
    lifted.collect()
}

fn above_future_least(points: &[Point]) -> Vec<f64> {
    above_least(points.iter().rev().copied()).into_iter().rev().collect()
}

fn rises(lifted: &[Point], blind: &Spans) -> Vec<Rise> {
    let end = Span::of(lifted).to;
    let rises = runs(lifted, 0.0, |lift| lift > LEAST_RISE / 2.0).into_iter().filter_map(|run| {
        let span = Span::of(run).widened(BUCKET, BUCKET);
        let lasts = !runs(run, 2.9 * BUCKET, |lift| lift >= LEAST_RISE).is_empty();
        let level = median(values(run))?;
        // The buckets in which it begins and ends may hold either side of a step.
        let inner = run.get(1..run.len() - 1).filter(|inner| inner.len() > 1)?;
        let swayed =
            values(inner).filter(|lift| (lift - level).abs() > (0.3 * level).max(0.02)).count();
        (lasts && blind.overlap(span) < span.length() / 2.0).then_some(Rise {
            span: Span::new(span.from.max(lifted[0].0), span.to),
            peak: greatest(values(run))?,
            gradual: swayed >= 2.max(inner.len() / 100),
            drained: span.to <= end,
        })
    });
    rises.collect()
}

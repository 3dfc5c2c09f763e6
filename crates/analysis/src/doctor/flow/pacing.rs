//! What the spacing of updates owes to their sizes. A sender at its rate cap waits in proportion to
//! the packet that it has just sent. A bottleneck delays each packet in proportion to its own size.

use std::ops::Range;

use super::{Flow, Hole, View};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{between, fit, mean, median, pieces, quantile, share};

const WINDOW: usize = 200;
/// Standard errors by which a correlation must stand out.
const SURE: f64 = 4.0;
const BY_LUCK: f64 = 1e-4;
/// Healthy play loses a percent or two of its updates to an odd large packet.
const LEAST_SLIP: f64 = 0.05;
const LEAST_SLIP_IN_A_WINDOW: f64 = 0.12;

#[derive(Clone, Copy)]
struct Step {
    at: f64,
    gap: f64,
    /// The sizes of the update before the gap and of the one after it, headers included.
    before: f64,
    own: f64,
}

/// A sender's rate cap, as far as spacing shows it.
#[derive(Clone, Debug)]
pub(in crate::doctor) struct Cap {
    pub spans: Spans,
    /// Bytes a second, headers included.
    pub rate: f64,
    /// The interval after a small packet, which is near the one that the sender wants.
    pub wanted_interval: f64,
    pub mean_interval: f64,
}

impl Cap {
    pub(super) fn of(flow: &Flow, blind: &Spans) -> Option<Self> {
        let cadence = flow.cadence.filter(|cadence| !cadence.bursts)?;
        let stamped = flow.view == View::Arrivals && flow.departures.len() == flow.updates.len();
        let pairs = flow.updates.windows(2).filter(|pair| pair[1].number - pair[0].number == 1);
        let steps =
            pairs.filter(|pair| !pair[0].lost || flow.view != View::Arrivals).map(|pair| Step {
                at: pair[1].at,
                gap: match (pair[0].far, pair[1].far) {
                    (Some(before), Some(own)) if stamped => own - before,
                    _ => pair[1].at - pair[0].at,
                },
                before: f64::from(pair[0].bytes) + flow.header_bytes,
                own: f64::from(pair[1].bytes) + flow.header_bytes,
            });
        // Packets that left together, such as an ack and the data behind it, were not paced.
        let least_gap = if flow.departures.is_empty() { f64::MIN } else { cadence.beat / 10.0 };
        let steps = steps.filter(|step| step.gap > least_gap);
        let steps: Vec<_> =
            steps.filter(|it| !blind.touches(Span::new(it.at - it.gap, it.at))).collect();
        let whole = Self::within(&steps, LEAST_SLIP).or_else(|| Self::by_exceptions(&steps));
        whole.or_else(|| {
            let is_capped =
                |window: &&[Step]| Self::within(window, LEAST_SLIP_IN_A_WINDOW).is_some();
            let capped: Vec<_> = pieces(&steps, WINDOW).filter(is_capped).collect();
            let spans = Spans::joined(capped.iter().map(|window| span_of(window)), 1.0);
            Some(Self { spans, ..Self::within(&capped.concat(), LEAST_SLIP)? })
        })
    }

    fn within(steps: &[Step], least_slip: f64) -> Option<Self> {
        let calm = without_extremes(steps)?;
        let (with_before, with_own) = partial_correlations(&calm)?;
        let sure = with_before * (calm.len() as f64).sqrt() > SURE;
        if !sure || with_before < 2.0 * with_own {
            return None;
        }
        let mean_interval = mean(calm.iter().map(|step| step.gap))?;
        // The fewer the packets that fit in one interval, the smaller the share that shows it.
        let after_small = |share: f64| {
            let small = quantile(calm.iter().map(|step| step.before), share)?;
            let gaps: Vec<_> =
                calm.iter().filter(|it| it.before <= small).map(|it| it.gap).collect();
            mean(gaps.iter().copied()).filter(|_| gaps.len() >= 12)
        };
        let wanted_interval =
            [0.05, 0.1, 0.3].into_iter().filter_map(after_small).reduce(f64::min)?;
        let is_long = |step: &&Step| step.gap > 1.25 * wanted_interval;
        let large = quantile(calm.iter().map(|step| step.before), 0.9)?;
        let after_large = mean(calm.iter().filter(|it| it.before >= large).map(|it| it.gap))?;
        if 1.0 - wanted_interval / mean_interval < least_slip || after_large < 1.2 * wanted_interval
        {
            return None;
        }
        let rates = steps.iter().filter(is_long).map(|step| step.before / step.gap);
        Some(Self {
            spans: [span_of(steps)].into_iter().collect(),
            rate: quantile(rates, 0.85)?,
            wanted_interval,
            mean_interval,
        })
    }

    /// Updates of nearly one size all wait the same number of ticks, which looks like a low update
    /// rate. But the few smallest wait a tick less, or the few largest a tick more.
    fn by_exceptions(steps: &[Step]) -> Option<Self> {
        let usual = median(steps.iter().map(|step| step.gap))?;
        let rate_after = |exceptions: &[Step], wait: f64| {
            median(exceptions.iter().map(|step| step.before / wait))
        };
        let (wanted_interval, rate) = match exceptions(steps, usual, 0.4..0.8, -1.0) {
            Some(sooner) => {
                let wanted = median(sooner.iter().map(|step| step.gap))?;
                (wanted, rate_after(&sooner, wanted)?)
            }
            None => {
                let later = exceptions(steps, usual, 1.2..1.65, 1.0)?;
                let tick = median(later.iter().map(|step| step.gap - usual))?;
                let rate = rate_after(&later, usual)?;
                // A low update rate meets its cap too, but only with packets far larger than usual.
                if rate_after(steps, usual)? < 0.55 * rate {
                    return None;
                }
                (usual - tick, rate)
            }
        };
        let spans = [span_of(steps)].into_iter().collect();
        Some(Self { spans, rate, wanted_interval, mean_interval: usual })
    }

    /// The longest that the cap can make the sender wait after an update of this size, headers
    /// included.
    pub fn wait_after(&self, bytes: f64) -> f64 {
        1.3 * bytes / self.rate + self.wanted_interval
    }
}

/// The steps whose gaps are these multiples of the `usual` one and that follow the largest updates,
/// or with a negative `sign` the smallest. None unless most such gaps do, far beyond chance.
fn exceptions(steps: &[Step], usual: f64, multiples: Range<f64>, sign: f64) -> Option<Vec<Step>> {
    let odd: Vec<_> = steps.iter().filter(|it| multiples.contains(&(it.gap / usual))).collect();
    let tail = (1.5 * odd.len() as f64 / steps.len() as f64).clamp(0.08, 0.3);
    let edge = quantile(steps.iter().map(|step| sign * step.before), 1.0 - tail)?;
    let chance = share(steps, |step| sign * step.before >= edge);
    let hits: Vec<_> = odd.iter().filter(|it| sign * it.before >= edge).map(|&&it| it).collect();
    let by_own_size = odd.iter().filter(|step| sign * step.own >= edge).count();
    // The logarithm of a bound on the chance of so many hits.
    let luck: f64 =
        (0..hits.len()).map(|n| (chance * (odd.len() - n) as f64 / (n + 1) as f64).ln()).sum();
    if hits.len() < 3 || 2 * hits.len() < odd.len() {
        return None;
    }
    // Where wobble blurs the edge, their mean rank still stands out.
    let mut sizes: Vec<_> = steps.iter().map(|step| sign * step.before).collect();
    sizes.sort_by(f64::total_cmp);
    let rank = |size: f64| {
        let below =
            sizes.partition_point(|&it| it < size) + sizes.partition_point(|&it| it <= size);
        below as f64 / (2 * sizes.len()) as f64
    };
    let lead = mean(odd.iter().map(|step| rank(sign * step.before)))? - 0.5;
    let is_sure = luck < BY_LUCK.ln() || lead * (12.0 * odd.len() as f64).sqrt() > SURE;
    // Sizes run in streaks, so their own may be as odd. But a bottleneck's gaps keep to no ticks.
    let ticks = usual / (median(hits.iter().map(|step| step.gap))? - usual).abs();
    let is_whole = |ticks: f64| (ticks - ticks.round()).abs() < 0.3;
    let on_ticks =
        is_whole(ticks) && share(steps, |step| is_whole(step.gap / usual * ticks.round())) >= 0.9;
    (is_sure && (hits.len() > by_own_size || on_ticks)).then_some(hits)
}

/// When arrivals were spaced by their own sizes, and at how many bytes a second.
pub(in crate::doctor) fn size_spaced(flow: &Flow) -> Option<(Spans, f64)> {
    flow.cadence.filter(|cadence| !cadence.bursts && flow.view.sees_arrivals())?;
    let steps = flow.crossings.windows(2).map(|pair| Step {
        at: pair[1].at,
        gap: pair[1].at - pair[0].at,
        before: pair[0].bytes + flow.header_bytes,
        own: pair[1].bytes + flow.header_bytes,
    });
    let steps: Vec<_> = steps.collect();
    let rate_of = |steps: &[Step]| median(steps.iter().map(|it| it.own / it.gap));
    let is_spaced = |window: &&[Step]| {
        let judge = || {
            let calm = without_extremes(window)?;
            let (with_before, with_own) = partial_correlations(&calm)?;
            if with_own <= 0.6 || with_own <= 2.0 * with_before {
                return None;
            }
            // In proportion, and not as when an update grows with the time since the one before.
            let (slope, _) = fit(calm.iter().map(|step| (step.own, step.gap)))?;
            Some((0.6..1.4).contains(&(slope * rate_of(&calm)?)))
        };
        window.len() >= WINDOW / 4 && judge() == Some(true)
    };
    let spaced: Vec<_> = pieces(&steps, WINDOW / 3).filter(is_spaced).collect();
    let spans = Spans::joined(spaced.iter().map(|window| span_of(window)), 1.0);
    Some((spans, rate_of(&spaced.concat())?))
}

/// When updates went missing and left no gap, because those behind them were queued already.
pub(in crate::doctor) fn overflowing(flow: &Flow) -> Spans {
    let is_plain = flow.cadence.is_some_and(|it| !it.bursts) && flow.cap.is_none();
    let is_dense = |holes: &&[Hole]| is_plain && flow.view.sees_arrivals() && holes.len() >= 10;
    let spells = flow.holes.chunk_by(|a, b| b.span.from - a.span.to < 1.0);
    let spells = spells.flat_map(|spell| pieces(spell, 20)).filter(is_dense).filter_map(|holes| {
        let span = Span::new(holes[0].span.from, holes[holes.len() - 1].span.to);
        let crossings = between(&flow.crossings, |it| it.at, span.from, span.to);
        let gaps = |across_a_hole: bool| {
            let pairs = crossings.windows(2);
            let pairs = pairs.filter(move |it| (it[1].number - it[0].number > 1) == across_a_hole);
            pairs.map(|pair| pair[1].at - pair[0].at)
        };
        let usual = median(gaps(false))?;
        (share(gaps(true), |gap| (0.6..1.4).contains(&(gap / usual))) >= 0.75).then_some(span)
    });
    Spans::joined(spells, 1.0)
}

fn span_of(steps: &[Step]) -> Span {
    steps.first().zip(steps.last()).map(|(a, b)| Span::new(a.at, b.at)).unwrap_or_default()
}

/// Clips each column, so that a hitch or one huge packet does not decide.
fn without_extremes(steps: &[Step]) -> Option<Vec<Step>> {
    let longest = quantile(steps.iter().map(|step| step.gap), 0.97)?;
    let largest = quantile(steps.iter().map(|step| step.own), 0.97)?;
    let clip = |step: &Step| Step {
        gap: step.gap.min(longest),
        before: step.before.min(largest),
        own: step.own.min(largest),
        ..*step
    };
    Some(steps.iter().map(clip).collect())
}

/// The correlation of the gap with each of the two sizes, with the other held still. Sizes run in
/// streaks, so each plain correlation would show in the other.
fn partial_correlations(steps: &[Step]) -> Option<(f64, f64)> {
    // One pass, with sums taken from the first step so that they stay small.
    let (first, count) = (steps.first()?, steps.len() as f64);
    let (mut sums, mut products) = ([0.0f64; 3], [[0.0f64; 3]; 3]);
    for step in steps {
        let columns = [step.gap - first.gap, step.before - first.before, step.own - first.own];
        for (row, value) in columns.into_iter().enumerate() {
            sums[row] += value;
            (0..=row).for_each(|other| products[row][other] += value * columns[other]);
        }
    }
    let covariance = |a: usize, b: usize| products[a][b] - sums[a] * sums[b] / count;
    let correlation =
        |a, b| crate::ratio(covariance(a, b), (covariance(a, a) * covariance(b, b)).sqrt());
    let (before, own, sizes) = (correlation(1, 0)?, correlation(2, 0)?, correlation(2, 1)?);
    let partial = |one: f64, other: f64| {
        crate::ratio(one - other * sizes, ((1.0 - other * other) * (1.0 - sizes * sizes)).sqrt())
    };
    Some((partial(before, own).unwrap_or(0.0), partial(own, before).unwrap_or(0.0)))
}

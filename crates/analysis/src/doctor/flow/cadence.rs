//! The rhythm of a stream, from which the thresholds of the timing rules come.

use super::Flow;
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{between, mean, median, quantile, share};

/// Slower streams are keep-alives, not play.
const SLOWEST_BEAT: f64 = 0.3;
const FEWEST_GAPS: usize = 20;
/// Intervals are measured across this many updates, which evens out jitter.
const STRIDE: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(in crate::doctor) struct Cadence {
    /// The usual time for each sequence number.
    pub interval: f64,
    /// The usual time from one packet, or one burst of them, to the next.
    pub beat: f64,
    /// The sender keeps its beat, and puts more than one packet on it.
    pub bursts: bool,
}

impl Cadence {
    /// None for a stream that is idle, or comes in fits as a download does.
    pub(super) fn of(flow: &Flow, blind: &Spans) -> Option<Self> {
        let stamped = flow.departures.len() * 2 > flow.updates.len();
        let seen: Vec<_> = flow.updates.iter().map(|update| (update.at, update.number)).collect();
        let numbered = if stamped { &flow.departures } else { &seen };
        let sighted = |from: f64, to: f64| !blind.touches(Span::new(from, to));
        let strides = numbered.windows(STRIDE + 1).filter(|run| sighted(run[0].0, run[STRIDE].0));
        let interval = median(
            strides
                .map(|run| (run[STRIDE].0 - run[0].0) / (run[STRIDE].1 - run[0].1).max(1) as f64),
        )?;

        let mut times: Vec<_> = numbered.iter().map(|&(time, _)| time).collect();
        times.sort_by(f64::total_cmp);
        let gaps = times.windows(2).filter(|pair| sighted(pair[0], pair[1]));
        let gaps: Vec<_> = gaps.map(|pair| pair[1] - pair[0]).collect();
        let usual = usual_gap(&gaps)?;
        let mean_interval =
            gaps.iter().filter(|&&gap| gap <= 4.0 * usual).sum::<f64>() / gaps.len() as f64;
        let has_one_a_beat_before = |&time: &f64| {
            !between(&times, |&it| it, time - 1.2 * usual, time - 0.8 * usual).is_empty()
        };
        // A rate cap or a bottleneck also makes the usual gap longer than the interval.
        let bursts = interval < 0.9 * usual
            && share(&gaps, |&gap| gap < usual / 4.0) >= 0.05
            && share(&times, has_one_a_beat_before) >= 0.75;
        // Without numbers, missing updates stretch the strides, and leave most single gaps alone.
        let single = mean(gaps.iter().copied().filter(|gap| (gap / usual - 1.0).abs() < 0.4))?;
        let interval = if flow.numbered { interval } else { interval.min(single) };
        let (interval, beat) = if bursts { (mean_interval, usual) } else { (interval, interval) };

        let in_rhythm = gaps.iter().filter(|&&gap| gap <= (4.0 * beat).max(0.1)).sum::<f64>();
        let steady = gaps.len() >= FEWEST_GAPS && in_rhythm >= 0.6 * gaps.iter().sum::<f64>();
        (steady && interval > 0.0 && (0.002..=SLOWEST_BEAT).contains(&beat)).then_some(Self {
            interval,
            beat,
            bursts,
        })
    }
}

/// The median gap, where those within a burst do not count.
pub(super) fn usual_gap(gaps: &[f64]) -> Option<f64> {
    let long = quantile(gaps.iter().copied(), 0.95)?;
    median(gaps.iter().copied().filter(|&gap| gap > long / 8.0))
}

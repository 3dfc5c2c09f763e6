//! How a counter moves with time.

use tickscope_model::Micros;

use crate::layout::counter::Mark;
use crate::layout::quantile;

/// The stretches of a sample that are timed. More would not move their median.
const STRETCHES: usize = 96;

#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// The usual time for one number.
    pub interval: Micros,
    /// By how much the time from one datagram to the next usually differs from the usual.
    pub wobble: Micros,
    /// The time for many numbers varies by much more than that for a few. A tick's cannot, since it is
    /// tied to a clock, and the path's jitter does not add up.
    pub wanders: bool,
    /// Over a second or so, it keeps to one rate.
    pub is_steady: bool,
    /// Most datagrams also come one interval after the last.
    pub is_even: bool,
}

impl Pace {
    pub fn of(marks: &[Mark]) -> Self {
        const FEW: usize = 3;
        const MANY: usize = 48;
        /// Over 48 numbers, a sender with random gaps deviates by 10% of the time.
        const STEADY_PERCENT: i64 = 5;
        let many = MANY.min(marks.len() / 3).max(1);
        let [one, few, long] = [1, FEW, many].map(|numbers| Stretch::of(marks, numbers));
        let interval = long.time / many as i64;
        Self {
            interval,
            wobble: one.deviation,
            wanders: many == MANY
                && long.deviation > few.deviation * 2
                && long.deviation * 3 > interval,
            is_steady: long.deviation * 100 <= long.time * STEADY_PERCENT,
            is_even: one.deviation * 8 <= interval && (one.time - interval).abs() * 8 <= interval,
        }
    }

    /// Whether two counters are too different in pace to be one tick.
    pub fn differs_from(self, other: Self) -> bool {
        (self.interval - other.interval).abs() * 10 > self.interval.max(other.interval)
    }
}

/// The median time for so many numbers, and the median deviation from it.
struct Stretch {
    time: Micros,
    deviation: Micros,
}

impl Stretch {
    fn of(marks: &[Mark], numbers: usize) -> Self {
        // An odd stride does not fall in step with a sender of pairs.
        let stretches = marks.windows(numbers + 1).step_by((marks.len() / STRETCHES) | 1);
        let time = |marks: &[Mark]| {
            let (first, last) = (marks[0], marks[numbers]);
            (last.time - first.time) * numbers as i64 / (last.count - first.count)
        };
        let mut times: Vec<_> = stretches.map(time).collect();
        let time = quantile(&mut times, 0.5).unwrap_or_default();
        times.iter_mut().for_each(|each| *each = (*each - time).abs());
        Self { time, deviation: quantile(&mut times, 0.5).unwrap_or_default() }
    }
}

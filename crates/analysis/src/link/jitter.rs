//! Jitter: the change in transit time from one update to the next, as in RFC 3550.

use tickscope_model::Micros;

use crate::meaning::CLOCK_STEP;

/// A change is sudden if it is above this, and this many times the usual one.
const SUDDEN: Micros = Micros::from_millis(20);
const SUDDEN_FACTOR: i64 = 10;
/// After a step, the next change is within this and four times the usual one. A queue that drains
/// moves each packet by the sender's interval, which is 7.8 ms in the fastest games.
const SETTLED: Micros = Micros::from_millis(2);

/// Turns transit times into samples of jitter.
///
/// A sudden change that stays is a step of a clock or a new route, and no jitter. One that the next
/// packet starts to undo is a delay. So a sudden change is held until the next packet shows which.
#[derive(Clone, Debug, Default)]
pub struct Jitter {
    transit: Option<Micros>,
    /// The running mean of the samples.
    usual: Micros,
    held: Option<Held>,
}

#[derive(Clone, Copy, Debug)]
struct Held {
    change: Micros,
    /// It followed another sudden change, so it is no step.
    is_delay: bool,
}

impl Jitter {
    /// Takes the next update's time of arrival less its time of sending, on any two clocks.
    #[inline]
    pub fn add(&mut self, transit: Micros) -> Option<Micros> {
        let change = (transit - self.transit.replace(transit)?).abs();
        if change >= CLOCK_STEP {
            return None;
        }
        let is_settled = change <= SETTLED + self.usual * 4;
        let is_sudden = change > SUDDEN.max(self.usual * SUDDEN_FACTOR);
        let sample = match self.held.take() {
            Some(held) if held.is_delay || !is_settled => {
                self.held = is_sudden.then_some(Held { change, is_delay: true });
                held.change
            }
            None if is_sudden => {
                self.held = Some(Held { change, is_delay: false });
                return None;
            }
            _ => change,
        };
        self.usual += (sample - self.usual) / 16;
        Some(sample)
    }

    /// Records are missing, so the next transit time is not compared with the last.
    pub fn interrupt(&mut self) {
        (self.transit, self.held) = (None, None);
    }
}

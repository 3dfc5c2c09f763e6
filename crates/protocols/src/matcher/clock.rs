//! A sender's clock, without its wraps.

use tickscope_model::{Micros, Sequence};

#[derive(Default)]
pub(crate) struct Clock {
    last: Option<LastReading>,
}

#[derive(Clone, Copy)]
struct LastReading {
    time: Micros,
    on_wire: Sequence,
    steps: i64,
}

impl Clock {
    /// A narrow clock can go right round between two readings, so the capture's clock settles how often.
    pub fn read(&mut self, time: Micros, on_wire: Sequence, per_second: u32) -> Micros {
        let per_micro = f64::from(per_second.max(1)) / 1e6;
        let steps = self.last.map_or(on_wire.value() as i64, |last| {
            let expected = ((time - last.time).0 as f64 * per_micro) as i64;
            let surprise = on_wire.since(last.on_wire.advanced(expected));
            last.steps.saturating_add(expected).saturating_add(surprise)
        });
        self.last = Some(LastReading { time, on_wire, steps });
        Micros((steps as f64 / per_micro).round() as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_of_16_bits_goes_round_in_a_silence() {
        let mut clock = Clock::default();
        let first = clock.read(Micros::ZERO, 65_000u16.into(), 1_000);
        let later =
            clock.read(Micros::from_secs(100), ((65_000 + 100_020u32) as u16).into(), 1_000);
        assert_eq!(later - first, Micros::from_millis(100_020));
    }
}

use std::ops::RangeInclusive;

use tickscope_model::Micros;

use crate::in_ticks;

/// An error of more ticks than this is jumped over, not steered away.
const JUMP_TICKS: f64 = 10.0;
/// The change of speed for each tick of error.
const GAIN: f64 = 0.1;
/// The weight of a new observation.
const SMOOTHING: f64 = 1.0 / 8.0;
/// Observations far from the estimate are believed once they have agreed for this long. The clump
/// after a stall does not last; a new route or a server that lost time does.
const STEP_PERSISTS: Micros = Micros::from_millis(100);

/// A client's clock, in ticks, that keeps a chosen distance from the server's by running a little
/// fast or slow.
///
/// Each observation pairs a local time with a server tick, so none depends on how the clock has been
/// steered since, and a long round trip cannot make it overshoot.
#[derive(Clone, Debug)]
pub struct SteeredClock {
    tick: Micros,
    speeds: RangeInclusive<f64>,
    /// The server's tick minus the local time in ticks.
    offset: Option<f64>,
    /// The time and offset of the first of a run of observations far from the estimate.
    step: Option<(Micros, f64)>,
    /// The local time of the last reading, and the reading.
    last: Option<(Micros, f64)>,
}

impl SteeredClock {
    /// The clock that inputs are stamped by. Observe when a packet was sent and the tick on which the
    /// server read it; lead by the target margin.
    pub fn for_commands(tick: Micros) -> Self {
        Self { tick, speeds: 0.9..=1.1, offset: None, step: None, last: None }
    }

    /// The clock that other entities are drawn by. Observe when a snapshot arrived and its tick; lead
    /// by minus the lerp.
    pub fn for_view(tick: Micros) -> Self {
        Self { speeds: 0.85..=1.1, ..Self::for_commands(tick) }
    }

    /// The local time `at` corresponds to `server_tick`, which must not wrap.
    pub fn observe(&mut self, at: Micros, server_tick: f64) {
        let observed = server_tick - in_ticks(at, self.tick);
        let offset = self.offset.get_or_insert(observed);
        if (observed - *offset).abs() <= JUMP_TICKS {
            *offset += (observed - *offset) * SMOOTHING;
            self.step = None;
            return;
        }
        match self.step {
            Some((since, first)) if (observed - first).abs() <= JUMP_TICKS => {
                if at - since >= STEP_PERSISTS {
                    (*offset, self.step) = (observed, None);
                }
            }
            _ => self.step = Some((at, observed)),
        }
    }

    /// Runs the clock to `now`, steering it to `lead` ticks ahead of what was observed, and reads it.
    /// There is no reading before the first observation.
    pub fn advance(&mut self, now: Micros, lead: f64) -> Option<f64> {
        let target = in_ticks(now, self.tick) + self.offset? + lead;
        let reading = match self.last {
            Some((then, reading)) => {
                let elapsed = in_ticks(now - then, self.tick).max(0.0);
                let error = target - (reading + elapsed);
                let speed = (1.0 + GAIN * error).clamp(*self.speeds.start(), *self.speeds.end());
                let is_far = error.abs() > JUMP_TICKS || elapsed > JUMP_TICKS;
                if is_far { target } else { reading + elapsed * speed }
            }
            None => target,
        };
        self.last = Some((now, reading));
        Some(reading)
    }

    /// Runs the clock to `now` with no steering, as a game without clock correction does: it drifts,
    /// and after a freeze it resumes from where it stopped. `lead` only places the first reading.
    pub fn coast(&mut self, now: Micros, lead: f64) -> Option<f64> {
        let Some((then, reading)) = &mut self.last else {
            return self.advance(now, lead);
        };
        let elapsed = in_ticks(now - *then, self.tick).max(0.0);
        *reading += if elapsed > JUMP_TICKS { 1.0 } else { elapsed };
        *then = now;
        Some(*reading)
    }
}

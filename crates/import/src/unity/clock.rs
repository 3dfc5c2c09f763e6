//! Puts ticks and the local time of day on one line of time.

use tickscope_model::Micros;

use super::words::ticks_between;

const HOUR: Micros = Micros::from_secs(3600);

/// The time of day that `text` starts with, as `[2025-01-31 23:59:59.999]`, and the rest.
pub(super) fn stamp(text: &str) -> Option<(Micros, &str)> {
    const SHAPE: &[u8] = b"[0000-00-00 00:00:00.000]";
    let (stamp, rest) = text.split_at_checked(SHAPE.len())?;
    let fits = |(byte, &shape): (u8, &u8)| byte == shape || shape == b'0' && byte.is_ascii_digit();
    if !stamp.bytes().zip(SHAPE).all(fits) {
        return None;
    }
    let field = |at: usize, digits: usize| stamp[at..at + digits].parse::<i64>().ok();
    // With years that begin in March, the leap day comes last.
    let months = field(1, 4)? * 12 + field(6, 2)? - 3;
    let (year, month) = (months / 12, months % 12);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    let hours = (days + field(9, 2)?) * 24 + field(12, 2)?;
    let seconds = (hours * 60 + field(15, 2)?) * 60 + field(18, 2)?;
    Some((Micros::from_millis(seconds * 1000 + field(21, 3)?), rest))
}

/// The time at one end, from 0 at its first record.
pub(super) struct Clock {
    tick_seconds: f64,
    pub now: Micros,
    /// A time, and the tick that was running then.
    anchor: Option<(Micros, u32)>,
    /// The newest time of day, its time here, and its tick.
    stamped: Option<(Micros, Micros, Option<u32>)>,
    /// The ticks and the time that have passed between stamps.
    passed: (i64, Micros),
}

impl Clock {
    pub fn new(tick_seconds: f64) -> Self {
        let (now, passed) = (Micros::ZERO, (0, Micros::ZERO));
        Self { tick_seconds, now, anchor: None, stamped: None, passed }
    }

    /// Moves on to a record that has only a tick, counting from the last that had a time too.
    pub fn at_tick(&mut self, tick: Option<u32>) -> Micros {
        let Some(tick) = tick else { return self.now };
        let (time, anchor) = *self.anchor.get_or_insert((self.now, tick));
        let time =
            time + Micros::from_secs_f64(ticks_between(anchor, tick) as f64 * self.tick_seconds);
        if (-Micros::SECOND..HOUR).contains(&(time - self.now)) {
            self.now = self.now.max(time);
        } else {
            self.anchor = Some((self.now, tick));
        }
        self.now
    }

    /// Moves on to a record that has a time of day.
    pub fn at_stamp(&mut self, stamp: Micros, tick: Option<u32>) -> Micros {
        // Summer time and a clock that is set would otherwise pass for a stall.
        let steady = Micros::ZERO..HOUR - Micros::from_secs(60);
        match self.stamped.filter(|&(before, ..)| steady.contains(&(stamp - before))) {
            Some((before, time, earlier)) => {
                self.now = time + (stamp - before);
                if let (Some(earlier), Some(tick)) = (earlier, tick) {
                    self.passed.0 += ticks_between(earlier, tick);
                    self.passed.1 += stamp - before;
                }
            }
            None => self.now = self.at_tick(tick),
        }
        self.stamped = Some((stamp, self.now, tick));
        self.anchor = tick.map(|tick| (self.now, tick));
        self.now
    }

    /// The ticks a second that the stamps show, if that is far from the rate that was assumed.
    pub fn other_rate(&self) -> Option<f64> {
        let (ticks, time) = self.passed;
        let rate = (time >= Micros::from_secs(2)).then(|| ticks as f64 / time.as_secs_f64())?;
        (rate > 0.0 && (rate * self.tick_seconds - 1.0).abs() > 0.1).then_some(rate)
    }
}

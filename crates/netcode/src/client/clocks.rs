//! A client's two clocks: the tick that its inputs are for, ahead of the server, and the moment that
//! it draws, behind. Their ticks do not wrap.

use std::collections::VecDeque;

use tickscope::{Frame, Micros, Sequence};
use tickscope_timing::{Lead, SteeredClock};

use crate::channel::Echo;

/// A command clock that goes back further than this starts afresh; otherwise inputs wait for it.
const MAX_STEP_BACK: i64 = 10;
const SNAPSHOTS_KEPT: usize = 64;

#[derive(Debug)]
pub struct Clocks {
    pub interval: Micros,
    commands: SteeredClock,
    view: SteeredClock,
    /// The ticks of the last snapshots, newest first.
    snapshots: VecDeque<i64>,
    /// The newest tick that the server has named, and when that was.
    anchor: (i64, Micros),
    /// The last tick that was given out for an input, and the last that is due.
    pub sampled: Option<i64>,
    due: Option<i64>,
    pub view_tick: Option<f64>,
}

impl Clocks {
    pub fn new(now: Micros, tick: u32, interval: Micros) -> Self {
        Self {
            interval,
            commands: SteeredClock::for_commands(interval),
            view: SteeredClock::for_view(interval),
            snapshots: VecDeque::with_capacity(SNAPSHOTS_KEPT),
            anchor: (tick.into(), now),
            sampled: None,
            due: None,
            view_tick: None,
        }
    }

    fn in_ticks(&self, time: Micros) -> f64 {
        time.0 as f64 / self.interval.0 as f64
    }

    /// The tick with these low bits. The time since the last one settles how often they wrapped.
    pub fn unwrap(&self, now: Micros, low_bits: u16) -> i64 {
        let (tick, at) = self.anchor;
        tick + Sequence::from(low_bits).since_timed((tick as u16).into(), now - at, self.interval)
    }

    pub fn newest_snapshot(&self) -> Option<i64> {
        self.snapshots.front().copied()
    }

    /// The snapshot of `tick` reached the socket `at`.
    pub fn observe(&mut self, at: Micros, tick: i64, echo: Option<Echo>) {
        self.anchor = (tick, at);
        self.snapshots.truncate(SNAPSHOTS_KEPT - 1);
        self.snapshots.push_front(tick);
        self.view.observe(at, tick as f64);
        if let Some(echo) = echo {
            self.commands.observe(echo.sent, tick as f64 - self.in_ticks(echo.hold));
        }
    }

    /// Runs both to `now`. If the command clock has jumped back, gives by how many ticks.
    pub fn advance(&mut self, now: Micros, lerp: Micros, margin: i32, steer: bool) -> Option<i64> {
        self.view_tick = self.view.advance(now, -self.in_ticks(lerp));
        // An input is for the tick that has begun, and is read on the next to begin: one tick more.
        let lead = f64::from(margin + 1);
        let clock = &mut self.commands;
        let due =
            if steer { clock.advance(now, lead) } else { clock.coast(now, lead) }?.floor() as i64;
        self.due = Some(due);
        let sampled = self.sampled.get_or_insert(due - 1);
        let back = Some(*sampled - due).filter(|&back| back > MAX_STEP_BACK);
        // The inputs of a long freeze would all come too late.
        *sampled = match back {
            Some(_) => due - 1,
            None => (*sampled).max(due - i64::from(Lead::MAX_COMMANDS)),
        };
        back
    }

    pub fn next_tick(&mut self) -> Option<i64> {
        let (sampled, due) = (self.sampled.as_mut()?, self.due?);
        (*sampled < due).then(|| {
            *sampled += 1;
            *sampled
        })
    }

    /// Where the view stands among the snapshots.
    pub fn frame(&self) -> Frame {
        let (Some(view), Some(newest)) = (self.view_tick, self.newest_snapshot()) else {
            return Frame::default();
        };
        let before = self.snapshots.iter().position(|&tick| (tick as f64) < view);
        let interpolation = before.map(|place| place.max(1)).and_then(|place| {
            let (from, to) = (*self.snapshots.get(place)?, self.snapshots[place - 1]);
            Some(((view - from as f64) / (to - from) as f64) as f32)
        });
        let depth = Micros(((newest as f64 - view) * self.interval.0 as f64) as i64);
        Frame::default().with_interpolation(interpolation).with_buffer_depth(depth)
    }
}

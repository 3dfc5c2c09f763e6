//! A demo's two clocks and its sequence numbers, made to run forwards from zero.

use tickscope_model::{Micros, Sequence};

/// A step of the server's tick that outruns the recorder's by this much is a new map or damage.
const MAX_LEAD_SECONDS: f64 = 10.0;

/// Keeps time by the server's tick. The recorder's own, the demo tick, can stand still and then leap,
/// so it only fills in where the server's is missing or has restarted.
pub(super) struct Clock {
    /// Seconds in a tick.
    pub interval: f64,
    now: Micros,
    server_tick: Option<u32>,
    /// The demo tick at `now`.
    demo_tick: Option<i32>,
}

impl Clock {
    pub fn new(interval: f64) -> Self {
        Self { interval, now: Micros::ZERO, server_tick: None, demo_tick: None }
    }

    pub fn now(&self) -> Micros {
        self.now
    }

    /// Moves on to a packet of play.
    pub fn packet(&mut self, demo_tick: i32, server_tick: Option<u32>) {
        let demo_step = self.demo_ticks_until(demo_tick);
        let step = match (self.server_tick, server_tick) {
            (Some(before), Some(now)) => {
                let max = demo_step + (MAX_LEAD_SECONDS / self.interval) as i64;
                let step = i64::from(now) - i64::from(before);
                if (0..=max).contains(&step) { step } else { demo_step }
            }
            // The next packet with a tick accounts for this one's time too.
            (Some(_), None) => return,
            (None, _) => demo_step,
        };
        self.now += self.length(step);
        (self.server_tick, self.demo_tick) = (server_tick, Some(demo_tick));
    }

    /// The time of something that the recorder did at `demo_tick`, after the newest packet.
    pub fn estimate(&self, demo_tick: i32) -> Micros {
        self.now + self.length(self.demo_ticks_until(demo_tick))
    }

    fn demo_ticks_until(&self, demo_tick: i32) -> i64 {
        self.demo_tick.map_or(0, |before| (i64::from(demo_tick) - i64::from(before)).max(0))
    }

    fn length(&self, ticks: i64) -> Micros {
        Micros::from_secs_f64(ticks as f64 * self.interval)
    }
}

/// The channel drops late and repeated packets before the recorder sees them. So a number that
/// repeats is the demo's doing, and one that runs backwards is a new channel.
#[derive(Default)]
pub(super) struct Sequences {
    newest: Option<u32>,
    shift: u32,
    interrupted: bool,
}

impl Sequences {
    /// Sign-on packets have come, which use up numbers that nobody should miss.
    pub fn interrupt(&mut self) {
        self.interrupted = true;
    }

    pub fn next(&mut self, recorded: u32) -> Option<Sequence> {
        let interrupted = std::mem::take(&mut self.interrupted);
        if let Some(newest) = self.newest {
            let step = recorded.wrapping_add(self.shift).wrapping_sub(newest).cast_signed();
            if interrupted || step < 0 {
                self.shift = newest.wrapping_add(1).wrapping_sub(recorded);
            } else if step == 0 {
                return None;
            }
        }
        self.newest = Some(recorded.wrapping_add(self.shift));
        self.newest.map(Sequence::from)
    }
}

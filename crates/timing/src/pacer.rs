use tickscope_model::{Choke, Micros};

/// Decides when a sender's next packet may leave: `max(1 / packet rate, bytes / byte rate)` after
/// the one before.
///
/// A sender looks only now and then, so each packet leaves a little after it was due. That remainder
/// is carried to the next interval; otherwise 15 ms ticks would turn 66 packets a second into 33.
#[derive(Clone, Debug)]
pub struct Pacer {
    interval: Micros,
    bytes_per_second: u32,
    max_carry: Micros,
    /// When the packet rate next wants a packet; none before the first.
    due: Option<Micros>,
    /// When the byte rate allows it.
    clear: Micros,
    times_choked: u32,
}

/// A [`Pacer`]'s answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// No packet is due.
    Wait,
    /// A packet is due, but the byte rate does not allow it yet.
    Choked,
    /// Send a packet, and tell [`Pacer::sent`].
    Send,
}

impl Pacer {
    /// A pacer whose first packet is due at once. `max_carry` is the time between two checks: on a
    /// server, the tick.
    pub fn new(packets_per_second: u32, bytes_per_second: u32, max_carry: Micros) -> Self {
        Self {
            interval: Micros::SECOND / i64::from(packets_per_second.clamp(1, 1_000_000)),
            bytes_per_second: bytes_per_second.max(1),
            max_carry,
            due: None,
            clear: Micros::MIN,
            times_choked: 0,
        }
    }

    /// Changes the rates, from the next packet on.
    pub fn set_rates(&mut self, packets_per_second: u32, bytes_per_second: u32) {
        let Self { interval, bytes_per_second, .. } =
            Self::new(packets_per_second, bytes_per_second, self.max_carry);
        (self.interval, self.bytes_per_second) = (interval, bytes_per_second);
    }

    /// Whether a packet may leave at `now`. Each [`Pace::Choked`] counts once.
    pub fn check(&mut self, now: Micros) -> Pace {
        if self.due.is_some_and(|due| now < due) {
            Pace::Wait
        } else if now < self.clear {
            self.times_choked = self.times_choked.saturating_add(1);
            Pace::Choked
        } else {
            Pace::Send
        }
    }

    /// How the sender has held back, for a packet that leaves at `now`.
    pub fn choke(&self, now: Micros) -> Choke {
        let (Some(due), 1..) = (self.due, self.times_choked) else {
            return Choke::default();
        };
        // What is carried is not lost, and a sender that stalled after the rate cleared was not choked.
        let slip = (now - self.max_carry).min(self.clear) - due;
        let missed_updates = (slip.0.max(0) as f64 / self.interval.0 as f64) as f32;
        Choke { times: self.times_choked, missed_updates }
    }

    /// A packet of `wire_bytes`, with its UDP and IP headers, left at `now`.
    pub fn sent(&mut self, now: Micros, wire_bytes: u32) {
        let start = self.due.map_or(now, |due| due.max(now - self.max_carry).min(now));
        self.due = Some(start + self.interval);
        let by_rate = Micros::SECOND * i64::from(wire_bytes) / i64::from(self.bytes_per_second);
        // A packet that fits its interval keeps to the byte rate on average, even if the next is early.
        self.clear = if by_rate > self.interval { now + by_rate } else { now };
        self.times_choked = 0;
    }
}

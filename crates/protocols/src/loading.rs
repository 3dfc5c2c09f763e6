//! Loading lasts from a handshake until the client sends steadily.

use tickscope_model::Micros;

const STEADY_FOR: Micros = Micros::from_millis(1_500);
const STEADY_PACKETS: i64 = 10;
/// Healthy play has silences of up to this, or a few intervals where those are longer.
const ORDINARY_SILENCE: Micros = Micros::from_millis(100);
/// A client that is never steady is playing all the same after this.
const LONGEST: Micros = Micros::from_secs(60);
/// Where loading is only assumed, the client may be one that never sends steadily. It is taken to be
/// playing once it has been heard each second for three, as it would not be behind a loading screen,
/// and at the latest after the time that a slow machine takes to load a map.
const HEARD_EVERY: Micros = Micros::SECOND;
const HEARD_FOR: Micros = Micros::from_secs(3);
const LONGEST_ASSUMED: Micros = Micros::from_secs(15);

pub(crate) struct Loading {
    began: Micros,
    run_began: Micros,
    run_packets: i64,
    last: Micros,
    /// Present if loading is only assumed.
    heard_since: Option<Micros>,
}

impl Loading {
    pub fn new(time: Micros) -> Self {
        Self { began: time, run_began: time, run_packets: 0, last: time, heard_since: None }
    }

    /// For a client that has not been seen to become steady.
    pub fn assumed(time: Micros) -> Self {
        Self { heard_since: Some(time), ..Self::new(time) }
    }

    pub fn begin_again(&mut self, time: Micros) {
        *self = Self { heard_since: self.heard_since.and(Some(time)), ..Self::new(time) };
    }

    /// Takes a packet of the client's, and tells whether loading is over.
    pub fn ends_with(&mut self, time: Micros) -> bool {
        let interval = (self.last - self.run_began) / self.run_packets.max(1);
        let allowed = if self.run_packets == 0 { ORDINARY_SILENCE * 2 } else { interval * 3 };
        if time - self.last > allowed.max(ORDINARY_SILENCE) {
            (self.run_began, self.run_packets) = (time, 0);
        } else {
            self.run_packets += 1;
        }
        if time - self.last > HEARD_EVERY {
            self.heard_since = self.heard_since.and(Some(time));
        }
        self.last = time;
        let is_heard = |since| time - since >= HEARD_FOR || time - self.began > LONGEST_ASSUMED;
        (time - self.run_began >= STEADY_FOR && self.run_packets >= STEADY_PACKETS)
            || time - self.began > LONGEST
            || self.heard_since.is_some_and(is_heard)
    }

    /// When steady play begins for a client that sends at these times, if it does.
    pub fn steady_from(mut times: impl Iterator<Item = Micros>) -> Option<Micros> {
        let mut loading = Self::new(times.next()?);
        let ends = times.any(|time| loading.ends_with(time));
        (ends && loading.last - loading.began <= LONGEST).then_some(loading.run_began)
    }
}

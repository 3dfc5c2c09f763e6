//! Loading lasts from a handshake until the client sends steadily.

use tickscope_model::Micros;

const STEADY_FOR: Micros = Micros::from_millis(1_500);
const STEADY_PACKETS: i64 = 10;
/// Healthy play has silences of up to this, or a few intervals where those are longer.
const ORDINARY_SILENCE: Micros = Micros::from_millis(100);
/// A client that is never steady is playing all the same after this.
const LONGEST: Micros = Micros::from_secs(60);

pub(crate) struct Loading {
    began: Micros,
    run_began: Micros,
    run_packets: i64,
    last: Micros,
}

impl Loading {
    pub fn new(time: Micros) -> Self {
        Self { began: time, run_began: time, run_packets: 0, last: time }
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
        self.last = time;
        (time - self.run_began >= STEADY_FOR && self.run_packets >= STEADY_PACKETS)
            || time - self.began > LONGEST
    }

    /// When steady play begins for a client that sends at these times, if it does.
    pub fn steady_from(mut times: impl Iterator<Item = Micros>) -> Option<Micros> {
        let mut loading = Self::new(times.next()?);
        let ends = times.any(|time| loading.ends_with(time));
        (ends && loading.last - loading.began <= LONGEST).then_some(loading.run_began)
    }
}

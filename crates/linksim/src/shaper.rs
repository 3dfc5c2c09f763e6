//! Decides each packet's fate from the faults. It never sees a payload.

use tickscope_model::{Carrier, Micros};

use crate::random::Random;
use crate::{DropCause, Fate, Faults, Queue};

const HEADER_BYTES: i128 = Carrier::UdpIpv4.header_bytes() as i128;

#[derive(Clone, Debug)]
pub(crate) struct Shaper {
    faults: Faults,
    random: Random,
    in_burst: bool,
    outage_origin: Micros,
    stall_origin: Micros,
    /// When the bandwidth cap has passed all that it holds. Nanoseconds, so that the rounding of
    /// each packet's time does not bend a high rate.
    idle_at_nanos: i128,
}

impl Shaper {
    pub fn new(faults: Faults, seed: u64) -> Self {
        Self {
            faults,
            random: Random::new(seed),
            in_burst: false,
            outage_origin: Micros::ZERO,
            stall_origin: Micros::ZERO,
            idle_at_nanos: nanos(Micros::MIN),
        }
    }

    pub fn faults(&self) -> Faults {
        self.faults
    }

    pub fn set_faults(&mut self, now: Micros, faults: Faults) {
        if faults.outage != self.faults.outage {
            self.outage_origin = now;
        }
        if faults.stall != self.faults.stall {
            self.stall_origin = now;
        }
        if faults.bandwidth.is_none() {
            self.idle_at_nanos = nanos(Micros::MIN);
        }
        self.faults = faults;
    }

    /// The same faults and schedules for another link.
    #[cfg(feature = "relay")]
    pub fn reseeded(&self, seed: u64) -> Self {
        let Self { outage_origin, stall_origin, .. } = *self;
        Self { outage_origin, stall_origin, ..Self::new(self.faults, seed) }
    }

    pub fn decide(&mut self, now: Micros, bytes: usize) -> Fate {
        let faults = self.faults;
        // Every packet makes every draw, so that changing one fault leaves the others' patterns.
        let lost = self.random.chance(faults.loss);
        let in_burst = self.step_burst();
        let held_back = self.random.chance(faults.reorder);
        let duplicated = self.random.chance(faults.duplicate);
        let jitter = [(); 2].map(|()| Micros(self.random.around_zero(faults.jitter.0)));

        if faults.mtu.is_some_and(|mtu| bytes > mtu as usize) {
            return Fate::Dropped(DropCause::Mtu);
        }
        if faults.outage.and_then(|outage| outage.remaining(now - self.outage_origin)).is_some() {
            return Fate::Dropped(DropCause::Outage);
        }
        let Some(departure) = self.pass_cap(now, bytes) else {
            return Fate::Dropped(DropCause::Queue);
        };
        if in_burst {
            return Fate::Dropped(DropCause::Burst);
        }
        if lost {
            return Fate::Dropped(DropCause::Loss);
        }
        let delay = faults.delay + if held_back { faults.reorder_delay } else { Micros::ZERO };
        let [at, copy_at] =
            jitter.map(|jitter| self.after_stall(departure + (delay + jitter).max(Micros::ZERO)));
        Fate::Arrives { at, duplicate_at: duplicated.then_some(copy_at.max(at)) }
    }

    /// Gilbert's two-state chain, set so that it spends the share `burst` in the bad state.
    fn step_burst(&mut self) -> bool {
        let share = self.faults.burst.clamp(0.0, 1.0);
        // Runs with one good packet between them must be this long to reach the share.
        let shortest = share / (1.0 - share);
        let length = self.faults.burst_length.max(shortest).max(1.0);
        let next_is_bad = match share {
            0.0 | 1.0 => share,
            _ if self.in_burst => 1.0 - 1.0 / length,
            _ => shortest / length,
        };
        self.in_burst = self.random.chance(next_is_bad);
        self.in_burst
    }

    /// When the packet's last bit has passed the cap, or nothing if the queue is full.
    fn pass_cap(&mut self, now: Micros, bytes: usize) -> Option<Micros> {
        let Some(bandwidth) = self.faults.bandwidth else { return Some(now) };
        let nanos_for = |bytes: i128| (bytes * 8_000_000_000).checked_div(bandwidth.into());
        let longest_wait = match self.faults.queue {
            Queue::Time(time) => nanos(time.max(Micros::ZERO)),
            Queue::Bytes(bytes) => nanos_for(bytes.into())?,
        };
        let start = self.idle_at_nanos.max(nanos(now));
        if start - nanos(now) > longest_wait {
            return None;
        }
        self.idle_at_nanos = start + nanos_for(bytes as i128 + HEADER_BYTES)?;
        Some(i64::try_from(self.idle_at_nanos.div_euclid(1_000)).map_or(Micros::MAX, Micros))
    }

    fn after_stall(&self, arrival: Micros) -> Micros {
        let held = self.faults.stall.and_then(|stall| stall.remaining(arrival - self.stall_origin));
        arrival + held.unwrap_or_default()
    }
}

fn nanos(time: Micros) -> i128 {
    i128::from(time.0) * 1_000
}

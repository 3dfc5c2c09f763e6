//! The machine that one end runs on, and what is wrong with it.

use std::collections::VecDeque;

use tickscope::Micros;
use tickscope_linksim::Schedule;

/// The faults of a machine, as opposed to the network's. The default is a healthy one.
///
/// ```
/// use tickscope::Micros;
/// use tickscope_arena::sim::Host;
///
/// let mut host = Host::default();
/// host.drift_ppm = 100.0;
/// assert_eq!(host.clock(Micros::SECOND), Micros(1_000_100));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Host {
    /// When it freezes, in the simulation's time. On a server the freeze counts as an update's work,
    /// as a save or a garbage collection does.
    pub hitch: Option<Schedule>,
    /// When it is not run at all, as under a CPU quota. That is no work of its own.
    pub pause: Option<Schedule>,
    /// What each update or frame takes, give or take a tenth. Above a tick, a server is overloaded.
    pub work: Micros,
    /// It wakes only on multiples of this.
    pub timer: Option<Micros>,
    /// By how many parts in a million its clock runs fast. Set it before the machine has run.
    pub drift_ppm: f64,
    /// What its clock reads when the simulation's is zero. Set it before the machine has run.
    pub clock_offset: Micros,
    /// The most datagrams that it reads in one update or frame.
    pub reads_per_frame: Option<usize>,
    /// The datagrams that its socket holds. More are dropped, and reported as `OsDrops`.
    pub socket_capacity: usize,
    /// Whether it learns when each datagram reached its socket.
    pub socket_timestamps: bool,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            hitch: None,
            pause: None,
            work: Micros(400),
            timer: None,
            drift_ppm: 0.0,
            clock_offset: Micros::ZERO,
            reads_per_frame: None,
            socket_capacity: 4_096,
            socket_timestamps: true,
        }
    }
}

impl Host {
    /// What its clock reads at the simulation's `time`.
    pub fn clock(&self, time: Micros) -> Micros {
        self.clock_offset + time + Micros((time.0 as f64 * self.drift_ppm / 1e6) as i64)
    }

    /// The first time at which its clock reads `reading` or more.
    pub(super) fn time_of(&self, reading: Micros) -> Micros {
        let time = (reading - self.clock_offset).0 as f64 / (1.0 + self.drift_ppm / 1e6);
        let time = Micros(time.ceil() as i64);
        time + (reading - self.clock(time)).max(Micros::ZERO)
    }

    /// When it wakes, if it asks to at `wanted`.
    pub(super) fn wake(&self, wanted: Micros) -> Micros {
        let step = self.timer.map_or(1, |timer| timer.0.max(1));
        after(self.pause, wanted + Micros((-wanted.0).rem_euclid(step)))
    }

    /// When an update or frame that begins at `start` is done.
    pub(super) fn finish(&self, start: Micros, random: &mut fastrand::Rng) -> Micros {
        after(self.hitch, start) + Micros((self.work.0 as f64 * (0.9 + 0.2 * random.f64())) as i64)
    }
}

fn after(freeze: Option<Schedule>, time: Micros) -> Micros {
    time + freeze.and_then(|freeze| freeze.remaining(time)).unwrap_or_default()
}

/// A receive buffer.
#[derive(Debug, Default)]
pub(super) struct Socket {
    queue: VecDeque<Waiting>,
    /// What has come since the last read.
    fresh: Vec<Waiting>,
    spare: Vec<Vec<u8>>,
}

#[derive(Debug)]
struct Waiting {
    client: usize,
    arrived: Micros,
    bytes: Vec<u8>,
}

impl Socket {
    pub fn push(&mut self, client: usize, arrived: Micros, datagram: &[u8]) {
        let mut bytes = self.spare.pop().unwrap_or_default();
        bytes.clear();
        bytes.extend_from_slice(datagram);
        self.fresh.push(Waiting { client, arrived, bytes });
    }

    /// Reads as much as `host` does at `now`, and gives how many datagrams had found no room.
    pub fn read(
        &mut self,
        host: &Host,
        now: Micros,
        mut take: impl FnMut(usize, &[u8], Option<Micros>),
    ) -> usize {
        self.fresh.sort_by_key(|waiting| waiting.arrived);
        let room = host.socket_capacity.saturating_sub(self.queue.len());
        let dropped = self.fresh.len().saturating_sub(room);
        self.queue.extend(self.fresh.drain(..).take(room));
        let count = self.queue.len().min(host.reads_per_frame.unwrap_or(usize::MAX));
        for Waiting { client, arrived, bytes } in self.queue.drain(..count) {
            let wait = host.socket_timestamps.then(|| host.clock(now) - host.clock(arrived));
            take(client, &bytes, wait);
            self.spare.push(bytes);
        }
        dropped
    }
}

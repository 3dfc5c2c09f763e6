use tickscope_model::{Direction, Micros};

use crate::flight::Flight;
use crate::random::Random;
use crate::replay::Replay;
use crate::shaper::Shaper;
use crate::{Conditions, Counts, Datagram, Fate, LinkTrace, LogEntry};

/// Both directions between a client and a server, on the caller's clock.
///
/// The fates of one direction depend only on the seed, its faults, and the times and sizes of the
/// packets sent that way.
#[derive(Clone, Debug)]
pub struct Link {
    shapers: [Shaper; 2],
    flights: [Flight; 2],
    log: Option<Vec<LogEntry>>,
    seed: u64,
    replay: Option<Replay>,
}

impl Link {
    /// A link whose outages and stalls count from time zero.
    pub fn new(conditions: Conditions, seed: u64) -> Self {
        let mut seeds = Random::new(seed);
        let shapers = Direction::BOTH.map(|way| Shaper::new(conditions[way], seeds.next()));
        Self { shapers, flights: Default::default(), log: None, seed, replay: None }
    }

    /// An empty link with the same conditions and schedules.
    #[cfg(feature = "relay")]
    #[doc(hidden)]
    pub fn reseeded(&self, seed: u64) -> Self {
        let mut seeds = Random::new(seed);
        let shapers = self.shapers.each_ref().map(|shaper| shaper.reseeded(seeds.next()));
        let log = self.log.as_ref().map(|_| Vec::new());
        let replay = self.replay.as_ref().map(|replay| replay.reseeded(seed));
        Self { shapers, flights: Default::default(), log, seed, replay }
    }

    /// The conditions in effect.
    pub fn conditions(&self) -> Conditions {
        let [down, up] = self.shapers.each_ref().map(Shaper::faults);
        Conditions { down, up }
    }

    /// Changes the conditions for packets sent from now on. An outage or a stall that differs from
    /// the one in effect counts from `now`.
    pub fn set_conditions(&mut self, now: Micros, conditions: Conditions) {
        for direction in Direction::BOTH {
            self.shapers[direction.index()].set_faults(now, conditions[direction]);
        }
    }

    /// Plays a recorded link from its start, for packets sent from now on, and again each time that
    /// it ends. The conditions still apply, on top of it. `None` ends a replay.
    ///
    /// ```
    /// use tickscope_linksim::{Conditions, Direction, Fate, Link, LinkTrace, Micros, Passage};
    ///
    /// let ms = Micros::from_millis;
    /// let down = [Passage::new(ms(0), Some(ms(30))), Passage::new(ms(50), None)];
    /// let mut link = Link::new(Conditions::default(), 7);
    /// link.replay(ms(1_000), Some(&LinkTrace::new(down, [])));
    /// let first = link.send(ms(1_000), Direction::Down, b"one");
    /// assert_eq!(first, Fate::Arrives { at: ms(1_030), duplicate_at: None });
    /// assert!(matches!(link.send(ms(1_050), Direction::Down, b"two"), Fate::Dropped(_)));
    /// ```
    pub fn replay(&mut self, now: Micros, trace: Option<&LinkTrace>) {
        self.replay = trace.map(|trace| Replay::new(now, trace.clone(), self.seed));
    }

    /// Sends a packet, and tells what will become of it.
    pub fn send(&mut self, now: Micros, direction: Direction, bytes: &[u8]) -> Fate {
        let mut fate = self.shapers[direction.index()].decide(now, bytes.len());
        if let Some(replay) = &mut self.replay {
            fate = replay.add_to(fate, now, direction);
        }
        let flight = &mut self.flights[direction.index()];
        let number = flight.counts().sent;
        let fate = flight.launch(now, bytes, fate);
        if let Some(log) = &mut self.log {
            log.push(LogEntry { direction, number, sent: now, bytes: bytes.len(), fate });
        }
        fate
    }

    /// The next packet that travelled in `direction` and has arrived by `now`.
    pub fn receive(&mut self, now: Micros, direction: Direction) -> Option<Datagram<'_>> {
        self.flights[direction.index()].land(now)
    }

    /// When the next packet arrives in either direction, if any is still to be received.
    pub fn next_arrival(&self) -> Option<Micros> {
        self.flights.iter().filter_map(Flight::next_arrival).min()
    }

    /// What has crossed in `direction`.
    pub fn counts(&self, direction: Direction) -> Counts {
        self.flights[direction.index()].counts()
    }

    /// Logs the fate of each packet sent from now on. The log grows until it is taken.
    pub fn keep_log(&mut self) {
        self.log.get_or_insert_default();
    }

    /// What was logged since the last call, in the order of sending.
    pub fn take_log(&mut self) -> Vec<LogEntry> {
        self.log.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

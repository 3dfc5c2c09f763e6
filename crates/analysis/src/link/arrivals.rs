//! Sequence accounting at a receiver.

use tickscope_model::{Direction, Fragment, Micros, Sequence};

use super::holes::{Hole, Holes, Progress, Reassembly};
use super::{Arrival, Loss, Traffic, Unarrived};

/// A step forward of up to this is believed however soon it comes (RFC 3550's `MAX_DROPOUT`).
const BELIEVABLE_STEP: i64 = 3_000;
/// No step is believed beyond this, which also keeps numbers from overflowing.
const GREATEST_STEP: i64 = 1 << 32;
/// For this long after a run's first packet, an older number may still be on its way.
const OPENING: Micros = Micros::from_secs(2);
/// Repeats from further back than this may be a sender that has started afresh.
const NEAR: u64 = 32;
/// So many strays, or so many far repeats, in rising order and with nothing between, show that it has.
const STRAYS_TO_RESTART: u64 = 2;
const REPEATS_TO_RESTART: u64 = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Arrivals {
    direction: Direction,
    run: Option<Run>,
    holes: Holes,
    pub reassembly: Reassembly,
    rival: Option<Rival>,
    /// The longest that a missing number has taken to turn up.
    worst_lateness: Micros,
    /// Holes are not counted until a new number has come at or after this moment.
    blind_until: Option<Micros>,
    missing: Unarrived,
    reordered: u64,
    duplicated: u64,
}

/// An unbroken count of the sender's.
#[derive(Clone, Copy, Debug)]
struct Run {
    began: Micros,
    lowest: i64,
    newest: i64,
    newest_sequence: Sequence,
    newest_time: Micros,
    /// The newest number still lacks fragments; and whether the recording saw all its chances.
    incomplete: Option<bool>,
}

/// Packets that do not fit the run, and may be the start of another.
#[derive(Clone, Copy, Debug)]
struct Rival {
    sequence: Sequence,
    packets: u64,
    counted_as_duplicates: u64,
}

impl Arrivals {
    pub fn new(direction: Direction) -> Self {
        Self { direction, ..Self::default() }
    }

    /// The mean time for each number, once there is enough of the run to tell.
    pub fn interval(&self) -> Option<Micros> {
        self.run?.interval()
    }

    pub fn reserve(&mut self) {
        self.holes.reserve();
    }

    pub fn count_into(&self, traffic: &mut Traffic, may_be_choke: bool) {
        if self.run.is_some() {
            traffic.set_missing(self.missing, may_be_choke);
            (traffic.reordered, traffic.duplicated) = (Some(self.reordered), Some(self.duplicated));
        }
    }

    /// Records are missing between two moments. Gives the moment from which holes are in doubt: a
    /// link that reorders may have filled an earlier one in the meantime.
    pub fn interrupt(&mut self, since: Micros, until: Micros, losses: &mut Vec<Loss>) -> Micros {
        let since = since - self.worst_lateness + Micros(1);
        for loss in self.holes.excuse(since).flat_map(|hole| hole.losses(self.direction, -1)) {
            self.missing.count -= loss.count.unsigned_abs();
            self.missing.out_of -= loss.count.unsigned_abs();
            losses.push(loss);
        }
        self.blind_until = Some(until + self.worst_lateness);
        if let Some(run) = &mut self.run {
            run.incomplete = run.incomplete.map(|_| false);
        }
        since
    }

    #[inline]
    pub fn add(
        &mut self,
        time: Micros,
        sequence: Sequence,
        fragment: Option<Fragment>,
        losses: &mut Vec<Loss>,
    ) -> Arrival {
        let Some(run) = self.run else {
            let number = (sequence.value() & (u64::MAX >> 2)) as i64;
            return self.begin(time, sequence, number, fragment);
        };
        let rival = self.rival.take();
        let arrival = match run.step(time, sequence) {
            step @ 1.. if run.could_reach(time, step) => {
                return self.advance(run, time, sequence, step, fragment, losses);
            }
            0 if run.incomplete.is_some() => return self.further_fragment(run, fragment),
            step if (-GREATEST_STEP..=0).contains(&step) => {
                self.older(run, time, run.newest + step, fragment, losses)
            }
            _ => Arrival::Stray,
        };
        let (repeats, needed) = match arrival {
            Arrival::Stray => (0, STRAYS_TO_RESTART),
            Arrival::Duplicate { behind, .. } if behind > NEAR => (1, REPEATS_TO_RESTART),
            _ => return arrival,
        };
        let follows = |rival: &Rival| (1..=NEAR as i64).contains(&sequence.since(rival.sequence));
        let (packets, duplicates) = rival
            .filter(follows)
            .map_or((0, 0), |so_far| (so_far.packets, so_far.counted_as_duplicates));
        let rival =
            Rival { sequence, packets: packets + 1, counted_as_duplicates: duplicates + repeats };
        if rival.packets < needed {
            self.rival = Some(rival);
            return arrival;
        }
        self.duplicated -= rival.counted_as_duplicates;
        self.missing.out_of += packets;
        self.begin(time, sequence, run.newest + rival.packets as i64, fragment)
    }

    fn begin(
        &mut self,
        time: Micros,
        sequence: Sequence,
        number: i64,
        fragment: Option<Fragment>,
    ) -> Arrival {
        // Its other fragments may have come before the recording began.
        let incomplete = (self.reassembly.add(number, fragment) != Progress::Whole)
            .then_some(fragment.is_some_and(|fragment| fragment.index == 0));
        self.run = Some(Run {
            began: time,
            lowest: number,
            newest: number,
            newest_sequence: sequence,
            newest_time: time,
            incomplete,
        });
        self.blind_until = None;
        self.missing.out_of += 1;
        Arrival::New { number, missing: 0, after_incomplete: false }
    }

    #[inline]
    fn advance(
        &mut self,
        run: Run,
        time: Micros,
        sequence: Sequence,
        step: i64,
        fragment: Option<Fragment>,
        losses: &mut Vec<Loss>,
    ) -> Arrival {
        let (number, counted) = (run.newest + step, self.blind_until.is_none());
        self.blind_until.take_if(|until| time >= *until || self.worst_lateness == Micros::ZERO);
        if let Some(counted) = run.incomplete {
            self.open(
                Hole::new(run.newest..run.newest + 1, run.newest_time, time, counted),
                losses,
            );
        }
        if step > 1 {
            self.open(Hole::new(run.newest + 1..number, run.newest_time, time, counted), losses);
        }
        let missing = if counted { step as u64 - 1 } else { 0 };
        let after_incomplete = run.incomplete == Some(true);
        self.missing.out_of += missing + 1;
        let incomplete =
            (self.reassembly.add(number, fragment) != Progress::Whole).then_some(counted);
        self.run = Some(Run {
            newest: number,
            newest_sequence: sequence,
            newest_time: time,
            incomplete,
            ..run
        });
        Arrival::New { number, missing, after_incomplete }
    }

    fn open(&mut self, hole: Hole, losses: &mut Vec<Loss>) {
        self.holes.add(hole);
        self.missing.count += if hole.counted { hole.end.abs_diff(hole.start) } else { 0 };
        losses.extend(hole.losses(self.direction, 1));
    }

    fn further_fragment(&mut self, run: Run, fragment: Option<Fragment>) -> Arrival {
        match self.reassembly.add(run.newest, fragment) {
            Progress::Repeat => return self.duplicate(run.newest, 0),
            Progress::Whole => self.run = Some(Run { incomplete: None, ..run }),
            Progress::Partial => {}
        }
        Arrival::Fragment { number: run.newest }
    }

    fn older(
        &mut self,
        run: Run,
        time: Micros,
        number: i64,
        fragment: Option<Fragment>,
        losses: &mut Vec<Loss>,
    ) -> Arrival {
        let behind = run.newest.abs_diff(number);
        if number < run.lowest {
            let restarted = self.missing.out_of > run.newest.abs_diff(run.lowest) + 1;
            if restarted || time - run.began > OPENING || run.lowest - number > BELIEVABLE_STEP {
                return Arrival::Stray;
            }
            self.open(Hole::new(number..run.lowest, time, time, true), losses);
            self.missing.out_of += run.lowest.abs_diff(number);
            self.run = Some(Run { lowest: number, ..run });
        }
        let Some(hole) = self.holes.find(number) else {
            let remembered = self.holes.remembers(number);
            return if remembered { self.duplicate(number, behind) } else { Arrival::Stray };
        };
        let progress = self.reassembly.add(number, fragment);
        if progress == Progress::Repeat {
            return self.duplicate(number, behind);
        }
        let recovered = progress == Progress::Whole && hole.counted;
        if progress == Progress::Whole {
            self.holes.fill(number);
            self.missing.count -= u64::from(recovered);
            losses
                .extend(Hole { start: number, end: number + 1, ..hole }.losses(self.direction, -1));
        }
        self.worst_lateness = self.worst_lateness.max((time - hole.origin.found).min(OPENING));
        self.reordered += 1;
        Arrival::Late { number, behind, recovered }
    }

    fn duplicate(&mut self, number: i64, behind: u64) -> Arrival {
        self.duplicated += 1;
        Arrival::Duplicate { number, behind }
    }
}

impl Run {
    /// The mean time for each number, once there is enough of the run to tell.
    fn interval(&self) -> Option<Micros> {
        let (time, numbers) = (self.newest_time - self.began, self.newest - self.lowest);
        (time >= Micros::SECOND && numbers > 0).then(|| time / numbers)
    }

    /// Steps from the newest number to `sequence`. A narrow counter can go right round in an outage,
    /// which the clock settles; but one that goes on from where it was has only paused.
    #[inline]
    fn step(&self, time: Micros, sequence: Sequence) -> i64 {
        let shortest = sequence.since(self.newest_sequence);
        if (1..=3).contains(&shortest) {
            return shortest;
        }
        let (elapsed, interval) = (time - self.newest_time, self.interval().unwrap_or_default());
        sequence.since_timed(self.newest_sequence, elapsed.max(Micros::ZERO), interval)
    }

    #[inline]
    fn could_reach(&self, time: Micros, step: i64) -> bool {
        step <= BELIEVABLE_STEP || {
            let interval = self.interval().unwrap_or(Micros::from_millis(8));
            step <= GREATEST_STEP && interval * step <= (time - self.newest_time) * 8
        }
    }
}

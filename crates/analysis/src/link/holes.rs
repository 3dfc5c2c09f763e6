//! The numbers, and the fragments, that a receiver still lacks.

use std::collections::VecDeque;
use std::ops::Range;

use tickscope_model::{Direction, Fragment, Micros};

use super::{Loss, LossBasis};

const MAX_HOLES: usize = 128;
/// A longer run of missing numbers is placed in time in this many lumps.
const MAX_LUMPS: i64 = 64;
const MAX_PARTIAL: usize = 32;

/// Runs of numbers that have not come, oldest first. A clean link has none.
#[derive(Clone, Debug, Default)]
pub(super) struct Holes {
    runs: VecDeque<Hole>,
    /// Runs below this number have been forgotten.
    forgotten: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hole {
    pub start: i64,
    pub end: i64,
    /// Its numbers count as missing. They do not if they may have come unrecorded.
    pub counted: bool,
    pub origin: Origin,
}

/// A run of missing numbers as it was found, before late packets split it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    start: i64,
    length: i64,
    /// When the packets before and after it came.
    since: Micros,
    pub found: Micros,
}

impl Hole {
    pub fn new(numbers: Range<i64>, since: Micros, found: Micros, counted: bool) -> Self {
        let Range { start, end } = numbers;
        Self { start, end, counted, origin: Origin { start, length: end - start, since, found } }
    }

    /// Its numbers as losses, spread evenly over the time in which they should have come. A `sign`
    /// of -1 takes them back.
    pub fn losses(self, direction: Direction, sign: i64) -> impl Iterator<Item = Loss> {
        let Origin { start, length, since, found } = self.origin;
        let lumps = if self.counted { length.min(MAX_LUMPS) } else { 0 };
        (0..lumps).filter_map(move |lump| {
            let first = self.start.max(start + length * lump / lumps);
            let count = self.end.min(start + length * (lump + 1) / lumps) - first;
            let time = since + (found - since) * (lump + 1) / (lumps + 1);
            let (number, basis) = (Some(first), LossBasis::Hole);
            (count > 0).then_some(Loss { direction, number, count: count * sign, time, basis })
        })
    }
}

impl Holes {
    pub fn reserve(&mut self) {
        self.runs.reserve_exact(MAX_HOLES + 1);
    }

    pub fn add(&mut self, hole: Hole) {
        if hole.start < hole.end {
            self.runs.insert(self.runs.partition_point(|run| run.start < hole.start), hole);
        }
        if self.runs.len() > MAX_HOLES {
            self.forgotten = self.runs.pop_front().map(|run| run.end);
        }
    }

    /// Whether it is still known if `number` has come.
    pub fn remembers(&self, number: i64) -> bool {
        self.forgotten.is_none_or(|forgotten| number >= forgotten)
    }

    pub fn find(&self, number: i64) -> Option<Hole> {
        self.place(number).map(|index| self.runs[index])
    }

    pub fn fill(&mut self, number: i64) {
        if let Some(hole) = self.place(number).and_then(|index| self.runs.remove(index)) {
            self.add(Hole { end: number, ..hole });
            self.add(Hole { start: number + 1, ..hole });
        }
    }

    /// Stops counting the runs that were found from `since` on, and gives them as they were.
    pub fn excuse(&mut self, since: Micros) -> impl Iterator<Item = Hole> {
        let doubtful = self.runs.iter_mut().filter(move |run| run.origin.found >= since);
        doubtful.map(|run| std::mem::replace(run, Hole { counted: false, ..*run }))
    }

    fn place(&self, number: i64) -> Option<usize> {
        let index = self.runs.partition_point(|run| run.end <= number);
        self.runs.get(index).is_some_and(|run| run.start <= number).then_some(index)
    }
}

/// The newest numbers of which some fragments have come, but not all.
#[derive(Clone, Debug, Default)]
pub(super) struct Reassembly {
    partial: VecDeque<Partial>,
    /// The last datagram was the first to come of its number.
    pub began: bool,
    /// The last datagram left its number with nothing more to come.
    pub completed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Partial {
    number: i64,
    /// A bit for each of the first 256 fragments. Later ones are taken to be new.
    seen: [u64; 4],
    seen_count: u32,
    count: Option<u16>,
}

/// What a datagram did for its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Whole,
    Partial,
    Repeat,
}

impl Reassembly {
    #[inline]
    pub fn add(&mut self, number: i64, fragment: Option<Fragment>) -> Progress {
        let index = self.partial.iter().rposition(|partial| partial.number == number);
        (self.began, self.completed) = (index.is_none(), fragment.is_none());
        let Some(fragment) = fragment else {
            index.and_then(|index| self.partial.remove(index));
            return Progress::Whole;
        };
        let index = index.unwrap_or_else(|| {
            if self.partial.len() == MAX_PARTIAL {
                self.partial.pop_front();
            }
            self.partial.push_back(Partial { number, ..Partial::default() });
            self.partial.len() - 1
        });
        let partial = &mut self.partial[index];
        if let Some(word) = partial.seen.get_mut(usize::from(fragment.index / 64)) {
            let bit = 1 << (fragment.index % 64);
            if *word & bit != 0 {
                return Progress::Repeat;
            }
            *word |= bit;
        }
        partial.seen_count = partial.seen_count.saturating_add(1);
        partial.count = partial.count.or(fragment.count);
        if partial.count.is_none_or(|count| partial.seen_count < count.into()) {
            return Progress::Partial;
        }
        self.partial.remove(index);
        self.completed = true;
        Progress::Whole
    }
}

//! The numbers, and the fragments, that a receiver still lacks.

use std::collections::VecDeque;

use tickscope_model::{Fragment, Micros};

const MAX_HOLES: usize = 128;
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
    pub found: Micros,
    /// Its numbers count as missing. They do not if they may have come unrecorded.
    pub counted: bool,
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

    /// Stops counting the runs that were found from `since` on, and gives how many numbers they hold.
    pub fn excuse(&mut self, since: Micros) -> u64 {
        let doubtful = self.runs.iter_mut().filter(|run| run.counted && run.found >= since);
        doubtful.fold(0, |numbers, run| {
            run.counted = false;
            numbers + run.end.abs_diff(run.start)
        })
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
        let Some(fragment) = fragment else {
            if !self.partial.is_empty() {
                self.partial.retain(|partial| partial.number != number);
            }
            return Progress::Whole;
        };
        let index = self.partial.iter().rposition(|partial| partial.number == number);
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
        Progress::Whole
    }
}

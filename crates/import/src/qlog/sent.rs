//! The fates of the packets that the logging end sent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tickscope_model::Micros;

const MAX_KEPT: usize = 32_768;

#[derive(Default)]
pub(super) struct Sent {
    /// Those with no fate, each with when it left.
    in_flight: BTreeMap<u64, Micros>,
    /// Those that a late ack may yet take back.
    lost: BTreeSet<u64>,
}

impl Sent {
    pub fn add(&mut self, number: u64, time: Micros) {
        self.in_flight.insert(number, time);
        if self.in_flight.len() > MAX_KEPT {
            self.in_flight.pop_first();
        }
    }

    /// Gives whether the packet was in flight.
    pub fn lose(&mut self, number: u64) -> bool {
        let known = self.in_flight.remove(&number).is_some();
        if known && self.lost.insert(number) && self.lost.len() > MAX_KEPT {
            self.lost.pop_first();
        }
        known
    }

    /// The packets of `range` that had no ack before.
    pub fn ack(&mut self, range: RangeInclusive<u64>) -> impl Iterator<Item = u64> {
        let in_flight = self.in_flight.extract_if(range.clone(), |_, _| true);
        self.lost.extract_if(range, |_| true).chain(in_flight.map(|(number, _)| number))
    }

    /// Takes the oldest packet in flight, if it left before `time`.
    pub fn take_older(&mut self, time: Micros) -> Option<u64> {
        let oldest = self.in_flight.first_entry().filter(|oldest| *oldest.get() < time)?;
        Some(oldest.remove_entry().0)
    }
}

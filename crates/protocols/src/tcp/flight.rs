//! The segments of one direction that wait for their acks: round trips, and which were really lost.

use std::collections::VecDeque;
use std::ops::Range;

use tickscope_model::{AckTiming, Fate, Micros, Outcome, Sequence};

use super::segment::{Segment, is_earlier};

/// Some 6 MB of full segments. The oldest of any more get no fate.
const MAX_ORIGINALS: usize = 4_096;
const MAX_RESENDS: usize = 64;
/// The hosts' own work varies by this much, which is more than a LAN's whole round trip.
const HOST_NOISE: Micros = Micros::from_millis(1);

#[derive(Default)]
pub(super) struct Flight {
    /// In the order of their bytes.
    originals: VecDeque<Transmission>,
    resends: VecDeque<Transmission>,
    /// From the place of the capture to the receiver and back.
    pub least_round_trip: Option<Micros>,
}

struct Transmission {
    bytes: Range<i64>,
    number: u32,
    time: Micros,
    resent: Option<Resent>,
}

#[derive(Clone, Copy)]
struct Resent {
    first_time: Micros,
    first_timestamp: Option<u32>,
    last_time: Micros,
}

/// One range that an ack covers.
pub(super) struct Covered<'a> {
    pub ack: &'a Segment<'a>,
    pub bytes: Range<i64>,
    pub is_cumulative: bool,
    /// It covers data that the capture lacks, which may then lack an earlier ack too.
    pub is_after_gap: bool,
    /// The bytes that the receiver says it got twice (D-SACK, RFC 2883).
    pub duplicate: Option<Range<i64>>,
}

/// What acks have settled.
#[derive(Default)]
pub(super) struct Settled {
    pub fates: Vec<Fate>,
    /// For each lost segment, from when it was sent until the resend that arrived was.
    pub delays: Vec<Range<Micros>>,
}

impl Flight {
    pub fn add(&mut self, bytes: Range<i64>, number: u32, time: Micros) {
        if self.originals.len() == MAX_ORIGINALS {
            self.originals.pop_front();
        }
        self.originals.push_back(Transmission { bytes, number, time, resent: None });
    }

    /// Marks what `segment` repeats. Gives whether any of that still waited for its ack.
    pub fn add_resend(&mut self, bytes: Range<i64>, number: u32, segment: &Segment) -> bool {
        let time = segment.time;
        let first = self.originals.partition_point(|each| each.bytes.end <= bytes.start);
        let originals =
            self.originals.range_mut(first..).take_while(|each| each.bytes.start < bytes.end);
        let resends = self.resends.iter_mut().filter(|each| overlap(&each.bytes, &bytes));
        let mut is_awaited = false;
        for earlier in originals.chain(resends) {
            let first =
                Resent { first_time: time, first_timestamp: segment.timestamp, last_time: time };
            earlier.resent.get_or_insert(first).last_time = time;
            is_awaited = true;
        }
        if is_awaited {
            if self.resends.len() == MAX_RESENDS {
                self.resends.pop_front();
            }
            self.resends.push_back(Transmission { bytes, number, time, resent: None });
        }
        is_awaited
    }

    pub fn is_recovering(&self) -> bool {
        !self.resends.is_empty()
    }

    /// Gives up on all that waits, when its acks may be missing from the capture.
    pub fn forget(&mut self) {
        self.originals.clear();
        self.resends.clear();
    }

    #[inline]
    pub fn settle(&mut self, covered: &Covered, settled: &mut Settled) {
        let first = self.originals.partition_point(|each| each.bytes.start < covered.bytes.start);
        let end =
            self.originals.partition_point(|each| each.bytes.end <= covered.bytes.end).max(first);
        // Karn's rule: an ack that covers anything resent may answer either copy, and times neither.
        let can_be_timed = !covered.is_after_gap
            && self.originals.range(first..end).all(|each| each.resent.is_none());
        let least = self.least_round_trip;
        for (index, original) in self.originals.drain(first..end).enumerate() {
            let is_newest = first + index + 1 == end;
            let outcome = match original.resent {
                Some(resent) if original.was_lost(covered, least, index == 0) => {
                    settled.delays.push(original.time..resent.last_time);
                    Outcome::Lost
                }
                _ if can_be_timed && is_newest && covered.ack.time >= original.time => {
                    let round_trip = covered.ack.time - original.time;
                    self.least_round_trip =
                        Some(least.map_or(round_trip, |least| least.min(round_trip)));
                    Outcome::Acked(Some(AckTiming::default()))
                }
                _ => Outcome::Acked(None),
            };
            settled.fates.push(original.fate(outcome));
        }
        self.resends.retain(|resend| {
            let is_covered =
                covered.bytes.start <= resend.bytes.start && resend.bytes.end <= covered.bytes.end;
            if is_covered {
                let was_lost = resend.was_lost(covered, least, true);
                settled.fates.push(resend.fate(if was_lost {
                    Outcome::Lost
                } else {
                    Outcome::Acked(None)
                }));
            }
            !is_covered
        });
    }
}

impl Transmission {
    /// A segment that was resent was lost, unless its ack shows that the resend was needless.
    fn was_lost(
        &self,
        covered: &Covered,
        least_round_trip: Option<Micros>,
        is_oldest: bool,
    ) -> bool {
        let Some(resent) = self.resent else { return false };
        let came_twice =
            covered.duplicate.as_ref().is_some_and(|twice| overlap(twice, &self.bytes));
        // With a quarter off, since the least round trip so far may have included a delayed ack.
        let is_too_soon = least_round_trip
            .is_some_and(|least| covered.ack.time - resent.first_time < least * 3 / 4 - HOST_NOISE);
        // A cumulative ack echoes the timestamp of the segment that filled the hole (Eifel, RFC 3522).
        let echoes_this = covered.is_cumulative
            && is_oldest
            && covered
                .ack
                .echo
                .zip(resent.first_timestamp)
                .is_some_and(|(echo, resend)| is_earlier(echo, resend));
        !(came_twice || is_too_soon || echoes_this)
    }

    fn fate(&self, outcome: Outcome) -> Fate {
        Fate { sequence: Sequence::from(self.number), outcome }
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

//! The bytes of one direction that have not been seen although later ones have, and what waits behind
//! them.

use std::collections::VecDeque;
use std::ops::Range;

use tickscope_model::Micros;

use super::framing::Framing;
use super::segment::{Segment, is_earlier, place};
use crate::reading::Later;

pub(super) const MAX_HOLES: usize = 256;
/// How far ahead the bytes of a hole are looked for, to know where the messages behind it begin.
const LOOK_AHEAD_SEGMENTS: usize = 512;
const MAX_WAITING: usize = 4_096;
/// Without a known round trip, a segment that is later than this counts as resent, as in Wireshark.
const LONGEST_REORDERING: Micros = Micros::from_millis(3);

#[derive(Clone)]
pub(super) struct Hole {
    pub bytes: Range<i64>,
    /// The time and the timestamp of the segment that showed it.
    pub opened: Micros,
    pub timestamp: Option<u32>,
    /// The numbers that were passed over for it. A segment that was only overtaken takes one.
    pub numbers: Range<u32>,
    /// Where in a message its first byte is.
    pub framing: Framing,
}

impl Hole {
    /// Whether `segment`, which lies in it, was sent before the one that showed it.
    pub fn was_overtaken(&self, segment: &Segment, round_trip: Option<Micros>) -> bool {
        match segment.timestamp.zip(self.timestamp) {
            Some((own, opener)) if own != opener => is_earlier(own, opener),
            // The sender cannot know of the hole, and answer, in less than a round trip.
            _ => {
                segment.time - self.opened
                    < round_trip.map_or(LONGEST_REORDERING, |time| time * 3 / 4)
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Holes {
    /// In the order of their bytes.
    holes: VecDeque<Hole>,
    waiting: VecDeque<Waiting>,
}

/// A segment that the receiver has, and cannot hand to the game yet.
struct Waiting {
    end: i64,
    arrived: Micros,
}

impl Holes {
    pub fn first(&self) -> Option<&Hole> {
        self.holes.front()
    }

    pub fn count(&self) -> usize {
        self.holes.len()
    }

    pub fn open(&mut self, hole: Hole) {
        self.holes.push_back(hole);
    }

    /// The first hole that has any of `bytes`.
    pub fn find(&mut self, bytes: &Range<i64>) -> Option<&mut Hole> {
        let index = self.holes.partition_point(|hole| hole.bytes.end <= bytes.start);
        self.holes.get_mut(index).filter(|hole| hole.bytes.start < bytes.end)
    }

    /// Takes out `bytes`, which lie in one hole. `after` is the framing at their end.
    pub fn fill(&mut self, bytes: Range<i64>, after: Framing) {
        let index = self.holes.partition_point(|hole| hole.bytes.end <= bytes.start);
        let Some(hole) = self.holes.remove(index) else { return };
        let right = Hole { bytes: bytes.end..hole.bytes.end, framing: after, ..hole.clone() };
        let numbers = if right.bytes.is_empty() { hole.numbers.clone() } else { 0..0 };
        let left = Hole { bytes: hole.bytes.start..bytes.start, numbers, ..hole };
        for rest in [right, left].into_iter().filter(|rest| !rest.bytes.is_empty()) {
            self.holes.insert(index, rest);
        }
    }

    /// Forgets the holes and all behind them, when they turn out to be the capture's.
    pub fn forget(&mut self) {
        self.holes.clear();
        self.waiting.clear();
    }

    /// Takes a segment with new data, and gives how long each that can now be handed over has waited.
    pub fn deliver(&mut self, end: i64, now: Micros, mut delivered: impl FnMut(Micros)) {
        let reach = self.first().map_or(i64::MAX, |hole| hole.bytes.start);
        if end <= reach {
            delivered(Micros::ZERO);
        } else if self.waiting.len() < MAX_WAITING {
            let index = self.waiting.partition_point(|waiting| waiting.end < end);
            self.waiting.insert(index, Waiting { end, arrived: now });
        }
        let ready = self.waiting.partition_point(|waiting| waiting.end <= reach);
        self.waiting
            .drain(..ready)
            .for_each(|waiting| delivered((now - waiting.arrived).max(Micros::ZERO)));
    }
}

/// Moves the framing over a hole, through the segments that will fill it if they are at hand.
pub(super) fn pass_over(framing: &mut Framing, hole: &Range<i64>, side: usize, later: Later) {
    if !framing.is_known() {
        return;
    }
    let segments = later.take(LOOK_AHEAD_SEGMENTS).filter_map(|datagram| Segment::parse(&datagram));
    let mut fillers: Vec<_> = (segments.filter(|segment| segment.side == side))
        .map(|segment| (place(segment.data_sequence(), hole.start), segment))
        .filter(|(start, _)| *start < hole.end)
        .collect();
    fillers.sort_by_key(|(start, _)| *start);
    let mut at = hole.start;
    for (start, segment) in fillers {
        let end = (start + segment.bytes as i64).min(hole.end);
        if (start..end).contains(&at) {
            let [from, to] =
                [at, end].map(|place| ((place - start) as usize).min(segment.data.len()));
            framing.advance(&segment.data[from..to], (end - at) as usize, |_, _| {});
            at = end;
        }
    }
    framing.advance(&[], (hole.end - at) as usize, |_, _| {});
}

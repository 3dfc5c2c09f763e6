//! The channel of the Source engine. All is little-endian.
//!
//! ```text
//! u32  sequence          -1: connectionless; -2: one part of a split packet; -3: compressed
//! u32  ack               split: u32 id, u8 parts, u8 part, u16 part size, then the packet's bytes
//! u8   flags
//! u16  checksum
//! u8   reliable state
//! u8   packets choked since the last, if flagged
//! ```
//!
//! A choked packet uses up a number. Those are taken out here, so that the gaps left are loss.

use std::collections::VecDeque;

use tickscope_model::{Choke, Direction, Fragment, Micros, Packet, Sequence};

use super::{CONNECTIONLESS, Meaning, Restarts, channel_heads, counts_by_one, share, word};
use crate::input::bytes_at;
use crate::pcap::lookahead::Held;

const SPLIT: u32 = u32::MAX - 1;
const COMPRESSED: u32 = u32::MAX - 2;
const SPLIT_HEADER_BYTES: usize = 12;
const FLAG_CHOKED: u8 = 1 << 4;
/// How far an ack may be from the newest number seen the other way, and how many are remembered.
const ACK_REACH: usize = 256;

#[derive(Clone, Default)]
pub(in crate::pcap) struct Source {
    flows: [Flow; 2],
}

#[derive(Clone, Default)]
struct Flow {
    restarts: Restarts,
    /// Rising by number on the wire.
    recent: VecDeque<Seen>,
    acked: u32,
    split: Split,
}

#[derive(Clone, Copy)]
struct Seen {
    on_wire: u32,
    /// The numbers that choke had used up by then.
    choked: u32,
    time: Micros,
}

/// Only the first part of a split packet tells its number.
#[derive(Clone, Copy, Default)]
struct Split {
    id: u32,
    sequence: Option<Sequence>,
    /// A bit for each part that overtook the first, and so went out with no number.
    early: u64,
}

impl Source {
    /// Whether each side counts, and acknowledges the other's count.
    pub fn fits(packets: &[&Held]) -> bool {
        let mut newest = [None::<u32>; 2];
        let headers = packets.iter().filter_map(|held| {
            let head = held.head.bytes();
            Some((
                usize::from(held.side),
                word(head, 0).filter(|&n| n < COMPRESSED)?,
                word(head, 4)?,
            ))
        });
        let mut acks = [Vec::new(), Vec::new()];
        for (side, number, ack) in headers {
            newest[side] = Some(number);
            acks[side].extend(newest[1 - side].map(|other| (ack, other)));
        }
        let follows = |acks: &Vec<(u32, u32)>| {
            acks.first().map(|first| first.0) != acks.last().map(|last| last.0)
                && share(acks.iter(), |&(ack, other)| ack.abs_diff(other) <= ACK_REACH as u32)
                    >= 0.8
        };
        let counts = |side| {
            let mut flow = Flow::default();
            let heads = channel_heads(packets, side).into_iter();
            let numbers = heads.filter_map(|head| flow.number(Micros::ZERO, head));
            counts_by_one(numbers.map(|(sequence, _)| sequence.value() as u32).collect())
        };
        acks.iter().all(follows) && counts(0) && counts(1)
    }

    pub fn read(&mut self, time: Micros, mut head: &[u8], packet: &mut Packet) -> Meaning {
        let direction = packet.direction;
        let [down, up] = &mut self.flows;
        let (flow, other) = if direction == Direction::Down { (down, up) } else { (up, down) };
        let mut is_split = false;
        match (word(head, 0), word(head, 4), bytes_at(head, 8)) {
            (Some(CONNECTIONLESS), ..) => {
                // These ask for a challenge, and to connect.
                if direction == Direction::Up && matches!(head.get(4), Some(b'q' | b'k')) {
                    flow.restarts.expect();
                    other.restarts.expect();
                    return Meaning::Request;
                }
                return Meaning::Connectionless;
            }
            (Some(SPLIT), Some(id), Some([parts, part])) => {
                packet.fragment = flow.split.part(id, part, parts);
                if part > 0 {
                    packet.sequence = flow.split.sequence;
                    return Meaning::Play(None);
                }
                is_split = true;
                head = head.get(SPLIT_HEADER_BYTES..).unwrap_or_default();
            }
            _ => {}
        }
        let Some((sequence, choked)) = flow.number(time, head) else {
            packet.fragment = None;
            return Meaning::Play(None);
        };
        packet.sequence = Some(sequence);
        if is_split {
            flow.split.sequence = Some(sequence);
        }
        if word(head, 0) == Some(COMPRESSED) {
            return Meaning::Play(None);
        }
        // A client counts each tick between its command packets as choked, which is no fault.
        packet.choke = (direction == Direction::Down).then(|| Choke::times(choked));
        let ack = word(head, 4).map(|ack| ack.wrapping_add(other.restarts.added));
        let acked = ack.and_then(|ack| other.find(ack));
        packet.ack = acked.map(|seen| seen.on_wire.wrapping_sub(seen.choked).into());
        let is_news =
            |seen: &Seen| std::mem::replace(&mut other.acked, seen.on_wire) < seen.on_wire;
        Meaning::Play(acked.filter(is_news).map(|seen| time - seen.time))
    }
}

impl Flow {
    /// A packet's number without those that choke used up, and the packets choked before it.
    fn number(&mut self, time: Micros, head: &[u8]) -> Option<(Sequence, u32)> {
        let newest = self.recent.back().copied();
        let (on_wire, choked) = match word(head, 0)? {
            SPLIT | CONNECTIONLESS => return None,
            // Its header is inside the compressed bytes, so it is taken to be the next.
            COMPRESSED => (newest?.on_wire.wrapping_add(1), 0),
            number => {
                let count = head.get(12).filter(|_| head[8] & FLAG_CHOKED != 0);
                (self.restarts.carry_on(number), count.map_or(0, |&count| count.into()))
            }
        };
        if newest.is_some_and(|newest| on_wire <= newest.on_wire) {
            return Some((
                Sequence::from(on_wire.wrapping_sub(self.choked_before(on_wire))),
                choked,
            ));
        }
        let choked = newest.map_or(0, |newest| choked.min(on_wire - newest.on_wire - 1));
        let total = newest.map_or(0, |newest| newest.choked).wrapping_add(choked);
        if self.recent.len() == ACK_REACH {
            self.recent.pop_front();
        }
        self.recent.push_back(Seen { on_wire, choked: total, time });
        Some((Sequence::from(on_wire.wrapping_sub(total)), choked))
    }

    fn find(&self, on_wire: u32) -> Option<Seen> {
        let at = self.recent.binary_search_by_key(&on_wire, |seen| seen.on_wire).ok()?;
        Some(self.recent[at])
    }

    /// The numbers that choke is known to have used up before a late or repeated packet.
    fn choked_before(&self, on_wire: u32) -> u32 {
        let after = self.recent.partition_point(|seen| seen.on_wire <= on_wire);
        self.recent.get(after.saturating_sub(1)).map_or(0, |seen| seen.choked)
    }
}

impl Split {
    /// The place of a part among those that get a number.
    fn part(&mut self, id: u32, part: u8, parts: u8) -> Option<Fragment> {
        if self.id != id {
            *self = Self { id, ..Self::default() };
        }
        let bit = 1u64 << part.min(63);
        if part > 0 && self.sequence.is_none() {
            self.early |= bit;
            return None;
        }
        let index = u32::from(part) - (self.early & (bit - 1)).count_ones();
        let count = u32::from(parts).saturating_sub(self.early.count_ones());
        Some(Fragment { index: index as u16, count: Some(count as u16) })
    }
}

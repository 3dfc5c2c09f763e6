//! Finds, for each packet that one end received, the packet that the other sent.
//!
//! It slides a window over the sent packets. An arrival that looks like only one of them is an
//! *anchor*. The others, such as resends of the same bytes, wait for the next anchor, and are then
//! placed by the order and the transit times of the anchors around them.
//!
//! A *transit* is the receiver's time less the sender's, so it includes the clocks' offset.

use std::collections::VecDeque;
use std::iter::Peekable;

use rustc_hash::FxHashMap;
use tickscope_model::{Direction, Micros};

use super::clock::{Clock, STAMP_NOISE};
use super::end::{Clues, Side, Trace};

/// A packet's transit may differ from that of the one before by this much. Games give a silent
/// connection up after about ten seconds.
pub(super) const REACH: Micros = Micros::from_secs(15);
/// Packets that look alike and left within this time of each other cannot be told apart for sure.
pub(super) const CONFUSABLE: Micros = Micros::SECOND;
/// Bounds memory where time stands still. It holds twice the reach at 16,000 packets a second.
const MAX_WINDOW: usize = 500_000;
/// Bounds time and memory where all packets look alike.
const MAX_LOOKALIKES: usize = 4_096;
/// What an arrival costs, beside its distance from the expected transit, if it is taken for a packet
/// that passed an anchor or was passed by one. Reordering is rare, but less so than duplication.
const REORDERING_COST: Micros = Micros::from_millis(100);
/// The same, if it would be quicker than any anchor of the whole recording.
const HASTE_COST: Micros = Micros::from_millis(500);

/// How the packets of a pair are recognised.
#[derive(Clone, Copy, Debug)]
pub(super) enum Keys {
    /// By the hash of the payload. From the size `cut_from`, where a capture has cut packets short,
    /// by their size and the hash of their first bytes. From `headless_from`, by size alone.
    Content {
        cut_from: Option<u32>,
        headless_from: Option<u32>,
    },
    Number,
}

type Key = (u64, u32);

impl Keys {
    pub fn by_content(ends: [Clues; 2]) -> Self {
        let headless_from = ends.iter().filter_map(|end| end.smallest_headless).min();
        // A game that hashes only some packets has not cut the others, and sizes alone say little.
        let cut = |end: &Clues| {
            let is_cut = end.has_heads
                || end.largest_hashed.is_some_and(|size| Some(size) < end.smallest_unhashed);
            end.smallest_unhashed.filter(|_| is_cut)
        };
        Self::Content { cut_from: ends.iter().filter_map(cut).min(), headless_from }
    }

    pub fn of(self, packet: &Trace) -> Option<Key> {
        let hash = match self {
            Self::Number => return Some((packet.sequence?.value(), packet.fragment.into())),
            Self::Content { cut_from: Some(size), headless_from } if packet.bytes >= size => {
                if headless_from.is_some_and(|size| packet.bytes >= size) {
                    0
                } else {
                    packet.head?
                }
            }
            Self::Content { .. } => packet.content?,
        };
        Some((hash.into(), packet.bytes))
    }
}

/// One direction of a pair.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flow<'a> {
    pub sender: Side<'a>,
    pub receiver: Side<'a>,
    pub direction: Direction,
    pub keys: Keys,
}

impl<'a> Flow<'a> {
    pub fn new([client, server]: [Side<'a>; 2], direction: Direction, keys: Keys) -> Self {
        let [sender, receiver] =
            if direction == Direction::Down { [server, client] } else { [client, server] };
        Self { sender, receiver, direction, keys }
    }
}

/// A sent packet, and what was found of it at the receiver.
pub(super) struct Sent {
    pub packet: Trace,
    pub key: Option<Key>,
    /// The index of the last packet before it that has the same key.
    lookalike: Option<usize>,
    pub first_copy: Option<Trace>,
    pub copies: u16,
    pub is_anchor: bool,
    /// Nothing that left shortly before it looks like it, though the sender was recording by then.
    pub stands_out: bool,
    pub overtaken: bool,
    /// It had to leave a full window before its time.
    pub is_crowded_out: bool,
}

type Packets<'a> = Peekable<Box<dyn Iterator<Item = Trace> + 'a>>;

/// Gives each sent packet in turn, once no arrival can change what became of it.
pub(super) struct Matcher<'a> {
    flow: Flow<'a>,
    /// Known from the second pass on.
    clock: Option<Clock>,
    sent: Packets<'a>,
    received: Packets<'a>,
    window: VecDeque<Sent>,
    newest_by_key: FxHashMap<Key, usize>,
    /// Arrivals that look like several packets.
    waiting: Vec<(Key, Trace)>,
    /// The index of the anchor that came last.
    anchor: Option<usize>,
    /// The transit that is expected, and the receiver's time when that was learnt.
    pub transit: Micros,
    transit_time: Micros,
    /// The greatest index that has arrived.
    pub newest_arrived: Option<usize>,

    pub strays: Strays,
}

/// Arrivals that the sender's recording does not have.
#[derive(Clone, Copy, Default)]
pub(super) struct Strays {
    /// Those that it should have.
    pub unexplained: usize,
    /// Those of them that came since the last arrival that it has.
    pub in_a_row: usize,
    /// Those that left after its last packet.
    pub after_its_end: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(flow: Flow<'a>, first_transit: Micros, clock: Option<Clock>) -> Self {
        let packets = |side: Side<'a>| -> Packets<'a> {
            (Box::new(side.packets(flow.direction)) as Box<dyn Iterator<Item = _>>).peekable()
        };
        Self {
            flow,
            clock,
            sent: packets(flow.sender),
            received: packets(flow.receiver),
            window: VecDeque::new(),
            newest_by_key: FxHashMap::default(),
            waiting: Vec::new(),
            anchor: None,
            transit: first_transit,
            transit_time: Micros::MIN,
            newest_arrived: None,

            strays: Strays::default(),
        }
    }

    /// Whether every arrival has been placed.
    pub fn is_past_arrivals(&mut self) -> bool {
        self.received.peek().is_none()
    }

    fn get(&self, index: usize) -> Option<&Sent> {
        self.window.get(index.checked_sub(self.window.front()?.packet.index)?)
    }

    fn get_mut(&mut self, index: usize) -> &mut Sent {
        let first = self.window[0].packet.index;
        &mut self.window[index - first]
    }

    /// The packets in the window that have `key`, newest first.
    fn lookalikes(&self, key: Key) -> impl Iterator<Item = &Sent> {
        let newest = self.newest_by_key.get(&key).and_then(|&index| self.get(index));
        std::iter::successors(newest, |sent| self.get(sent.lookalike?)).take(MAX_LOOKALIKES)
    }

    fn admit(&mut self, packet: Trace) {
        let key = self.flow.keys.of(&packet);
        let lookalike = key.and_then(|key| self.newest_by_key.insert(key, packet.index));
        let last_alike = lookalike.and_then(|index| self.get(index));
        let since = last_alike.map_or(self.flow.sender.track.first, |sent| sent.packet.wire_time);
        self.window.push_back(Sent {
            packet,
            key,
            lookalike,
            first_copy: None,
            copies: 0,
            is_anchor: false,
            stands_out: packet.wire_time - since > CONFUSABLE,
            overtaken: false,
            is_crowded_out: false,
        });
    }

    fn release(&mut self) -> Option<Sent> {
        let is_crowded_out = self.window.len() > MAX_WINDOW;
        let sent = self.window.pop_front()?;
        if let Some(key) = sent.key.filter(|key| self.newest_by_key[key] == sent.packet.index) {
            self.newest_by_key.remove(&key);
        }
        Some(Sent { is_crowded_out, ..sent })
    }

    fn arrive(&mut self, arrival: Trace) {
        let (sender, left) = (self.flow.sender.track, arrival.wire_time - self.transit);
        let key = self.flow.keys.of(&arrival).filter(|_| left + CONFUSABLE >= sender.first);
        let Some(key) = key else { return };
        let mut alike = self.lookalikes(key);
        let (newest, is_alone) = (alike.next(), alike.next().is_none());
        drop(alike);
        match newest.map(|sent| (sent.packet, sent.copies)) {
            Some((origin, 0)) if is_alone && self.is_possible(&origin, &arrival) => {
                self.place_waiting(Some((origin, arrival)));
                let sent = self.get_mut(origin.index);
                (sent.copies, sent.is_anchor) = (1, true);
                self.record(origin.index, arrival, 1);
                self.anchor = Some(origin.index);
            }
            Some(_) => self.waiting.push((key, arrival)),
            None if left > sender.last + CONFUSABLE => self.strays.after_its_end += 1,
            None if sender.has_all(left - CONFUSABLE, left + CONFUSABLE) => {
                self.strays.unexplained += 1;
                self.strays.in_a_row += 1;
            }
            None => {}
        }
    }

    /// How much quicker than the quickest anchor the trip would be, and the delay that it would have.
    fn haste(&self, origin: &Trace, arrival: &Trace) -> Option<(Micros, Micros)> {
        let clock = self.clock?;
        let delay = clock.delay(self.flow.direction, origin.wire_time, arrival.wire_time);
        Some((clock.least_rtt()? / 2 - delay, delay))
    }

    /// At an edge of the sender's recording the true packet may be missing, and its only look-alike
    /// be a lap of a counter away. A stall explains one that left much earlier, if it has the same size.
    fn is_of_another_lap(&self, origin: &Trace, arrival: &Trace) -> bool {
        let left = arrival.wire_time - self.transit;
        let (sender, ahead) = (self.flow.sender.track, origin.wire_time - left);
        ahead > CONFUSABLE && left < sender.first + CONFUSABLE
            || origin.bytes != arrival.bytes
                && ahead.abs() > CONFUSABLE
                && !sender.has_all(left - CONFUSABLE, left + CONFUSABLE)
    }

    /// No packet arrives before it leaves. One that would be quicker than any other is a later
    /// look-alike, if the sender was not recording when the true one would have left.
    fn is_possible(&self, origin: &Trace, arrival: &Trace) -> bool {
        !self.is_of_another_lap(origin, arrival)
            && self.haste(origin, arrival).is_none_or(|(haste, delay)| {
                let left = origin.wire_time - haste;
                haste <= STAMP_NOISE
                    || delay >= -STAMP_NOISE && self.flow.sender.track.has_all(left, left)
            })
    }

    /// The packet that `arrival` is likeliest to be. `next` is the anchor that came after it.
    fn likeliest(&self, key: Key, arrival: &Trace, next: Option<(Trace, Trace)>) -> Option<usize> {
        let mut transit = self.transit;
        if let Some((origin, anchor)) = next {
            let since = |time: Micros| (time - self.transit_time).0 as f64;
            let progress = crate::ratio(since(arrival.wire_time), since(anchor.wire_time));
            let change = (anchor.wire_time - origin.wire_time - transit).0 as f64;
            transit += Micros((change * progress.unwrap_or(1.0).clamp(0.0, 1.0)) as i64);
        }
        let (left, next) = (arrival.wire_time - transit, next.map(|(origin, _)| origin.index));
        // Where the sender's recording is missing, a second arrival is more likely a resend.
        let may_be_copy = self.flow.sender.track.has_all(left, left - STAMP_NOISE);
        let cost = |sent: &&Sent| {
            let index = Some(sent.packet.index);
            let is_in_order = self.anchor < index && next.is_none_or(|next| index < Some(next));
            let is_hasty =
                self.haste(&sent.packet, arrival).is_some_and(|(by, _)| by > STAMP_NOISE);
            let surcharge = match (sent.copies, is_in_order) {
                (1.., _) => CONFUSABLE,
                _ if is_hasty => HASTE_COST,
                // However long a stall held it, this is where it left.
                (0, true) if self.anchor.is_some() && next.is_some() => -REACH,
                (0, true) => Micros::ZERO,
                (0, false) => REORDERING_COST,
            };
            // Of copies that left together, the first is taken.
            ((sent.packet.wire_time - left).abs().max(STAMP_NOISE) + surcharge, index)
        };
        let possible = self.lookalikes(key).filter(|sent| {
            (sent.copies == 0 || may_be_copy) && self.is_possible(&sent.packet, arrival)
        });
        possible.min_by_key(cost).map(|sent| sent.packet.index)
    }

    fn place_waiting(&mut self, next_anchor: Option<(Trace, Trace)>) {
        let (mut origins, mut arrivals) = (Vec::new(), Vec::new());
        for (key, arrival) in std::mem::take(&mut self.waiting) {
            let Some(index) = self.likeliest(key, &arrival, next_anchor) else { continue };
            let sent = self.get_mut(index);
            sent.copies = sent.copies.saturating_add(1);
            if sent.copies == 1 {
                origins.push((key, index));
                arrivals.push((key, arrival));
            }
        }
        // That settled which packets came. Those that look alike came in the order that they left.
        origins.sort_unstable();
        arrivals.sort_by_key(|&(key, _)| key);
        let mut pairs: Vec<_> = origins.into_iter().zip(arrivals).collect();
        pairs.sort_unstable_by_key(|(_, (_, arrival))| arrival.index);
        for ((_, index), (_, arrival)) in pairs {
            // These are less sure than an anchor, so the expected transit follows them slowly.
            self.record(index, arrival, 8);
        }
    }

    fn record(&mut self, index: usize, arrival: Trace, inertia: i64) {
        let overtaken = Some(index) < self.newest_arrived;
        let sent = self.get_mut(index);
        (sent.first_copy, sent.overtaken) = (Some(arrival), overtaken);
        let transit = arrival.wire_time - sent.packet.wire_time;
        self.transit += (transit - self.transit) / inertia;
        self.transit_time = arrival.wire_time;
        self.newest_arrived = self.newest_arrived.max(Some(index));
        self.strays.in_a_row = 0;
    }
}

impl Iterator for Matcher<'_> {
    type Item = Sent;

    fn next(&mut self) -> Option<Sent> {
        while let Some(&arrival) = self.received.peek() {
            let oldest = self.waiting.first().map_or(arrival, |&(_, oldest)| oldest).wire_time;
            let settled = |sent: &Sent| sent.packet.wire_time < oldest - self.transit - REACH;
            let horizon = arrival.wire_time - self.transit + REACH;
            if arrival.wire_time - oldest > CONFUSABLE || self.waiting.len() >= MAX_LOOKALIKES {
                self.place_waiting(None);
            } else if self.window.front().is_some_and(settled) || self.window.len() > MAX_WINDOW {
                return self.release();
            } else if let Some(packet) = self.sent.next_if(|packet| packet.wire_time <= horizon) {
                self.admit(packet);
            } else {
                self.received.next();
                self.arrive(arrival);
            }
        }
        self.place_waiting(None);
        if self.window.is_empty() {
            let packet = self.sent.next()?;
            self.admit(packet);
        }
        self.release()
    }
}

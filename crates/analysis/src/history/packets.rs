//! The packets of one direction, and those of them that are lost.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tickscope_model::{Category, Choke, Micros, Packet, Purpose};

use crate::join::{Journey, PacketFate};
use crate::link::{Arrival, Facts, Loss, LossBasis, Observation, Verdict};

/// One datagram, or all the fragments that share a number. Copies add no record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transmission {
    /// When its first datagram crossed this end's socket.
    pub time: Micros,
    /// When its last one did.
    pub last_time: Micros,
    /// How long the last one lay in the socket.
    pub socket_wait: Option<Micros>,
    /// Its sequence number, without wraps.
    pub number: Option<i64>,
    pub sender_time: Option<Micros>,
    pub tick: Option<u32>,
    pub choke: Option<Choke>,
    /// The payload of all its datagrams, and of the largest.
    pub bytes: u32,
    pub largest_datagram: u32,
    /// The part of `bytes` that is events, as opposed to the state of entities.
    pub event_bytes: f32,
    /// The datagrams that were seen, and how many there should be, if the protocol has said.
    pub datagrams: u16,
    pub parts: Option<u16>,
    /// The further copies that the network delivered.
    pub copies: u16,
    pub purpose: Purpose,
    /// It is the first of an update's packets, so these have the game's rhythm.
    pub begins_update: bool,
    pub setup: bool,
    pub resent: bool,
    /// It states an ack of the other direction, or brought a fate.
    pub answers: bool,
    /// A newer number arrived before it.
    pub overtaken: bool,
    /// Of a sent one, what became of it. A received one is lost while it lacks a fragment.
    pub fate: Option<Fate>,
}

/// What became of a packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Lost,
    Acked {
        /// When the ack reached the socket.
        time: Micros,
        /// The network's part of the round trip, if the ack is a sample of it.
        round_trip: Option<Micros>,
        /// The place, among all packets of the other direction that were ever recorded, of the
        /// last one before the ack: see [`PacketLog::at_place`].
        carrier: Option<u32>,
    },
    /// The other end's recording has it.
    Arrived {
        /// When its last datagram came, on this end's clock.
        time: Micros,
    },
}

impl Transmission {
    /// When the recording end handled its last datagram.
    pub fn handled(&self) -> Micros {
        self.last_time + self.socket_wait.unwrap_or_default()
    }

    pub fn is_lost(&self) -> bool {
        self.fate == Some(Fate::Lost)
    }

    fn absorb(&mut self, fragment: &Self) {
        (self.last_time, self.socket_wait) = (fragment.last_time, fragment.socket_wait);
        self.sender_time = self.sender_time.or(fragment.sender_time);
        self.tick = self.tick.or(fragment.tick);
        self.choke = self.choke.or(fragment.choke);
        self.bytes = self.bytes.saturating_add(fragment.bytes);
        self.largest_datagram = self.largest_datagram.max(fragment.bytes);
        self.event_bytes += fragment.event_bytes;
        self.datagrams = self.datagrams.saturating_add(1);
        self.parts = self.parts.or(fragment.parts);
        self.answers |= fragment.answers;
    }
}

#[derive(Clone, Copy, Debug)]
struct Numbered {
    number: i64,
    index: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PacketLog {
    /// The recording end sent these.
    pub was_sent: bool,
    /// The other end's recording gives their fates, which then outrank what acks say.
    pub is_followed: bool,
    records: Vec<Transmission>,
    /// The index of the record that the last packet went into.
    latest: Option<usize>,
    /// How many records have been forgotten.
    forgotten: u32,
    /// In the order of their numbers.
    numbered: Vec<Numbered>,
    /// The runs of numbers that are lost, by their first.
    lost: BTreeMap<i64, Loss>,
    /// The losses that a stack counted, or that are presumed from a silence.
    lost_unnumbered: Vec<Loss>,
}

impl PacketLog {
    /// In the order in which they were first seen.
    pub fn all(&self) -> &[Transmission] {
        &self.records
    }

    /// Those that have a number, in the order of their numbers.
    pub fn by_number(&self) -> impl DoubleEndedIterator<Item = &Transmission> {
        self.numbered.iter().map(|entry| &self.records[entry.index])
    }

    /// The index in [`Self::all`] of the packet at a place that a [`Fate`] gives.
    pub fn at_place(&self, place: u32) -> Option<usize> {
        Some(place.wrapping_sub(self.forgotten) as usize)
            .filter(|&index| index < self.records.len())
    }

    /// The place of the newest record.
    pub fn last_place(&self) -> Option<u32> {
        Some(self.forgotten.wrapping_add(self.records.len().checked_sub(1)? as u32))
    }

    /// Takes what the join says became of the packet that was added last.
    pub fn follow(&mut self, journey: &Journey) {
        self.is_followed = true;
        let Some(packet) = self.latest.and_then(|index| self.records.get_mut(index)) else {
            return;
        };
        match (journey.fate, packet.fate) {
            (PacketFate::Lost, _) => packet.fate = Some(Fate::Lost),
            (
                PacketFate::Arrived { delay, copies, overtaken, .. },
                None | Some(Fate::Arrived { .. }),
            ) => {
                let time = match packet.fate {
                    Some(Fate::Arrived { time }) => time.max(journey.sent + delay),
                    _ => journey.sent + delay,
                };
                // Fragments that pass each other do no harm.
                packet.overtaken = overtaken && (packet.overtaken || packet.fate.is_none());
                packet.copies = packet.copies.saturating_add(copies.saturating_sub(1));
                packet.fate = Some(Fate::Arrived { time });
            }
            _ => {}
        }
    }

    /// The losses that have not been taken back: those with numbers in their order, then the rest.
    pub fn losses(&self) -> impl Iterator<Item = &Loss> {
        self.lost.values().chain(&self.lost_unnumbered)
    }

    pub fn len(&self) -> usize {
        self.records.len() + self.lost.len() + self.lost_unnumbered.len()
    }

    /// The record of the packet that has this number; of one without, the newest record.
    pub fn find_mut(&mut self, number: Option<i64>) -> Option<&mut Transmission> {
        let Some(number) = number else { return self.records.last_mut() };
        let place = self.place(number).ok()?;
        Some(&mut self.records[self.numbered[place].index])
    }

    fn place(&self, number: i64) -> Result<usize, usize> {
        match self.numbered.last() {
            Some(newest) if newest.number >= number => {
                self.numbered.binary_search_by_key(&number, |entry| entry.number)
            }
            _ => Err(self.numbered.len()),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, packet: &Packet, facts: &Facts) {
        self.latest = None;
        let Some(told) = facts.packet else { return };
        let (number, overtaken) = match facts.observation {
            Observation::Received { arrival: Arrival::Stray, .. } => return,
            Observation::Received { arrival, .. } => {
                (arrival.number(), matches!(arrival, Arrival::Late { .. }))
            }
            Observation::Sent { number } => {
                self.was_sent = true;
                (number, false)
            }
            _ => return,
        };
        if told.is_copy {
            if let Some(original) = self.find_mut(number) {
                original.copies = original.copies.saturating_add(1);
            }
            return;
        }
        let mut record = Transmission {
            time: told.time,
            last_time: told.time,
            socket_wait: packet.socket_wait.filter(|&wait| wait >= Micros::ZERO),
            number,
            sender_time: packet.sender_time,
            tick: packet.tick,
            choke: told.choke,
            bytes: packet.bytes,
            largest_datagram: packet.bytes,
            event_bytes: event_bytes(packet),
            datagrams: 1,
            parts: packet.fragment.map_or(Some(1), |fragment| fragment.count),
            copies: 0,
            purpose: told.purpose,
            begins_update: told.begins_update,
            setup: packet.setup,
            resent: told.resent == Some(true),
            answers: packet.ack.is_some(),
            overtaken,
            fate: None,
        };
        if let Some(number) = number {
            match self.place(number) {
                Ok(place) if packet.fragment.is_some() => {
                    let index = *self.latest.insert(self.numbered[place].index);
                    return self.records[index].absorb(&record);
                }
                // It is sent again under its old number, whose fate stays with the first.
                Ok(_) => record.number = None,
                Err(place) => {
                    self.numbered.insert(place, Numbered { number, index: self.records.len() });
                    let lacks_fragments = overtaken && !told.completes && self.is_lost(number);
                    record.fate = lacks_fragments.then_some(Fate::Lost);
                }
            }
        }
        self.latest = Some(self.records.len());
        self.records.push(record);
    }

    pub(super) fn acked(&mut self, verdict: &Verdict, time: Micros, received: &mut Self) {
        if let Some(carrier) = received.records.last_mut() {
            carrier.answers = true;
        }
        let (carrier, is_followed) = (received.last_place(), self.is_followed);
        if let Some(packet) = self.find_mut(Some(verdict.number)).filter(|_| !is_followed) {
            let round_trip = verdict.round_trip.map(|trip| trip.network);
            packet.fate = Some(Fate::Acked { time, round_trip, carrier });
        }
    }

    pub(super) fn add_loss(&mut self, loss: &Loss) {
        let Some(first) = loss.number else { return self.add_unnumbered_loss(loss) };
        if loss.count > 0 {
            self.lost.insert(first, *loss);
        } else {
            self.take_back(first, first.saturating_sub(loss.count));
        }
        // Of a run of numbers, only the first can have a record: one that lacks a fragment.
        if !self.is_followed
            && let Some(packet) = self.find_mut(Some(first))
        {
            match loss.count > 0 {
                true => packet.fate = Some(Fate::Lost),
                false => drop(packet.fate.take_if(|fate| *fate == Fate::Lost)),
            }
        }
    }

    /// What is presumed of one silence grows and shrinks in one entry.
    fn add_unnumbered_loss(&mut self, loss: &Loss) {
        match self.lost_unnumbered.last_mut() {
            Some(last) if last.basis == LossBasis::Silence && last.time == loss.time => {
                last.count += loss.count;
            }
            _ => self.lost_unnumbered.push(*loss),
        }
        self.lost_unnumbered.pop_if(|last| last.count <= 0);
    }

    fn is_lost(&self, number: i64) -> bool {
        let run = self.lost.range(..=number).next_back();
        run.is_some_and(|(first, run)| number - first < run.count)
    }

    /// The numbers from `first` up to `end` are not lost after all. They lie within one run.
    fn take_back(&mut self, first: i64, end: i64) {
        let Some((&start, &run)) = self.lost.range(..=first).next_back() else { return };
        if first - start >= run.count {
            return;
        }
        self.lost.remove(&start);
        for (from, to) in [(start, first), (end, start + run.count)] {
            if from < to {
                self.lost.insert(from, Loss { number: Some(from), count: to - from, ..run });
            }
        }
    }

    pub(super) fn retain(&mut self, kept: &RangeInclusive<Micros>) {
        let before = self.records.len();
        self.records.retain(|packet| kept.contains(&packet.time));
        self.forgotten = self.forgotten.wrapping_add((before - self.records.len()) as u32);
        let entry = |(index, packet): (usize, &Transmission)| {
            Some(Numbered { number: packet.number?, index })
        };
        self.numbered = self.records.iter().enumerate().filter_map(entry).collect();
        self.numbered.sort_unstable_by_key(|entry| entry.number);
        self.lost.retain(|_, loss| kept.contains(&loss.time));
        // A silence that has not ended is as recent as can be, whenever it began.
        self.lost_unnumbered
            .retain(|loss| loss.basis == LossBasis::Silence || kept.contains(&loss.time));
        if self.records.is_empty() {
            self.records.shrink_to_fit();
        }
    }
}

/// The bytes of the standard categories that are not the state of entities, as compressed.
fn event_bytes(packet: &Packet) -> f32 {
    let events = Category::SOUNDS..=Category::VOICE;
    let bits = packet.categories.iter().filter(|(category, _)| events.contains(category));
    let bytes = bits.map(|&(_, bits)| bits as f32).sum::<f32>() / 8.0;
    (bytes / packet.content_bytes().max(1) as f32).min(1.0) * packet.bytes as f32
}

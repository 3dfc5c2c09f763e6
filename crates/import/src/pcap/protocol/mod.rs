//! Sequence numbers, from the headers of protocols that are known by their content.

mod counter;
mod quake;
mod source;

pub(super) use counter::suggest;
use tickscope_model::{Direction, Micros, Packet, Sequence};

use self::quake::Quake;
use self::source::Source;
use super::lookahead::Held;
use crate::SequenceField;
use crate::input::bytes_at;

/// In both engines, this in place of a sequence number marks a packet outside the channel.
const CONNECTIONLESS: u32 = u32::MAX;
/// With fewer numbered packets than this each way, a likeness may be chance.
const FEWEST_PACKETS: usize = 6;

#[derive(Clone)]
pub(super) enum Protocol {
    Unknown,
    Quake(Quake),
    Source(Box<Source>),
    /// The user's counter, and for each side whether it counts there.
    Counter(SequenceField, [bool; 2]),
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// A packet of the channel, with the round trip that its ack completes.
    Play(Option<Micros>),
    /// The client asks to connect.
    Request,
    Connectionless,
}

impl Protocol {
    /// The protocol of these packets, and the side of the server if the headers show it.
    pub fn recognise(packets: &[&Held], field: Option<SequenceField>) -> (Self, Option<usize>) {
        let known = if Source::fits(packets) {
            Some((Self::Source(Box::default()), None))
        } else {
            Quake::recognise(packets).map(|(quake, server)| (Self::Quake(quake), Some(server)))
        };
        let (protocol, server) = known.unwrap_or((Self::Unknown, None));
        match field {
            Some(field) => {
                let counts = [0, 1].map(|side| counter::counts(field, packets, side));
                (Self::Counter(field, counts), server)
            }
            None => (protocol, server),
        }
    }

    /// Whether its handshake is known when it is seen.
    pub fn shows_handshakes(&self) -> bool {
        matches!(self, Self::Quake(_) | Self::Source(_))
    }

    /// Fills in what the header says. The packet has its direction.
    #[inline]
    pub fn read(&mut self, held: &Held, packet: &mut Packet) -> Meaning {
        match self {
            Self::Unknown => Meaning::Play(None),
            Self::Quake(quake) => quake.read(held.head.bytes(), packet),
            Self::Source(source) => source.read(held.time, held.head.bytes(), packet),
            Self::Counter(field, counts) => {
                let value = held.counter.filter(|_| counts[usize::from(held.side)]);
                packet.sequence = value.map(|value| field.sequence(value));
                Meaning::Play(None)
            }
        }
    }

    /// The times and numbers that each side's packets would get, with each fragmented one once.
    pub fn preview(&self, packets: &[&Held], server: usize) -> [Vec<(Micros, Sequence)>; 2] {
        let (mut protocol, mut sequences) = (self.clone(), [Vec::new(), Vec::new()]);
        for held in packets {
            let side = usize::from(held.side);
            let mut packet = Packet::new(Direction::BOTH[usize::from(side != server)], 0);
            protocol.read(held, &mut packet);
            if packet.fragment.is_none_or(|fragment| fragment.index == 0) {
                sequences[side].extend(packet.sequence.map(|sequence| (held.time, sequence)));
            }
        }
        sequences
    }
}

#[inline]
fn word(head: &[u8], offset: usize) -> Option<u32> {
    bytes_at(head, offset).map(u32::from_le_bytes)
}

/// The heads of one side's packets, without the connectionless ones.
fn channel_heads<'a>(packets: &[&'a Held], side: u8) -> Vec<&'a [u8]> {
    let heads = packets.iter().filter(|held| held.side == side).map(|held| held.head.bytes());
    heads.filter(|head| word(head, 0).is_some_and(|first| first != CONNECTIONLESS)).collect()
}

/// The share of `items` of which `holds` is true.
fn share<T>(items: impl Iterator<Item = T>, mut holds: impl FnMut(T) -> bool) -> f64 {
    let (hits, all) =
        items.fold((0, 0), |(hits, all), item| (hits + u32::from(holds(item)), all + 1));
    f64::from(hits) / f64::from(all.max(1))
}

/// Whether numbers go up one by one, whatever loss, repeats and reordering did to them.
fn counts_by_one(mut numbers: Vec<u32>) -> bool {
    let packets = numbers.len();
    numbers.sort_unstable();
    numbers.dedup();
    numbers.len() >= FEWEST_PACKETS.max(packets / 4)
        && share(numbers.windows(2), |pair| pair[1] - pair[0] == 1) >= 0.4
}

/// Carries one direction's numbers on when a client connects again and they start over.
#[derive(Clone, Copy, Default)]
struct Restarts {
    newest: u32,
    added: u32,
    expected: bool,
}

impl Restarts {
    #[inline]
    fn carry_on(&mut self, number: u32) -> u32 {
        if self.expected && number < self.newest / 2 {
            self.added = self.added.wrapping_add(self.newest - number + 1);
            (self.newest, self.expected) = (number, false);
        }
        self.newest = self.newest.max(number);
        number.wrapping_add(self.added)
    }

    fn expect(&mut self) {
        self.expected = self.newest > 0;
    }
}

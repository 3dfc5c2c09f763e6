//! The channel of the Source engine. All is little-endian.
//!
//! ```text
//! u32  sequence          -1: connectionless; -2: one part of a split packet; -3: compressed
//! u32  ack               split: u32 id, u8 parts, u8 part, u16 part size, then the packet's bytes
//! u8   flags             compressed: "SNAP" and Snappy, or "LZSS", a u32 size and LZSS
//! u16  checksum
//! u8   reliable state
//! u8   packets choked since the last, if flagged
//! u32  challenge, if flagged
//! ```
//!
//! A choked packet uses up a number, so each packet covers the numbers of those choked before it.

mod unpack;

use tickscope_model::{Direction, Fragment, Purpose, Sequence};

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};
use crate::connectionless::{self, in_channel};
use crate::dissector::{Candidate, Dissector, FEWEST_DATAGRAMS, share};
use crate::matcher::{Ack, Number, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

const SPLIT: [u8; 4] = (-2i32).to_le_bytes();
const COMPRESSED: [u8; 4] = (-3i32).to_le_bytes();
const FLAG_RELIABLE: u8 = 1;
/// The engine defines these, and sets none of them.
const UNUSED_FLAGS: u8 = 0b1110;
const FLAG_CHOKED: u8 = 1 << 4;
const FLAG_CHALLENGE: u8 = 1 << 5;

#[derive(Clone, Default)]
struct Source {
    has_challenge: bool,
    /// By direction.
    splits: [Split; 2],
}

#[derive(Clone, Copy)]
struct Header {
    sequence: u32,
    ack: u32,
    flags: u8,
    checksum: u16,
    reliable_state: u8,
    choked: Option<u8>,
}

/// Only the first part of a split packet tells its number.
#[derive(Clone, Copy, Default)]
struct Split {
    id: u32,
    sequence: Option<u32>,
    /// A bit for each part that overtook the first, and so went out with no number.
    early: u64,
}

impl Header {
    fn read(bytes: &mut Bytes) -> Result<Self, Stop> {
        let (sequence, ack, flags) = (bytes.u32_le()?, bytes.u32_le()?, bytes.u8()?);
        require(sequence >> 31 == 0 && flags & UNUSED_FLAGS == 0)?;
        let (checksum, reliable_state) = (bytes.u16_le()?, bytes.u8()?);
        let choked = (flags & FLAG_CHOKED != 0).then(|| bytes.u8()).transpose()?;
        Ok(Self { sequence, ack, flags, checksum, reliable_state, choked })
    }

    fn state(&self, reading: &mut Reading) {
        let covers = self.choked.unwrap_or(0).into();
        reading.unreliable(
            Space::DATAGRAMS,
            Number { value: self.sequence.into(), covers, skipped: 0 },
        );
        reading.ack(Ack::new(Space::DATAGRAMS, self.ack.into(), Proof::Newest));
        // A client counts each tick between its command packets as choked, which is no fault.
        if reading.direction() == Direction::Down {
            reading.choke(covers);
        }
    }
}

/// A counter and a trailing ack are common, so one of the engine's own marks must be there too: its
/// checksum, a constant challenge, or a count of choked packets that explains a step.
pub(crate) fn recognise(sample: &[Datagram]) -> Candidate {
    let (mut fitting, mut all, mut is_marked, mut has_challenge) = (0, 0, false, false);
    for side in 0..2 {
        let is_wrapped = |each: &&Datagram| {
            [SPLIT, COMPRESSED].iter().any(|mark| each.payload.starts_with(mark))
        };
        let sent: Vec<_> = in_channel(sample, side).filter(|each| !is_wrapped(each)).collect();
        let parse = |datagram: &&Datagram| {
            let mut bytes = Bytes::of(datagram);
            let header = Header::read(&mut bytes).ok()?;
            let sum = crc32fast::hash(&datagram.payload[11..]);
            let challenge = bytes.u32_le().ok().filter(|_| header.flags & FLAG_CHALLENGE != 0);
            Some((header, (sum ^ sum >> 16) as u16 == header.checksum, challenge))
        };
        let parsed: Vec<_> = sent.iter().filter_map(parse).collect();
        let in_step = |before: &Header, after: &Header| {
            after.sequence.wrapping_sub(before.sequence) == 1 + u32::from(after.choked.unwrap_or(0))
                && after.ack.wrapping_sub(before.ack) < 256
        };
        let pairs = || parsed.windows(2).map(|pair| (&pair[0], &pair[1]));
        all += sent.len();
        if parsed.len() >= FEWEST_DATAGRAMS && share(pairs(), |(a, b)| in_step(&a.0, &b.0)) >= 0.3 {
            fitting += parsed.len();
            has_challenge |= share(pairs(), |(a, b)| a.2.is_some() && a.2 == b.2) >= 0.9;
            is_marked |= share(&parsed, |each| each.1) >= 0.1
                || pairs().any(|(a, b)| b.0.choked > Some(0) && in_step(&a.0, &b.0));
        }
    }
    let fit = if is_marked || has_challenge { fitting as f64 / all as f64 } else { 0.0 };
    Candidate::new(Source { has_challenge, ..Source::default() }, fit, None)
}

impl Dissector for Source {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        // These ask for a challenge, and to connect.
        if connectionless::read(datagram, &[b"q", b"k"], reading) {
            return Ok(());
        }
        reading.purpose(Purpose::Update);
        let mut bytes = Bytes::of(datagram);
        if !datagram.payload.starts_with(&SPLIT) {
            return self.packet(bytes, reading).map(drop);
        }
        bytes.take(SPLIT.len())?;
        let (id, parts, part, _size) = (bytes.u32_le()?, bytes.u8()?, bytes.u8()?, bytes.u16_le()?);
        reading.spans.bytes(Name::overhead("split header"), 12, Part::Header);
        let direction = reading.direction().index();
        let fragment = self.splits[direction].part(id, part, parts);
        fragment.inspect(|&fragment| reading.fragment(fragment));
        if part == 0 {
            self.splits[direction].sequence = self.packet(bytes, reading)?;
        } else {
            let sequence = self.splits[direction].sequence;
            sequence
                .inspect(|&number| reading.unreliable(Space::DATAGRAMS, Sequence::from(number)));
            reading.spans.bytes(Name::message("split part"), bytes.left(), Part::Data);
        }
        Ok(())
    }
}

impl Source {
    /// Reads a packet, or the start of one that is split, and gives its number.
    fn packet(&self, mut bytes: Bytes, reading: &mut Reading) -> Result<Option<u32>, Stop> {
        let Some(packed) = bytes.captured().strip_prefix(&COMPRESSED) else {
            return self.plain(&mut bytes, reading).map(Some);
        };
        let (unpacked, is_whole) = unpack::unpack(packed);
        if is_whole {
            reading.spans.unpacked(&[&unpacked]);
            return self.plain(&mut Bytes::whole(&unpacked), reading).map(Some);
        }
        // It is split or cut short, and its start may still give the header.
        reading.spans.bytes(Name::message("compressed"), bytes.left(), Part::Data);
        let header = Header::read(&mut Bytes::whole(&unpacked)).ok();
        match header {
            Some(header) => header.state(reading),
            None => reading.hides_more(),
        }
        Ok(header.map(|header| header.sequence))
    }

    fn plain(&self, bytes: &mut Bytes, reading: &mut Reading) -> Result<u32, Stop> {
        let header = Header::read(bytes)?;
        header.state(reading);
        let spans = &mut reading.spans;
        spans.open(Name::HEADER);
        spans.field("sequence", 32, header.sequence);
        spans.field("ack", 32, header.ack);
        spans.field("flags", 8, header.flags);
        spans.field("checksum", 16, header.checksum);
        spans.field("reliable state", 8, header.reliable_state);
        header.choked.inspect(|&choked| spans.field("choked", 8, choked));
        if self.has_challenge && header.flags & FLAG_CHALLENGE != 0 {
            spans.field("challenge", 32, bytes.u32_le()?);
        }
        spans.close();
        match header.flags & FLAG_RELIABLE {
            0 => spans.bytes(Name::message("messages"), bytes.left(), Part::Data),
            _ => {
                spans.bytes(Name::message("messages, some reliable"), bytes.left(), Part::Reliable)
            }
        }
        Ok(header.sequence)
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

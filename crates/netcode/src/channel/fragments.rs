//! Puts fragments together again.

use std::ops::Range;

use tickscope::{Connection, Marks, MessageId, Recorder};

use super::body::{Facts, MAX_BODY, Tally};
use super::framing::{Framing, Piece};
use super::header::Header;
use super::port::{Arrival, Contents, Datagram, Port, Spans};
use crate::ReceiveError;
use crate::wire::Reader;

/// The packets that may be incomplete at once. A new one takes the place of the oldest.
const ASSEMBLIES: usize = 4;
const MAX_UNRECORDED: usize = 64;

#[derive(Debug)]
pub struct Assembly {
    sequence: u16,
    count: u8,
    stride: u16,
    /// One bit for each fragment that has come.
    present: u64,
    pub body: Vec<u8>,
    pub message: MessageId,
    pub tally: Tally,
    pub facts: Facts,
}

/// A fragment's categories are known only once its packet is whole. So its record waits for that,
/// but no longer than until the next packet or frame.
#[derive(Debug, Default)]
pub struct Reassembly {
    assemblies: Vec<Assembly>,
    unrecorded: Vec<(Arrival, Framing, Range<usize>)>,
    unrecorded_bytes: Vec<u8>,
    unpacked: Vec<u8>,
}

impl Reassembly {
    /// Takes a fragment, and gives its packet if that is whole now and was not before.
    pub fn add(
        &mut self,
        port: &mut Port,
        arrival: Arrival,
        connection: &Connection,
        datagram: Datagram<'_>,
        (sequence, piece): (u16, Piece),
    ) -> Result<Option<&mut Assembly>, ReceiveError> {
        let (payload, stride) = (datagram.payload(), usize::from(piece.stride));
        let sizes = if piece.is_last() { 1..=stride } else { stride..=stride };
        let end = piece.offset() + payload.len();
        let is_part = piece.count > 1 && piece.index < piece.count;
        if !is_part || !sizes.contains(&payload.len()) || end > MAX_BODY {
            return Err(ReceiveError::Invalid("the fragment does not fit its packet"));
        }
        let of_another = |(_, framing, _): &(_, Framing, _)| framing.sequence != Some(sequence);
        if self.unrecorded.len() >= MAX_UNRECORDED || self.unrecorded.iter().any(of_another) {
            self.record(port, connection);
        }
        let index = self.find_or_begin(sequence, piece, &mut port.recorder);
        let assembly = &mut self.assemblies[index];
        if (assembly.count, assembly.stride) != (piece.count, piece.stride) {
            return Err(ReceiveError::Invalid("the fragment disagrees with the others"));
        }

        let start = self.unrecorded_bytes.len();
        self.unrecorded_bytes.extend_from_slice(datagram.wire);
        self.unrecorded.push((arrival, datagram.framing, start..self.unrecorded_bytes.len()));

        if assembly.present & 1 << piece.index != 0 {
            return Ok(None);
        }
        assembly.present |= 1 << piece.index;
        if piece.index == 0 {
            // The choke is recorded with this fragment, which may be before the others have come.
            let header = Reader::new(payload, &mut Marks::new()).read::<Header>();
            assembly.facts.choke = header.ok().map(|header| header.choke());
        }
        assembly.body.resize(assembly.body.len().max(end), 0);
        assembly.body[piece.offset()..end].copy_from_slice(payload);
        Ok((assembly.present.count_ones() == assembly.count.into()).then_some(assembly))
    }

    fn find_or_begin(&mut self, sequence: u16, piece: Piece, recorder: &mut Recorder) -> usize {
        if let Some(index) = self.assemblies.iter().position(|known| known.sequence == sequence) {
            return index;
        }
        let oldest = (self.assemblies.len() == ASSEMBLIES).then(|| self.assemblies.remove(0));
        let (mut body, mut tally) = oldest.map(|old| (old.body, old.tally)).unwrap_or_default();
        body.clear();
        tally.clear();
        self.assemblies.push(Assembly {
            sequence,
            count: piece.count,
            stride: piece.stride,
            present: 0,
            body,
            message: recorder.message_id(),
            tally,
            facts: Facts::default(),
        });
        self.assemblies.len() - 1
    }

    /// Forgets the fragment that completed a malformed packet. The right one may still come.
    pub fn take_back(&mut self, sequence: u16, piece: Piece) {
        self.unrecorded.pop();
        if let Some(assembly) = self.assemblies.iter_mut().find(|it| it.sequence == sequence) {
            assembly.present &= !(1 << piece.index);
            if piece.is_last() {
                assembly.body.truncate(piece.offset());
            }
        }
    }

    /// Forgets packets far from `newest`, whose numbers will come round again.
    pub fn expire(&mut self, newest: u16) {
        let is_near = |sequence: u16| (newest.wrapping_sub(sequence) as i16).unsigned_abs() < 1_024;
        self.assemblies.retain(|assembly| is_near(assembly.sequence));
    }

    /// Records the fragments that have waited.
    pub fn record(&mut self, port: &mut Port, connection: &Connection) {
        for (arrival, framing, bytes) in self.unrecorded.drain(..) {
            let found = self.assemblies.iter().find(|one| Some(one.sequence) == framing.sequence);
            let opened = Datagram::open(framing, &self.unrecorded_bytes[bytes], &mut self.unpacked);
            if let (Some(Assembly { message, tally, facts, .. }), Ok(datagram)) = (found, opened) {
                let contents = Contents { spans: Spans::Part(*message), tally, facts: *facts };
                port.received(arrival, connection, datagram, contents);
            }
        }
        self.unrecorded_bytes.clear();
    }
}

//! The start of every datagram, which is never compressed.
//!
//! ```text
//! kind 2, compressed 1, session 13
//! sequence 16                          unless it is a handshake
//! index 6, count - 1 6, stride 12      if it is a fragment
//! ```

use tickscope::{Marks, label};

use crate::ReceiveError;
use crate::wire::{Reader, Stream, Wire, WireError};

pub const SESSION_BITS: u32 = 13;
/// The framing of a fragment, which is the longest.
pub const MAX_BYTES: usize = 7;
/// The most that follows the framing, before compression.
pub const MAX_PAYLOAD: usize = (1 << 12) - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Framing {
    /// Tells a connection from an earlier one between the same addresses.
    pub session: u16,
    pub compressed: bool,
    /// A handshake has none.
    pub sequence: Option<u16>,
    pub piece: Option<Piece>,
}

/// Which part of a packet a fragment holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub index: u8,
    pub count: u8,
    /// The bytes in each fragment but the last.
    pub stride: u16,
}

impl Piece {
    pub fn offset(self) -> usize {
        usize::from(self.index) * usize::from(self.stride)
    }

    pub fn is_last(self) -> bool {
        self.index + 1 == self.count
    }
}

impl Framing {
    pub fn read(datagram: &[u8]) -> Result<Self, ReceiveError> {
        Ok(Reader::new(datagram, &mut Marks::new()).read()?)
    }

    pub fn bytes(&self) -> usize {
        match (self.sequence, self.piece) {
            (None, _) => 2,
            (_, None) => 4,
            _ => MAX_BYTES,
        }
    }
}

impl Wire for Framing {
    fn wire<S: Stream>(&mut self, s: &mut S) -> Result<(), WireError> {
        s.open(label!(Overhead, "framing"));
        let mut kind = u8::from(self.sequence.is_some()) + u8::from(self.piece.is_some());
        s.ranged(label!(Overhead, "kind"), &mut kind, 0..=2)?;
        s.flag(label!(Overhead, "compressed"), &mut self.compressed)?;
        s.bits(label!(Overhead, "session"), &mut self.session, SESSION_BITS)?;
        if kind >= 1 {
            s.bits(label!(Overhead, "sequence"), self.sequence.get_or_insert(0), 16)?;
        }
        if kind == 2 {
            let piece = self.piece.get_or_insert_default();
            s.bits(label!(Overhead, "fragmentIndex"), &mut piece.index, 6)?;
            s.ranged(label!(Overhead, "fragmentCount"), &mut piece.count, 1..=64)?;
            s.bits(label!(Overhead, "fragmentStride"), &mut piece.stride, 12)?;
        }
        s.close();
        Ok(())
    }
}

//! The layout of a datagram of Teeworlds 0.6 and DDNet, and of Teeworlds 0.7.
//!
//! ```text
//! 0.6: compressed, wants a resend, connectionless, control (1 bit each), 2 unused
//! 0.7: 2 unused, connectionless, compressed, wants a resend, control
//! then: ack of the reliable chunks (10 bits), number of chunks (8), and in 0.7 a token (32)
//! each chunk: is resent (1), is reliable (1), size (10; in 0.7, 12), and if reliable its number (10)
//! DDNet ends the chunks with a token (32)
//! ```
//!
//! All after the header may be under a fixed Huffman code. A chunk is one message: integers of variable
//! length, of which the first is its kind × 2, plus 1 for the engine's own kinds.

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};

/// The engine's limit on a packet, which also bounds what a bad one unpacks to.
const MAX_BYTES: usize = 1_400;
pub(super) const NUMBER_BITS: u8 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Six,
    Seven,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub bytes: usize,
    pub flags: u8,
    pub is_compressed: bool,
    pub is_connectionless: bool,
    pub is_control: bool,
    pub ack: u16,
    pub chunks: u8,
}

pub(super) struct Chunk<'a> {
    pub header_bytes: usize,
    pub is_resent: bool,
    pub number: Option<u16>,
    pub body: Bytes<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Message {
    /// The tick that it is a delta of is absent while the client has acked none.
    Snapshot {
        tick: u32,
        base: Option<u32>,
        part: u16,
        parts: u16,
    },
    Input {
        acked_tick: Option<u32>,
        tick: u32,
    },
    /// The answer to an input: the milliseconds that it was early for its tick.
    InputTiming {
        tick: u32,
        early_ms: i32,
    },
    Other {
        is_engines: bool,
        kind: u16,
    },
}

impl Header {
    pub fn read(datagram: &Datagram, version: Version) -> Result<Self, Stop> {
        let [first, ack, chunks] = Bytes::of(datagram).array()?;
        let (bytes, unused, [compressed, connectionless, control]) = match version {
            Version::Six => (3, 0x0c, [0x80, 0x20, 0x10]),
            Version::Seven => (7, 0xc0, [0x10, 0x20, 0x04]),
        };
        let has = |flag| first & flag != 0;
        require(datagram.bytes >= bytes && (has(connectionless) || !has(unused)))?;
        Ok(Self {
            bytes,
            flags: first >> 2,
            is_compressed: has(compressed) && !has(connectionless),
            is_connectionless: has(connectionless),
            is_control: has(control),
            ack: u16::from_be_bytes([first & 3, ack]),
            chunks,
        })
    }

    /// What follows the header, unpacked into `buffer` if it is compressed.
    pub fn body<'a>(
        &self,
        datagram: &Datagram<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Bytes<'a>, Stop> {
        let mut bytes = Bytes::of(datagram);
        bytes.take(self.bytes)?;
        if !self.is_compressed {
            return Ok(bytes);
        }
        if bytes.captured().len() < bytes.left() {
            return Err(Stop::Cut);
        }
        buffer.clear();
        buffer.reserve(MAX_BYTES);
        let unpacked = libtw2_huffman::decompress_into(bytes.captured(), buffer);
        unpacked.map(Bytes::whole).map_err(|_| Stop::Malformed)
    }
}

impl<'a> Chunk<'a> {
    pub fn read(bytes: &mut Bytes<'a>, version: Version) -> Result<Self, Stop> {
        let [first, second] = bytes.array()?.map(u16::from);
        let (size, high) = match version {
            Version::Six => ((first & 0x3f) << 4 | second & 0x0f, second & 0xf0),
            Version::Seven => ((first & 0x3f) << 6 | second & 0x3f, second & 0xc0),
        };
        let number = (first & 0x40 != 0)
            .then(|| bytes.u8())
            .transpose()?
            .map(|low| high << 2 | u16::from(low));
        require(size > 0 && (number.is_some() || high == 0))?;
        let header_bytes = 2 + usize::from(number.is_some());
        Ok(Self {
            header_bytes,
            is_resent: first & 0x80 != 0,
            number,
            body: bytes.take(size.into())?,
        })
    }

    pub fn message(&self, version: Version) -> Result<Message, Stop> {
        let mut body = self.body;
        let mut next = || integer(&mut body);
        let first = next()?;
        let (is_engines, kind) = (first & 1 == 1, (first >> 1) as u16);
        // The three kinds of snapshot follow each other: in several parts, with no change, and in one part.
        let (snapshot, input_timing, input) =
            if version == Version::Six { (5, 9, 16) } else { (6, 10, 20) };
        Ok(match kind {
            _ if !is_engines || self.number.is_some() => Message::Other { is_engines, kind },
            _ if (snapshot..snapshot + 3).contains(&kind) => {
                let (tick, delta) = (next()?, next()?);
                let (parts, part) = if kind == snapshot { (next()?, next()?) } else { (1, 0) };
                require(tick >= 0 && (0..parts).contains(&part))?;
                let base = tick.checked_sub(delta).and_then(|base| base.try_into().ok());
                Message::Snapshot {
                    tick: tick as u32,
                    base,
                    part: part as u16,
                    parts: parts as u16,
                }
            }
            _ if kind == input => {
                Message::Input { acked_tick: next()?.try_into().ok(), tick: next()? as u32 }
            }
            _ if kind == input_timing => {
                Message::InputTiming { tick: next()? as u32, early_ms: next()? }
            }
            _ => Message::Other { is_engines, kind },
        })
    }
}

/// The first byte has a bit for more, the sign and 6 bits; each further byte has a bit for more and 7.
fn integer(bytes: &mut Bytes) -> Result<i32, Stop> {
    let first = bytes.u8()?;
    let (mut value, mut last) = (i32::from(first & 0x3f), first);
    for shift in [6, 13, 20, 27] {
        if last & 0x80 != 0 {
            last = bytes.u8()?;
            value |= i32::from(last & 0x7f) << shift;
        }
    }
    Ok(if first & 0x40 != 0 { !value } else { value })
}

/// The messages of a datagram, if its chunks fill it exactly, or but for DDNet's token.
pub(super) fn messages(
    datagram: &Datagram,
    version: Version,
    buffer: &mut Vec<u8>,
) -> Result<Vec<Message>, Stop> {
    let header = Header::read(datagram, version)?;
    if header.is_connectionless || header.is_control {
        return Ok(Vec::new());
    }
    let mut body = header.body(datagram, buffer)?;
    let messages = (0..header.chunks).map(|_| Chunk::read(&mut body, version)?.message(version));
    let messages = messages.collect::<Result<_, _>>()?;
    require(body.left() == 0 || (body.left() == 4 && version == Version::Six))?;
    Ok(messages)
}

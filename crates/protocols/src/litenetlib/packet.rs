//! The layout of a LiteNetLib packet, from version 0.9. All is little-endian.
//!
//! ```text
//! u8   is a fragment (1 bit), connection (2), property (5)
//! channeled:  u16 number of 15 bits, u8 channel × 4 + delivery, and the data. Before a fragment's data
//!             come u16 id, u16 part and u16 parts.
//! ack:        u16 first number of the window, u8 as above, and 64 bits and a spare byte. Number n is
//!             bit n mod 64. A reliable sequenced channel has its newest number and no bits.
//! ping:       u16 number
//! pong:       u16 number, u64 wall clock
//! merged:     other packets, each after its u16 length
//! u32  checksum after the datagram, if the game has added that layer
//! ```

use std::ops::Range;

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};

/// The years 2015 to 2100 in .NET's ticks, of which clocks and connections' ids are made.
const DATES: Range<u64> = 635_556_672_000_000_000..662_380_416_000_000_000;

/// What the bytes of one datagram do not always tell.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Version 2 has a new property 2, which moves up all those after it. Its protocol id is the same.
    pub is_version_2: bool,
    pub checksum_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    ReliableUnordered,
    Sequenced,
    ReliableOrdered,
    ReliableSequenced,
}

/// A channel and a way of delivery, which together have one count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lane(pub u8);

impl Lane {
    pub fn channel(self) -> u8 {
        self.0 / 4
    }

    pub fn delivery(self) -> Delivery {
        use Delivery::{ReliableOrdered, ReliableSequenced, ReliableUnordered, Sequenced};
        [ReliableUnordered, Sequenced, ReliableOrdered, ReliableSequenced][usize::from(self.0 % 4)]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Unreliable,
    Channeled {
        number: u16,
        lane: Lane,
        fragment: Option<Fragment>,
    },
    Ack {
        number: u16,
        lane: Lane,
        bits: Option<u64>,
    },
    Ping {
        number: u16,
    },
    Pong {
        number: u16,
        clock: u64,
    },
    ConnectRequest,
    ConnectAccept,
    Disconnect,
    MtuProbe,
    /// The start of a merged datagram. Its packets follow.
    Merged,
    /// Discovery, NAT punching and refusals, whose bytes are not looked into.
    Unconnected,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fragment {
    pub id: u16,
    pub part: u16,
    pub parts: u16,
}

pub(super) struct Packet {
    /// The length before it, in a merged datagram.
    pub length: Option<u16>,
    pub first_byte: u8,
    pub kind: Kind,
    /// The bytes after the fields that `kind` holds.
    pub rest: usize,
}

impl Dialect {
    #[inline]
    pub fn parse(self, datagram: &Datagram, mut take: impl FnMut(Packet)) -> Result<(), Stop> {
        let mut bytes = Bytes::of(datagram);
        let mut bytes = bytes.take(bytes.left().saturating_sub(self.checksum_bytes))?;
        let first = self.packet(&mut bytes, None)?;
        if first.kind != Kind::Merged {
            take(first);
            return Ok(());
        }
        require(bytes.left() > 0)?;
        take(Packet { rest: 0, ..first });
        while bytes.left() > 0 {
            let length = bytes.u16_le()?;
            let packet = self.packet(&mut bytes.take(length.into())?, Some(length))?;
            let is_users =
                matches!(packet.kind, Kind::Unreliable | Kind::Channeled { .. } | Kind::Ack { .. });
            require(is_users)?;
            take(packet);
        }
        Ok(())
    }

    #[inline]
    fn packet(self, bytes: &mut Bytes, length: Option<u16>) -> Result<Packet, Stop> {
        let size = bytes.left();
        let first_byte = bytes.u8()?;
        let is_fragment = first_byte & 0x80 != 0;
        let property = match first_byte & 0x1f {
            // Version 2's new property is a channeled packet whose data is several messages.
            property @ 2.. if self.is_version_2 => property - 1,
            property => property,
        };
        require(property == 1 || !is_fragment)?;
        let date = |bytes: &mut Bytes| {
            let ticks = u64::from_le_bytes(bytes.array()?);
            require(DATES.contains(&ticks)).map(|()| ticks)
        };
        // Fields of the handshake are checked on a copy, and described as a whole.
        let mut fields = *bytes;
        let kind = match (property, size) {
            (0, _) => Kind::Unreliable,
            (1, _) => channeled(bytes, is_fragment, first_byte & 0x1f == 2)?,
            (2, 4 | 13) => {
                let (number, lane) = place(bytes)?;
                let bits =
                    (size == 13).then(|| bytes.array().map(u64::from_le_bytes)).transpose()?;
                require(lane.delivery() != Delivery::Sequenced)?;
                require(bits.is_none() == (lane.delivery() == Delivery::ReliableSequenced))?;
                Kind::Ack { number, lane, bits }
            }
            (3, 3) => Kind::Ping { number: bytes.u16_le()? },
            (4, 11) => Kind::Pong { number: bytes.u16_le()?, clock: date(bytes)? },
            (5, _) => {
                let _protocol_id = fields.u32_le()?;
                date(&mut fields).map(|_| Kind::ConnectRequest)?
            }
            (6, 11 | 15) => date(&mut fields).map(|_| Kind::ConnectAccept)?,
            (7, _) => date(&mut fields).map(|_| Kind::Disconnect)?,
            (13, 1) => Kind::Disconnect,
            (9 | 10, _) => require(fields.u32_le()? as usize == size).map(|()| Kind::MtuProbe)?,
            (12, _) => Kind::Merged,
            (8 | 11 | 14..=16, _) => Kind::Unconnected,
            _ => return Err(Stop::Malformed),
        };
        Ok(Packet { length, first_byte, kind, rest: bytes.left() })
    }
}

fn place(bytes: &mut Bytes) -> Result<(u16, Lane), Stop> {
    let number = bytes.u16_le()?;
    require(number < 0x8000)?;
    Ok((number, Lane(bytes.u8()?)))
}

#[inline]
fn channeled(bytes: &mut Bytes, is_fragment: bool, has_several: bool) -> Result<Kind, Stop> {
    let (number, lane) = place(bytes)?;
    let mut fragment = None;
    if is_fragment {
        let (id, part, parts) = (bytes.u16_le()?, bytes.u16_le()?, bytes.u16_le()?);
        require(part < parts)?;
        fragment = Some(Fragment { id, part, parts });
    }
    if has_several {
        // Their lengths must fill the packet, which tells it from an ack of version 1.
        let mut messages = *bytes;
        require(messages.left() > 0)?;
        while messages.left() > 0 && messages.captured().len() >= messages.left().min(2) {
            let length = messages.u16_le()?;
            require(length > 0)?;
            messages.take(length.into())?;
        }
    }
    Ok(Kind::Channeled { number, lane, fragment })
}

//! The IP packets in 802.11 data frames, as a capture in monitor mode has them.

use super::ether_type::after_ether_type;
use crate::input::bytes_at;

/// Radiotap's flags: the 802.11 header is padded to four bytes; the frame failed its checksum.
const PADDED: u8 = 0x20;
const DAMAGED: u8 = 0x40;
/// The first byte of the frame control: protocol version and type, and bits of the subtype.
const VERSION_AND_TYPE: u8 = 0x0f;
const DATA: u8 = 0x08;
const EMPTY: u8 = 0x40;
const QOS: u8 = 0x80;
/// Its second byte.
const FOUR_ADDRESSES: u8 = 0x03;
const RETRY: u8 = 0x08;
const PROTECTED: u8 = 0x40;
const HT_CONTROL: u8 = 0x80;
/// In the first byte of the QoS control: the body is an A-MSDU, a row of subframes.
const AGGREGATE: u8 = 0x80;
const SNAP: [u8; 5] = [0xaa, 0xaa, 0x03, 0x00, 0x00];
/// The header of CCMP, GCMP or TKIP, which a driver that has decrypted the frame may leave in place.
const CIPHER_HEADER_BYTES: usize = 8;
const SUBFRAME_HEADER_BYTES: usize = 14;

/// A frame whose body cannot be read without the network's key.
pub(super) struct Encrypted;

pub(super) struct Found<'a> {
    pub packet: &'a [u8],
    /// The addresses of the receiving and the transmitting radio.
    pub radios: &'a [u8],
    pub is_retry: bool,
}

pub(super) fn unwrap<'a>(
    data: &'a [u8],
    has_radiotap: bool,
    mut take: impl FnMut(Found<'a>),
) -> Result<(), Encrypted> {
    let framed = if has_radiotap { radiotap(data) } else { Some((data, 0)) };
    let Some(frame) = framed.and_then(|(frame, flags)| DataFrame::parse(frame, flags)) else {
        return Ok(());
    };
    let DataFrame { mut body, radios, is_aggregate, control } = frame;
    let snap_at = if is_aggregate { SUBFRAME_HEADER_BYTES } else { 0 };
    let is_readable = |body: &[u8]| bytes_at(body, snap_at) == Some(SNAP);
    if control & PROTECTED != 0 && !is_readable(body) {
        let decrypted = body.get(CIPHER_HEADER_BYTES..).filter(|body| is_readable(body));
        body = decrypted.ok_or(Encrypted)?;
    }
    while is_readable(body) {
        let content = &body[snap_at..];
        if let Some(packet) = after_ether_type(content, 6, 8).and_then(|at| content.get(at..)) {
            take(Found { packet, radios, is_retry: control & RETRY != 0 });
        }
        if !is_aggregate {
            break;
        }
        let length = SUBFRAME_HEADER_BYTES + usize::from(u16::from_be_bytes([body[12], body[13]]));
        body = body.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(())
}

/// The frame behind a radiotap header, and the header's flags.
///
/// After version, padding and length come words that say which fields are present, each with its top
/// bit set if another follows. The flags are the second field, after a timer that is aligned to 8 B.
fn radiotap(data: &[u8]) -> Option<(&[u8], u8)> {
    let (header, frame) = data.split_at_checked(u16::from_le_bytes(bytes_at(data, 2)?).into())?;
    let present = *header.get(4)?;
    let mut at = 8;
    while *header.get(at - 1)? & 0x80 != 0 {
        at += 4;
    }
    if present & 1 != 0 {
        at = at.next_multiple_of(8) + 8;
    }
    Some((frame, if present & 2 != 0 { *header.get(at)? } else { 0 }))
}

struct DataFrame<'a> {
    control: u8,
    radios: &'a [u8],
    is_aggregate: bool,
    body: &'a [u8],
}

impl<'a> DataFrame<'a> {
    fn parse(frame: &'a [u8], radiotap_flags: u8) -> Option<Self> {
        let [kind, control] = bytes_at(frame, 0)?;
        if kind & VERSION_AND_TYPE != DATA || kind & EMPTY != 0 || radiotap_flags & DAMAGED != 0 {
            return None;
        }
        let mut length: usize = if control & FOUR_ADDRESSES == FOUR_ADDRESSES { 30 } else { 24 };
        let mut is_aggregate = false;
        if kind & QOS != 0 {
            is_aggregate = frame.get(length)? & AGGREGATE != 0;
            length += if control & HT_CONTROL != 0 { 6 } else { 2 };
        }
        if radiotap_flags & PADDED != 0 {
            length = length.next_multiple_of(4);
        }
        Some(Self { control, is_aggregate, body: frame.get(length..)?, radios: &frame[4..16] })
    }
}

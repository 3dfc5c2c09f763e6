//! WebSocket's frames (RFC 6455).
//!
//! ```text
//! u1 last   u1 compressed   u2 reserved   u4 opcode   u1 masked   u7 length
//! u16 length if that is 126, u64 if 127   u32 mask, from the client only
//! ```

use tickscope_model::{Purpose, limits};

use super::frame::{Frame, Header};
use super::segment::Segment;
use crate::dissector::{FEWEST_DATAGRAMS, share};

pub(super) const LONGEST_HEADER: usize = 14;
const LAST: u8 = 0x80;
const RESERVED: u8 = 0x30;
const MASKED: u8 = 0x80;
/// The other segments of a sample may be the middles of long messages.
const LEAST_SHARE_OF_STARTS: f64 = 0.3;

pub(super) fn header(bytes: &[u8], from_client: bool) -> Header {
    let &[first, second, ref rest @ ..] = bytes else { return Header::Incomplete };
    let is_control_sized = first & LAST != 0 && second & !MASKED < 126;
    let (name, purpose) = match first & 0x0f {
        0 => ("continuation", Purpose::Update),
        1 => ("text message", Purpose::Update),
        2 => ("binary message", Purpose::Update),
        8 if is_control_sized => ("close", Purpose::Handshake),
        9 if is_control_sized => ("ping", Purpose::Ping),
        10 if is_control_sized => ("pong", Purpose::Ping),
        _ => return Header::Invalid,
    };
    if first & RESERVED != 0 || (second & MASKED != 0) != from_client {
        return Header::Invalid;
    }
    let (length_bytes, least) = match second & !MASKED {
        126 => (2, 126),
        127 => (8, 1 << 16),
        _ => (0, 0),
    };
    let header = 2 + length_bytes + if from_client { 4 } else { 0 };
    if bytes.len() < header {
        return Header::Incomplete;
    }
    let body = match length_bytes {
        0 => u64::from(second & !MASKED),
        _ => rest[..length_bytes].iter().fold(0, |length, &byte| length << 8 | u64::from(byte)),
    };
    // A length must be in its shortest form.
    if !(least..=u64::from(limits::PACKET_BYTES)).contains(&body) {
        return Header::Invalid;
    }
    Header::Whole(Frame { name, purpose, header, body: body as usize })
}

/// Whether the segment begins with a frame, by more than chance: its frames end where it does, or it
/// begins a message that is too long for it.
pub(super) fn begins_frame(data: &[u8], bytes: usize, from_client: bool) -> bool {
    /// The smallest full segment (RFC 9293).
    const FULL_BYTES: usize = 536;
    let mut at = 0;
    while at < bytes {
        let Header::Whole(frame) = header(data.get(at..).unwrap_or_default(), from_client) else {
            return false;
        };
        let is_whole_message = matches!(data[at] & 0x8f, 0x81 | 0x82);
        at += frame.header + frame.body;
        if at > bytes {
            return is_whole_message && bytes >= FULL_BYTES && frame.body >= FULL_BYTES;
        }
    }
    bytes > 0
}

/// The server's side, if the sample is of a WebSocket.
pub(super) fn recognise(sample: &[Segment]) -> Option<usize> {
    let upgrades = |segment: &&Segment| {
        segment.data.starts_with(b"HTTP/1.1 101")
            // A snap length may cut off the line that names the protocol.
            && (segment.data.len() < segment.bytes
                || segment.data.windows(9).any(|word| word.eq_ignore_ascii_case(b"websocket")))
    };
    let fits = |server: &usize| {
        let with_data = || sample.iter().filter(|segment| segment.bytes > 0);
        // A byte of 0 to 2 and a length is many a game's own header too, so such frames prove nothing.
        let begins = |segment: &Segment| {
            segment.data.first().is_some_and(|first| first & LAST != 0)
                && begins_frame(segment.data, segment.bytes, segment.side != *server)
        };
        let side_fits = |side: usize| {
            let mut own = with_data().filter(|segment| segment.side == side).peekable();
            own.peek().is_none() || share(own, begins) >= LEAST_SHARE_OF_STARTS
        };
        with_data().filter(|segment| begins(segment)).count() >= FEWEST_DATAGRAMS
            && side_fits(0)
            && side_fits(1)
    };
    sample.iter().find(upgrades).map(|segment| segment.side).or_else(|| (0..2).find(fits))
}

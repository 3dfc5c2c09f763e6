//! TLS's records (RFC 8446), of which only the kind and the size can be seen.
//!
//! ```text
//! u8 kind   u8 3   u8 minor version   u16 length
//! ```

use tickscope_model::Purpose;

use super::frame::{Frame, Header};
use super::segment::Segment;

const HEADER_BYTES: usize = 5;
const HANDSHAKE: u8 = 22;
const CLIENT_HELLO: u8 = 1;
/// 16 kB, and the most that TLS 1.2's encryption may add.
const LONGEST_RECORD: usize = 16_384 + 2_048;

pub(super) fn header(bytes: &[u8]) -> Header {
    let Some(&[kind, major, minor, high, low]) = bytes.first_chunk() else {
        return Header::Incomplete;
    };
    let body = usize::from(u16::from_be_bytes([high, low]));
    let (name, purpose) = match kind {
        20 => ("change cipher spec", Purpose::Handshake),
        21 => ("alert", Purpose::Handshake),
        HANDSHAKE => ("handshake", Purpose::Handshake),
        23 => (by_size(body), Purpose::Update),
        _ => return Header::Invalid,
    };
    if major != 3 || minor > 3 || !(1..=LONGEST_RECORD).contains(&body) {
        return Header::Invalid;
    }
    Header::Whole(Frame { name, purpose, header: HEADER_BYTES, body })
}

/// A game's kinds of message differ in size, which is all that tells them apart here.
fn by_size(bytes: usize) -> &'static str {
    match bytes {
        ..=64 => "record up to 64 B",
        65..=128 => "record of 65 to 128 B",
        129..=256 => "record of 129 to 256 B",
        257..=512 => "record of 257 to 512 B",
        513..=1_024 => "record of 513 to 1024 B",
        1_025..=4_096 => "record of 1025 to 4096 B",
        _ => "record over 4096 B",
    }
}

/// Random bytes begin like a record once in some ten million tries.
pub(super) fn begins_record(data: &[u8]) -> bool {
    matches!(header(data), Header::Whole(_))
}

pub(super) fn recognise(sample: &[Segment]) -> bool {
    client(sample).is_some()
        || sample.iter().filter(|segment| begins_record(segment.data)).count() >= 3
}

/// The side that says hello first.
pub(super) fn client(sample: &[Segment]) -> Option<usize> {
    let first = sample.iter().find(|segment| segment.bytes > 0)?;
    let is_hello = matches!(first.data, [HANDSHAKE, _, _, _, _, CLIENT_HELLO, ..]);
    (is_hello && begins_record(first.data)).then_some(first.side)
}

//! From the type field that many links share to the IP packet behind it.

use crate::input::bytes_at;

/// Where the IP packet begins, under any VLAN tags and PPPoE.
#[inline]
pub(super) fn after_ether_type(data: &[u8], mut type_at: usize, mut start: usize) -> Option<usize> {
    loop {
        match u16::from_be_bytes(bytes_at(data, type_at)?) {
            0x0800 | 0x86dd => return Some(start),
            0x8100 | 0x88a8 | 0x9100 => (type_at, start) = (start + 2, start + 4),
            0x8864 => return after_ppp(data, start + 6),
            _ => return None,
        }
    }
}

/// The two ends may agree to leave out the address and control bytes, and the protocol's leading zero
/// (RFC 1661, sections 6.5 and 6.6).
pub(super) fn after_ppp(data: &[u8], start: usize) -> Option<usize> {
    let start = if data.get(start..)?.starts_with(&[0xff, 0x03]) { start + 2 } else { start };
    match data[start..] {
        [0x00, 0x21 | 0x57, ..] => Some(start + 2),
        [0x21 | 0x57, ..] => Some(start + 1),
        _ => None,
    }
}

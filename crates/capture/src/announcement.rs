//! The skippable zstd frame before each block, and at each end of a capture.
//!
//! ```text
//! u32 magic   u32 length of the rest   "tickscope"   u8 version   u8 role
//! for a block: packed bytes, unpacked bytes, first time, last time, six totals, as varints
//! for missing blocks: first time, events, last time, as varints
//! u32 checksum of all the above
//! ```

use tickscope_model::{Event, EventKind, Gap, Micros};

use crate::FORMAT_VERSION;
use crate::bytes::{Cursor, Put};
use crate::error::Fault;
use crate::frame::checksum;

pub(crate) const MAGIC: [u8; 4] = 0x184D_2A57_u32.to_le_bytes();
const SIGNATURE: &[u8] = b"tickscope";
/// Up to the end of the signature.
pub(crate) const PREFIX_BYTES: usize = 8 + SIGNATURE.len();
const MAX_BYTES: usize = 1 << 16;

/// Whether `head`, the first bytes of a file, begin a capture, even one that is cut short.
pub fn is_capture(head: &[u8]) -> bool {
    let agrees = |bytes: &[u8], expected: &[u8]| bytes.iter().zip(expected).all(|(a, b)| a == b);
    !head.is_empty() && agrees(head, &MAGIC) && agrees(head.get(8..).unwrap_or_default(), SIGNATURE)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Announcement {
    Opening,
    Block(BlockInfo),
    Closing,
    /// The writer lost blocks here, up to this time.
    Missing(Gap, Micros),
    /// Of a role that a later release has added.
    Unknown,
    NewerFormat(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BlockInfo {
    pub packed_bytes: usize,
    pub unpacked_bytes: usize,
    pub first: Micros,
    pub last: Micros,
    pub events: u64,
    /// Down, then up.
    pub packets: [u64; 2],
    pub bytes: [u64; 2],
    pub records_dropped: u64,
}

impl BlockInfo {
    pub const EMPTY: Self = Self {
        packed_bytes: 0,
        unpacked_bytes: 0,
        first: Micros::MAX,
        last: Micros::MIN,
        events: 0,
        packets: [0; 2],
        bytes: [0; 2],
        records_dropped: 0,
    };

    pub fn count(&mut self, event: &Event) {
        self.events += 1;
        if !matches!(event.kind, EventKind::Recording(_) | EventKind::Category(_)) {
            self.first = self.first.min(event.time);
            self.last = self.last.max(event.time);
        }
        match &event.kind {
            EventKind::Packet(packet) => {
                self.packets[packet.direction.index()] += 1;
                self.bytes[packet.direction.index()] += u64::from(packet.bytes);
            }
            EventKind::Gap(gap) => {
                self.records_dropped =
                    self.records_dropped.saturating_add(gap.records.unwrap_or(0));
            }
            _ => {}
        }
    }
}

const OPENING: u8 = 0;
const BLOCK: u8 = 1;
const CLOSING: u8 = 2;
const MISSING: u8 = 3;

pub(crate) fn put_opening(out: &mut Vec<u8>) {
    put(out, OPENING, |_| {});
}

pub(crate) fn put_closing(out: &mut Vec<u8>) {
    put(out, CLOSING, |_| {});
}

pub(crate) fn put_missing(out: &mut Vec<u8>, gap: Gap, until: Micros) {
    put(out, MISSING, |out| {
        out.micros(gap.since);
        out.optional(gap.records, Put::uint);
        out.micros(until);
    });
}

pub(crate) fn put_block(out: &mut Vec<u8>, info: &BlockInfo) {
    put(out, BLOCK, |out| {
        out.uint(info.packed_bytes as u64);
        out.uint(info.unpacked_bytes as u64);
        out.micros(info.first);
        out.micros(info.last);
        let (packets, bytes) = (info.packets, info.bytes);
        for total in [info.events, packets[0], packets[1], bytes[0], bytes[1], info.records_dropped]
        {
            out.uint(total);
        }
    });
}

fn put(out: &mut Vec<u8>, role: u8, fields: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.raw(&MAGIC);
    out.raw(&[0; 4]);
    out.raw(SIGNATURE);
    out.raw(&[FORMAT_VERSION, role]);
    fields(out);
    let length = (out.len() - start - 8 + 4) as u32;
    out[start + 4..start + 8].copy_from_slice(&length.to_le_bytes());
    let checksum = checksum(&out[start..]);
    out.raw(&checksum);
}

/// The whole length of the announcement that begins with `prefix`, if one does.
pub(crate) fn length(prefix: &[u8]) -> Option<usize> {
    let rest = u32::from_le_bytes(*prefix.get(4..)?.first_chunk()?) as usize;
    let plausible = (SIGNATURE.len() + 2 + 4..=MAX_BYTES).contains(&rest);
    (plausible && is_capture(prefix)).then(|| rest + 8)
}

/// Reads an announcement of the length that [`length`] gave. Fields past the known ones are skipped.
pub(crate) fn parse(bytes: &[u8]) -> Result<Announcement, Fault> {
    let damaged = Fault::Malformed("its announcement fails its checksum");
    let (body, _) =
        bytes.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum).ok_or(damaged)?;
    let mut fields = Cursor(&body[PREFIX_BYTES..]);
    Ok(match fields.array()? {
        [version, _] if version > FORMAT_VERSION => Announcement::NewerFormat(version),
        [_, OPENING] => Announcement::Opening,
        [_, CLOSING] => Announcement::Closing,
        [_, MISSING] => {
            let gap = Gap { since: fields.micros()?, records: fields.optional(Cursor::uint)? };
            Announcement::Missing(gap, fields.micros()?)
        }
        [_, BLOCK] => Announcement::Block(BlockInfo {
            packed_bytes: fields.narrow()?,
            unpacked_bytes: fields.narrow()?,
            first: fields.micros()?,
            last: fields.micros()?,
            events: fields.uint()?,
            packets: [fields.uint()?, fields.uint()?],
            bytes: [fields.uint()?, fields.uint()?],
            records_dropped: fields.uint()?,
        }),
        _ => Announcement::Unknown,
    })
}

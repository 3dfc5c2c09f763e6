//! The capture format, which is also what the live link streams.

use std::io::Cursor;

use tickscope::capture::random_access::{BlockReader, Contents};
use tickscope::capture::{self, Encoder, FORMAT_VERSION};
use tickscope_analysis::summary::Summary;

use crate::views;

const NEXT_BLOCK: &[u8] = b"NEXT";

/// A whole file. Few changes get past its checksums, so this tries the recovery from damage.
pub fn file(data: &[u8]) {
    let mut events = Vec::new();
    let _ = capture::read(&mut &data[..], &mut events);
    views::show(&events);

    // A summary wants no spans, which takes other paths through the decoder.
    let (mut contents, mut reader) = (Contents::default(), BlockReader::default());
    contents.update(Cursor::new(data)).expect("memory is readable");
    let mut summary = Summary::new();
    for block in contents.blocks() {
        let packed = &data[block.place.start as usize..block.place.end as usize];
        let _ = reader.read(block, packed, &mut summary);
    }
}

/// The contents of blocks, with [`NEXT_BLOCK`] between them. They get the right checksums.
pub fn blocks(mut data: &[u8]) {
    let mut capture = Vec::new();
    Encoder::opening(&mut capture);
    while !data.is_empty() {
        let end = (0..data.len())
            .find(|&at| data[at] == NEXT_BLOCK[0] && data[at..].starts_with(NEXT_BLOCK));
        let (content, rest) = data.split_at(end.unwrap_or(data.len()));
        data = rest.get(NEXT_BLOCK.len()..).unwrap_or_default();
        let packed = zstd::bulk::compress(content, 1).expect("any bytes can be packed");
        capture.extend(announcement(packed.len(), content.len()));
        capture.extend(packed);
    }
    Encoder::closing(&mut capture);
    file(&capture);
}

fn announcement(packed_bytes: usize, unpacked_bytes: usize) -> Vec<u8> {
    const MAGIC: u32 = 0x184D_2A57;
    const BLOCK: u8 = 1;
    let mut body = [b"tickscope", &[FORMAT_VERSION, BLOCK][..]].concat();
    for mut size in [packed_bytes, unpacked_bytes] {
        while size >= 0x80 {
            body.push(size as u8 | 0x80);
            size >>= 7;
        }
        body.push(size as u8);
    }
    // Two times and six totals.
    body.extend([0; 8]);
    let length = body.len() as u32 + 4;
    let mut bytes = [&MAGIC.to_le_bytes()[..], &length.to_le_bytes(), &body].concat();
    bytes.extend((twox_hash::XxHash64::oneshot(0, &bytes) as u32).to_le_bytes());
    bytes
}

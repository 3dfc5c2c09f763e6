//! Packs a block into one checksummed zstd frame.

use std::io;

/// As zstd checks a frame's content: the low half of XXH64.
pub(crate) fn checksum(bytes: &[u8]) -> [u8; 4] {
    (twox_hash::XxHash64::oneshot(0, bytes) as u32).to_le_bytes()
}

#[derive(Default)]
pub(crate) struct Packer {
    #[cfg(feature = "zstd")]
    compressor: Option<zstd::bulk::Compressor<'static>>,
}

impl Packer {
    /// Replaces `frame` with the frame that holds `block`.
    #[cfg(feature = "zstd")]
    pub fn pack(&mut self, block: &[u8], frame: &mut Vec<u8>) -> io::Result<()> {
        // Columns leave little for higher levels to find, and this runs beside a game.
        const LEVEL: i32 = 1;
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(zstd::bulk::Compressor::new(LEVEL)?),
        };
        compressor.include_checksum(true)?;
        frame.clear();
        frame.reserve(zstd::zstd_safe::compress_bound(block.len()));
        compressor.compress_to_buffer(block, frame).map(drop)
    }

    /// Replaces `frame` with the frame that holds `block`.
    #[cfg(not(feature = "zstd"))]
    pub fn pack(&mut self, block: &[u8], frame: &mut Vec<u8>) -> io::Result<()> {
        store(block, frame);
        Ok(())
    }
}

/// A frame of raw blocks (RFC 8878, section 3.1.1), which needs no compressor. `content` is never
/// empty.
#[cfg(any(test, not(feature = "zstd")))]
fn store(content: &[u8], frame: &mut Vec<u8>) {
    const RAW_BLOCK_BYTES: usize = 128 << 10;
    // A four-byte content size, a single segment, and a checksum.
    const DESCRIPTOR: u8 = 0b1010_0100;
    frame.clear();
    frame.extend(0xFD2F_B528_u32.to_le_bytes());
    frame.push(DESCRIPTOR);
    frame.extend((content.len() as u32).to_le_bytes());
    let mut chunks = content.chunks(RAW_BLOCK_BYTES).peekable();
    while let Some(chunk) = chunks.next() {
        let header = (chunk.len() as u32) << 3 | u32::from(chunks.peek().is_none());
        frame.extend(&header.to_le_bytes()[..3]);
        frame.extend(chunk);
    }
    frame.extend(checksum(content));
}

#[cfg(all(test, feature = "zstd"))]
mod tests {
    #[test]
    fn zstd_reads_and_checks_a_stored_frame() {
        for length in [1, 1000, 128 << 10, 300_000] {
            let content: Vec<u8> = (0..length).map(|n| (n % 251) as u8).collect();
            let mut frame = Vec::new();
            super::store(&content, &mut frame);
            assert_eq!(zstd::decode_all(&frame[..]).unwrap(), content);
            frame[12] ^= 1;
            assert!(zstd::decode_all(&frame[..]).is_err());
        }
    }
}

//! Takes a block out of its zstd frame.

use tickscope_model::limits;

use crate::announcement::BlockInfo;
use crate::error::Fault;

/// Whether a block is small enough to be read at all.
pub(crate) fn is_within_limit(info: &BlockInfo) -> bool {
    info.unpacked_bytes <= limits::BLOCK_BYTES
        && info.packed_bytes <= zstd::zstd_safe::compress_bound(limits::BLOCK_BYTES)
}

#[derive(Default)]
pub(crate) struct Unpacker {
    decompressor: zstd::bulk::Decompressor<'static>,
    block: Vec<u8>,
}

impl Unpacker {
    /// Unpacks `frame`, which must hold a block of just so many `bytes`.
    pub fn unpack(&mut self, frame: &[u8], bytes: usize) -> Result<(), Fault> {
        self.block.clear();
        self.block.reserve(bytes);
        let unpacked = self.decompressor.decompress_to_buffer(frame, &mut self.block);
        if unpacked.ok() == Some(bytes) { Ok(()) } else { Err(Fault::CHECKSUM) }
    }

    /// The block that was last unpacked.
    pub fn block(&self) -> &[u8] {
        &self.block
    }
}

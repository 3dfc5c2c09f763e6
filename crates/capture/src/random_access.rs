//! Lists a capture's blocks without unpacking them, and reads chosen ones alone.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use tickscope_model::{Event, EventKind, Gap, Micros, Sink};

use crate::ReadError;
use crate::announcement::{self, Announcement, BlockInfo, PREFIX_BYTES};
use crate::block::decode::BlockDecoder;
use crate::error::Fault;
use crate::unpack::{Unpacker, is_within_limit};

/// A listing is held in memory. This is three weeks of blocks of a second each.
const MAX_BLOCKS: usize = 2_000_000;

/// What a block's announcement says of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// Where its packed bytes lie in the file.
    pub place: Range<u64>,
    /// The time of its earliest event.
    pub first: Micros,
    /// The time of its latest event.
    pub last: Micros,
    /// How many events it holds.
    pub events: u64,
    /// Its packets, down and then up.
    pub packets: [u64; 2],
    /// Their bytes.
    pub bytes: [u64; 2],
    content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Content {
    Packed {
        unpacked_bytes: usize,
    },
    /// It stands for blocks that the writer lost.
    Missing(Gap),
}

/// How a listing ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// At the capture's closing.
    Closed,
    /// Where the file ends before the capture does. It may yet grow.
    Cut,
    /// At something that only [`read`](crate::read) can deal with: another format, a damaged
    /// announcement, a block past the limit, or more after the closing.
    Irregular,
    /// At the limit of 2,000,000 blocks in a listing. [`read`](crate::read) has no such limit.
    Full,
}

/// The blocks of a capture, which may still be growing.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    blocks: Vec<Block>,
    /// The end of the last whole block.
    listed: u64,
}

impl Contents {
    /// The blocks listed so far, in the file's order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// How much of the file holds the opening and those blocks.
    pub fn listed_bytes(&self) -> u64 {
        self.listed
    }

    /// Lists the whole blocks that `file` has gained since the last call.
    pub fn update(&mut self, file: impl Read + Seek) -> std::io::Result<Ending> {
        let mut file = BufReader::with_capacity(4 << 10, file);
        let length = file.seek(SeekFrom::End(0))?;
        file.seek(SeekFrom::Start(self.listed))?;
        let mut bytes = Vec::new();
        loop {
            let is_first = self.listed == 0;
            let cut = if is_first { Ending::Irregular } else { Ending::Cut };
            bytes.clear();
            if file.by_ref().take(PREFIX_BYTES as u64).read_to_end(&mut bytes)? < PREFIX_BYTES {
                return Ok(cut);
            }
            let Some(whole) = announcement::length(&bytes) else { return Ok(Ending::Irregular) };
            file.by_ref().take((whole - PREFIX_BYTES) as u64).read_to_end(&mut bytes)?;
            if bytes.len() < whole {
                return Ok(cut);
            }
            let mut end = self.listed + whole as u64;
            match (announcement::parse(&bytes), is_first) {
                (Ok(Announcement::Opening), true) | (Ok(Announcement::Unknown), false) => {}
                (Ok(Announcement::Closing), false) if end == length => return Ok(Ending::Closed),
                _ if self.blocks.len() == MAX_BLOCKS => return Ok(Ending::Full),
                (Ok(Announcement::Missing(gap, until)), false) => {
                    let info = BlockInfo { first: gap.since, last: until, ..BlockInfo::EMPTY };
                    self.blocks.push(Block::new(end, &info, Content::Missing(gap)));
                }
                (Ok(Announcement::Block(info)), false) if is_within_limit(&info) => {
                    let content = Content::Packed { unpacked_bytes: info.unpacked_bytes };
                    let block = Block::new(end, &info, content);
                    end = block.place.end;
                    if end > length {
                        return Ok(Ending::Cut);
                    }
                    file.seek_relative(info.packed_bytes as i64)?;
                    self.blocks.push(block);
                }
                _ => return Ok(Ending::Irregular),
            }
            self.listed = end;
        }
    }
}

impl Block {
    /// Its size once it is unpacked.
    pub fn unpacked_bytes(&self) -> usize {
        match self.content {
            Content::Packed { unpacked_bytes } => unpacked_bytes,
            Content::Missing(_) => 0,
        }
    }

    fn new(offset: u64, info: &BlockInfo, content: Content) -> Self {
        let BlockInfo { first, last, events, packets, bytes, .. } = *info;
        let place = offset..offset + info.packed_bytes as u64;
        Self { place, first, last, events, packets, bytes, content }
    }
}

/// Makes one stream of events from a run of blocks, which may start anywhere in a capture.
#[derive(Default)]
pub struct BlockReader {
    unpacker: Unpacker,
    decoder: BlockDecoder,
}

impl BlockReader {
    /// Gives `sink` the events of the next block, whose [`Block::place`] holds `packed`.
    ///
    /// A damaged block gives a gap, and the warning that is returned.
    pub fn read(
        &mut self,
        block: &Block,
        packed: &[u8],
        sink: &mut dyn Sink,
    ) -> Result<Option<String>, ReadError> {
        let offset = block.place.start;
        let (gap, warning) = match block.content {
            Content::Missing(gap) => (gap, None),
            Content::Packed { unpacked_bytes } => match self.decode(packed, unpacked_bytes, sink) {
                Ok(()) => return Ok(None),
                Err(Fault::OverLimit(limit)) => return Err(ReadError::OverLimit { offset, limit }),
                Err(Fault::Malformed(why)) => (
                    Gap { since: block.first, records: Some(block.events) },
                    Some(format!("skipped the damaged block at byte {offset}: {why}")),
                ),
            },
        };
        self.decoder.skip_ahead();
        sink.event(&Event::global(block.last, EventKind::Gap(gap)));
        Ok(warning)
    }

    /// Whether a packet of the block carries a part of a message. It costs only the unpacking.
    #[doc(hidden)]
    pub fn has_parts(&mut self, block: &Block, packed: &[u8]) -> bool {
        matches!(block.content, Content::Packed { .. })
            && self.unpacker.unpack(packed, block.unpacked_bytes()).is_ok()
            && BlockDecoder::has_parts(self.unpacker.block())
    }

    fn decode(&mut self, packed: &[u8], bytes: usize, sink: &mut dyn Sink) -> Result<(), Fault> {
        self.unpacker.unpack(packed, bytes)?;
        self.decoder.decode(self.unpacker.block(), packed.len(), sink)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use tickscope_model::{ConnectionId, ConnectionInfo, Direction, Packet, Role};

    use super::*;

    /// Five blocks of ten packets.
    fn capture() -> (Vec<u8>, Vec<Event>) {
        let event = |millis, kind| Event::new(Micros::from_millis(millis), ConnectionId(3), kind);
        let mut events = vec![event(0, EventKind::Open(ConnectionInfo::new(Role::Client, "me")))];
        let packet = |n| EventKind::Packet(Packet::new(Direction::Up, n as u32));
        events.extend((0..50).map(|n| event(n * 100, packet(n))));
        let mut writer = crate::Writer::new(Vec::new()).unwrap();
        events.iter().for_each(|event| writer.event(event));
        (writer.finish().unwrap(), events)
    }

    fn read_alone(file: &[u8], block: &Block) -> (Vec<Event>, Option<String>) {
        let (packed, mut events) = (block.place.start as usize..block.place.end as usize, vec![]);
        let warning = BlockReader::default().read(block, &file[packed], &mut events).unwrap();
        (events, warning)
    }

    #[test]
    fn a_block_reads_alone_and_damage_to_it_is_a_gap() {
        let ((mut file, events), mut contents) = (capture(), Contents::default());
        assert_eq!(contents.update(Cursor::new(&file)).unwrap(), Ending::Closed);
        let block = &contents.blocks()[3];
        assert_eq!((block.packets, block.bytes), ([0, 10], [0, (30..40).sum()]));
        assert_eq!(read_alone(&file, block), ([&events[..1], &events[31..41]].concat(), None));

        file[block.place.end as usize - 6] ^= 1;
        let (events, warning) = read_alone(&file, block);
        let gap = Gap { since: block.first, records: Some(10) };
        assert_eq!(events, [Event::global(block.last, EventKind::Gap(gap))]);
        assert!(warning.unwrap().contains("damaged"));
    }

    #[test]
    fn a_file_that_grows_byte_by_byte_lists_as_the_whole_does() {
        let (file, _) = capture();
        let (mut growing, mut whole) = (Contents::default(), Contents::default());
        for length in 30..file.len() {
            assert_eq!(growing.update(Cursor::new(&file[..length])).unwrap(), Ending::Cut);
        }
        whole.update(Cursor::new(&file)).unwrap();
        assert_eq!((growing.blocks(), whole.blocks().len()), (whole.blocks(), 5));
    }

    #[test]
    fn joined_captures_and_other_files_are_irregular() {
        for file in [capture().0.repeat(2), b"no capture, and long enough".to_vec(), Vec::new()] {
            assert_eq!(Contents::default().update(Cursor::new(file)).unwrap(), Ending::Irregular);
        }
    }
}

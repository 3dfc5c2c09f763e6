//! A capture's list of blocks, searched by time in steps that do not grow with its length.

use std::fs::File;
use std::io;
use std::ops::Range;

use tickscope_capture::random_access::{Block, Contents, Ending};
use tickscope_model::Micros;
use tickscope_model::numbers::count;

#[derive(Default)]
pub struct BlockIndex {
    contents: Contents,
    /// One for each block. Blocks may be out of order, and these never are.
    bounds: Vec<Bounds>,
    first_packet: Option<Micros>,
}

#[derive(Clone, Copy)]
struct Bounds {
    /// Of this block and all before it.
    latest: Micros,
    events: u64,
    /// Of this block and all after it.
    earliest: Micros,
}

impl BlockIndex {
    /// Lists the blocks that `file` has gained.
    pub fn update(&mut self, file: &File) -> io::Result<Ending> {
        let ending = self.contents.update(file)?;
        if ending == Ending::Full {
            let limit = count(self.contents.blocks().len());
            let why = format!(
                "it is over the viewer's limit of {limit} blocks: choose a part with --from and --to"
            );
            return Err(io::Error::other(why));
        }
        let known = self.bounds.len();
        for block in &self.contents.blocks()[known..] {
            let before = self.bounds.last();
            self.bounds.push(Bounds {
                latest: before.map_or(block.last, |it| it.latest.max(block.last)),
                events: before.map_or(0, |it| it.events).saturating_add(block.events),
                earliest: block.first,
            });
            if block.packets != [0; 2] {
                self.first_packet = Some(self.first_packet.unwrap_or(block.first).min(block.first));
            }
        }
        let mut earliest = Micros::MAX;
        for (number, bounds) in self.bounds.iter_mut().enumerate().rev() {
            if number < known && bounds.earliest <= earliest {
                break;
            }
            earliest = earliest.min(bounds.earliest);
            bounds.earliest = earliest;
        }
        Ok(ending)
    }

    pub fn blocks(&self) -> &[Block] {
        self.contents.blocks()
    }

    pub fn listed_bytes(&self) -> u64 {
        self.contents.listed_bytes()
    }

    /// From the first block with packets to the last event. Definitions may be far older.
    pub fn extent(&self) -> Option<(Micros, Micros)> {
        let first = self.first_packet.unwrap_or(self.bounds.first()?.earliest);
        Some((first, self.bounds.last()?.latest))
    }

    /// A run of blocks that has every event from `from` to `to`.
    pub fn between(&self, from: Micros, to: Micros) -> Range<usize> {
        let end = self.bounds.partition_point(|it| it.earliest <= to);
        self.bounds.partition_point(|it| it.latest < from).min(end)..end
    }

    pub fn events_in(&self, blocks: Range<usize>) -> u64 {
        let before = |end: usize| end.checked_sub(1).map_or(0, |last| self.bounds[last].events);
        before(blocks.end) - before(blocks.start)
    }
}

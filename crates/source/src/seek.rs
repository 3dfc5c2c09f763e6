//! Reads a range of a capture's time from the few blocks that it needs, with the same result as
//! reading them all. The command line and the page both come here.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_analysis::messages::{LATEST_TREE, MEMORY};
use tickscope_analysis::{Select, Selection};
use tickscope_capture::random_access::BlockReader;
use tickscope_model::{Depth, Event, EventKind, Micros, Sink, Visit};

use crate::error::Result;
use crate::file::Progress;
use crate::store::Store;

/// A search remembers about this many messages, in some tens of megabytes. Past that it gives up, and
/// the capture is read from its start.
const MAX_MESSAGES: usize = 1 << 20;

#[doc(hidden)]
impl Store {
    /// Gives `sink` the events of `selection`, as [`Select`] would of the whole recording.
    ///
    /// It reads on for `aftermath` after the range. A sink that follows packets' fates needs
    /// [`Selection::AFTERMATH`], and any other none.
    pub fn select<S: Sink>(
        &self,
        selection: &Selection,
        aftermath: Micros,
        progress: Progress<'_>,
        sink: S,
    ) -> Result<Select<S>> {
        let (from, to) =
            (selection.from.unwrap_or(Micros::MIN), selection.to.unwrap_or(Micros::MAX));
        let whole_blocks = match sink.wants_spans() {
            true => self.blocks_with_messages(from, to)?,
            false => self.blocks_between(from, to),
        };
        // A gap is recorded at its end, so the first block after a long one tells of it.
        let end = self.blocks_between(from, to + aftermath).end.max(whole_blocks.end) + 1;
        let (start, end) = (whole_blocks.start, end.min(self.block_count()));

        let (mut select, mut reader) =
            (Select::new(selection.clone(), sink), BlockReader::default());
        for number in start..end {
            if select.is_done() {
                break;
            }
            let depth =
                if whole_blocks.contains(&number) { Depth::of(&select) } else { Depth::HEADERS };
            self.read_block(&mut reader, number, &mut Visit(depth, |event| select.event(event)))?;
            let index = self.index();
            let [first, this, last] = [start, number, end - 1].map(|at| &index.blocks()[at].place);
            progress(this.end - first.start, Some(last.end - first.start));
        }
        self.times_around(start..end).for_each(|time| select.covers(time));
        Ok(select)
    }

    /// A run of blocks that has the events from `from` to `to`, and the tree of each message that the
    /// packets among them carry.
    ///
    /// A message lives until no packet has carried it for [`MEMORY`]. So those that are older than the
    /// range show in that much of its beginning, and each is followed back through its carriers.
    pub fn blocks_with_messages(&self, from: Micros, to: Micros) -> Result<Range<usize>> {
        let Range { start, end } = self.blocks_between(from, to);
        let with_late_trees = self.blocks_between(from, to + LATEST_TREE).end;
        let mut searched = start..self.blocks_between(from, to.min(from + MEMORY)).end;
        let mut needed = start..if searched.end < end { with_late_trees } else { end };
        let mut search = Search::default();
        if self.has_parts(searched.clone())? {
            self.replay(searched.clone(), &mut search)?;
        }
        if search.is_full() {
            return Ok(0..with_late_trees);
        }
        // A tree lies close to its packets as a rule, so the search widens on both sides in turn.
        search.is_widening = true;
        while let Some(&carried) = search.awaited.values().min() {
            let earliest = self.blocks_between(carried - MEMORY, to).start;
            let before = searched.start.checked_sub(1).filter(|&number| number >= earliest);
            let after = Some(searched.end).filter(|&number| number < with_late_trees);
            if before.or(after).is_none() {
                break;
            }
            for number in before.into_iter().chain(after) {
                let awaited = search.awaited.len();
                self.replay(number..number + 1, &mut search)?;
                let widen =
                    |blocks: Range<usize>| blocks.start.min(number)..blocks.end.max(number + 1);
                searched = widen(searched);
                if search.awaited.len() < awaited {
                    needed = widen(needed);
                }
            }
        }
        Ok(needed)
    }

    /// Whether a packet in `blocks` carries a part of a message. To ask is far quicker than a search.
    fn has_parts(&self, blocks: Range<usize>) -> Result<bool> {
        let mut reader = BlockReader::default();
        for number in blocks {
            let (block, packed) = self.packed_block(number)?;
            if reader.has_parts(&block, &packed) {
                self.note_messages();
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A time from the nearest block with packets on each side of `blocks`.
    fn times_around(&self, blocks: Range<usize>) -> impl Iterator<Item = Micros> {
        let index = self.index();
        let (before, after) = (&index.blocks()[..blocks.start], &index.blocks()[blocks.end..]);
        let before = before.iter().rfind(|block| block.packets != [0; 2]);
        let after = after.iter().find(|block| block.packets != [0; 2]);
        [before.map(|block| block.last), after.map(|block| block.first)].into_iter().flatten()
    }
}

/// Finds the messages that packets carry and whose trees have not been seen.
#[derive(Default)]
struct Search {
    made: FxHashSet<u64>,
    /// Each with the earliest time at which it was seen to be carried.
    awaited: FxHashMap<u64, Micros>,
    /// It reads blocks around the range now, whose other messages are of no interest.
    is_widening: bool,
}

impl Search {
    fn is_full(&self) -> bool {
        self.made.len() + self.awaited.len() >= MAX_MESSAGES
    }
}

impl Sink for Search {
    fn event(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Message(message) => {
                self.awaited.remove(&message.id);
                self.made.extend((!self.is_widening).then_some(message.id));
            }
            EventKind::Packet(packet) => {
                for part in &packet.parts {
                    if let Some(carried) = self.awaited.get_mut(&part.message) {
                        *carried = event.time.min(*carried);
                    } else if !self.is_widening && !self.made.contains(&part.message) {
                        self.awaited.insert(part.message, event.time);
                    }
                }
            }
            _ => {}
        }
    }

    fn is_done(&self) -> bool {
        self.is_full()
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

use std::sync::atomic::Ordering::Relaxed;

use tickscope_model::{Event, EventKind, Gap, Micros, Sink};

use super::decode::Decoder;
use super::fanout::Fanout;
use crate::ring::{Body, RingReader};

/// One recorder's ring.
pub(super) struct Feed {
    ring: RingReader,
    /// The records to take in this run.
    due: usize,
    /// Its recorder was gone before `due` was counted, so nothing follows those.
    pub ended: bool,
    drops_reported: u64,
    pub newest: Micros,
}

pub(super) fn earliest(feeds: &mut [Feed]) -> Option<&mut Feed> {
    let due = feeds.iter_mut().filter(|feed| feed.due > 0);
    due.min_by_key(|feed| feed.ring.records.peek().map_or(Micros::MAX, |record| record.time))
}

impl Feed {
    pub fn new(ring: RingReader) -> Self {
        Self { ring, due: 0, ended: false, drops_reported: 0, newest: Micros::ZERO }
    }

    /// Fixes what this run takes, so that a busy recorder cannot keep it going. Gives the fill.
    pub fn count_due(&mut self) -> f32 {
        let RingReader { records, words, .. } = &self.ring;
        self.ended = records.is_abandoned();
        // Pairs with the recorder's letting go, so that its last records are counted.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        self.due = records.slots();
        let record_fill = self.due as f32 / records.buffer().capacity() as f32;
        record_fill.max(words.slots() as f32 / words.buffer().capacity() as f32)
    }

    pub fn pass_one(
        &mut self,
        decoder: &mut Decoder,
        unwrapped: &mut Vec<u32>,
        sink: &mut Fanout<'_>,
    ) {
        self.due -= 1;
        let Ok(record) = self.ring.records.pop() else { return };
        let Ok(chunk) = self.ring.words.read_chunk(record.words()) else { return };
        self.newest = record.time;
        sink.outputs.dumped = record.is_dumped();
        if let Body::Gap(gap) = &record.body {
            self.drops_reported += gap.records.unwrap_or(0);
        }
        match chunk.as_slices() {
            (words, []) => decoder.record(record, words, sink),
            (first, second) => {
                unwrapped.clear();
                unwrapped.extend_from_slice(first);
                unwrapped.extend_from_slice(second);
                decoder.record(record, unwrapped, sink);
            }
        }
        chunk.commit_all();
    }

    /// Drops that no later record came to report.
    pub fn report_last_drops(&mut self, time: Micros, sink: &mut dyn Sink) {
        let unreported = self.ring.dropped.load(Relaxed).saturating_sub(self.drops_reported);
        if unreported > 0 {
            self.drops_reported += unreported;
            let gap = Gap { since: self.newest, records: Some(unreported) };
            sink.event(&Event::global(time, EventKind::Gap(gap)));
        }
    }
}

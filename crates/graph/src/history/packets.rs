//! One column for each sequence number of the way down.

use std::collections::VecDeque;
use std::ops::Range;

use tickscope_model::{Category, Micros, Packet};

/// What became of a sequence number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// At the server's end, this is also a packet that is still on its way.
    Arrived,
    Dropped,
    Skipped,
    Unrecorded,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub time: Micros,
    pub arrival: Arrival,
    pub choked: bool,
    pub latency_ms: Option<u16>,
    bytes: u32,
    segments: u8,
}

impl Column {
    fn empty(time: Micros, arrival: Arrival) -> Self {
        Self { time, arrival, choked: false, latency_ms: None, bytes: 0, segments: 0 }
    }

    /// Its size after decompression, unless it did not come.
    pub fn arrived_bytes(&self) -> Option<u32> {
        (self.arrival == Arrival::Arrived).then_some(self.bytes)
    }
}

/// One category's bytes in a packet, packed because a server keeps many.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment(u32);

impl Segment {
    const BYTE_BITS: u32 = 27;
    const MAX_BYTES: u32 = (1 << Self::BYTE_BITS) - 1;

    fn new(category: usize, bytes: u32) -> Self {
        Self((category as u32) << Self::BYTE_BITS | bytes.min(Self::MAX_BYTES))
    }

    pub fn category(self) -> u8 {
        (self.0 >> Self::BYTE_BITS) as u8
    }

    pub fn bytes(self) -> u32 {
        self.0 & Self::MAX_BYTES
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Packets {
    columns: VecDeque<Column>,
    /// The segments of all columns, end to end.
    segments: VecDeque<Segment>,
    /// The number of the newest column.
    newest: Option<i64>,
}

impl Packets {
    pub fn newest_first(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().rev()
    }

    /// Newest first, each with its segments in stacking order.
    pub fn with_segments(&self) -> impl Iterator<Item = (&Column, impl Iterator<Item = &Segment>)> {
        let mut end = self.segments.len();
        self.newest_first().map(move |column| {
            let range = end - usize::from(column.segments)..end;
            end = range.start;
            (column, self.segments.range(range))
        })
    }

    /// The number of the newest column, once some packet has had one.
    pub fn newest_number(&self) -> Option<i64> {
        self.newest
    }

    /// Adds `count` columns with no payload, and forgets all but the newest `keep`.
    pub fn extend(&mut self, time: Micros, arrival: Arrival, count: u64, keep: usize) {
        for _ in 0..count.min(keep as u64) {
            if self.columns.len() >= keep
                && let Some(oldest) = self.columns.pop_front()
            {
                self.segments.drain(..usize::from(oldest.segments));
            }
            self.columns.push_back(Column::empty(time, arrival));
        }
    }

    /// Says which number the newest column has.
    pub fn number_newest(&mut self, number: i64) {
        self.newest = Some(number);
    }

    /// The column so many behind the newest, if it is still kept.
    pub fn behind(&mut self, behind: u64) -> Option<&mut Column> {
        self.columns.iter_mut().nth_back(usize::try_from(behind).ok()?)
    }

    /// Adds a packet's bytes to a column, which may have some from other fragments.
    pub fn add_payload(&mut self, behind: u64, packet: &Packet) {
        let Some(range) = self.segments_of(behind) else { return };
        let mut bytes = [0u32; Category::COUNT];
        for segment in self.segments.drain(range.clone()) {
            bytes[usize::from(segment.category())] = segment.bytes();
        }
        for &(category, bits) in &packet.categories {
            bytes[category.index()] = bytes[category.index()].saturating_add(bits / 8);
        }
        let mut count = 0;
        for (category, &bytes) in bytes.iter().enumerate().filter(|&(_, &bytes)| bytes > 0) {
            self.segments.insert(range.start + count, Segment::new(category, bytes));
            count += 1;
        }
        if let Some(column) = self.behind(behind) {
            column.segments = count as u8;
            column.bytes = column.bytes.saturating_add(packet.content_bytes());
            column.choked |= packet.choke.is_some_and(|choke| choke.times > 0);
        }
    }

    /// Numbers that went missing from `since` on may have come while nothing was recorded.
    pub fn excuse(&mut self, since: Micros) {
        for column in self.columns.iter_mut().rev().take_while(|column| column.time >= since) {
            if column.arrival != Arrival::Arrived {
                column.arrival = Arrival::Unrecorded;
            }
        }
    }

    fn segments_of(&self, behind: u64) -> Option<Range<usize>> {
        let behind = usize::try_from(behind).ok()?;
        let own = self.newest_first().nth(behind)?.segments;
        let newer = self.newest_first().take(behind).map(|column| usize::from(column.segments));
        let end = self.segments.len() - newer.sum::<usize>();
        Some(end - usize::from(own)..end)
    }
}

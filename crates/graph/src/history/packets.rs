//! One column for each sequence number of the way down, and for each update that has none.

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
    /// Its number. One that has none has that of the column before, which keeps them in order.
    number: i64,
    is_numbered: bool,
    bytes: u32,
    segments: u8,
}

impl Column {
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

    /// Adds the column of a new packet, after one marked `passed` for each number that it passed
    /// over, and forgets all but the newest `keep`.
    pub fn advance(
        &mut self,
        time: Micros,
        number: Option<i64>,
        passed: Arrival,
        keep: usize,
    ) -> &mut Column {
        let last = number.or(self.newest).unwrap_or(i64::MIN);
        let first =
            number.and(self.newest).map_or(last, |newest| (newest + 1).max(last - keep as i64));
        for own in first..=last {
            if self.columns.len() >= keep
                && let Some(oldest) = self.columns.pop_front()
            {
                self.segments.drain(..usize::from(oldest.segments));
            }
            self.columns.push_back(Column {
                time,
                arrival: if own == last { Arrival::Arrived } else { passed },
                choked: false,
                latency_ms: None,
                number: own,
                is_numbered: number.is_some(),
                bytes: 0,
                segments: 0,
            });
        }
        self.newest = number.or(self.newest);
        self.column(self.columns.len() - 1)
    }

    pub fn newest_place(&self) -> Option<usize> {
        self.columns.len().checked_sub(1)
    }

    /// The place of the column of a number, if it is still kept.
    pub fn place_of(&self, number: i64) -> Option<usize> {
        let place = self.columns.partition_point(|column| column.number < number);
        let column = self.columns.get(place)?;
        (column.is_numbered && column.number == number).then_some(place)
    }

    pub fn column(&mut self, place: usize) -> &mut Column {
        &mut self.columns[place]
    }

    /// The columns of these numbers that are still kept.
    pub fn numbered(&mut self, numbers: Range<i64>) -> impl Iterator<Item = &mut Column> {
        let first = self.columns.partition_point(|column| column.number < numbers.start);
        let from_first = self.columns.range_mut(first..);
        from_first
            .take_while(move |column| column.number < numbers.end)
            .filter(|column| column.is_numbered)
    }

    /// Adds a packet's bytes to a column, which may have some from other fragments.
    pub fn add_payload(&mut self, place: usize, packet: &Packet) {
        let newer = self.columns.range(place + 1..).map(|column| usize::from(column.segments));
        let end = self.segments.len() - newer.sum::<usize>();
        let range = end - usize::from(self.columns[place].segments)..end;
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
        let column = self.column(place);
        column.segments = count as u8;
        column.bytes = column.bytes.saturating_add(packet.content_bytes());
        column.choked |= packet.choke.is_some_and(|choke| choke.times > 0);
    }
}

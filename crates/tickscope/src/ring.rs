//! The hand-off from a game's thread to the drain: one ring of fixed-size records, and one of words
//! for whatever varies in length. A record is pushed after its words, so they are there with it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use rtrb::{Consumer, Producer, RingBuffer};
use tickscope_model::{
    Choke, ConnectionId, Delivery, Direction, EventKind, Fate, Fragment, Frame, Gap, Input, Level,
    Micros, NotSent, Sample, Sequence, ServerTick, Tier,
};

use crate::Connection;
use crate::marks::word;

pub(crate) struct Record {
    pub time: Micros,
    pub connection: Option<ConnectionId>,
    /// Its connection's packet dump was on.
    pub dumped: bool,
    /// How many words belong to it.
    pub words: u32,
    pub body: Body,
}

pub(crate) enum Body {
    /// Its words are categories, then payload, then marks.
    Packet(PacketHead),
    /// Its words are marks.
    Message {
        id: u64,
        bits: u32,
    },
    Delivery(Delivery),
    Fate(Fate),
    /// Its label is the process's, not yet the stream's.
    NotSent(NotSent),
    Input(Input),
    Frame(Frame),
    ServerTick(ServerTick),
    /// Each word is a label << 32 | the bits of an `f32`.
    Correction {
        tick: u32,
        resimulated: u16,
    },
    Sample(Sample),
    /// Its words are the marks of the values that fill the template.
    Log {
        level: Option<Level>,
        template: &'static str,
    },
    Gap(Gap),
    /// Something rare that later events depend on. It may use the ring's reserve.
    Rare(Box<EventKind>),
}

#[derive(Clone, Copy)]
pub(crate) struct PacketHead {
    pub tier: Tier,
    pub direction: Direction,
    pub bytes: u32,
    pub uncompressed_bytes: Option<u32>,
    pub sequence: Option<Sequence>,
    pub fragment: Option<Fragment>,
    pub ack: Option<u64>,
    pub tick: Option<u32>,
    pub sender_time: Option<Micros>,
    pub socket_wait: Option<Micros>,
    pub choke: Option<Choke>,
    pub content_hash: Option<u64>,
    pub setup: bool,
    pub category_words: u32,
    pub payload_bytes: Option<u32>,
}

/// What a record has besides its body.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tail<'a> {
    pub categories: &'a [u64],
    pub payload: &'a [u8],
    pub marks: &'a [u64],
}

impl<'a> Tail<'a> {
    pub fn marks(marks: &'a [u64]) -> Self {
        Self { marks, ..Self::default() }
    }

    fn words(&self) -> usize {
        self.categories.len() + self.payload.len().div_ceil(8) + self.marks.len()
    }
}

/// Makes its value `Sync`, as an engine asks of what it stores. The lock is never taken.
struct Exclusive<T>(Mutex<T>);

impl<T> Exclusive<T> {
    #[inline]
    fn get(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct RingWriter {
    records: Exclusive<Producer<Record>>,
    words: Exclusive<Producer<u64>>,
    /// A lower bound on the free slots, so that the drain's cache line is seldom read.
    free_records: usize,
    /// Slots that only rare records may take.
    reserve: usize,
    open_gap: Option<Gap>,
    dropped: Arc<AtomicU64>,
}

pub(crate) struct RingReader {
    pub records: Consumer<Record>,
    pub words: Consumer<u64>,
    /// All that the writer has dropped, also what it has found no room to report.
    pub dropped: Arc<AtomicU64>,
}

/// A ring that takes about `bytes` of memory.
pub(crate) fn ring(bytes: usize) -> (RingWriter, RingReader) {
    let capacity = (bytes / 2 / size_of::<Record>()).max(16);
    let (records_in, records_out) = RingBuffer::new(capacity);
    let (words_in, words_out) = RingBuffer::new((bytes / 2 / size_of::<u64>()).max(256));
    let dropped = Arc::new(AtomicU64::new(0));
    let writer = RingWriter {
        records: Exclusive(records_in.into()),
        words: Exclusive(words_in.into()),
        free_records: capacity,
        reserve: capacity / 8,
        open_gap: None,
        dropped: Arc::clone(&dropped),
    };
    (writer, RingReader { records: records_out, words: words_out, dropped })
}

impl RingWriter {
    /// Hands a record over, or drops and counts it.
    #[inline]
    pub fn push(
        &mut self,
        time: Micros,
        connection: Option<&Connection>,
        body: Body,
        tail: Tail<'_>,
    ) {
        let reserve = if matches!(body, Body::Rare(_)) { 0 } else { self.reserve };
        // One slot more, for a gap that is waiting to be reported.
        if self.free_records < reserve + 2 {
            self.free_records = self.records.get().slots();
        }
        let words = tail.words();
        if self.free_records < reserve + 2 || (words > 0 && !self.push_words(tail, words)) {
            return self.drop_record(time);
        }
        if let Some(gap) = self.open_gap.take() {
            let body = Body::Gap(gap);
            self.push_record(Record { time, connection: None, dumped: false, words: 0, body });
        }
        let dumped = connection.is_some_and(Connection::is_dumping);
        let connection = connection.map(Connection::id);
        self.push_record(Record { time, connection, dumped, words: words as u32, body });
    }

    #[inline]
    fn push_record(&mut self, record: Record) {
        self.free_records -= 1;
        // Room was checked, and only this side takes room.
        let _ = self.records.get().push(record);
    }

    fn push_words(&mut self, tail: Tail<'_>, count: usize) -> bool {
        let Ok(chunk) = self.words.get().write_chunk_uninit(count) else { return false };
        if tail.payload.is_empty() {
            chunk.fill_from_iter(tail.categories.iter().chain(tail.marks).copied());
        } else {
            let head = tail.categories.iter().copied().chain(word::words_of(tail.payload));
            chunk.fill_from_iter(head.chain(tail.marks.iter().copied()));
        }
        true
    }

    #[cold]
    fn drop_record(&mut self, time: Micros) {
        let gap = self.open_gap.get_or_insert(Gap { since: time, records: None });
        gap.records = Some(gap.records.unwrap_or(0) + 1);
        self.dropped.fetch_add(1, Relaxed);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}

use tickscope_model::{Choke, Direction, Fragment, Micros, Sequence, Tier, limits};

use crate::ring::{Body, PacketHead, RingWriter, Tail};
use crate::{Connection, Marks};

/// A packet on its way into the recording. Add what your stack knows, then [`Self::record`] it.
#[must_use = "nothing is recorded until `record` is called"]
pub struct PacketRecord<'a> {
    ring: &'a mut RingWriter,
    time: Micros,
    connection: &'a Connection,
    head: PacketHead,
    tail: Tail<'a>,
}

fn within_limit(bytes: usize) -> u32 {
    bytes.min(limits::PACKET_BYTES as usize) as u32
}

impl<'a> PacketRecord<'a> {
    #[inline]
    pub(crate) fn new(
        ring: &'a mut RingWriter,
        time: Micros,
        connection: &'a Connection,
        direction: Direction,
        bytes: usize,
    ) -> Self {
        let head = PacketHead {
            tier: connection.tier(),
            direction,
            bytes: within_limit(bytes),
            uncompressed_bytes: None,
            sequence: None,
            fragment: None,
            ack: None,
            tick: None,
            sender_time: None,
            socket_wait: None,
            choke: None,
            content_hash: None,
            setup: false,
            category_words: 0,
            payload_bytes: None,
        };
        Self { ring, time, connection, head, tail: Tail::default() }
    }

    /// Its sequence number. An unsigned integer wraps at its own width; see [`Sequence::new`].
    #[inline]
    pub fn sequence(mut self, sequence: impl Into<Sequence>) -> Self {
        self.head.sequence = Some(sequence.into());
        self
    }

    /// It is fragment `index`, from 0, of `count` that share its sequence number.
    #[inline]
    pub fn fragment(mut self, index: u16, count: Option<u16>) -> Self {
        self.head.fragment = Some(Fragment { index, count });
        self
    }

    /// The newest sequence number of the other direction that it acknowledges.
    #[inline]
    pub fn ack(mut self, sequence: u64) -> Self {
        self.head.ack = Some(sequence);
        self
    }

    /// The game tick that it belongs to.
    #[inline]
    pub fn tick(mut self, tick: u32) -> Self {
        self.head.tick = Some(tick);
        self
    }

    /// When it was sent, on the sender's clock.
    #[inline]
    pub fn sender_time(mut self, time: Micros) -> Self {
        self.head.sender_time = Some(time);
        self
    }

    /// How long it lay in the socket before it was read.
    #[inline]
    pub fn socket_wait(mut self, wait: Micros) -> Self {
        self.head.socket_wait = Some(wait);
        self
    }

    /// How its sender held back since the update before. Give this for every update, also when
    /// there was no choke, or the share of choked updates comes out too high.
    #[inline]
    pub fn choke(mut self, choke: Choke) -> Self {
        self.head.choke = Some(choke);
        self
    }

    /// Its size before compression, which is what its marks and payload then describe.
    #[inline]
    pub fn uncompressed(mut self, bytes: usize) -> Self {
        self.head.uncompressed_bytes = Some(within_limit(bytes));
        self
    }

    /// Whether it is part of connecting or loading, or a full state: no sample of steady play.
    #[inline]
    pub fn setup(mut self, setup: bool) -> Self {
        self.head.setup = setup;
        self
    }

    /// Its categories and spans.
    #[inline]
    pub fn marks(mut self, marks: &'a Marks) -> Self {
        self.tail.categories = &marks.categories;
        self.head.category_words = marks.categories.len() as u32;
        if marks.records_spans() {
            self.tail.marks = &marks.words;
        }
        self
    }

    /// The bytes that its marks describe. They are copied only if the scope records payloads.
    #[inline]
    pub fn payload(mut self, bytes: &'a [u8]) -> Self {
        if self.head.tier > Tier::Stats && self.connection.records_payloads() {
            let length = within_limit(bytes.len());
            self.tail.payload = &bytes[..length as usize];
            self.head.payload_bytes = Some(length);
        }
        self
    }

    /// The datagram as it crossed the socket. Only its hash is kept, by which a capture of the other
    /// end that knows no sequence numbers, such as a pcap, can be joined to this one.
    #[inline]
    pub fn datagram(mut self, bytes: &[u8]) -> Self {
        if self.head.tier > Tier::Stats {
            self.head.content_hash = Some(twox_hash::XxHash64::oneshot(0, bytes));
        }
        self
    }

    /// Hands it to the writer.
    #[inline]
    pub fn record(self) {
        self.ring.push(self.time, Some(self.connection), Body::Packet(self.head), self.tail);
    }
}

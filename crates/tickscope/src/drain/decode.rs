//! Turns a ring's records into events.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use tickscope_model::{
    Category, ConnectionId, Correction, Event, EventKind, Level, Message, MessagePart, NotSent,
    Note, Packet, Sink, Span, Tier,
};

use super::tree::TreeDecoder;
use crate::marks::scalar::take_value;
use crate::marks::word;
use crate::ring::{Body, PacketHead, Record};

#[derive(Default)]
pub(super) struct Decoder {
    tree: TreeDecoder,
    /// The tier last announced for each open connection.
    tiers: FxHashMap<ConnectionId, Tier>,
    /// Buffers that go from one event to the next.
    spans: Vec<Span>,
    parts: Vec<MessagePart>,
    categories: Vec<(Category, u32)>,
}

impl Decoder {
    pub fn definition(&mut self, event: &Event, sink: &mut dyn Sink) {
        if let (Some(connection), EventKind::Tier(tier)) = (event.connection, &event.kind) {
            self.tiers.insert(connection, *tier);
        }
        sink.event(event);
    }

    /// Forgets a connection, and says whether it was still open.
    pub fn release(&mut self, connection: ConnectionId) -> bool {
        self.tiers.remove(&connection).is_some()
    }

    pub fn record(&mut self, record: Record, words: &[u64], sink: &mut dyn Sink) {
        let Record { time, connection, body, .. } = record;
        let kind = match body {
            Body::Packet(head) => {
                if let Some(tier) =
                    connection.and_then(|connection| self.tiers.get_mut(&connection))
                    && std::mem::replace(tier, head.tier) != head.tier
                {
                    sink.event(&Event { time, connection, kind: EventKind::Tier(head.tier) });
                }
                EventKind::Packet(self.packet(head, words, sink))
            }
            Body::Message { id, bits } => {
                self.tree.decode(words, &mut self.spans, &mut self.parts, sink);
                EventKind::Message(Message { id, bits, spans: std::mem::take(&mut self.spans) })
            }
            Body::Delivery(delivery) => EventKind::Delivery(delivery),
            Body::Fate(fate) => EventKind::Fate(fate),
            Body::NotSent(held) => {
                let label = held.label.map(|label| self.tree.labels.id(label.0, sink));
                EventKind::NotSent(NotSent { label, ..held })
            }
            Body::Input(input) => EventKind::Input(input),
            Body::Frame(frame) => EventKind::Frame(frame),
            Body::ServerTick(tick) => EventKind::ServerTick(tick),
            Body::Correction { tick, resimulated } => {
                let unpack = |&word: &u64| {
                    (self.tree.labels.id((word >> 32) as u16, sink), f32::from_bits(word as u32))
                };
                let errors = words.iter().map(unpack).collect();
                EventKind::Correction(Correction { tick, resimulated, errors })
            }
            Body::Sample(sample) => EventKind::Sample(sample),
            Body::Log { level, template } => EventKind::Note(note(level, template, words)),
            Body::Gap(gap) => EventKind::Gap(gap),
            Body::Rare(kind) => *kind,
        };
        let event = Event { time, connection, kind };
        sink.event(&event);
        match (event.kind, connection) {
            (EventKind::Packet(packet), _) => {
                (self.spans, self.parts, self.categories) =
                    (packet.spans, packet.parts, packet.categories);
            }
            (EventKind::Message(message), _) => self.spans = message.spans,
            (EventKind::Close { .. }, Some(connection)) => drop(self.tiers.remove(&connection)),
            _ => {}
        }
    }

    fn packet(&mut self, head: PacketHead, words: &[u64], sink: &mut dyn Sink) -> Packet {
        let (categories, words) = words.split_at(head.category_words as usize);
        let payload_bytes = head.payload_bytes.map(|bytes| bytes as usize);
        let (payload, marks) = words.split_at(payload_bytes.unwrap_or(0).div_ceil(8));
        sum_categories(categories, &mut self.categories);
        self.tree.decode(marks, &mut self.spans, &mut self.parts, sink);
        Packet {
            direction: head.direction,
            bytes: head.bytes,
            uncompressed_bytes: head.uncompressed_bytes,
            sequence: head.sequence,
            fragment: head.fragment,
            ack: head.ack,
            tick: head.tick,
            sender_time: head.sender_time,
            socket_wait: head.socket_wait,
            choke: head.choke,
            content_hash: head.content_hash,
            setup: head.setup,
            categories: std::mem::take(&mut self.categories),
            spans: std::mem::take(&mut self.spans),
            parts: std::mem::take(&mut self.parts),
            payload: payload_bytes
                .map(|bytes| word::take_bytes(&mut payload.iter().copied(), bytes)),
        }
    }
}

fn sum_categories(words: &[u64], sums: &mut Vec<(Category, u32)>) {
    sums.clear();
    for &word in words {
        let (category, bits) = (Category::from_index((word >> 32) as usize), word as u32);
        let Some(category) = category.filter(|_| bits > 0) else { continue };
        match sums.binary_search_by_key(&category, |&(category, _)| category) {
            Ok(index) => sums[index].1 = sums[index].1.saturating_add(bits),
            Err(index) => sums.insert(index, (category, bits)),
        }
    }
}

fn note(level: Option<Level>, template: &str, words: &[u64]) -> Note {
    let mut words = words.iter().copied();
    let mut pieces = template.split("{}");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let value =
            words.next().and_then(|mark| take_value(word::unpack(mark).value_type, &mut words));
        // Writing to a `String` cannot fail.
        let _ = match value {
            Some(value) => write!(text, "{value}{piece}"),
            None => write!(text, "{{}}{piece}"),
        };
    }
    Note { level, text }
}

//! Turns a ring's records into events.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use tickscope_model::{
    Category, ConnectionId, Correction, Event, EventKind, Level, Message, MessagePart, Note,
    Packet, Sink, Span, Tier,
};

use super::tree::TreeDecoder;
use crate::marks::scalar::take_value;
use crate::marks::word;
use crate::packet::PacketHead;
use crate::ring::{Body, Record};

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

    pub fn record(&mut self, record: Record, words: &[u32], sink: &mut dyn Sink) {
        let (time, connection) = (record.time, record.connection());
        let kind = match record.body {
            Body::Packet(head) => {
                if let Some(tier) =
                    connection.and_then(|connection| self.tiers.get_mut(&connection))
                    && std::mem::replace(tier, head.tier()) != head.tier()
                {
                    sink.event(&Event { time, connection, kind: EventKind::Tier(head.tier()) });
                }
                EventKind::Packet(self.packet(head, words, sink))
            }
            Body::Message { id, bits } => {
                self.tree.decode(words, &mut self.spans, &mut self.parts, sink);
                EventKind::Message(
                    Message::new(id, bits).with_spans(std::mem::take(&mut self.spans)),
                )
            }
            Body::Delivery(delivery) => EventKind::Delivery(delivery),
            Body::Fate(fate) => EventKind::Fate(fate),
            Body::NotSent(held) => {
                let label = held.label.map(|label| self.tree.labels.id(label.0, sink));
                EventKind::NotSent(held.with_label(label))
            }
            Body::Input(input) => EventKind::Input(input),
            Body::Frame(frame) => EventKind::Frame(frame),
            Body::ServerTick(tick) => EventKind::ServerTick(tick),
            Body::Correction { tick, resimulated } => {
                let unpack = |&[label, error]: &[u32; 2]| {
                    (self.tree.labels.id(word::label(label), sink), f32::from_bits(error))
                };
                let errors = words.as_chunks().0.iter().map(unpack).collect();
                EventKind::Correction(Correction::new(tick, resimulated).with_errors(errors))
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

    #[inline]
    fn packet(&mut self, head: PacketHead, mut words: &[u32], sink: &mut dyn Sink) -> Packet {
        let (mut packet, categories) = head.unpack(&mut words);
        sum_categories(categories, &mut self.categories);
        packet.categories = std::mem::take(&mut self.categories);
        self.tree.decode(words, &mut self.spans, &mut self.parts, sink);
        (packet.spans, packet.parts) =
            (std::mem::take(&mut self.spans), std::mem::take(&mut self.parts));
        packet
    }
}

fn sum_categories(words: &[u32], sums: &mut Vec<(Category, u32)>) {
    sums.clear();
    for &word in words {
        let (category, bits) =
            (Category::from_index(word::operation(word) as usize), word::number(word));
        let Some(category) = category.filter(|_| bits > 0) else { continue };
        match sums.binary_search_by_key(&category, |&(category, _)| category) {
            Ok(index) => sums[index].1 = sums[index].1.saturating_add(bits),
            Err(index) => sums.insert(index, (category, bits)),
        }
    }
}

fn note(level: Option<Level>, template: &str, mut words: &[u32]) -> Note {
    let mut pieces = template.split("{}");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let value = word::take(&mut words).and_then(|[leaf]| take_value(leaf, &mut words));
        // Writing to a `String` cannot fail.
        let _ = match value {
            Some(value) => write!(text, "{value}{piece}"),
            None => write!(text, "{{}}{piece}"),
        };
    }
    Note { level, text }
}

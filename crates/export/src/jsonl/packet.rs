//! Packets and span trees.

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_model::{Event, EventKind, LabelId, MessagePart, Packet, Sequence, Span, Value};

use super::line::{EXACT_IN_A_DOUBLE, Line, ToJson};

/// A name stands for the first label that has it. Later labels of that name go by their numbers.
#[derive(Default)]
pub(super) struct LabelNames {
    taken: FxHashSet<String>,
    names: FxHashMap<LabelId, String>,
}

impl LabelNames {
    pub fn learn(&mut self, event: &Event) {
        if let EventKind::Label(id, label) = &event.kind
            && self.taken.insert(label.name.clone())
        {
            self.names.insert(*id, label.name.clone());
        }
    }

    pub fn get(&self, id: LabelId) -> Result<&String, u16> {
        self.names.get(&id).ok_or(id.0)
    }
}

impl ToJson for Result<&String, u16> {
    fn write(&self, line: &mut Line) {
        match self {
            Ok(name) => name.write(line),
            Err(number) => number.write(line),
        }
    }
}

pub(super) fn packet<'a>(line: &'a mut Line, packet: &Packet, labels: &LabelNames) -> &'a mut Line {
    line.put("direction", packet.direction.name())
        .put("bytes", packet.bytes)
        .maybe("uncompressed_bytes", packet.uncompressed_bytes);
    if let Some(number) = packet.sequence {
        sequence(line, number);
    }
    if let Some(fragment) = packet.fragment {
        line.put("fragment", fragment.index).maybe("fragments", fragment.count);
    }
    line.maybe("ack", packet.ack)
        .maybe("tick", packet.tick)
        .maybe("sender_time_us", packet.sender_time)
        .maybe("socket_wait_us", packet.socket_wait);
    if let Some(choke) = packet.choke {
        let missed = Some(choke.missed_updates).filter(|&missed| missed != choke.times as f32);
        line.put("choked", choke.times).maybe("missed_updates", missed);
    }
    line.maybe("content_hash", packet.content_hash).unless_default("setup", packet.setup);
    line.maybe("head_hash", packet.head_hash)
        .maybe("purpose", packet.purpose.map(tickscope_model::Purpose::name))
        .unless_default("resent", packet.resent);
    if !packet.categories.is_empty() {
        line.key("categories").object(|line| {
            for &(category, bits) in &packet.categories {
                match category.standard_name() {
                    Some(name) => line.put(name, bits),
                    None => line.put(&category.index().to_string(), bits),
                };
            }
        });
    }
    spans(line, &packet.spans, &packet.parts, labels).maybe("payload", packet.payload.as_ref())
}

pub(super) fn sequence(line: &mut Line, sequence: Sequence) {
    line.put("sequence", sequence.value()).put("sequence_bits", sequence.bits());
}

pub(super) fn spans<'a>(
    line: &'a mut Line,
    spans: &[Span],
    parts: &[MessagePart],
    labels: &LabelNames,
) -> &'a mut Line {
    let (mut parts, mut index) = (parts.iter().peekable(), 0);
    line.list("spans", spans, |line, span| {
        line.put("label", labels.get(span.label))
            .unless_default("depth", span.depth)
            .put("bits", span.bits)
            .maybe("instance", span.instance);
        if let Some(it) = &span.value {
            value(line, it);
        }
        if let Some(part) = parts.next_if(|part| part.span == index) {
            line.put("message", part.message)
                .unless_default("offset_bits", part.offset_bits)
                .unless_default("resent", part.resent);
        }
        index += 1;
    });
    line
}

/// `as` says what JSON alone would not.
#[deny(clippy::wildcard_enum_match_arm)]
fn value(line: &mut Line, value: &Value) {
    const KEY: &str = "value";
    match *value {
        Value::Bool(flag) => line.put(KEY, flag),
        Value::Int(number) => line.put(KEY, number).put("as", "int"),
        Value::Uint(number @ ..=EXACT_IN_A_DOUBLE) => line.put(KEY, number),
        Value::Uint(number) => line.put(KEY, number).put("as", "uint"),
        Value::F32(float) => line.put(KEY, float).put("as", "f32"),
        Value::F64(float) => line.put(KEY, float).put("as", "f64"),
        Value::Vector(floats) => line.put(KEY, floats),
        Value::Text(ref text) => line.put(KEY, &**text),
        _ => unreachable!("clippy names a variant that is left out"),
    };
}

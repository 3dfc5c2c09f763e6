//! Packets, messages and their span trees.

use serde_json::Value as Json;
use tickscope_model::{
    Category, Choke, Direction, Fragment, LabelKind, Message, MessagePart, Packet, Purpose,
    Sequence, Sink, Span, Value, limits,
};

use super::labels::LabelTable;
use super::object::{Object, Problem, convert, excerpt, missing};

const MAX_SPANS: usize = 1 << 20;

pub(super) fn packet(
    object: &mut Object,
    labels: &mut LabelTable,
    sink: &mut dyn Sink,
) -> Result<Packet, Problem> {
    let (spans, parts) = spans(object, labels, sink)?;
    let (times, missed_updates) = (object.get::<u32>("choked")?, object.get("missed_updates")?);
    let count = object.get("fragments")?;
    let packet = Packet::new(
        object.need_choice("direction", &Direction::BOTH, Direction::name)?,
        object.need("bytes")?,
    )
    .with_uncompressed_bytes(object.get("uncompressed_bytes")?)
    .with_sequence(sequence(object)?)
    .with_fragment(object.get("fragment")?.map(|index| Fragment { index, count }))
    .with_ack(object.get("ack")?)
    .with_tick(object.get("tick")?)
    .with_sender_time(object.get("sender_time_us")?)
    .with_socket_wait(object.get("socket_wait_us")?)
    .with_choke(
        times.map(|times| Choke { times, missed_updates: missed_updates.unwrap_or(times as f32) }),
    )
    .with_content_hash(object.get("content_hash")?)
    .with_head_hash(object.get("head_hash")?)
    .with_purpose(object.choice("purpose", Purpose::ALL, Purpose::name)?)
    .with_resent(object.or_default("resent")?)
    .with_setup(object.or_default("setup")?)
    .with_categories(categories(object)?)
    .with_spans(spans)
    .with_parts(parts)
    .with_payload(object.get("payload")?);
    check_size(packet.bytes.max(packet.content_bytes()))?;
    Ok(packet)
}

pub(super) fn message(
    object: &mut Object,
    labels: &mut LabelTable,
    sink: &mut dyn Sink,
) -> Result<Message, Problem> {
    let (spans, parts) = spans(object, labels, sink)?;
    if !parts.is_empty() {
        return Err("only a packet's span can refer to a message".to_owned());
    }
    let bits: u32 = object.need("bits")?;
    check_size(bits.div_ceil(8))?;
    Ok(Message::new(object.need("id")?, bits).with_spans(spans))
}

fn check_size(bytes: u32) -> Result<(), Problem> {
    if bytes > limits::PACKET_BYTES {
        return Err(format!("its size is over the limit of {} MiB", limits::PACKET_BYTES >> 20));
    }
    Ok(())
}

pub(super) fn sequence(object: &mut Object) -> Result<Option<Sequence>, Problem> {
    let bits = object.get::<u8>("sequence_bits")?.unwrap_or(64);
    let Some(value) = object.get("sequence")? else { return Ok(None) };
    let sequence = Sequence::new(value, bits);
    if (sequence.value(), sequence.bits()) != (value, bits) {
        return Err(format!("`sequence_bits` must be from 1 to 64, and enough for {value}"));
    }
    Ok(Some(sequence))
}

/// By its number, or by its name if it is a standard one.
pub(super) fn category(word: &str) -> Result<Category, Problem> {
    let mut all = (0..Category::COUNT).filter_map(Category::from_index);
    let is_meant = |it: &Category| {
        word.parse() == Ok(it.index())
            || it.standard_name().is_some_and(|name| name.eq_ignore_ascii_case(word))
    };
    all.find(is_meant).ok_or_else(|| {
        let (word, count) = (excerpt(&word.into()), Category::COUNT);
        format!("the category {word} is no standard name, nor a number below {count}")
    })
}

fn categories(object: &mut Object) -> Result<Vec<(Category, u32)>, Problem> {
    let named = match object.json("categories") {
        None => return Ok(Vec::new()),
        Some(Json::Object(named)) => named,
        Some(other) => {
            return Err(format!("`categories` is {}, and must be an object", excerpt(&other)));
        }
    };
    let entry = |(name, bits): (&String, _)| Ok((category(name)?, convert(name, bits)?));
    let mut categories = named.iter().map(entry).collect::<Result<Vec<_>, Problem>>()?;
    categories.sort_unstable();
    if categories.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err("`categories` has one category twice".to_owned());
    }
    Ok(categories)
}

fn spans(
    object: &mut Object,
    labels: &mut LabelTable,
    sink: &mut dyn Sink,
) -> Result<(Vec<Span>, Vec<MessagePart>), Problem> {
    let (mut names, mut parts, mut levels) = (Vec::new(), Vec::new(), 0);
    let mut spans = object.list("spans", MAX_SPANS, |span| {
        let depth: u8 = span.or_default("depth")?;
        if usize::from(depth) >= limits::SPAN_DEPTH {
            return Err(format!("`depth` is over the limit of {} levels", limits::SPAN_DEPTH));
        }
        if depth > levels {
            return Err(format!("`depth` is {depth}, and can be {levels} at most here"));
        }
        levels = depth + 1;
        if let Some(message) = span.get("message")? {
            let (offset_bits, resent) =
                (span.or_default("offset_bits")?, span.or_default("resent")?);
            parts.push(MessagePart { span: names.len() as u32, message, offset_bits, resent });
        }
        let name = span.json("label").ok_or_else(|| missing("label"))?;
        if !name.is_string() {
            // Anything else could be large, and a million of these are held.
            convert::<u16>("label", &name)?;
        }
        names.push(name);
        let (bits, instance) = (span.need("bits")?, span.get("instance")?);
        Ok(Span { depth, bits, instance, value: value(span)?, ..Span::default() })
    })?;
    for (index, name) in names.iter().enumerate() {
        let is_group = spans.get(index + 1).is_some_and(|next| next.depth > spans[index].depth);
        let kind = if is_group { LabelKind::Group } else { LabelKind::Field };
        let label = labels.find(name, kind, sink);
        spans[index].label = label.map_err(|problem| format!("spans[{index}]: {problem}"))?;
    }
    Ok((spans, parts))
}

fn value(span: &mut Object) -> Result<Option<Value>, Problem> {
    const KEY: &str = "value";
    let form = span.choice("as", &["int", "uint", "f32", "f64"], |name| name)?;
    let Some(json) = span.json(KEY) else { return Ok(None) };
    Ok(Some(match (form, &json) {
        (Some("int"), _) => Value::Int(convert(KEY, &json)?),
        (Some("uint"), _) => Value::Uint(convert(KEY, &json)?),
        (Some("f32"), _) => Value::F32(convert(KEY, &json)?),
        (Some(_), _) => Value::F64(convert(KEY, &json)?),
        (None, Json::Bool(flag)) => Value::Bool(*flag),
        (None, Json::String(text)) => Value::Text(text.as_str().into()),
        (None, Json::Array(_)) => Value::Vector(convert(KEY, &json)?),
        (None, _) => match (json.as_u64(), json.as_i64()) {
            (Some(unsigned), _) => Value::Uint(unsigned),
            (_, Some(signed)) => Value::Int(signed),
            _ => Value::F64(convert(KEY, &json)?),
        },
    }))
}

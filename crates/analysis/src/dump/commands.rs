//! `[CSS]` and `[CRS]` records, in the grammar of Unity's Netcode for Entities.

use std::fmt::{self, Display};

use tickscope_model::{LabelInfo, LabelKind, Sequence, Value};

use super::text::{Safe, Shown, Size, put};
use super::tree::Line;

/// The annotations that have a place in the grammar.
const PLACED: [&str; 9] = [
    "inputTargetTick",
    "entityIndex",
    "entityVersion",
    "entityType",
    "entityId",
    "spawnTick",
    "isAutoTarget",
    "arrivalTick",
    "margin",
];

/// A value, or `??`.
struct Known<'a>(Option<&'a Value>);

impl Display for Known<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("??"),
            Some(Value::Bool(flag)) => f.write_str(if *flag { "True" } else { "False" }),
            Some(Value::Text(text)) => Safe(text).fmt(f),
            Some(value) => value.fmt(f),
        }
    }
}

/// One entry of a block.
struct Input<'a> {
    line: &'a Line<'a>,
    tick_bits: u64,
    change_bits: u64,
    data_bits: u64,
    changed: bool,
}

impl<'a> Input<'a> {
    fn new(line: &'a Line<'a>) -> Self {
        let own = |name| {
            let mut overhead = line.parts().filter(|part| part.label.kind == LabelKind::Overhead);
            overhead.find(|part| part.label.name == name)
        };
        let bits = |name| own(name).map_or(0, |part| u64::from(part.bits));
        let (tick_bits, change_bits) = (bits("tick"), bits("changeBit"));
        let data_bits = u64::from(line.bits).saturating_sub(tick_bits + change_bits);
        let changed = match own("changeBit").and_then(|bit| bit.value) {
            Some(Value::Bool(changed)) => *changed,
            _ => data_bits > 0,
        };
        Self { line, tick_bits, change_bits, data_bits, changed }
    }

    /// Ticks from `tick` to this input's. Unity's ticks wrap at 31 bits, which suits wider ones too.
    fn lead_over(&self, tick: Option<u64>) -> Option<i64> {
        Some(Sequence::new(self.line.instance?, 31).since(Sequence::new(tick?, 31)))
    }

    fn write_start(&self, out: &mut String, index: usize) {
        match index {
            0 => put!(out, "\t[b]=["),
            _ => put!(out, "\t[{index}]=["),
        }
        match self.line.instance {
            Some(tick) => put!(out, "{tick}|"),
            None => put!(out, "Invalid|"),
        }
        match self.line.annotation("text") {
            Some(text) => put!(out, "{}]", Known(Some(text))),
            None => put!(out, "?ICD?]"),
        }
    }
}

pub(super) fn whole_number(value: &Value) -> Option<u64> {
    match *value {
        Value::Uint(number) => Some(number),
        Value::Int(number) => number.try_into().ok(),
        _ => None,
    }
}

/// An input whose size is not known is an annotation, so that the ledger leaves it out.
fn is_input(line: &Line) -> bool {
    let is_unsized = line.is_annotation() && line.label.name == "input" && line.value.is_none();
    line.label.kind == LabelKind::Group || is_unsized
}

/// The tick of the block's newest input.
pub(super) fn newest_tick(block: &Line) -> Option<u64> {
    block.children.iter().find(|child| is_input(child))?.instance
}

pub(super) fn write(out: &mut String, block: &Line, sent: bool) {
    let inputs: Vec<_> = block.children.iter().filter(|it| is_input(it)).map(Input::new).collect();
    let [target, index, version, kind, id, spawn, auto, ..] =
        PLACED.map(|name| Known(block.annotation(name)));
    let (marker, name) = (if sent { "CSS" } else { "CRS" }, Safe(&block.label.name));
    let hash = block.instance.map(Value::Uint);
    put!(out, "[{marker}][{name}:{}] ", Known(hash.as_ref()));
    let entity = format_args!("Entity({index}:{version}) on GhostInst");
    if sent {
        put!(out, "Sent for inputTargetTick: {target} | {entity}[type:{kind}|id:{id},st:{spawn}]");
        put!(out, " | isAutoTarget:{auto}\n");
        write_sent(out, block, &inputs);
    } else {
        put!(out, "Received command packet from {entity}[type:??|id:{id},st:{spawn}]");
        put!(out, " targeting tick {target}:\n");
        write_received(out, block, &inputs);
    }
    let is_placed = |line: &Line| is_input(line) || PLACED.contains(&line.label.name.as_str());
    for extra in block.annotations().filter(|it| !is_placed(it)) {
        put!(out, "\t| {}:", Safe(&extra.label.name));
        extra.value.inspect(|value| put!(out, " {}", Shown(value, extra.label)));
        out.push('\n');
    }
    put!(out, "\t---\n\t{}\n", Size(block.bits.into()));
}

fn write_sent(out: &mut String, block: &Line, inputs: &[Input]) {
    let mut flush = 0;
    for part in block.parts().filter(|part| !is_input(part)) {
        let size = Size(part.bits.into());
        match part.label.name.as_str() {
            LabelInfo::PADDING => flush += size.0,
            "numCommandsToSend" => put!(out, "\t| numCommandsToSend({}): {size}\n", inputs.len()),
            name => put!(out, "\t| {}: {size}\n", Safe(name)),
        }
    }
    for (index, input) in inputs.iter().enumerate() {
        input.write_start(out, index);
        match index {
            0 => put!(out, " (tick: {})", Size(input.tick_bits)),
            _ => put!(out, " (cb: {}) (tΔ: {})", u8::from(input.changed), Size(input.tick_bits)),
        }
        if index == 0 || input.changed || input.data_bits > 0 {
            put!(out, " (data: {})", Size(input.data_bits));
        }
        out.push('\n');
    }
    let sum = |bits: fn(&Input) -> u64| Size(inputs.iter().map(bits).sum());
    put!(out, "\t| payloadTicks: {}\n", sum(|input| input.tick_bits));
    put!(out, "\t| payload: {}\n", sum(|input| input.data_bits));
    put!(out, "\t| changeBits: {}\n", sum(|input| input.change_bits));
    put!(out, "\t| flush: {}\n", Size(flush));
    let claimed: u64 = block.parts().map(|part| u64::from(part.bits)).sum();
    if let rest @ 1.. = u64::from(block.bits).saturating_sub(claimed) {
        put!(out, "\t| {}: {}\n", LabelInfo::UNATTRIBUTED, Size(rest));
    }
}

fn write_received(out: &mut String, block: &Line, inputs: &[Input]) {
    let arrival = block.annotation("arrivalTick");
    let tick = arrival.and_then(whole_number);
    let margin = inputs.first().and_then(|newest| newest.lead_over(tick)).map(Value::Int);
    put!(out, "\t| arrivalTick: {}\n", Known(arrival));
    put!(out, "\t| margin: {}\n", Known(block.annotation("margin").or(margin.as_ref())));
    for (index, input) in inputs.iter().enumerate() {
        input.write_start(out, index);
        if index > 0 {
            put!(out, " (cb:{})", u8::from(input.changed));
        }
        let late = input.lead_over(tick).is_some_and(|lead| lead < 0);
        out.push_str(if late { " Late!\n" } else { "\n" });
    }
}

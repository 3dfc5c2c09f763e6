//! A packet's spans as lines, with the ranges of messages put in their places.

use std::sync::LazyLock;

use tickscope_model::{LabelInfo, LabelKind, Labels, Micros, Packet, Value};

use super::text::{Safe, Shown, put};
use crate::messages::{Expansion, MessageTree, Messages, PAST_THE_LIMIT, Piece};

static UNKNOWN: LazyLock<LabelInfo> =
    LazyLock::new(|| LabelInfo::new("(unknown)", LabelKind::Group));

/// One span, and what lies below it.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub label: &'a LabelInfo,
    pub bits: u32,
    pub instance: Option<u64>,
    pub value: Option<&'a Value>,
    /// All of it is in this packet.
    pub whole: bool,
    pub remark: Option<&'static str>,
    pub children: Vec<Line<'a>>,
    /// Its bits that no child claims, if any child has bits.
    pub unclaimed: u32,
}

/// Puts a flat list of spans together again.
struct Builder<'a> {
    labels: &'a Labels,
    open: Vec<Line<'a>>,
}

impl<'a> Builder<'a> {
    fn new(labels: &'a Labels, bits: u32) -> Self {
        Self { labels, open: vec![Line::new(&UNKNOWN, bits)] }
    }

    fn add(&mut self, piece: Piece<'a>, base: usize, remark: Option<&'static str>) {
        self.close_to(base + piece.depth + 1);
        let label = self.labels.get(piece.label).unwrap_or(&UNKNOWN);
        let Piece { bits, instance, value, whole, .. } = piece;
        self.open.push(Line { instance, value, whole, remark, ..Line::new(label, bits) });
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth {
            let Some(line) = self.open.pop().map(Line::balanced) else { break };
            if let Some(parent) = self.open.last_mut() {
                parent.children.push(line);
            }
        }
    }

    fn finish(mut self) -> Line<'a> {
        self.close_to(1);
        self.open.pop().map_or(Line::new(&UNKNOWN, 0), Line::balanced)
    }
}

impl<'a> Line<'a> {
    fn new(label: &'a LabelInfo, bits: u32) -> Self {
        let (instance, value, remark, children) = (None, None, None, Vec::new());
        Self { label, bits, instance, value, whole: true, remark, children, unclaimed: 0 }
    }

    fn balanced(self) -> Self {
        let claimed = self.parts().map(|part| part.bits).reduce(u32::saturating_add);
        Self { unclaimed: claimed.map_or(0, |claimed| self.bits.saturating_sub(claimed)), ..self }
    }

    /// The root of a packet's tree.
    pub fn of_packet(
        time: Micros,
        packet: &'a Packet,
        labels: &'a Labels,
        messages: &'a Messages,
    ) -> Self {
        let mut tree = Builder::new(labels, packet.content_bytes().saturating_mul(8));
        let (mut ranges, mut expansion) = (packet.parts.iter().peekable(), Expansion::default());
        for (span, index) in packet.spans.iter().zip(0..) {
            let range = ranges.next_if(|range| range.span == index);
            match range.map(|range| (range, messages.get(range.message, time))) {
                None => tree.add(span.into(), 0, None),
                Some((_, None)) => tree.add(span.into(), 0, Some("of a message not yet decoded")),
                Some((range, Some(message))) => {
                    let pieces = || message.range(range.offset_bits, span.bits);
                    let Some(pieces) = expansion.has_room().then(pieces).flatten() else {
                        tree.add(span.into(), 0, Some(PAST_THE_LIMIT));
                        continue;
                    };
                    for piece in pieces {
                        let remark = (range.resent && piece.depth == 0).then_some("resent");
                        expansion.add(&piece);
                        tree.add(piece, span.depth.into(), remark);
                    }
                }
            }
        }
        tree.finish()
    }

    /// The root of a message's tree.
    pub fn of_message(message: &'a MessageTree, labels: &'a Labels) -> Self {
        let mut tree = Builder::new(labels, message.bits);
        message
            .range(0, message.bits)
            .into_iter()
            .flatten()
            .for_each(|piece| tree.add(piece, 0, None));
        tree.finish()
    }

    pub fn is_annotation(&self) -> bool {
        self.label.kind == LabelKind::Annotation
    }

    /// A block that can be printed as a `[CSS]` or `[CRS]` record.
    pub fn is_commands(&self) -> bool {
        self.label.kind == LabelKind::Commands && self.whole
    }

    /// The children that are not annotations.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| !child.is_annotation())
    }

    pub fn annotations(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_annotation())
    }

    pub fn annotation(&self, name: &str) -> Option<&'a Value> {
        self.annotations().find(|child| child.label.name == name)?.value
    }

    /// The blocks of commands at or below this line.
    pub fn blocks<'b>(&'b self, found: &mut Vec<&'b Self>) {
        match self.is_commands() {
            true => found.push(self),
            false => self.children.iter().for_each(|child| child.blocks(found)),
        }
    }

    /// Ends a line with its annotations. Those of one name that follow each other are one list.
    pub fn write_annotations(&self, out: &mut String) {
        let mut previous = None;
        for annotation in self.annotations() {
            let name = annotation.label.name.as_str();
            if previous.replace(name) != Some(name) {
                put!(out, " | {}:", Safe(name));
            }
            if let Some(value) = annotation.value {
                put!(out, " {}", Shown(value, annotation.label));
            }
        }
        out.push('\n');
    }

    /// Writes all that is below this line. `expand` shows the spans of every block of commands, and
    /// not only of those whose record has no text for its inputs.
    pub fn write_children(&self, out: &mut String, depth: usize, expand: bool) {
        let indent = |out: &mut String| (0..depth).for_each(|_| out.push('\t'));
        for line in self.parts() {
            indent(out);
            line.write_own(out);
            let has_text = || line.children.iter().any(|input| input.annotation("text").is_some());
            if line.is_commands() && !expand && has_text() {
                out.push('\n');
            } else {
                line.write_annotations(out);
                line.write_children(out, depth + 1, expand);
            }
        }
        if self.unclaimed > 0 {
            indent(out);
            put!(out, "{} ({} bits)\n", LabelInfo::UNATTRIBUTED, self.unclaimed);
        }
    }

    fn write_own(&self, out: &mut String) {
        put!(out, "{}", Safe(&self.label.name));
        if let Some(instance) = self.instance.filter(|_| !self.is_commands()) {
            put!(out, " #{instance}");
        }
        match self.value {
            Some(Value::Text(text)) => put!(out, " = \"{}\"", Safe(text)),
            Some(value) => put!(out, " = {}", Shown(value, self.label)),
            None => {}
        }
        put!(out, " ({}{} bits", if self.label.estimated { "~" } else { "" }, self.bits);
        for remark in [(!self.whole).then_some("a slice"), self.remark].into_iter().flatten() {
            put!(out, ", {remark}");
        }
        out.push(')');
    }
}

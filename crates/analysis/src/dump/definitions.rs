//! Makes a packet's lines, with the ranges of messages put in their places.

use std::sync::LazyLock;

use tickscope_model::{
    Category, Event, EventKind, LabelId, LabelInfo, LabelKind, Labels, MessagePart, Micros, Packet,
    Sink, Span,
};

use super::tree::Line;
use crate::messages::{MessageTree, Messages};
use crate::walk::{Carried, Node, Placed, Unexpanded, Visitor, Walker};

static UNKNOWN: LazyLock<LabelInfo> =
    LazyLock::new(|| LabelInfo::new("(unknown)", LabelKind::Group));

/// What a recording has defined so far, from which a packet's lines are made.
#[derive(Debug)]
pub(super) struct Definitions {
    pub labels: Labels,
    pub messages: Messages,
    categories: Vec<LabelInfo>,
}

impl Default for Definitions {
    fn default() -> Self {
        let all = (0..Category::COUNT).filter_map(Category::from_index);
        let categories =
            all.map(|category| LabelInfo::new(&category.to_string(), LabelKind::Group));
        Self {
            labels: Labels::default(),
            messages: Messages::default(),
            categories: categories.collect(),
        }
    }
}

impl Definitions {
    pub fn learn(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Category(style) => {
                self.categories[style.category.index()].name.clone_from(&style.name)
            }
            EventKind::Message(message) => self.messages.learn(event.time, message),
            EventKind::Packet(packet) => self.messages.carry_all(packet, event.time),
            _ => self.labels.event(event),
        }
    }

    /// The root of a packet's tree. A packet with no spans has its categories below it.
    pub fn packet<'a>(&'a self, time: Micros, packet: &'a Packet) -> Line<'a> {
        let root = Line::new(&UNKNOWN, packet.content_bytes().saturating_mul(8));
        let mut tree = Builder { definitions: self, time, open: vec![root] };
        Walker::default().packet(packet, 0, &mut tree);
        tree.finish()
    }

    /// The root of a message's tree.
    pub fn message<'a>(&'a self, message: &'a MessageTree) -> Line<'a> {
        static WHOLE: Span =
            Span { label: LabelId(u16::MAX), depth: 0, bits: 0, instance: None, value: None };
        let (bits, piece) = (message.bits, (&WHOLE).into());
        let carrier = Placed { parent: 0, piece, bits, resent: false, unexpanded: None };
        let mut tree = Builder {
            definitions: self,
            time: Micros::ZERO,
            open: vec![Line::new(&UNKNOWN, bits)],
        };
        Walker::default().part(carrier, 0, Some(message), &mut tree);
        tree.finish()
    }
}

/// Nests the spans of a walk. A line's [`Node`] is its place among the open ones.
struct Builder<'a> {
    definitions: &'a Definitions,
    time: Micros,
    open: Vec<Line<'a>>,
}

impl<'a> Visitor<'a> for Builder<'a> {
    fn is_annotation(&self, label: LabelId) -> bool {
        self.label(label).kind == LabelKind::Annotation
    }

    fn span(&mut self, span: Placed<'a>) -> Option<Node> {
        let Placed { parent, piece, resent, unexpanded, .. } = span;
        let remark = match unexpanded {
            Some(Unexpanded::NoTree) => Some("of a message not yet decoded"),
            Some(Unexpanded::PastTheLimit) => Some("past the limit of spans"),
            None => (resent && !self.open[parent as usize].resent).then_some("resent"),
        };
        let (instance, value, whole) = (piece.instance, piece.value, piece.whole);
        let line = Line::new(self.label(piece.label), piece.bits);
        Some(self.add(parent, Line { instance, value, whole, resent, remark, ..line }))
    }

    fn annotation(&mut self, span: Placed<'a>) -> Option<Node> {
        self.span(span)
    }

    fn category(&mut self, root: Node, category: Category, claimed: u32, _bits: u32) {
        self.add(root, Line::new(&self.definitions.categories[category.index()], claimed));
    }

    fn message(&mut self, _: Placed<'a>, part: &MessagePart) -> Carried<'a> {
        Carried::Now(self.definitions.messages.get(part.message, self.time))
    }
}

impl<'a> Builder<'a> {
    fn label(&self, id: LabelId) -> &'a LabelInfo {
        self.definitions.labels.get(id).unwrap_or(&UNKNOWN)
    }

    fn add(&mut self, parent: Node, line: Line<'a>) -> Node {
        self.close_to(parent as usize + 1);
        self.open.push(line);
        parent + 1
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

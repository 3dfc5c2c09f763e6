//! Hands events to the sink, and defines the labels that they use.

use std::collections::HashMap;

use tickscope_model::text::truncate;
use tickscope_model::{
    ConnectionId, Event, EventKind, LabelId, LabelInfo, LabelKind, Labels, LabelsFull, Level,
    Micros, Note, Packet, Sink, Span,
};

use super::tree::Node;

const MAX_NOTE_BYTES: usize = 4096;

pub(super) struct Output<'a> {
    pub sink: &'a mut dyn Sink,
    labels: Labels,
    /// A name was longer than a label may be.
    pub has_cut_a_name: bool,
    /// Spares each span the copies of its name that interning makes.
    known: HashMap<LabelKind, HashMap<String, LabelId>>,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self { sink, labels: Labels::default(), has_cut_a_name: false, known: HashMap::new() }
    }

    pub fn event(&mut self, time: Micros, connection: ConnectionId, kind: EventKind) {
        self.sink.event(&Event::new(time, connection, kind));
    }

    pub fn note(&mut self, time: Micros, id: ConnectionId, level: Option<Level>, text: &str) {
        let text = truncate(text, MAX_NOTE_BYTES).to_owned();
        self.event(time, id, EventKind::Note(Note { level, text }));
    }

    pub fn packet(
        &mut self,
        time: Micros,
        connection: ConnectionId,
        mut packet: Packet,
        tree: Vec<Node>,
    ) -> Result<(), LabelsFull> {
        if self.sink.wants_spans() {
            self.flatten(tree, 0, &mut packet.spans)?;
        }
        self.event(time, connection, EventKind::Packet(packet));
        Ok(())
    }

    fn flatten(
        &mut self,
        nodes: Vec<Node>,
        depth: u8,
        to: &mut Vec<Span>,
    ) -> Result<(), LabelsFull> {
        for Node { name, kind, bits, instance, value, children } in nodes {
            to.push(Span { label: self.label(name, kind)?, depth, bits, instance, value });
            self.flatten(children, depth + 1, to)?;
        }
        Ok(())
    }

    fn label(&mut self, name: &str, kind: LabelKind) -> Result<LabelId, LabelsFull> {
        let known = self.known.entry(kind).or_default();
        if let Some(&id) = known.get(name) {
            return Ok(id);
        }
        let label = LabelInfo::new(name, kind);
        self.has_cut_a_name |= label.name.len() < name.len();
        let name = label.name.clone();
        let id = self.labels.intern(label, self.sink)?;
        known.insert(name, id);
        Ok(id)
    }
}

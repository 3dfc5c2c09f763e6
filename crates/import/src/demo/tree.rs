//! Builds a packet's span tree from positions, and defines labels when they are first used.

use std::collections::HashMap;

use tickscope_model::{
    Event, LabelId, LabelInfo, LabelKind, Labels, LabelsFull, Sink, Span, TreeBuilder, Value,
};

/// A label that costs one look-up for the whole demo.
pub(super) struct Name {
    info: LabelInfo,
    id: Option<LabelId>,
}

impl Name {
    pub fn new(name: &str, kind: LabelKind) -> Self {
        Self { info: LabelInfo::new(name, kind), id: None }
    }
}

/// Does nothing while it is not `enabled`.
#[derive(Default)]
pub(super) struct Tree {
    pub enabled: bool,
    pub with_values: bool,
    builder: TreeBuilder,
    depth: usize,
    labels: Labels,
    fixed: HashMap<&'static str, LabelId>,
    definitions: Vec<Event>,
    labels_full: bool,
}

impl Tree {
    pub fn label(&mut self, name: &mut Name) -> LabelId {
        match name.id {
            Some(id) => id,
            None if !self.enabled => LabelId::default(),
            None => *name.id.insert(self.define(name.info.clone())),
        }
    }

    /// The label for one of the importer's own names.
    pub fn fixed_label(&mut self, name: &'static str, kind: LabelKind) -> LabelId {
        if !self.enabled {
            return LabelId::default();
        }
        if let Some(&id) = self.fixed.get(name) {
            return id;
        }
        let id = self.define(LabelInfo::new(name, kind));
        self.fixed.insert(name, id);
        id
    }

    fn define(&mut self, info: LabelInfo) -> LabelId {
        let id = self.labels.intern(info, &mut self.definitions);
        self.labels_full |= id.is_err();
        id.unwrap_or_default()
    }

    pub fn span_count(&self) -> usize {
        self.builder.span_count()
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn open(&mut self, label: LabelId, instance: Option<u64>) {
        if self.enabled {
            self.builder.open(label, instance);
            self.depth += 1;
        }
    }

    /// Adds a span from the end of the last one to the packet's bit `end`.
    pub fn leaf(&mut self, label: LabelId, end: u32, value: Option<Value>) {
        if self.enabled {
            self.builder.leaf(label, end - self.builder.position(), value);
        }
    }

    /// Adds the protocol's own bits up to `end`.
    pub fn overhead(&mut self, name: &'static str, end: u32) {
        let label = self.fixed_label(name, LabelKind::Overhead);
        self.leaf(label, end, None);
    }

    /// Ends groups until `depth` are open.
    pub fn close_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.builder.close();
            self.depth -= 1;
        }
    }

    /// Ends every group, the outermost at the packet's bit `end`.
    pub fn close_message(&mut self, end: u32) {
        if self.enabled {
            self.close_to(1);
            self.builder.widen(end - self.builder.position());
            self.close_to(0);
        }
    }

    /// Throws away the tree so far.
    pub fn clear(&mut self) {
        self.builder = TreeBuilder::default();
    }

    /// Moves the tree into `spans`, and defines its new labels in `sink`.
    pub fn finish(&mut self, spans: &mut Vec<Span>, sink: &mut dyn Sink) -> Result<(), LabelsFull> {
        self.builder.finish_into(spans);
        self.definitions.drain(..).for_each(|definition| sink.event(&definition));
        if self.labels_full { Err(LabelsFull) } else { Ok(()) }
    }
}

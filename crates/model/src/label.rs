use std::collections::HashMap;
use std::fmt;

use crate::{Event, EventKind, Micros, Sink, limits, text};

/// Names a label within one stream of events, where an [`EventKind::Label`] defines it before use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub u16);

/// What a span with a label is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LabelKind {
    /// Any other run of spans that belong together.
    Group,
    /// A channel of messages.
    Channel,
    /// A type of message.
    Message,
    /// A type of entity. The span's instance says which one.
    Entity,
    /// A component of an entity.
    Component,
    /// One value of the game's.
    Field,
    /// The protocol's own bits: headers, lengths, masks, encryption, padding.
    Overhead,
    /// A block of inputs of one type, which packet dumps print as a `[CSS]` or `[CRS]` record.
    Commands,
    /// A value that explains its parent and takes no bits. Dumps show it; the ledger does not.
    Annotation,
}

impl LabelKind {
    /// Every kind, in the order of their numbers in a capture.
    pub const ALL: &[Self] = &[
        Self::Group,
        Self::Channel,
        Self::Message,
        Self::Entity,
        Self::Component,
        Self::Field,
        Self::Overhead,
        Self::Commands,
        Self::Annotation,
    ];

    /// Its name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Channel => "channel",
            Self::Message => "message",
            Self::Entity => "entity",
            Self::Component => "component",
            Self::Field => "field",
            Self::Overhead => "overhead",
            Self::Commands => "commands",
            Self::Annotation => "annotation",
        }
    }
}

/// What a [`LabelId`] stands for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LabelInfo {
    /// At most [`limits::LABEL_BYTES`] long.
    pub name: String,
    /// What its spans are.
    pub kind: LabelKind,
    /// For a quantized field, the size of one step: the game's value is the integer × this.
    pub scale: Option<f64>,
    /// Its spans' widths are estimates.
    pub estimated: bool,
}

impl LabelInfo {
    /// The name of bits that no span claims.
    pub const UNATTRIBUTED: &str = "(unattributed)";
    /// The name of bits that only fill up a byte or a packet.
    pub const PADDING: &str = "(padding)";
    /// The name of what compression saved, which the ledger counts as negative.
    pub const COMPRESSION: &str = "(compression)";

    /// An exact label with no scale. A name past the limit is cut to it.
    pub fn new(name: &str, kind: LabelKind) -> Self {
        let name = text::truncate(name, limits::LABEL_BYTES).to_owned();
        Self { name, kind, scale: None, estimated: false }
    }

    fn key(&self) -> LabelKey {
        (self.name.clone(), self.kind, self.scale.map(f64::to_bits), self.estimated)
    }
}

crate::setters!(LabelInfo {
    with_scale(scale: impl Into<Option<f64>>),
    with_estimated(estimated: bool),
});

type LabelKey = (String, LabelKind, Option<u64>, bool);

/// The labels of one stream. A source fills it with [`Self::intern`]; a view, as a [`Sink`].
#[derive(Clone, Debug, Default)]
pub struct Labels {
    by_id: Vec<Option<LabelInfo>>,
    ids: HashMap<LabelKey, LabelId>,
}

impl Labels {
    /// The id of `label`. A new one is defined in `sink` first.
    pub fn intern(&mut self, label: LabelInfo, sink: &mut dyn Sink) -> Result<LabelId, LabelsFull> {
        let key = label.key();
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        if self.by_id.len() >= limits::LABELS {
            return Err(LabelsFull);
        }
        let id = LabelId(self.by_id.len() as u16);
        sink.event(&Event::global(Micros::ZERO, EventKind::Label(id, label.clone())));
        self.by_id.push(Some(label));
        self.ids.insert(key, id);
        Ok(id)
    }

    /// What `id` stands for, if it has been defined.
    #[inline]
    pub fn get(&self, id: LabelId) -> Option<&LabelInfo> {
        self.by_id.get(usize::from(id.0))?.as_ref()
    }

    /// The name of `id`, or `(unknown)` if it has not been defined.
    pub fn name(&self, id: LabelId) -> &str {
        self.get(id).map_or("(unknown)", |label| &label.name)
    }
}

impl Sink for Labels {
    fn event(&mut self, event: &Event) {
        if let EventKind::Label(id, label) = &event.kind {
            let index = usize::from(id.0);
            if self.by_id.len() <= index {
                self.by_id.resize(index + 1, None);
            }
            self.by_id[index] = Some(label.clone());
        }
    }
}

/// A stream has more than [`limits::LABELS`] labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelsFull;

impl fmt::Display for LabelsFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "more labels than the limit of {}", limits::LABELS)
    }
}

impl std::error::Error for LabelsFull {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_defined_once_and_a_view_learns_it() {
        let (mut source, mut events) = (Labels::default(), Vec::new());
        let health = LabelInfo::new("health", LabelKind::Field);
        let id = source.intern(health.clone(), &mut events).unwrap();
        assert_eq!(source.intern(health, &mut events), Ok(id));
        assert_eq!(events.len(), 1);

        let mut view = Labels::default();
        view.event(&events[0]);
        assert_eq!(view.name(id), "health");
    }

    #[test]
    fn the_label_past_the_limit_is_refused() {
        let (mut labels, mut view) = (Labels::default(), Labels::default());
        let mut add =
            |n: usize| labels.intern(LabelInfo::new(&n.to_string(), LabelKind::Field), &mut view);
        assert!((0..limits::LABELS).all(|n| add(n).is_ok()));
        assert_eq!(add(limits::LABELS), Err(LabelsFull));
    }
}

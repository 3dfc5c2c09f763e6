use crate::{limits, text};

/// Names a label within one stream of events, where an [`Label`](crate::EventKind::Label)
/// event defines it before use.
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
}

crate::setters!(LabelInfo {
    with_scale(scale: impl Into<Option<f64>>),
    with_estimated(estimated: bool),
});

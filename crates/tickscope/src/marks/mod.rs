pub(crate) mod scalar;
pub(crate) mod word;

use std::fmt::{self, Write};

pub use scalar::Scalar;
use tickscope_model::{Category, Tier};

use crate::{Connection, FIELDS_COMPILED, Label, MessageId, Scope, label};
use scalar::NO_VALUE;

/// Notes what the bits of one packet or message are, while it is written or read.
///
/// Keep one and reuse it: [`Self::start`] empties it and chooses the tier for the packet. Below the
/// fields tier every call but [`Self::category`] is one untaken branch, and in a build without that
/// tier, nothing.
///
/// Give spans by their widths ([`Self::field`], [`Self::open`], [`Self::close`]) or by your
/// writer's position ([`Self::begin`], [`Self::end`]); the two mix. Groups left open end with the
/// marks, so a read that fails keeps what it had found.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    spans_on: bool,
    values_on: bool,
    pub(crate) words: Vec<u64>,
    /// Each is a category's index << 32 | bits.
    pub(crate) categories: Vec<u64>,
    formatted: String,
}

/// A place in [`Marks`] to rewind to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    words: usize,
    categories: usize,
}

impl Marks {
    /// Marks that record no spans until they are started.
    pub fn new() -> Self {
        Self::default()
    }

    /// Begins a packet or message of `connection`.
    #[inline]
    pub fn start(&mut self, connection: &Connection) {
        self.reset(connection.tier() == Tier::Fields, connection.records_values());
    }

    /// Begins a message that may go to any of the scope's connections.
    #[inline]
    pub fn start_broadcast(&mut self, scope: &Scope) {
        self.reset(scope.any_at_fields_tier(), scope.records_values());
    }

    #[inline]
    fn reset(&mut self, spans: bool, values: bool) {
        self.spans_on = spans;
        self.values_on = spans && values;
        self.words.clear();
        self.categories.clear();
    }

    /// Whether spans are being recorded. Ask before work that only spans need.
    #[inline]
    pub fn records_spans(&self) -> bool {
        FIELDS_COMPILED && self.spans_on
    }

    /// Whether values and annotations are being recorded.
    #[inline]
    pub fn records_values(&self) -> bool {
        FIELDS_COMPILED && self.values_on
    }

    /// Counts `bits` of the packet in a net graph category, at every tier.
    #[inline]
    pub fn category(&mut self, category: Category, bits: u32) {
        self.categories.push((category.index() as u64) << 32 | u64::from(bits));
    }

    /// The next `bits` are a field.
    #[inline]
    pub fn field(&mut self, label: &Label, bits: u32) {
        if self.records_spans() {
            self.push(word::LEAF, label.id(), bits);
        }
    }

    /// The next `bits` are a field with this value.
    #[inline]
    pub fn value<'a>(&mut self, label: &Label, bits: u32, value: impl Into<Scalar<'a>>) {
        if !self.records_spans() {
        } else if self.values_on {
            value.into().push(word::LEAF, label.id(), bits, &mut self.words);
        } else {
            self.push(word::LEAF, label.id(), bits);
        }
    }

    /// A value that takes no bits, for a label of the kind `Annotation`.
    #[inline]
    pub fn annotate<'a>(&mut self, label: &Label, value: impl Into<Scalar<'a>>) {
        if self.records_values() {
            value.into().push(word::LEAF, label.id(), 0, &mut self.words);
        }
    }

    /// As [`Self::annotate`], with text that is formatted only while values are recorded.
    #[inline]
    pub fn annotate_with(&mut self, label: &Label, text: impl fmt::Display) {
        if self.records_values() {
            self.formatted.clear();
            // A `Display` that fails has still said what it could.
            let _ = write!(self.formatted, "{text}");
            Scalar::Text(&self.formatted).push(word::LEAF, label.id(), 0, &mut self.words);
        }
    }

    /// The next `bits` only fill up a byte or a packet.
    #[inline]
    pub fn padding(&mut self, bits: u32) {
        if self.records_spans() && bits > 0 {
            self.push(word::LEAF, label::PADDING, bits);
        }
    }

    /// Nothing is known of the next `bits`.
    #[inline]
    pub fn skip(&mut self, bits: u32) {
        if self.records_spans() && bits > 0 {
            self.push(word::LEAF, label::UNATTRIBUTED, bits);
        }
    }

    /// The next `bits` are those of `message` from `offset_bits` on. The message may be recorded
    /// before this packet, or up to ten seconds after.
    #[inline]
    pub fn message_part(&mut self, message: MessageId, offset_bits: u32, bits: u32, resent: bool) {
        if self.records_spans() {
            self.push(word::MESSAGE_PART, label::UNATTRIBUTED, bits);
            self.words.extend([message.0, u64::from(offset_bits) << 1 | u64::from(resent)]);
        }
    }

    /// Begins a group, which is as wide as what is marked in it.
    #[inline]
    pub fn open(&mut self, label: &Label) {
        if self.records_spans() {
            self.push(word::OPEN, label.id(), 0);
        }
    }

    /// Begins a group that is one of many, such as an entity.
    #[inline]
    pub fn open_instance(&mut self, label: &Label, instance: u64) {
        if self.records_spans() {
            let mark = word::pack(word::OPEN_INSTANCE, NO_VALUE, label.id(), 0);
            self.words.extend_from_slice(&[mark, instance]);
        }
    }

    /// Gives the innermost open span a value.
    #[inline]
    pub fn set_value<'a>(&mut self, value: impl Into<Scalar<'a>>) {
        if self.records_values() {
            value.into().push(word::GROUP_VALUE, 0, 0, &mut self.words);
        }
    }

    /// Ends the innermost group.
    #[inline]
    pub fn close(&mut self) {
        if self.records_spans() {
            self.push(word::CLOSE, 0, 0);
        }
    }

    /// Begins a span where the writer stands, `position` bits into the packet or message.
    #[inline]
    pub fn begin(&mut self, label: &Label, position: u32) {
        if self.records_spans() {
            self.push(word::AT, 0, position);
            self.open(label);
        }
    }

    /// As [`Self::begin`], for a span that is one of many, such as an entity.
    #[inline]
    pub fn begin_instance(&mut self, label: &Label, instance: u64, position: u32) {
        if self.records_spans() {
            self.push(word::AT, 0, position);
            self.open_instance(label, instance);
        }
    }

    /// Ends the innermost span where the writer stands.
    #[inline]
    pub fn end(&mut self, position: u32) {
        if self.records_spans() {
            self.push(word::CLOSE_AT, 0, position);
        }
    }

    /// The next bits are those that `other` describes, which were written apart.
    #[inline]
    pub fn append(&mut self, other: &Self) {
        self.categories.extend_from_slice(&other.categories);
        if self.records_spans() {
            self.push(word::PUSH_ORIGIN, 0, 0);
            self.words.extend_from_slice(&other.words);
            self.push(word::POP_ORIGIN, 0, 0);
        }
    }

    /// The present place, for when what is written next may not fit.
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { words: self.words.len(), categories: self.categories.len() }
    }

    /// Forgets all that was marked since `checkpoint`, which must be of this packet.
    #[inline]
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.words.truncate(checkpoint.words);
        self.categories.truncate(checkpoint.categories);
    }

    #[inline]
    fn push(&mut self, operation: u8, label: u16, number: u32) {
        self.words.push(word::pack(operation, NO_VALUE, label, number));
    }
}

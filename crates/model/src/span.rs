use std::fmt;

use crate::{LabelId, limits};

/// A named run of bits in a packet or a message.
///
/// A tree of spans is a flat list in which each span is followed by its children. Siblings lie
/// end to end from their parent's first bit, so a gap between two is a span named
/// [`LabelInfo::UNATTRIBUTED`](crate::LabelInfo::UNATTRIBUTED). What is left over after the last
/// child is unattributed too, and needs no span.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    /// What it is.
    pub label: LabelId,
    /// 0 at the top; at most one more than the span before it, and below [`limits::SPAN_DEPTH`].
    pub depth: u8,
    /// Its width, its children included.
    pub bits: u32,
    /// Which one it is, such as an entity's id.
    pub instance: Option<u64>,
    /// What it decodes to.
    pub value: Option<Value>,
}

/// A decoded value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A flag.
    Bool(bool),
    /// A signed integer; in steps of its label's scale, where that has one.
    Int(i64),
    /// An unsigned integer; in steps of its label's scale, where that has one.
    Uint(u64),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// Three floats that are encoded as one.
    Vector([f32; 3]),
    /// Text, or the text form of anything else.
    Text(Box<str>),
}

impl Value {
    /// It as one number in the game's units, given its label's scale. A flag is 0 or 1.
    ///
    /// ```
    /// assert_eq!(tickscope_model::Value::Int(3).number(Some(0.1)), Some(0.3));
    /// ```
    pub fn number(&self, scale: Option<f64>) -> Option<f64> {
        let steps = match *self {
            Self::Int(steps) => steps as f64,
            Self::Uint(steps) => steps as f64,
            Self::Bool(flag) => return Some(u8::from(flag).into()),
            Self::F32(float) => return Some(float.into()),
            Self::F64(float) => return Some(float),
            Self::Vector(_) | Self::Text(_) => return None,
        };
        // Three steps of 0.1 are 0.3 by division, and 0.30000000000000004 by multiplication.
        let scale = scale.unwrap_or(1.0);
        let per_unit = scale.recip().round();
        Some(if (per_unit * scale - 1.0).abs() < 1e-6 { steps / per_unit } else { steps * scale })
    }
}

impl fmt::Display for Value {
    /// Text is not escaped: see [`text::printable`](crate::text::printable).
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Uint(value) => value.fmt(f),
            Self::F32(value) => value.fmt(f),
            Self::F64(value) => value.fmt(f),
            Self::Vector([x, y, z]) => write!(f, "({x}, {y}, {z})"),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Says that a childless span of a packet is a range of a [`Message`](crate::Message).
///
/// Views put that range of the message's tree in the span's place. The message may come before or
/// after the packet; if it has not come within 10 seconds, the span stands as it is. A message that
/// no packet has carried for 30 seconds is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessagePart {
    /// The index of the span in the packet's list. Its width is the range's length.
    pub span: u32,
    /// The message's id.
    pub message: u64,
    /// Where in the message the range starts.
    pub offset_bits: u32,
    /// This range has crossed this connection before.
    pub resent: bool,
}

/// Builds a span tree from the top down. A group's width is the sum of its children's.
///
/// Levels past [`limits::SPAN_DEPTH`] count towards the deepest group that is kept.
#[derive(Debug, Default)]
pub struct TreeBuilder {
    spans: Vec<Span>,
    /// For each open group, its index and the position at which it began.
    open: Vec<(usize, u32)>,
    too_deep: usize,
    position: u32,
}

impl TreeBuilder {
    /// The bits covered so far.
    pub fn position(&self) -> u32 {
        self.position
    }

    /// The number of spans so far, which is the index of the next.
    pub fn span_count(&self) -> usize {
        self.spans.len()
    }

    /// How many groups are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len() + self.too_deep
    }

    /// Gives the innermost open group its value. With none open it does nothing.
    pub fn set_value(&mut self, value: Value) {
        if let (Some(&(index, _)), 0) = (self.open.last(), self.too_deep) {
            self.spans[index].value = Some(value);
        }
    }

    /// Whether the innermost open group has no child yet.
    pub fn group_is_empty(&self) -> bool {
        self.open.last().is_some_and(|&(index, _)| index + 1 == self.spans.len())
    }

    /// Begins a group.
    #[inline(always)]
    pub fn open(&mut self, label: LabelId, instance: Option<u64>) {
        if self.open.len() >= limits::SPAN_DEPTH {
            self.too_deep += 1;
            return;
        }
        let depth = self.open.len() as u8;
        self.open.push((self.spans.len(), self.position));
        self.spans.push(Span { label, depth, bits: 0, instance, value: None });
    }

    /// Adds a span with no children.
    #[inline(always)]
    pub fn leaf(&mut self, label: LabelId, bits: u32, value: Option<Value>) {
        if self.open.len() < limits::SPAN_DEPTH {
            let depth = self.open.len() as u8;
            self.spans.push(Span { label, depth, bits, instance: None, value });
        }
        self.widen(bits);
    }

    /// Adds bits to the open groups without a span for them. Use it only after their last child.
    #[inline]
    pub fn widen(&mut self, bits: u32) {
        self.position = self.position.saturating_add(bits);
    }

    /// Ends the innermost group and returns it. With none open it does nothing.
    #[inline(always)]
    pub fn close(&mut self) -> Option<&mut Span> {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return None;
        }
        let (index, start) = self.open.pop()?;
        let group = &mut self.spans[index];
        group.bits = self.position - start;
        Some(group)
    }

    /// Ends every open group, moves the tree into `spans`, and starts afresh in its old buffer.
    pub fn finish_into(&mut self, spans: &mut Vec<Span>) {
        self.too_deep = 0;
        while self.close().is_some() {}
        std::mem::swap(&mut self.spans, spans);
        self.spans.clear();
        self.position = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(mut tree: TreeBuilder) -> Vec<(u8, u32)> {
        let mut spans = Vec::new();
        tree.finish_into(&mut spans);
        spans.iter().map(|span| (span.depth, span.bits)).collect()
    }

    #[test]
    fn groups_sum_their_children_even_when_left_open() {
        let mut tree = TreeBuilder::default();
        tree.leaf(LabelId(0), 8, None);
        tree.open(LabelId(1), None);
        tree.open(LabelId(2), Some(7));
        tree.leaf(LabelId(3), 5, None);
        tree.close();
        tree.leaf(LabelId(3), 2, None);
        assert_eq!(shape(tree), [(0, 8), (0, 7), (1, 5), (2, 5), (1, 2)]);
    }

    #[test]
    fn levels_past_the_limit_keep_their_bits() {
        let mut tree = TreeBuilder::default();
        (0..100).for_each(|_| tree.open(LabelId(0), None));
        tree.leaf(LabelId(1), 9, None);
        for _ in 0..100 {
            tree.close();
        }
        tree.leaf(LabelId(1), 1, None);
        let spans = shape(tree);
        assert_eq!(spans.len(), limits::SPAN_DEPTH + 1);
        assert_eq!(spans[limits::SPAN_DEPTH - 1..], [(63, 9), (0, 1)]);
    }
}

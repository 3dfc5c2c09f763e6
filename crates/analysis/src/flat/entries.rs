//! Lays out one packet, by the ledger's rules.

use tickscope_model::{Category, LabelId, LabelKind, Labels, MessagePart, Micros, Packet, Value};

use crate::messages::Messages;
use crate::walk::{Carried, Node, Paths, Placed, ROOT, Title, Visitor, Walker};

/// What one packet adds to one path of the ledger.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Entry {
    /// The number of its path in [`Paths`].
    pub path: u32,
    /// Its width, its children included. Only `(compression)` is negative.
    pub bits: i64,
    /// Those of `bits` that no child claims. A packet's sum to eight times its bytes.
    pub own_bits: i64,
    /// Its instance, or that of the nearest span above it that has one.
    pub instance: Option<u64>,
    /// What it decodes to.
    pub value: Option<Value>,
    /// The size of one step of an integer value.
    pub scale: Option<f64>,
    /// It starts in this packet, and is not the rest of a span that was sliced.
    pub begins: bool,
    /// All of it is in this packet.
    pub whole: bool,
    /// It has crossed this connection before.
    pub resent: bool,
    /// Its width is an estimate.
    pub estimated: bool,
}

/// Fills `list` with the entries of a packet at `time`. An entry's [`Node`] is its index there.
pub(super) struct Layout<'a> {
    pub list: &'a mut Vec<Entry>,
    pub paths: &'a mut Paths,
    pub labels: &'a Labels,
    pub messages: &'a Messages,
    pub time: Micros,
}

impl<'a> Layout<'a> {
    pub fn lay_out(mut self, walker: &mut Walker, packet: &'a Packet) {
        let bits = i64::from(packet.bytes) * 8;
        let direction = self.paths.child(ROOT, Title::DIRECTIONS[packet.direction.index()]);
        self.list.clear();
        self.list.push(Entry::whole(direction, bits));
        if packet.content_bytes() != packet.bytes {
            let entry = self.under(
                0,
                Title::COMPRESSION,
                bits - i64::from(packet.content_bytes().saturating_mul(8)),
            );
            self.list.push(entry);
        }
        walker.packet(packet, 0, &mut self);
    }

    /// An entry that takes its bits from `parent`.
    #[inline]
    fn under(&mut self, parent: Node, title: Title, bits: i64) -> Entry {
        let parent = &mut self.list[parent as usize];
        parent.own_bits -= bits;
        let entry = Entry::whole(self.paths.child(parent.path, title), bits);
        Entry { instance: parent.instance, estimated: title.estimated, ..entry }
    }
}

impl<'a> Visitor<'a> for Layout<'a> {
    #[inline]
    fn is_annotation(&self, label: LabelId) -> bool {
        self.paths.of_label(label).kind == Some(LabelKind::Annotation)
    }

    #[inline]
    fn span(&mut self, span: Placed<'a>) -> Option<Node> {
        let (piece, title) = (span.piece, self.paths.of_span(&span));
        let entry = self.under(span.parent, title, span.bits.into());
        let node = self.paths.takes_children(entry.path).then_some(self.list.len() as Node);
        self.list.push(Entry {
            instance: piece.instance.or(entry.instance),
            value: piece.value.cloned(),
            scale: self.labels.get(piece.label).and_then(|label| label.scale),
            begins: piece.begins,
            whole: piece.whole && span.bits == piece.bits,
            resent: span.resent,
            ..entry
        });
        node
    }

    fn category(&mut self, root: Node, category: Category, _claimed: u32, bits: u32) {
        let title = self.paths.of_category(category);
        let entry = self.under(root, title, bits.into());
        self.list.push(entry);
    }

    fn message(&mut self, _: Placed<'a>, part: &MessagePart) -> Carried<'a> {
        Carried::Now(self.messages.get(part.message, self.time))
    }
}

impl Entry {
    fn whole(path: u32, bits: i64) -> Self {
        Self { path, bits, own_bits: bits, begins: true, whole: true, ..Self::default() }
    }
}

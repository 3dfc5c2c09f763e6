//! Lays out one packet, by the ledger's rules.

use tickscope_model::{LabelId, LabelInfo, LabelKind, MessagePart, Micros, Packet, Value};

use super::Paths;
use crate::categories::CategoryNames;
use crate::messages::{Expansion, MessageTree, Messages, Piece};

/// What one packet adds to one path of the ledger.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Entry {
    /// The number of its path in [`Paths`].
    pub path: usize,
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

#[derive(Clone, Copy, Debug)]
struct Title {
    name: u32,
    kind: Option<LabelKind>,
    scale: Option<f64>,
    estimated: bool,
}

#[derive(Debug, Default)]
pub(super) struct Entries {
    pub list: Vec<Entry>,
    pub paths: Paths,
    pub categories: CategoryNames,
    titles: Vec<Option<Title>>,
    /// The entries above the next one, with the bits that each has left. `None` takes no children.
    open: Vec<Option<(usize, i64)>>,
}

impl Entries {
    pub fn define(&mut self, id: LabelId, label: &LabelInfo) {
        let index = usize::from(id.0);
        self.titles.resize(self.titles.len().max(index + 1), None);
        let (name, kind) = (self.paths.name_id(&label.name), Some(label.kind));
        self.titles[index] =
            Some(Title { name, kind, scale: label.scale, estimated: label.estimated });
    }

    pub fn lay_out(&mut self, time: Micros, packet: &Packet, messages: &Messages) {
        let (bits, content_bits) =
            (i64::from(packet.bytes) * 8, i64::from(packet.content_bytes()) * 8);
        self.list.clear();
        self.list.push(whole(packet.direction.index(), bits));
        if content_bits != bits {
            let name = self.paths.name_id(LabelInfo::COMPRESSION);
            self.add_at_top(name, Some(LabelKind::Overhead), bits - content_bits);
        }
        if packet.spans.is_empty() {
            for &(category, claimed) in &packet.categories {
                let name = self.paths.name_id(self.categories.get(category));
                self.add_at_top(name, None, self.list[0].own_bits.min(claimed.into()));
            }
        }

        self.open.clear();
        self.open.push(Some((0, self.list[0].own_bits)));
        let (mut parts, mut expansion) = (packet.parts.iter().peekable(), Expansion::default());
        for (span, index) in packet.spans.iter().zip(0..) {
            let Some(part) = parts.next_if(|part| part.span == index) else {
                self.add(span.into(), false);
                continue;
            };
            match messages.get(part.message, time).filter(|_| expansion.has_room()) {
                Some(tree) => self.splice(span.into(), part, tree, &mut expansion),
                None => self.add(span.into(), part.resent),
            }
            self.open.truncate(usize::from(span.depth) + 1);
            self.open.push(None);
        }
    }

    /// Puts a range of a message in the place of the span that carries it.
    fn splice(
        &mut self,
        carrier: Piece<'_>,
        part: &MessagePart,
        tree: &MessageTree,
        expansion: &mut Expansion,
    ) {
        let Some((parent, _, bits)) = self.place(carrier) else { return };
        let Some(pieces) = tree.range(part.offset_bits, bits as u32) else {
            // It takes its room again, as a plain span.
            self.open.last_mut().into_iter().flatten().for_each(|(_, room)| *room += bits);
            return self.add(carrier, part.resent);
        };
        let above = self.open.len();
        self.open.push(Some((parent, bits)));
        for piece in pieces {
            expansion.add(&piece);
            self.add(Piece { depth: above + piece.depth, ..piece }, part.resent);
        }
    }

    fn add_at_top(&mut self, name: u32, kind: Option<LabelKind>, bits: i64) {
        self.list[0].own_bits -= bits;
        self.list.push(whole(self.paths.child(self.list[0].path, name, kind), bits));
    }

    /// Makes room for the next span. Gives its parent, its title, and the bits that it gets.
    #[inline]
    fn place(&mut self, piece: Piece<'_>) -> Option<(usize, Title, i64)> {
        self.open.truncate(piece.depth + 1);
        let title = self.titles.get(usize::from(piece.label.0)).copied().flatten();
        let title = title.unwrap_or_else(|| {
            let name = self.paths.name_id("(unknown)");
            Title { name, kind: None, scale: None, estimated: false }
        });
        if title.kind == Some(LabelKind::Annotation) {
            return None;
        }
        let (parent, room) = self.open.last_mut()?.as_mut()?;
        let bits = i64::from(piece.bits).min(*room);
        *room -= bits;
        Some((*parent, title, bits))
    }

    #[inline]
    fn add(&mut self, piece: Piece<'_>, resent: bool) {
        let Some((parent, title, bits)) = self.place(piece) else { return self.open.push(None) };
        let parent = &mut self.list[parent];
        parent.own_bits -= bits;
        let path = self.paths.child(parent.path, title.name, title.kind);
        let instance = piece.instance.or(parent.instance);
        self.open.push((!self.paths.get(path).is_overflow).then_some((self.list.len(), bits)));
        self.list.push(Entry {
            instance,
            value: piece.value.cloned(),
            scale: title.scale,
            begins: piece.begins,
            whole: piece.whole && bits == i64::from(piece.bits),
            resent,
            estimated: title.estimated,
            ..whole(path, bits)
        });
    }
}

fn whole(path: usize, bits: i64) -> Entry {
    Entry { path, bits, own_bits: bits, begins: true, whole: true, ..Entry::default() }
}

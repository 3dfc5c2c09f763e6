//! Enters span trees in the accounts.

use rustc_hash::FxHashMap;
use tickscope_model::{LabelId, LabelInfo, LabelKind, MessagePart, Micros};

use super::accounts::{Accounts, Id, Title};
use crate::messages::{MessageTree, PAST_THE_LIMIT, Piece};

#[derive(Clone, Debug)]
pub(super) struct Book {
    pub accounts: Accounts,
    /// Bits that spans claimed and their parents did not have.
    pub overclaimed_bits: u64,
    titles: Vec<Title>,
    unknown: Title,
    /// The spans above the next one, with the bits that each has left. `None` takes no entries.
    open: Vec<(Option<Id>, u32)>,
}

/// A range of a message, and where in the ledger a packet put it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub range: MessagePart,
    pub time: Micros,
    pub bits: u32,
    pub parent: Id,
    /// What it is called if the message never comes.
    pub title: Title,
}

impl Book {
    pub fn new() -> Self {
        let mut accounts = Accounts::new();
        let unknown = accounts.title("(unknown)", None);
        Self { accounts, overclaimed_bits: 0, titles: Vec::new(), unknown, open: Vec::new() }
    }

    pub fn define(&mut self, id: LabelId, label: &LabelInfo) {
        let index = usize::from(id.0);
        if self.titles.len() <= index {
            self.titles.resize(index + 1, self.unknown);
        }
        self.titles[index] = self.accounts.title(&label.name, Some(label.kind));
        self.titles[index].estimated = label.estimated;
    }

    /// Defines those of `other`'s labels that are new, and gives the id that each has here.
    pub fn adopt_labels(&mut self, other: &Self) -> Vec<LabelId> {
        let mut ids: FxHashMap<_, _> = self.titles.iter().copied().zip(0..).collect();
        let adopt = |&title: &Title| {
            let title = self.accounts.translate(&other.accounts, title);
            let id = *ids.entry(title).or_insert_with(|| {
                self.titles.push(title);
                self.titles.len() - 1
            });
            // No recording has so many labels, and the last id is that of none.
            LabelId(id.try_into().unwrap_or(u16::MAX))
        };
        other.titles.iter().map(adopt).collect()
    }

    /// Starts a tree of `bits` under an account.
    #[inline]
    pub fn begin(&mut self, account: Id, bits: u32) {
        self.open.push((Some(account), bits));
    }

    #[inline]
    pub fn end(&mut self) {
        self.close_to(0);
    }

    /// Makes room for the next span. Gives its parent, its title, and the bits that it gets.
    #[inline]
    pub fn place(&mut self, piece: Piece) -> Option<(Id, Title, u32)> {
        self.close_to(piece.depth + 1);
        let title = self.titles.get(usize::from(piece.label.0)).copied().unwrap_or(self.unknown);
        let (parent, room) = self.open.last_mut()?;
        let parent = parent.filter(|_| title.kind != Some(LabelKind::Annotation))?;
        let bits = piece.bits.min(*room);
        *room -= bits;
        self.overclaimed_bits += u64::from(piece.bits - bits);
        Some((parent, title, bits))
    }

    #[inline]
    pub fn span(&mut self, piece: Piece, resent: bool) {
        let Some((parent, title, bits)) = self.place(piece) else { return self.pass_over() };
        let id = self.accounts.add(parent, title, bits.into(), piece.begins.into());
        if resent {
            self.accounts.list[id as usize].resent_bits += u64::from(bits);
        }
        self.open.push((Some(id).filter(|&id| !self.accounts.is_overflow(id)), bits));
    }

    /// Leaves out whatever lies below the span that was last placed.
    #[inline]
    pub fn pass_over(&mut self) {
        self.open.push((None, 0));
    }

    pub fn splice(&mut self, part: &Part, tree: &MessageTree) {
        let Some(pieces) = tree.range(part.range.offset_bits, part.bits) else {
            let title = self.accounts.title(&format!("({PAST_THE_LIMIT})"), None);
            return self.give_up(&Part { title, ..*part });
        };
        self.begin(part.parent, part.bits);
        for piece in pieces {
            self.span(piece, part.range.resent);
        }
        self.end();
    }

    /// Enters a part whose message never came.
    pub fn give_up(&mut self, part: &Part) {
        let id = self.accounts.add(part.parent, part.title, part.bits.into(), 1);
        if part.range.resent {
            self.accounts.list[id as usize].resent_bits += u64::from(part.bits);
        }
    }

    #[inline]
    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth {
            if let Some((Some(id), 1..)) = self.open.pop() {
                self.accounts.list[id as usize].unclaimed_count += 1;
            }
        }
    }
}

//! Which messages and slices of one reliable channel have crossed one connection.

use std::collections::VecDeque;

use tickscope::{Delivery, Micros};

use super::channel::Channel;
use crate::wire::{Piece, SLICE_BYTES};

/// The most messages that are followed beyond one that is missing. It bounds what a peer can make
/// us hold.
const MAX_AHEAD: u64 = 1 << 14;

#[derive(Debug, Default)]
pub(super) struct Crossings {
    /// Every message below this id has crossed whole.
    first: u64,
    messages: VecDeque<Progress>,
}

#[derive(Clone, Debug, Default)]
struct Progress {
    first_slices: u64,
    /// Allocated only for a message of more than 64 slices.
    later_slices: Vec<u64>,
    slices_seen: u32,
    whole_at: Option<Micros>,
    duplicates: u16,
}

impl Progress {
    fn has(&self, index: u32) -> bool {
        let word = match (index / 64).checked_sub(1) {
            None => self.first_slices,
            Some(later) => self.later_slices.get(later as usize).copied().unwrap_or(0),
        };
        self.whole_at.is_some() || word >> (index % 64) & 1 == 1
    }

    fn add(&mut self, index: u32) {
        let word = match (index as usize / 64).checked_sub(1) {
            None => &mut self.first_slices,
            Some(later) => {
                self.later_slices.resize(self.later_slices.len().max(later + 1), 0);
                &mut self.later_slices[later]
            }
        };
        *word |= 1 << (index % 64);
        self.slices_seen += 1;
    }
}

impl Crossings {
    pub fn has(&self, piece: &Piece<'_>) -> bool {
        let Some(ahead) = piece.id.checked_sub(self.first) else { return true };
        ahead < MAX_AHEAD && self.messages.get(ahead as usize).is_some_and(|m| m.has(piece.index))
    }

    /// Notes that `piece` crosses, and tells whether it has before. `deliver` gets each message
    /// that the channel can now hand to the game.
    pub fn cross(
        &mut self,
        now: Micros,
        channel: &Channel,
        piece: &Piece<'_>,
        mut deliver: impl FnMut(Delivery),
    ) -> bool {
        let Some(mut ahead) = piece.id.checked_sub(self.first) else { return true };
        if piece.slices as usize > channel.memory_bytes / SLICE_BYTES + 1 {
            return false;
        }
        if ahead >= MAX_AHEAD {
            self.messages.clear();
            (self.first, ahead) = (piece.id, 0);
        }
        self.messages.resize_with(self.messages.len().max(ahead as usize + 1), Progress::default);
        let message = &mut self.messages[ahead as usize];
        if message.has(piece.index) {
            message.duplicates = message.duplicates.saturating_add((piece.index == 0).into());
            return true;
        }
        message.add(piece.index);
        let delivery = |message: &Progress| Delivery {
            channel: channel.id.into(),
            blocked: now - message.whole_at.unwrap_or(now),
            duplicates: message.duplicates,
        };
        if message.slices_seen >= piece.slices {
            message.whole_at = Some(now);
            if !channel.ordered {
                deliver(delivery(message));
            }
        }
        while let Some(message) = self.messages.pop_front_if(|message| message.whole_at.is_some()) {
            self.first += 1;
            if channel.ordered {
                deliver(delivery(&message));
            }
        }
        false
    }
}

//! The conversations that look like a game.

use super::profile::Nature;
use super::table::{Conversation, Table};

/// A conversation with this many packets in the lookahead may be a game.
pub(super) const BUSY_PACKETS: usize = 50;

/// The slots of some conversations that have looked like a game.
#[derive(Default)]
pub(super) struct Games(Vec<u32>);

impl Games {
    const MOST: usize = 16;
    /// A conversation is looked at once in so many packets.
    const EVERY: u32 = 64;

    #[inline]
    pub fn notice(&mut self, slot: u32, table: &Table) {
        if table[slot].packets.is_multiple_of(Self::EVERY)
            && is_game(slot, table)
            && !self.0.contains(&slot)
        {
            self.0.truncate(Self::MOST - 1);
            self.0.insert(0, slot);
        }
    }

    /// Those that still do. A download begins with small packets both ways too.
    pub fn all<'t>(&self, table: &'t Table) -> impl Iterator<Item = &'t Conversation> {
        self.0.iter().filter(move |&&slot| is_game(slot, table)).map(move |&slot| &table[slot])
    }
}

fn is_game(slot: u32, table: &Table) -> bool {
    let conversation = &table[slot];
    conversation.profile.nature(conversation.ends, conversation.last_time) == Nature::Game
}

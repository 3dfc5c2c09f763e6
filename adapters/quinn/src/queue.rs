//! Counts the datagrams that quinn drops from a full send queue, of which it tells nobody.
//!
//! The queue always holds the newest datagrams, so its free space says how many. Those before them
//! that quinn has not counted as sent were dropped.

use std::collections::VecDeque;

use tickscope::Choke;

/// What quinn charges its queue for each datagram, besides the payload.
const ENTRY_BYTES: usize = size_of::<quinn_proto::Datagram>();

#[derive(Debug)]
pub(crate) struct SendQueue {
    space_when_empty: usize,
    /// The charge for each datagram that may still be in the queue, and their sum.
    charges: VecDeque<usize>,
    charged: usize,
    /// Datagrams that have left the queue, one way or the other.
    gone: u64,
    dropped: u64,
}

impl SendQueue {
    pub fn new(space: usize, sent: u64) -> Self {
        Self {
            space_when_empty: space,
            charges: VecDeque::new(),
            charged: 0,
            gone: sent,
            dropped: 0,
        }
    }

    pub fn push(&mut self, bytes: usize) {
        self.charges.push_back(bytes + ENTRY_BYTES);
        self.charged += bytes + ENTRY_BYTES;
    }

    /// The drops since the last call. Read `space` before `sent`: a datagram that leaves between
    /// the two then hides a drop until the next call, and never makes one up.
    pub fn new_drops(&mut self, space: usize, sent: u64) -> u64 {
        let used = self.space_when_empty.saturating_sub(space);
        while let Some(oldest) = self.charges.pop_front_if(|oldest| self.charged - *oldest >= used)
        {
            self.charged -= oldest;
            self.gone += 1;
        }
        let new = self.gone.saturating_sub(sent).saturating_sub(self.dropped);
        self.dropped += new;
        new
    }
}

/// Turns drops into the choke that datagrams carry.
///
/// A dropped datagram has already been recorded as an update that left. So for each drop a later
/// one is recorded as no update, and the share of choke comes out as that of the drops.
#[derive(Debug, Default)]
pub(crate) struct Chokes {
    unreported: u64,
    updates_owed: u64,
}

impl Chokes {
    /// A queue that overflows with every datagram still reports after this many drops.
    const MOST_UNREPORTED: u64 = 32;

    pub fn add(&mut self, drops: u64) {
        self.unreported += drops;
        self.updates_owed += drops;
    }

    /// What the next datagram carries.
    pub fn next(&mut self) -> Option<Choke> {
        if self.updates_owed > 0 && self.unreported < Self::MOST_UNREPORTED {
            self.updates_owed -= 1;
            return None;
        }
        Some(Choke::times(std::mem::take(&mut self.unreported).try_into().unwrap_or(u32::MAX)))
    }
}

//! Holds the heads of datagrams back for a while, so that a conversation can be judged by its first
//! minute before its first packet goes out.

use std::collections::VecDeque;

use tickscope_model::Micros;

const MAX_HELD: usize = 65_536;
const MAX_AGE: Micros = Micros::from_secs(60);
/// Enough for the longest header that is read: that of a Source packet inside a split one.
const HEAD_BYTES: usize = 28;

/// What is kept of a datagram.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub time: Micros,
    pub content_hash: Option<u64>,
    pub head_hash: Option<u32>,
    /// Its conversation's place in the table.
    pub slot: u32,
    /// Which of the conversation's two ends sent it.
    pub side: u8,
    pub bytes: u16,
    pub hop_limit: u8,
    pub outgoing: Option<bool>,
    /// The counter that the user pointed at.
    pub counter: Option<u32>,
    /// Its number in the IP header, if it came in fragments.
    pub fragmented: Option<u32>,
    pub head: Head,
}

/// The first bytes of a payload.
#[derive(Clone, Copy)]
pub(super) struct Head {
    bytes: [u8; HEAD_BYTES],
    length: u8,
}

impl Head {
    #[inline]
    pub fn of(payload: &[u8]) -> Self {
        let length = payload.len().min(HEAD_BYTES);
        let mut bytes = [0; HEAD_BYTES];
        bytes[..length].copy_from_slice(&payload[..length]);
        Self { bytes, length: length as u8 }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

/// A queue in which each datagram knows how far behind it the next of its conversation is.
#[derive(Default)]
pub(super) struct Lookahead {
    held: VecDeque<(Held, u32)>,
    released: u64,
}

impl Lookahead {
    /// Adds a datagram after `previous`, the last of its conversation, and gives its number.
    #[inline]
    pub fn push(&mut self, held: Held, previous: Option<u64>) -> u64 {
        let number = self.released + self.held.len() as u64;
        if let Some(previous) = previous.filter(|&previous| previous >= self.released) {
            self.held[(previous - self.released) as usize].1 = (number - previous) as u32;
        }
        self.held.push_back((held, 0));
        number
    }

    /// The oldest datagram, if it has waited long enough by `now`.
    #[inline]
    pub fn due(&self, now: Micros) -> Option<&Held> {
        let (oldest, _) = self.held.front()?;
        (self.held.len() >= MAX_HELD || (now - oldest.time).abs() > MAX_AGE).then_some(oldest)
    }

    pub fn oldest(&self) -> Option<&Held> {
        self.held.front().map(|(held, _)| held)
    }

    #[inline]
    pub fn release_oldest(&mut self) {
        self.held.pop_front();
        self.released += 1;
    }

    /// The oldest datagram, and the others of its conversation.
    pub fn oldest_conversation(&self) -> Vec<&Held> {
        let next = |&at: &usize| Some(self.held[at].1 as usize).filter(|&n| n > 0).map(|n| at + n);
        let first = (!self.held.is_empty()).then_some(0);
        std::iter::successors(first, next).map(|at| &self.held[at].0).collect()
    }
}

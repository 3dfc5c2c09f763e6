//! Carries out fates: holds payloads until they are due, and counts them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tickscope_model::Micros;

use crate::{Counts, DropCause, Fate};

const MAX_HELD_BYTES: usize = 64 << 20;
const MAX_SPARE_BUFFERS: usize = 256;

/// A packet that has come out of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datagram<'a> {
    /// Its payload.
    pub bytes: &'a [u8],
    /// When it was sent.
    pub sent: Micros,
    /// When it arrived. From then until it was received it lay, as it were, in the socket.
    pub arrived: Micros,
}

/// The order of the fields is the order of arrival.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    arrival: Micros,
    number: u64,
    is_copy: bool,
    sent: Micros,
    payload: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Flight {
    held: BinaryHeap<Reverse<Held>>,
    held_bytes: usize,
    /// The payload that the last [`Datagram`] borrows.
    lent: Vec<u8>,
    spare: Vec<Vec<u8>>,
    newest_delivered: u64,
    counts: Counts,
}

impl Flight {
    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn next_arrival(&self) -> Option<Micros> {
        self.held.peek().map(|Reverse(held)| held.arrival)
    }

    /// Returns the fate that the packet really has, which differs when there is no room.
    pub fn launch(&mut self, now: Micros, bytes: &[u8], mut fate: Fate) -> Fate {
        if matches!(fate, Fate::Arrives { .. }) && self.held_bytes >= MAX_HELD_BYTES {
            fate = Fate::Dropped(DropCause::Overflow);
        }
        match fate {
            Fate::Arrives { at, duplicate_at } => {
                self.hold(now, bytes, at, false);
                if let Some(at) = duplicate_at {
                    self.hold(now, bytes, at, true);
                }
            }
            Fate::Dropped(_) => self.counts.dropped += 1,
        }
        self.counts.sent += 1;
        self.counts.sent_bytes += bytes.len() as u64;
        fate
    }

    fn hold(&mut self, sent: Micros, bytes: &[u8], arrival: Micros, is_copy: bool) {
        let mut payload = self.spare.pop().unwrap_or_default();
        bytes.clone_into(&mut payload);
        self.held_bytes += size_of::<Held>() + payload.len();
        self.held.push(Reverse(Held { arrival, number: self.counts.sent, is_copy, sent, payload }));
    }

    pub fn land(&mut self, now: Micros) -> Option<Datagram<'_>> {
        self.next_arrival().filter(|&arrival| arrival <= now)?;
        let Reverse(held) = self.held.pop()?;
        self.held_bytes -= size_of::<Held>() + held.payload.len();
        self.counts.delivered += 1;
        self.counts.delivered_bytes += held.payload.len() as u64;
        self.counts.duplicated += u64::from(held.is_copy);
        self.counts.reordered += u64::from(!held.is_copy && held.number < self.newest_delivered);
        self.newest_delivered = self.newest_delivered.max(held.number);

        let returned = std::mem::replace(&mut self.lent, held.payload);
        if self.spare.len() < MAX_SPARE_BUFFERS {
            self.spare.push(returned);
        }
        Some(Datagram { bytes: &self.lent, sent: held.sent, arrived: held.arrival })
    }
}

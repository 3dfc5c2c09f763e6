//! Which message a packet's part refers to. One rule holds for every view and every selection: a
//! message lives until no packet has carried it for 30 seconds, and its tree may come up to
//! [`LATEST_TREE`] after a packet that carries it.

mod range;
mod tree;

pub(crate) use range::HeldMessages;
use rustc_hash::FxHashMap;
use tickscope_model::{Message, Micros, Packet, Span};
pub(crate) use tree::{MessageTree, Piece, text_bytes};

/// A message's tree may come this long after a packet that carries it.
pub const LATEST_TREE: Micros = Micros::from_secs(10);
/// A message that no packet has carried for this long is forgotten.
pub const MEMORY: Micros = Micros::from_secs(30);
/// Past about this much, the messages that have lain idle longest are forgotten early.
const MAX_BYTES: usize = 64 << 20;

/// What is kept of each message that is alive.
#[derive(Debug)]
pub(crate) struct Messages<T = MessageTree> {
    alive: FxHashMap<u64, Kept<T>>,
    bytes: usize,
    /// The size at which the forgotten ones are next swept out.
    sweep_at: usize,
}

#[derive(Debug)]
struct Kept<T> {
    message: T,
    /// When it was made, or last carried.
    used: Micros,
    bytes: usize,
}

impl<T> Default for Messages<T> {
    fn default() -> Self {
        Self { alive: FxHashMap::default(), bytes: 0, sweep_at: 0 }
    }
}

impl Messages {
    /// Keeps a message's tree with its instances and values.
    pub fn learn(&mut self, now: Micros, message: &Message) {
        let tree = MessageTree::new(message, true);
        self.insert(message.id, now, tree.heap_bytes(), tree);
    }
}

impl<T> Messages<T> {
    pub fn insert(&mut self, id: u64, now: Micros, heap_bytes: usize, message: T) {
        if self.bytes >= self.sweep_at {
            self.sweep(now);
        }
        // A hash table is up to twice as large as its entries.
        let bytes = 2 * size_of::<Kept<T>>() + heap_bytes;
        self.bytes += bytes;
        let replaced = self.alive.insert(id, Kept { message, used: now, bytes });
        self.bytes -= replaced.map_or(0, |replaced| replaced.bytes);
    }

    /// Gives a message that a packet carries at `now`, which keeps it alive.
    #[inline]
    pub fn carry(&mut self, id: u64, now: Micros) -> Option<&mut T> {
        let kept = self.alive.get_mut(&id).filter(|kept| now - kept.used <= MEMORY)?;
        kept.used = kept.used.max(now);
        Some(&mut kept.message)
    }

    /// Keeps alive every message that `packet` carries.
    pub fn carry_all(&mut self, packet: &Packet, now: Micros) {
        for part in &packet.parts {
            self.carry(part.message, now);
        }
    }

    pub fn get(&self, id: u64, now: Micros) -> Option<&T> {
        self.alive.get(&id).filter(|kept| now - kept.used <= MEMORY).map(|kept| &kept.message)
    }

    fn sweep(&mut self, now: Micros) {
        let mut by_age: Vec<_> = self.alive.iter().map(|(&id, kept)| (kept.used, id)).collect();
        by_age.sort_unstable();
        for (used, id) in by_age {
            if now - used <= MEMORY && self.bytes <= MAX_BYTES * 3 / 4 {
                break;
            }
            self.bytes -= self.alive.remove(&id).map_or(0, |kept| kept.bytes);
        }
        self.sweep_at = (self.bytes * 5 / 4).max(1 << 20);
    }
}

/// The memory that a list of spans takes.
pub(crate) fn heap_bytes(spans: &[Span]) -> usize {
    size_of_val(spans) + spans.iter().map(|span| text_bytes(span.value.as_ref())).sum::<usize>()
}

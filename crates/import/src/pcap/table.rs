//! The conversations that are open, or that wait in the lookahead.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use tickscope_model::{ConnectionId, Micros};

pub(super) struct Conversation {
    /// The lower address first.
    pub ends: [SocketAddr; 2],
    pub last_time: Micros,
    /// The number of its newest datagram in the lookahead, and how many are there.
    pub last_held: Option<u64>,
    pub held: u32,
    pub state: State,
}

pub(super) enum State {
    Unjudged,
    /// It counts under `(other)`.
    Folded,
    Open(ConnectionId, tickscope_protocols::Conversation),
}

#[derive(PartialEq, Eq)]
struct Key([SocketAddr; 2]);

impl Hash for Key {
    /// One short write: the derived hash is a third of the time that a packet takes.
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut bytes = [0; 20];
        for (end, bytes) in self.0.iter().zip(bytes.as_chunks_mut::<10>().0) {
            let address = match end.ip() {
                IpAddr::V4(address) => address.to_bits().into(),
                IpAddr::V6(address) => (address.to_bits() >> 64) as u64 ^ address.to_bits() as u64,
            };
            bytes[..8].copy_from_slice(&u64::to_le_bytes(address));
            bytes[8..].copy_from_slice(&end.port().to_le_bytes());
        }
        state.write(&bytes);
    }
}

#[derive(Default)]
pub(super) struct Table {
    slots: Vec<Conversation>,
    free: Vec<u32>,
    by_ends: HashMap<Key, u32>,
    /// The slot last found for each value of a weak hash, which spares most packets the strong one.
    recent: [[Option<u32>; 32]; 32],
    /// In how many conversations each socket takes part; under port 0, each host.
    shares: HashMap<(IpAddr, u16), u32>,
}

impl Table {
    /// The slot of the conversation between these ends, and the side that `from` is.
    #[inline]
    pub fn find_or_add(&mut self, from: SocketAddr, to: SocketAddr) -> (u32, u8) {
        let (ends, side) = if from <= to { ([from, to], 0) } else { ([to, from], 1) };
        let [row, column] = recent_place(ends);
        let recent = &mut self.recent[row][column];
        if let Some(slot) = recent.filter(|&slot| self.slots[slot as usize].ends == ends) {
            return (slot, side);
        }
        let entry = match self.by_ends.entry(Key(ends)) {
            Entry::Occupied(entry) => return (*recent.insert(*entry.get()), side),
            Entry::Vacant(entry) => entry,
        };
        let state = State::Unjudged;
        let new = Conversation { ends, last_time: Micros::ZERO, last_held: None, held: 0, state };
        let slot = self.free.pop().unwrap_or(self.slots.len() as u32);
        match self.slots.get_mut(slot as usize) {
            Some(old) => *old = new,
            None => self.slots.push(new),
        }
        entry.insert(slot);
        for key in share_keys(ends) {
            *self.shares.entry(key).or_default() += 1;
        }
        (slot, side)
    }

    #[inline]
    pub fn get(&mut self, slot: u32) -> &mut Conversation {
        &mut self.slots[slot as usize]
    }

    pub fn remove(&mut self, slot: u32) {
        let conversation = self.get(slot);
        conversation.state = State::Unjudged;
        let ends = conversation.ends;
        self.by_ends.remove(&Key(ends));
        let [row, column] = recent_place(ends);
        self.recent[row][column] = None;
        self.free.push(slot);
        for key in share_keys(ends) {
            if let Entry::Occupied(mut count) = self.shares.entry(key) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }

    pub fn conversations_of_socket(&self, end: SocketAddr) -> u32 {
        self.shares.get(&(end.ip(), end.port())).copied().unwrap_or(0)
    }

    pub fn conversations_of_host(&self, end: SocketAddr) -> u32 {
        self.conversations_of_socket(SocketAddr::new(end.ip(), 0))
    }

    /// Takes away the `count` open conversations that have been silent for longest.
    pub fn remove_idlest(&mut self, count: usize) -> Vec<ConnectionId> {
        let open = self.slots.iter().zip(0..).filter_map(|(each, slot)| match &each.state {
            State::Open(id, _) => Some((each.last_time, slot, *id)),
            _ => None,
        });
        let mut idlest: Vec<_> = open.collect();
        idlest.sort_unstable();
        idlest.truncate(count);
        for &(_, slot, _) in &idlest {
            match self.get(slot) {
                waiting if waiting.held > 0 => waiting.state = State::Folded,
                _ => self.remove(slot),
            }
        }
        idlest.into_iter().map(|(.., id)| id).collect()
    }
}

#[inline]
fn recent_place(ends: [SocketAddr; 2]) -> [usize; 2] {
    let ports = usize::from(ends[0].port() ^ ends[1].port());
    [ports % 32, ports / 32 % 32]
}

fn share_keys([a, b]: [SocketAddr; 2]) -> [(IpAddr, u16); 4] {
    [(a.ip(), a.port()), (b.ip(), b.port()), (a.ip(), 0), (b.ip(), 0)]
}

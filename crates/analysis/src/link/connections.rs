//! The table of a recording's connections: which are open, and which events reach each.

use std::collections::{BTreeMap, VecDeque};

use tickscope_model::{ConnectionId, ConnectionInfo, Event, EventKind, Micros, limits};

use super::{Facts, LinkTracker};
use crate::meaning;

/// So many closed connections still take the packets that trickle in, in the views that count those.
pub const CLOSED_KEPT: usize = 256;

/// Follows each connection of a recording with a [`LinkTracker`] and a view's own state `T`.
#[derive(Clone, Debug)]
pub struct Connections<T> {
    /// Boxed, so that the table's nodes stay small whatever `T` is.
    table: BTreeMap<ConnectionId, Box<Followed<T>>>,
    /// Those in the table that have closed, oldest first.
    closed: VecDeque<ConnectionId>,
    closed_kept: usize,
    /// The next to leave a full table, idlest last.
    idlest: Vec<ConnectionId>,
    /// Release 0.1 did not mark the connections of a pcap as passive, so its captures say it only
    /// through the name of their source.
    from_pcap: bool,
}

/// One connection in [`Connections`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Followed<T> {
    /// Its number in the recording.
    pub id: ConnectionId,
    /// What its source said of it.
    pub info: ConnectionInfo,
    /// Its accounts.
    pub link: LinkTracker,
    /// When it closed.
    pub closed: Option<Micros>,
    /// What the view keeps of it.
    pub state: T,
    last_event: Micros,
}

impl<T> Default for Connections<T> {
    /// A table that a connection leaves as it closes.
    fn default() -> Self {
        Self::keeping_closed(0)
    }
}

impl<T> Connections<T> {
    /// A table in which the last `count` connections to close stay, for the packets that trickle in.
    pub fn keeping_closed(count: usize) -> Self {
        let (table, closed, idlest) = Default::default();
        Self { table, closed, closed_kept: count, idlest, from_pcap: false }
    }

    /// Takes the next event. If it opens a connection, `open` makes the view's state. Then `each`
    /// gets the facts of every connection that it concerns: its own, or all of them for a gap or a
    /// tier of the whole recording. Other events of no connection are the caller's to handle.
    ///
    /// Gives the connection that leaves the table with this event, because it closed, or because a
    /// source that never closes any has filled the table.
    #[inline]
    pub fn follow(
        &mut self,
        event: &Event,
        open: impl FnOnce(&ConnectionInfo) -> T,
        mut each: impl FnMut(&mut Followed<T>, &Facts),
    ) -> Option<Box<Followed<T>>> {
        let mut tell = |connection: &mut Followed<T>| {
            let facts = connection.link.read(event);
            each(connection, &facts);
        };
        let Some(id) = event.connection else {
            match &event.kind {
                EventKind::Recording(recording) => self.from_pcap = meaning::is_pcap(recording),
                EventKind::Gap(_) | EventKind::Tier(_) => self.iter_mut().for_each(tell),
                _ => {}
            }
            return None;
        };
        let evicted = match &event.kind {
            EventKind::Open(info) if !self.table.contains_key(&id) => self.open(id, info, open),
            _ => None,
        };
        let connection = self.table.get_mut(&id)?;
        let closes = matches!(event.kind, EventKind::Close { .. }) && connection.closed.is_none();
        connection.last_event = event.time;
        if closes {
            connection.closed = Some(event.time);
            self.closed.push_back(id);
        }
        tell(connection);
        if self.closed.len() > self.closed_kept {
            return self.closed.pop_front().and_then(|oldest| self.table.remove(&oldest));
        }
        evicted
    }

    fn open(
        &mut self,
        id: ConnectionId,
        info: &ConnectionInfo,
        state: impl FnOnce(&ConnectionInfo) -> T,
    ) -> Option<Box<Followed<T>>> {
        let evicted = (self.open_count() > limits::OPEN_CONNECTIONS).then(|| self.evict());
        let info = info.clone().with_passive(info.passive || self.from_pcap);
        let (link, state) = (LinkTracker::new(&info), state(&info));
        let connection = Followed { id, info, link, closed: None, state, last_event: Micros::ZERO };
        self.table.insert(id, Box::new(connection));
        evicted.flatten()
    }

    /// Ranks a quarter of the table at a time, so that each eviction costs little.
    fn evict(&mut self) -> Option<Box<Followed<T>>> {
        if self.idlest.is_empty() {
            let mut by_age: Vec<_> = self.iter().map(|open| (open.last_event, open.id)).collect();
            by_age.sort_unstable();
            self.idlest.extend(by_age[..by_age.len() / 4].iter().rev().map(|&(_, id)| id));
        }
        self.idlest.pop().and_then(|id| self.remove(id))
    }

    /// Stops following a connection. Its further events reach no one.
    pub fn remove(&mut self, id: ConnectionId) -> Option<Box<Followed<T>>> {
        self.closed.retain(|&closed| closed != id);
        self.table.remove(&id)
    }

    /// The connection of this number.
    pub fn get(&self, id: ConnectionId) -> Option<&Followed<T>> {
        self.table.get(&id).map(Box::as_ref)
    }

    /// The connection of this number, to change its state.
    pub fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Followed<T>> {
        self.table.get_mut(&id).map(Box::as_mut)
    }

    /// All in the table, in the order of their numbers.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Followed<T>> {
        self.table.values().map(Box::as_ref)
    }

    /// All in the table, to change their state.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Followed<T>> {
        self.table.values_mut().map(Box::as_mut)
    }

    /// Those that have closed and are still kept, latest first.
    pub fn closed(&self) -> impl Iterator<Item = &Followed<T>> {
        self.closed.iter().rev().filter_map(|&id| self.get(id))
    }

    /// How many are open.
    pub fn open_count(&self) -> usize {
        self.table.len() - self.closed.len()
    }
}

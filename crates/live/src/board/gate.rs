//! Finds the games among a machine's traffic: keeps queries, streams and downloads from the views.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Event, EventKind, Micros};

/// A captured conversation with fewer packets than this is a query or a probe, and no player.
const FEWEST_PACKETS: usize = 20;
/// What waits besides those packets, such as ICMP errors about them, is cut off at this many events.
const MOST_WAITING: usize = 10 * FEWEST_PACKETS;

#[derive(Default)]
pub struct Gate {
    /// Those that are open.
    connections: FxHashMap<ConnectionId, State>,
}

enum State {
    /// Its events so far.
    Waiting {
        events: Vec<Event>,
        packets: usize,
    },
    /// The time of its last packet in each direction.
    Passing([Option<Micros>; 2]),
    Background,
}

impl Gate {
    /// Gives `take` the event, if its connection may be a game, and first any that have waited for that.
    #[inline]
    pub fn pass(&mut self, event: &Event, mut take: impl FnMut(&Event)) {
        let Some(id) = event.connection else { return take(event) };
        if let EventKind::Open(info) = &event.kind {
            self.connections.entry(id).or_insert(match (info.background, info.passive) {
                (true, _) => State::Background,
                (_, true) => State::Waiting { events: Vec::new(), packets: 0 },
                _ => State::Passing([None; 2]),
            });
        }
        let Some(state) = self.connections.get_mut(&id) else { return take(event) };
        if let State::Waiting { events, packets } = state {
            *packets += usize::from(matches!(event.kind, EventKind::Packet(_)));
            if *packets == FEWEST_PACKETS {
                let waited = std::mem::take(events);
                *state = State::Passing([None; 2]);
                waited.iter().for_each(|event| state.pass(event, &mut take));
            } else if events.len() < MOST_WAITING {
                events.push(event.clone());
            }
        }
        state.pass(event, &mut take);
        if let EventKind::Close { .. } = event.kind {
            self.connections.remove(&id);
        }
    }

    /// The time of an open connection's last packet in each direction.
    pub fn last_packets(&self, id: ConnectionId) -> Option<[Option<Micros>; 2]> {
        match self.connections.get(&id)? {
            State::Passing(times) => Some(*times),
            _ => None,
        }
    }
}

impl State {
    #[inline]
    fn pass(&mut self, event: &Event, take: &mut impl FnMut(&Event)) {
        let Self::Passing(times) = self else { return };
        if let EventKind::Packet(packet) = &event.kind {
            times[packet.direction.index()] = Some(event.time);
        }
        take(event);
    }
}

//! What follows a range of time, which shows what became of its last packets.

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_model::{ConnectionId, Direction, Event, EventKind, Micros, Packet, Sink};

/// For each connection that is followed, the way that it sends, and the numbers that it has sent
/// since the range ended.
#[derive(Debug, Default)]
pub(super) struct Aftermath(FxHashMap<ConnectionId, (Direction, FxHashSet<u64>)>);

impl Aftermath {
    /// Takes an event from before the range's end.
    pub fn prepare(&mut self, event: &Event) {
        match (&event.kind, event.connection) {
            (EventKind::Open(info), Some(id)) => {
                self.0.insert(id, (info.role.sends(), FxHashSet::default()));
            }
            (EventKind::Close { .. }, Some(id)) => drop(self.0.remove(&id)),
            _ => {}
        }
    }

    /// Takes an event from after the range's `end`. The fate of a packet in the range is passed on as
    /// it is. Later packets and their fates are passed on as [`EventKind::Later`].
    pub fn follow(&mut self, event: &Event, end: Micros, sink: &mut impl Sink) {
        // Where records are missing, nothing follows from the absence of a packet or an ack.
        if matches!(event.kind, EventKind::Gap(_) | EventKind::Tier(_)) {
            return self.0.retain(|&id, _| event.connection.is_some_and(|own| own != id));
        }
        let Some((sends, sent)) = event.connection.and_then(|id| self.0.get_mut(&id)) else {
            return;
        };
        let kind = match &event.kind {
            EventKind::Fate(fate) if sent.contains(&fate.sequence.value()) => event.kind.clone(),
            EventKind::Fate(_) => return sink.event(event),
            EventKind::Packet(packet) => {
                let own = packet.sequence.filter(|_| packet.direction == *sends);
                sent.extend(own.map(|sequence| sequence.value()));
                let mut header = Packet::new(packet.direction, packet.bytes);
                (header.sequence, header.fragment) = (packet.sequence, packet.fragment);
                header.setup = packet.setup;
                EventKind::Packet(header)
            }
            _ => return,
        };
        let later = EventKind::Later(Box::new(Event { kind, ..*event }));
        sink.event(&Event { time: end, kind: later, ..*event });
    }
}

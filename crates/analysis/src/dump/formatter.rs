use std::collections::{BTreeMap, VecDeque};

use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Message, Micros, Packet, Role, Sink,
    Tier, limits,
};

use super::definitions::Definitions;
use super::text::{Record, Safe, Seconds, Stamp, put};
use super::tree::Line;
use super::{Filter, MARKER, Row, commands, outline, records};
use crate::link::{Arrival, LinkTracker, Observation};
use crate::messages::LATEST_TREE;

/// Closed connections are known a little longer, since packets may still trickle in.
const MAX_CLOSED: usize = 256;
const MAX_AWAITED: usize = 65_536;

/// Turns events into the records of any number of connections' dumps.
///
/// It holds no text back: each record is whole, and is given out by the call that had its event. A
/// connection's records do not depend on which other connections there are or are wanted.
#[derive(Debug, Default)]
pub struct Formatter {
    filter: Filter,
    definitions: Definitions,
    origin: Option<Micros>,
    connections: BTreeMap<ConnectionId, Connection>,
    closed: VecDeque<ConnectionId>,
    /// The newest packet of each connection that carried a message before its tree came.
    awaited: BTreeMap<(u64, Option<ConnectionId>), Carrier>,
    text: String,
}

#[derive(Debug)]
struct Connection {
    info: ConnectionInfo,
    /// From its first packet at this tier, so that the stats tier, which a live dump sees and a
    /// capture does not, leaves no trace.
    link: Option<LinkTracker>,
    stored: bool,
    open: bool,
}

#[derive(Clone, Copy, Debug)]
struct Carrier {
    time: Micros,
    direction: Direction,
    tick: Option<u32>,
}

impl Formatter {
    /// A formatter of the records that `filter` lets through.
    pub fn new(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }

    /// The line that opens a file of this connection's records. It starts with [`MARKER`].
    pub fn heading(&self, id: ConnectionId) -> String {
        let out = &mut format!("{MARKER} of connection #{}", id.0);
        if let Some(Connection { info, .. }) = self.connections.get(&id) {
            put!(out, ", \"{}\", at the {}", Safe(&info.name), info.role.name());
            info.peer.as_ref().inspect(|peer| put!(out, ", with {}", Safe(peer)));
        }
        self.origin.inspect(|&origin| put!(out, "; time 0 is Unix time {}", Seconds(origin)));
        format!("{out}\n")
    }

    /// Takes the next event of the recording, which must be given every one. Each record that it
    /// makes goes to `emit` with its connection, or with none if it concerns the whole recording.
    /// No text is made for a connection that is not `wanted`.
    pub fn format(
        &mut self,
        event: &Event,
        wanted: impl Fn(Option<ConnectionId>) -> bool,
        mut emit: impl FnMut(Option<ConnectionId>, &str),
    ) {
        let arrival = self.learn(event);
        let mut text = std::mem::take(&mut self.text);
        let mut record = |this: &mut Self, id, write: &dyn Fn(&mut Self, &mut String) -> bool| {
            text.clear();
            if wanted(id) {
                put!(&mut text, "{}", Stamp(event.time, id));
                if write(this, &mut text) {
                    Record(&mut text).finish();
                    emit(id, &text);
                }
            }
        };
        let stamp = |id| Stamp(event.time, id);
        match (&event.kind, event.connection) {
            (EventKind::Packet(packet), id) => {
                record(self, id, &|this, out| this.packet(out, stamp(id), packet, arrival));
            }
            (EventKind::Message(Message { id: message, .. }), _) => {
                let all = (*message, None)..=(*message, Some(ConnectionId(u32::MAX)));
                let carriers: Vec<_> = self.awaited.extract_if(all, |_, _| true).collect();
                for ((_, id), carrier) in carriers {
                    record(self, id, &|this, out| this.message(out, stamp(id), *message, carrier));
                }
            }
            (EventKind::Gap(_), None) => {
                let live = self.connections.iter().filter(|(_, it)| it.open && it.stored);
                let live: Vec<_> = live.map(|(&id, _)| Some(id)).collect();
                for id in if live.is_empty() { vec![None] } else { live } {
                    record(self, id, &|this, out| this.other(out, id, &event.kind));
                }
            }
            (kind, id) => record(self, id, &|this, out| this.other(out, id, kind)),
        }
        self.text = text;
    }

    /// The spans of a packet at `time`, each before its children, with the messages that have come
    /// by now in their places. A packet with no spans gives its categories.
    pub fn outline(&mut self, time: Micros, packet: &Packet) -> Vec<Row> {
        let root = self.definitions.packet(time, packet);
        if packet.spans.is_empty() {
            outline::of_categories(&root)
        } else {
            outline::of_tree(&root)
        }
    }

    pub(super) fn connections(&self) -> usize {
        self.connections.len()
    }

    pub(super) fn knows(&self, id: ConnectionId) -> bool {
        self.connections.contains_key(&id)
    }

    /// Keeps what later records need, and says where a received packet stands.
    fn learn(&mut self, event: &Event) -> Option<Arrival> {
        self.definitions.learn(event);
        let connection = event.connection.and_then(|id| self.connections.get_mut(&id));
        match (&event.kind, connection) {
            (EventKind::Recording(recording), _) => self.origin = recording.origin,
            (EventKind::Open(info), None) => {
                let connection =
                    Connection { info: info.clone(), link: None, stored: true, open: true };
                // Captures that were joined end to end may each leave theirs open.
                if self.connections.len() > limits::OPEN_CONNECTIONS + MAX_CLOSED {
                    self.connections.pop_first();
                }
                self.connections.insert(event.connection?, connection);
            }
            (EventKind::Close { .. }, Some(connection)) if connection.open => {
                connection.open = false;
                self.closed.extend(event.connection);
                if self.closed.len() > MAX_CLOSED {
                    self.connections.remove(&self.closed.pop_front()?);
                }
            }
            (EventKind::Tier(tier), Some(connection)) => {
                (connection.link, connection.stored) = (None, *tier > Tier::Stats);
            }
            (EventKind::Gap(_), Some(connection)) => connection.link.as_mut()?.event(event),
            (EventKind::Gap(_), None) => {
                let links = self.connections.values_mut().filter_map(|it| it.link.as_mut());
                links.for_each(|link| link.event(event));
            }
            (EventKind::Packet(packet), connection) => {
                let Connection { info, link, .. } = connection.filter(|it| it.stored)?;
                let link = link.get_or_insert_with(|| LinkTracker::new(info));
                if packet.direction == info.role.receives()
                    && let Observation::Received { arrival, .. } = link.observe(event)
                {
                    return Some(arrival);
                }
            }
            _ => {}
        }
        None
    }

    fn role(&self, id: Option<ConnectionId>) -> Role {
        id.and_then(|id| self.connections.get(&id)).map_or(Role::Client, |it| it.info.role)
    }

    fn other(&self, out: &mut String, id: Option<ConnectionId>, kind: &EventKind) -> bool {
        let subject = records::other(out, kind, self.role(id), &self.definitions.labels);
        // Whatever the filter, a gap may have held what it looks for.
        subject.is_some_and(|it| matches!(kind, EventKind::Gap(_)) || self.filter.accepts(&it))
    }

    fn packet(
        &mut self,
        out: &mut String,
        stamp: Stamp,
        packet: &Packet,
        arrival: Option<Arrival>,
    ) -> bool {
        let Stamp(time, id) = stamp;
        let carrier = Carrier { time, direction: packet.direction, tick: packet.tick };
        let messages = &self.definitions.messages;
        for part in packet.parts.iter().filter(|part| messages.get(part.message, time).is_none()) {
            if self.awaited.len() >= MAX_AWAITED {
                self.awaited.retain(|_, carrier| time - carrier.time <= LATEST_TREE);
                while self.awaited.len() > MAX_AWAITED * 3 / 4 {
                    self.awaited.pop_first();
                }
            }
            self.awaited.insert((part.message, id), carrier);
        }
        records::packet(out, packet, self.role(id), arrival);
        let payload = packet.payload.as_deref().unwrap_or_default();
        self.tree(out, stamp, self.definitions.packet(time, packet), carrier, payload)
    }

    fn message(&self, out: &mut String, stamp: Stamp, id: u64, carrier: Carrier) -> bool {
        let in_time = stamp.0 - carrier.time <= LATEST_TREE;
        let Some(message) = self.definitions.messages.get(id, stamp.0).filter(|_| in_time) else {
            return false;
        };
        put!(out, " decoded {}: a message of {} bits", carrier.direction, message.bits);
        put!(out, " from the packet at {}", Seconds(carrier.time));
        self.tree(out, stamp, self.definitions.message(message), carrier, &[])
    }

    /// Ends a record's first line, and writes its spans and then its blocks of commands.
    fn tree(
        &self,
        out: &mut String,
        stamp: Stamp,
        mut root: Line,
        carrier: Carrier,
        payload: &[u8],
    ) -> bool {
        if !self.filter.prune(&mut root) {
            return false;
        }
        let mut blocks = Vec::new();
        root.blocks(&mut blocks);
        let newest_input = || commands::newest_tick(blocks.first()?)?.try_into().ok();
        if !self.filter.accepts_packet(Some(carrier.direction), carrier.tick.or_else(newest_input))
        {
            return false;
        }
        root.write_annotations(out);
        root.write_children(out, 1, self.filter.label.is_some());
        if !self.filter.looks_at_spans() {
            records::payload(out, payload);
        }
        for block in blocks {
            put!(out, "{stamp} commands\n");
            commands::write(out, block, carrier.direction == self.role(stamp.1).sends());
        }
        true
    }
}

//! The ledger, packet by packet: each span under its path, with its value, and with messages in
//! the place of the spans that carry them.

mod entries;

use std::collections::VecDeque;

pub use entries::Entry;
use tickscope_model::{ConnectionId, Event, EventKind, Labels, MessagePart, Micros, Packet, Sink};

use crate::messages::{LATEST_TREE, Messages, heap_bytes};
use crate::walk::Walker;
pub use crate::walk::{Path, Paths};
use entries::Layout;

/// Packets stop waiting for a message when they take more memory than this.
const MAX_WAITING_BYTES: usize = 128 << 20;

/// A packet with its entries.
#[derive(Debug)]
#[non_exhaustive]
pub struct FlatPacket<'a> {
    /// Its place among the packets of the recording, from 0.
    pub number: u64,
    /// When it was sent or received.
    pub time: Micros,
    /// Its connection.
    pub connection: Option<ConnectionId>,
    /// The packet as it was recorded.
    pub packet: &'a Packet,
    /// Its direction, which is as wide as the packet; then each span, before its children.
    pub entries: &'a [Entry],
    /// What the entries' paths stand for.
    pub paths: &'a Paths,
}

/// Turns events into [`FlatPacket`]s, in their order. Packets are held back while one of them waits
/// for the tree of a message.
#[derive(Debug, Default)]
pub struct Flattener {
    entries: Vec<Entry>,
    paths: Paths,
    labels: Labels,
    walker: Walker,
    messages: Messages,
    waiting: VecDeque<(Micros, Option<ConnectionId>, Packet)>,
    waiting_bytes: usize,
    /// The first waiting packet's parts before this one have their messages.
    parts_found: usize,
    packets: u64,
}

impl Flattener {
    /// Takes the next event, and gives `each` the packets that are now complete.
    pub fn event(&mut self, event: &Event, each: &mut dyn FnMut(&FlatPacket<'_>)) {
        self.labels.event(event);
        match &event.kind {
            EventKind::Message(message) => {
                self.release(event.time, each);
                self.messages.learn(event.time, message);
                self.release(event.time, each);
            }
            EventKind::Packet(packet) => {
                self.messages.carry_all(packet, event.time);
                if self.waiting.is_empty()
                    && self.found(event.time, &packet.parts) == packet.parts.len()
                {
                    return self.give(event.time, event.connection, packet, each);
                }
                self.waiting_bytes += memory(packet);
                self.waiting.push_back((event.time, event.connection, packet.clone()));
                self.release(event.time, each);
            }
            other => self.paths.define(other),
        }
    }

    /// Gives `each` the packets that are still waiting, as they stand.
    pub fn finish(&mut self, each: &mut dyn FnMut(&FlatPacket<'_>)) {
        (self.waiting_bytes, self.parts_found) = (0, 0);
        while let Some((time, connection, packet)) = self.waiting.pop_front() {
            self.give(time, connection, &packet, each);
        }
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.paths
    }

    pub(crate) fn is_holding_back(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// How many of `parts`, from the first on, have their messages.
    fn found(&self, time: Micros, parts: &[MessagePart]) -> usize {
        parts.iter().take_while(|part| self.messages.get(part.message, time).is_some()).count()
    }

    fn release(&mut self, now: Micros, each: &mut dyn FnMut(&FlatPacket<'_>)) {
        while let Some((time, _, packet)) = self.waiting.front() {
            self.parts_found += self.found(*time, &packet.parts[self.parts_found..]);
            let may_wait = now - *time <= LATEST_TREE && self.waiting_bytes <= MAX_WAITING_BYTES;
            if may_wait && self.parts_found < packet.parts.len() {
                return;
            }
            let Some((time, connection, packet)) = self.waiting.pop_front() else { return };
            self.parts_found = 0;
            self.waiting_bytes -= memory(&packet);
            self.give(time, connection, &packet, each);
        }
    }

    fn give(
        &mut self,
        time: Micros,
        connection: Option<ConnectionId>,
        packet: &Packet,
        each: &mut dyn FnMut(&FlatPacket<'_>),
    ) {
        let Self { entries, paths, labels, messages, walker, .. } = self;
        Layout { list: entries, paths, labels, messages, time }.lay_out(walker, packet);
        each(&FlatPacket { number: self.packets, time, connection, packet, entries, paths });
        self.packets += 1;
    }
}

fn memory(packet: &Packet) -> usize {
    let lists =
        heap_bytes(&packet.spans) + size_of_val(&*packet.parts) + size_of_val(&*packet.categories);
    size_of::<Packet>() + lists + packet.payload.as_ref().map_or(0, Vec::len)
}

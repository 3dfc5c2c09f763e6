//! Writes recordings by hand.

use tickscope_analysis::summary::{ConnectionReport, Summary};
use tickscope_model::*;

pub const PLAYER: ConnectionId = ConnectionId(0);

pub fn ms(millis: i64) -> Micros {
    Micros::from_millis(millis)
}

pub fn numbered(direction: Direction, sequence: impl Into<Sequence>) -> Packet {
    Packet { sequence: Some(sequence.into()), ..Packet::new(direction, 100) }
}

/// One end's recording of one connection.
#[derive(Clone)]
pub struct Script {
    pub info: ConnectionInfo,
    pub events: Vec<Event>,
}

impl Script {
    pub fn new(role: Role) -> Self {
        Self::of(ConnectionInfo::new(role, "player"))
    }

    pub fn of(info: ConnectionInfo) -> Self {
        let events = vec![Event::new(Micros::ZERO, PLAYER, EventKind::Open(info.clone()))];
        Self { info, events }
    }

    pub fn add(&mut self, time: Micros, kind: EventKind) {
        self.events.push(Event::new(time, PLAYER, kind));
    }

    pub fn packet(&mut self, time: Micros, packet: Packet) {
        self.add(time, EventKind::Packet(packet));
    }

    pub fn sent(&mut self, time: Micros, sequence: impl Into<Sequence>) {
        self.packet(time, numbered(self.info.role.sends(), sequence));
    }

    pub fn received(&mut self, time: Micros, sequence: impl Into<Sequence>) {
        self.packet(time, numbered(self.info.role.receives(), sequence));
    }

    pub fn fate(&mut self, time: Micros, sequence: impl Into<Sequence>, outcome: Outcome) {
        self.add(time, EventKind::Fate(Fate { sequence: sequence.into(), outcome }));
    }

    /// An ack that the peer sent at once.
    pub fn acked(&mut self, time: Micros, sequence: impl Into<Sequence>) {
        let timing = AckTiming { peer_hold: Some(Micros::ZERO), socket_wait: None };
        self.fate(time, sequence, Outcome::Acked(Some(timing)));
    }

    /// Feeds `sink` the events in the order of their times.
    pub fn play<S: Sink>(&self, mut sink: S) -> S {
        let mut events: Vec<_> = self.events.iter().collect();
        events.sort_by_key(|event| event.time);
        events.into_iter().for_each(|event| sink.event(event));
        sink
    }

    pub fn summary(&self) -> ConnectionReport {
        self.play(Summary::new()).report().connections.remove(0)
    }
}

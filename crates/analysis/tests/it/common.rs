//! Writes recordings by hand.

use std::ops::Range;

use tickscope_analysis::summary::{ConnectionReport, Summary};
use tickscope_model::*;

pub const PLAYER: ConnectionId = ConnectionId(0);

pub fn ms(millis: i64) -> Micros {
    Micros::from_millis(millis)
}

pub fn numbered(direction: Direction, sequence: impl Into<Sequence>) -> Packet {
    Packet::new(direction, 100).with_sequence(Some(sequence.into()))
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

/// Makes span trees from outlines, and defines their labels.
#[derive(Default)]
pub struct Trees(Labels);

impl Trees {
    /// Each line is `KIND NAME BITS [#INSTANCE] [=VALUE]`, indented by two spaces a level.
    pub fn parse(&mut self, script: &mut Script, outline: &str) -> Vec<Span> {
        let lines = outline.lines().filter(|line| !line.trim().is_empty());
        let indent = |line: &str| line.len() - line.trim_start().len();
        let margin = lines.clone().map(indent).min().unwrap();
        let spans = lines.map(|line| {
            let (head, value) = line.split_once(" =").map_or((line, None), |(a, b)| (a, Some(b)));
            let words: Vec<_> = head.split_whitespace().collect();
            let kind = LabelKind::ALL.iter().copied().find(|kind| kind.name() == words[0]).unwrap();
            let label = LabelInfo::new(words[1].trim_start_matches('~'), kind)
                .with_estimated(words[1].starts_with('~'));
            Span {
                label: self.0.intern(label, &mut script.events).unwrap(),
                depth: ((indent(line) - margin) / 2) as u8,
                bits: words[2].parse().unwrap(),
                instance: words.get(3).map(|word| word[1..].parse().unwrap()),
                value: value.map(|text| match (text.parse(), text.parse()) {
                    (Ok(number), _) => Value::Uint(number),
                    (_, Ok(flag)) => Value::Bool(flag),
                    _ => Value::Text(text.into()),
                }),
            }
        });
        spans.collect()
    }

    pub fn packet(
        &mut self,
        script: &mut Script,
        way: Direction,
        bytes: u32,
        outline: &str,
    ) -> Packet {
        Packet::new(way, bytes).with_spans(self.parse(script, outline))
    }

    pub fn message(&mut self, script: &mut Script, time: Micros, id: u64, outline: &str) {
        let spans = self.parse(script, outline);
        let bits = spans.iter().filter(|span| span.depth == 0).map(|span| span.bits).sum();
        script.events.push(Event::global(
            time,
            EventKind::Message(Message::new(id, bits).with_spans(spans)),
        ));
    }

    /// A packet down whose channel has one byte of its own, and then `bytes` of a message.
    pub fn carrier(
        &mut self,
        script: &mut Script,
        message: u64,
        bytes: Range<u32>,
        resent: bool,
    ) -> Packet {
        let bits = bytes.len() as u32 * 8;
        let outline =
            format!("channel chat {}\n  overhead id 8\n  overhead (unattributed) {bits}", bits + 8);
        let part = MessagePart { span: 2, message, offset_bits: bytes.start * 8, resent };
        self.packet(script, Direction::Down, bits / 8 + 1, &outline).with_parts(vec![part])
    }
}

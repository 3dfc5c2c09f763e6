//! Leaves out of a flight recording what a player should not have to send in: contents, addresses,
//! and other players' traffic.

use std::net::{IpAddr, SocketAddr};

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_model::{ConnectionId, Event, EventKind, Sink};

const REDACTED: &str = "(address)";

/// What the game has asked to keep.
#[derive(Clone, Copy)]
pub(super) struct Keep {
    pub contents: bool,
    pub addresses: bool,
}

/// What belongs in the file. It learns that in a first pass, as a message may precede its packets.
pub(super) struct Subject {
    connections: Option<FxHashSet<ConnectionId>>,
    messages: FxHashSet<u64>,
    /// A peer may be a host's name or an account's id, which no pattern finds.
    peers: FxHashMap<ConnectionId, String>,
}

impl Subject {
    pub fn new(connections: Option<Vec<ConnectionId>>) -> Self {
        let connections = connections.map(FxHashSet::from_iter);
        Self { connections, messages: FxHashSet::default(), peers: FxHashMap::default() }
    }

    fn includes(&self, connection: Option<ConnectionId>) -> bool {
        connection.zip(self.connections.as_ref()).is_none_or(|(id, chosen)| chosen.contains(&id))
    }

    fn scrub(&self, text: &mut String, connection: Option<ConnectionId>) {
        *text = without_addresses(text);
        let own = connection.and_then(|connection| self.peers.get(&connection));
        for peer in own.into_iter().chain(self.peers.values().filter(|_| connection.is_none())) {
            *text = text.replace(peer, REDACTED);
        }
    }
}

impl Sink for Subject {
    fn event(&mut self, event: &Event) {
        match (&event.kind, event.connection) {
            (EventKind::Packet(packet), _) if self.includes(event.connection) => {
                self.messages.extend(packet.parts.iter().map(|part| part.message));
            }
            (EventKind::Open(info), Some(connection)) => {
                // A short id is no address, and would be found in every number.
                let peer = info.peer.clone().filter(|peer| peer.len() >= 6);
                self.peers.extend(peer.map(|peer| (connection, peer)));
            }
            _ => {}
        }
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

pub(super) struct Redact<'a> {
    pub sink: &'a mut dyn Sink,
    pub subject: Subject,
    pub keep: Keep,
    pub reason: &'static str,
}

impl Sink for Redact<'_> {
    fn event(&mut self, event: &Event) {
        match &event.kind {
            _ if !self.subject.includes(event.connection) => return,
            EventKind::Message(message) if !self.subject.messages.contains(&message.id) => return,
            EventKind::Packet(_) | EventKind::Message(_) => return self.sink.event(event),
            _ => {}
        }
        let mut event = event.clone();
        let text = match &mut event.kind {
            EventKind::Recording(info) => {
                info.tags.push(("flight".to_owned(), self.reason.to_owned()));
                None
            }
            _ if self.keep.addresses => None,
            EventKind::Open(info) => {
                info.peer = None;
                Some(&mut info.name)
            }
            EventKind::Close { reason: text } | EventKind::Setting { value: text, .. } => {
                Some(text)
            }
            EventKind::Note(note) => Some(&mut note.text),
            _ => None,
        };
        text.into_iter().for_each(|text| self.subject.scrub(text, event.connection));
        self.sink.event(&event);
    }

    /// The reader then decodes neither payloads nor values.
    fn wants_contents(&self) -> bool {
        self.keep.contents
    }
}

/// Gives `sink` what a player can send in of `connections`, from the capture that `read` streams.
pub fn redact<E>(
    read: impl Fn(&mut dyn Sink) -> Result<(), E>,
    connections: Vec<ConnectionId>,
    sink: &mut dyn Sink,
) -> Result<(), E> {
    let mut subject = Subject::new(Some(connections));
    read(&mut subject)?;
    let keep = Keep { contents: false, addresses: false };
    read(&mut Redact { sink, subject, keep, reason: "key" })
}

fn without_addresses(text: &str) -> String {
    let may_be_in_one = |c: char| c.is_ascii_hexdigit() || ".:[]%".contains(c);
    let (mut clean, mut rest) = (String::new(), text);
    while let Some(next) = rest.chars().next() {
        let longest = rest.chars().take(64).take_while(|&c| may_be_in_one(c)).count();
        let is_address = |&length: &usize| {
            let word = &rest[..length];
            // `std::fmt` holds `d::f`, which parses.
            word.contains(|c: char| c.is_ascii_digit())
                && (word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok())
        };
        let length = (3..=longest).rev().find(is_address);
        clean.push_str(length.map_or(&rest[..next.len_utf8()], |_| REDACTED));
        rest = &rest[length.unwrap_or(next.len_utf8())..];
    }
    clean
}

#[cfg(test)]
mod tests {
    #[test]
    fn addresses_go_and_other_numbers_stay() {
        assert_eq!(
            super::without_addresses(
                "é peer:203.0.113.7:27015, [2001:db8::1]:80 or fe80::2. 12:30:05 v1.2.3 std::fmt"
            ),
            "é peer:(address), (address) or (address). 12:30:05 v1.2.3 std::fmt"
        );
    }
}

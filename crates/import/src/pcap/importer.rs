//! Sorts datagrams into conversations, and opens a connection for each.

use std::net::SocketAddr;

use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Micros, Packet, ReadReport, Role,
    Sink, Tier, limits,
};
use tickscope_protocols::{Choice, Conversation, Output};
use twox_hash::XxHash64;

use super::ends;
use super::fragments::{DatagramId, Fragments};
use super::lookahead::{Held, Lookahead};
use super::network::Datagram;
use super::table::{State, Table};
use crate::Options;

const OTHER: &str = "(other)";
/// A conversation with this many packets in the lookahead may be a game.
const BUSY_PACKETS: usize = 50;
/// The connections that are kept for busy conversations, so that a scan cannot crowd a game out.
const RESERVED: usize = 4_096;

pub(super) struct Importer<'a> {
    options: &'a Options,
    choice: Choice,
    output: Output<'a>,
    wants_hashes: bool,
    pub fragments: Fragments,
    lookahead: Lookahead,
    table: Table,
    next_id: u32,
    open: usize,
    other: Option<ConnectionId>,
    server_was_found: bool,
    malformed: u64,
    /// What there is to say of the busiest conversation's numbers, and how busy it is.
    advice: (usize, Option<String>),
}

impl<'a> Importer<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn Sink) -> Self {
        Self {
            options,
            wants_hashes: sink.wants_contents(),
            choice: options.choice(),
            output: Output::new(sink),
            malformed: 0,
            fragments: Fragments::default(),
            lookahead: Lookahead::default(),
            table: Table::default(),
            next_id: 0,
            open: 0,
            other: None,
            server_was_found: false,
            advice: (BUSY_PACKETS, None),
        }
    }

    pub fn sink(&mut self) -> &mut dyn Sink {
        self.output.sink
    }

    #[inline]
    pub fn datagram(&mut self, time: Micros, datagram: &Datagram) {
        while let Some(&held) = self.lookahead.due(time) {
            self.release(&held);
        }
        let Datagram { payload, bytes, piece, .. } = *datagram;
        if let Some(piece) = piece {
            self.fragments.add(time, piece);
        }
        let (slot, side) = self.table.find_or_add(datagram.from, datagram.to);
        let held = Held {
            time,
            slot,
            side,
            bytes,
            hop_limit: datagram.hop_limit,
            outgoing: datagram.outgoing,
            fragmented: piece.map(|piece| piece.of.number),
        };
        let conversation = self.table.get(slot);
        conversation.last_held = Some(self.lookahead.push(held, payload, conversation.last_held));
        conversation.last_time = time;
        conversation.held += 1;
    }

    pub fn finish(mut self, report: &mut ReadReport) {
        while let Some(&held) = self.lookahead.oldest().filter(|_| !self.output.sink.is_done()) {
            self.release(&held);
        }
        if let Some(server) = self.options.server.filter(|_| !self.server_was_found) {
            report.warn(format!(
                "no conversation has {server} at just one end, so --server did nothing"
            ));
        }
        if let Some(advice) = self.advice.1 {
            report.warn(advice);
        }
        if self.malformed > 0 {
            let count = self.malformed;
            report.warn(format!(
                "{count} datagrams do not follow their protocol, and count only in packets and bytes"
            ));
        }
        if self.other.is_some() {
            let limit = limits::OPEN_CONNECTIONS;
            report
                .warn(format!("at most {limit} conversations are kept; the idlest are in {OTHER}"));
        }
        if self.fragments.incomplete > 0 {
            let count = self.fragments.incomplete;
            report.warn(format!(
                "{count} datagrams lack an IP fragment: they were seen, but are lost"
            ));
        }
    }

    /// Writes the events of `held`, which is the oldest in the lookahead.
    #[inline]
    fn release(&mut self, held: &Held) {
        if matches!(self.table.get(held.slot).state, State::Unjudged) {
            self.table.get(held.slot).state = self.judge(held);
        }
        let conversation = self.table.get(held.slot);
        conversation.held -= 1;
        let [from, to] =
            [held.side, 1 - held.side].map(|side| conversation.ends[usize::from(side)]);
        let id = held.fragmented.map(|number| DatagramId { from: from.ip(), to: to.ip(), number });
        let whole = !id.is_some_and(|id| self.fragments.lacks_a_piece(id));
        if let State::Open(id, conversation) = &mut conversation.state {
            let mut datagrams = self.lookahead.oldest_conversation().map(|(_, datagram)| datagram);
            if let Some(datagram) = datagrams.next() {
                let packet = Packet::new(conversation.direction(datagram.side), held.bytes.into());
                let packet =
                    if self.wants_hashes { with_hashes(packet, datagram.payload) } else { packet };
                if whole {
                    let before = conversation.malformed();
                    conversation.read(*id, &datagram, &mut datagrams, packet, &mut self.output);
                    self.malformed += conversation.malformed() - before;
                } else {
                    // It was seen, but the game never got it, so its number stays missing.
                    self.output.sink.event(&Event::new(held.time, *id, EventKind::Packet(packet)));
                }
            }
            drop(datagrams);
            return self.lookahead.release_oldest();
        }
        self.lookahead.release_oldest();
        if conversation.held == 0 {
            self.table.remove(held.slot);
        }
        self.fold(held, from, to);
    }

    fn fold(&mut self, held: &Held, from: SocketAddr, to: SocketAddr) {
        let other = match self.other {
            Some(other) => other,
            None => self.announce(held.time, ConnectionInfo::new(Role::Client, OTHER)),
        };
        self.other = Some(other);
        let direction = if from.port() < to.port() { Direction::Down } else { Direction::Up };
        // A mixture of conversations is no sample of anyone's play.
        let packet = Packet::new(direction, held.bytes.into()).with_setup(true);
        self.output.sink.event(&Event::new(held.time, other, EventKind::Packet(packet)));
    }

    #[cold]
    fn judge(&mut self, first: &Held) -> State {
        let conversation = self.table.get(first.slot);
        let (ends, is_busy) = (conversation.ends, conversation.held as usize >= BUSY_PACKETS);
        if !is_busy && self.open >= limits::OPEN_CONNECTIONS - RESERVED {
            return State::Folded;
        }
        if self.open >= limits::OPEN_CONNECTIONS - 1 {
            self.close_idlest(first.time);
        }

        let (packets, sample): (Vec<_>, Vec<_>) = self.lookahead.oldest_conversation().unzip();
        let mut recognition = tickscope_protocols::recognise(&sample, &self.choice);
        let (by_header, remark) = (recognition.server, recognition.remark.take());
        let gaps_may_be_choke = recognition.gaps_may_be_choke();
        let by_user = self.options.server.map(|server| ends.map(|end| server.matches(end)));
        let by_user = by_user.filter(|[a, b]| a != b).map(|[_, second]| usize::from(second));
        self.server_was_found |= by_user.is_some();
        let server =
            by_user.or(by_header).unwrap_or_else(|| ends::server(ends, &packets, &self.table));
        let (mut conversation, signs) = Conversation::new(recognition, &sample, server);
        let here = match self.options.captured_at {
            Some(Role::Server) => server,
            Some(Role::Client) => 1 - server,
            None => ends::capturing(ends, &packets, &self.table, server, &signs),
        };
        let role = if here == server { Role::Server } else { Role::Client };
        let name = format!("{} -> {}", ends[1 - server], ends[server]);
        if packets.len() > self.advice.0 {
            let is_one_way = packets.iter().all(|held| held.side == first.side);
            let advice = if is_one_way && by_user.or(by_header).is_none() {
                Some(format!(
                    "{name} has packets in one direction only, so its ends may be swapped: \
                     capture both, or give --server and --captured-at"
                ))
            } else {
                remark.map(|remark| format!("{name} {remark}"))
            };
            self.advice = (packets.len(), advice);
        }
        let info = ConnectionInfo::new(role, name)
            .udp(ends[1 - here])
            .with_passive(true)
            .with_gaps_may_be_choke(gaps_may_be_choke && role == Role::Client);
        let id = self.announce(first.time, info);
        conversation.begin(first.time, id, role, &mut self.output);
        State::Open(id, conversation)
    }

    fn announce(&mut self, time: Micros, info: ConnectionInfo) -> ConnectionId {
        let id = ConnectionId(self.next_id);
        self.next_id += 1;
        self.open += 1;
        self.output.sink.event(&Event::new(time, id, EventKind::Open(info)));
        self.output.sink.event(&Event::new(time, id, EventKind::Tier(Tier::Packets)));
        id
    }

    fn close_idlest(&mut self, time: Micros) {
        for id in self.table.remove_idlest(RESERVED / 2) {
            self.open -= 1;
            self.output.sink.event(&Event::new(
                time,
                id,
                EventKind::Close { reason: "idle".to_owned() },
            ));
        }
    }
}

/// Adds the hashes of as much of the payload as was captured.
fn with_hashes(packet: Packet, payload: &[u8]) -> Packet {
    let hash = |bytes: usize| payload.get(..bytes).map(|part| XxHash64::oneshot(0, part));
    let bytes = packet.bytes as usize;
    let head_hash = hash(bytes.min(Packet::HEAD_BYTES)).map(|hash| hash as u32);
    packet.with_content_hash(hash(bytes)).with_head_hash(head_hash)
}

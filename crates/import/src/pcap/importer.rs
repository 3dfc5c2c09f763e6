//! Sorts datagrams into conversations, and opens a connection for each.

use std::net::SocketAddr;

use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Micros, Packet, ReadReport, Role,
    Sink, Tier, limits,
};
use twox_hash::XxHash64;

use super::connection::Connection;
use super::ends;
use super::fragments::{DatagramId, Fragments};
use super::loading::Loading;
use super::lookahead::{Head, Held, Lookahead};
use super::network::Datagram;
use super::protocol::{self, Protocol};
use super::table::{State, Table};
use crate::Options;

const OTHER: &str = "(other)";
/// A conversation with this many packets in the lookahead may be a game.
const BUSY_PACKETS: usize = 50;
/// The connections that are kept for busy conversations, so that a scan cannot crowd a game out.
const RESERVED: usize = 4_096;

pub(super) struct Importer<'a> {
    options: &'a Options,
    sink: &'a mut dyn Sink,
    wants_hashes: bool,
    pub fragments: Fragments,
    lookahead: Lookahead,
    table: Table,
    next_id: u32,
    open: usize,
    other: Option<ConnectionId>,
    server_was_found: bool,
    /// What there is to say of the busiest conversation's numbers, and how busy it is.
    advice: (usize, Option<String>),
}

impl<'a> Importer<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn Sink) -> Self {
        Self {
            options,
            wants_hashes: sink.wants_contents(),
            sink,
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
        self.sink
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
        let hashed = self.wants_hashes && payload.len() == usize::from(bytes);
        let held = Held {
            time,
            content_hash: hashed.then(|| XxHash64::oneshot(0, payload)),
            head_hash: (payload.get(..usize::from(bytes).min(Packet::HEAD_BYTES)))
                .filter(|_| self.wants_hashes)
                .map(|head| XxHash64::oneshot(0, head) as u32),
            slot,
            side,
            bytes,
            hop_limit: datagram.hop_limit,
            outgoing: datagram.outgoing,
            counter: self.options.sequence.and_then(|field| field.read(payload)),
            fragmented: piece.map(|piece| piece.of.number),
            head: Head::of(payload),
        };
        let conversation = self.table.get(slot);
        conversation.last_held = Some(self.lookahead.push(held, conversation.last_held));
        conversation.last_time = time;
        conversation.held += 1;
    }

    pub fn finish(mut self, report: &mut ReadReport) {
        while let Some(&held) = self.lookahead.oldest().filter(|_| !self.sink.is_done()) {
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
        self.lookahead.release_oldest();
        let conversation = self.table.get(held.slot);
        conversation.held -= 1;
        let [from, to] =
            [held.side, 1 - held.side].map(|side| conversation.ends[usize::from(side)]);
        let id = held.fragmented.map(|number| DatagramId { from: from.ip(), to: to.ip(), number });
        let whole = !id.is_some_and(|id| self.fragments.lacks_a_piece(id));
        if let State::Open(connection) = &mut conversation.state {
            return connection.packet(held, whole, self.sink);
        }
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
        self.sink.event(&Event::new(held.time, other, EventKind::Packet(packet)));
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

        let packets = self.lookahead.oldest_conversation();
        let (protocol, by_header) = Protocol::recognise(&packets, self.options.sequence);
        let by_user = self.options.server.map(|server| ends.map(|end| server.matches(end)));
        let by_user = by_user.filter(|[a, b]| a != b).map(|[_, second]| usize::from(second));
        self.server_was_found |= by_user.is_some();
        let server =
            by_user.or(by_header).unwrap_or_else(|| ends::server(ends, &packets, &self.table));
        let here = match self.options.captured_at {
            Some(Role::Server) => server,
            Some(Role::Client) => 1 - server,
            None => {
                let sequences = protocol.preview(&packets, server);
                ends::capturing(ends, &packets, &self.table, server, &sequences)
            }
        };
        let role = if here == server { Role::Server } else { Role::Client };
        let name = format!("{} -> {}", ends[1 - server], ends[server]);
        if packets.len() > self.advice.0 {
            let is_one_way = packets.iter().all(|held| held.side == first.side);
            let advice = if is_one_way && by_user.is_none() {
                Some(format!(
                    "{name} has packets in one direction only, so its ends may be swapped: \
                     capture both, or give --server and --captured-at"
                ))
            } else {
                advise(&name, &protocol, &packets, 1 - here)
            };
            self.advice = (packets.len(), advice);
        }
        let by_client = packets.iter().filter(|held| usize::from(held.side) != server);
        let loads =
            !protocol.shows_handshakes() && Loading::shows_in(by_client.map(|held| held.time));

        let id = self.announce(
            first.time,
            ConnectionInfo::new(role, name).udp(ends[1 - here]).with_passive(true),
        );
        let loading = loads.then(|| Loading::new(first.time));
        let server_side = server as u8;
        State::Open(Connection { id, role, server_side, protocol, loading, request: None })
    }

    fn announce(&mut self, time: Micros, info: ConnectionInfo) -> ConnectionId {
        let id = ConnectionId(self.next_id);
        self.next_id += 1;
        self.open += 1;
        self.sink.event(&Event::new(time, id, EventKind::Open(info)));
        self.sink.event(&Event::new(time, id, EventKind::Tier(Tier::Packets)));
        id
    }

    fn close_idlest(&mut self, time: Micros) {
        for id in self.table.remove_idlest(RESERVED / 2) {
            self.open -= 1;
            self.sink.event(&Event::new(time, id, EventKind::Close { reason: "idle".to_owned() }));
        }
    }
}

/// How to get sequence numbers for the packets that come from the `remote` side, if they have none.
fn advise(name: &str, protocol: &Protocol, packets: &[&Held], remote: usize) -> Option<String> {
    let suggestion = || protocol::suggest(packets, remote as u8);
    match protocol {
        Protocol::Unknown => suggestion().map(|field| {
            format!(
                "{name} has no known sequence number. If the counter at byte {} numbers packets, \
                 and not ticks, `--sequence {field}` measures loss",
                field.offset
            )
        }),
        Protocol::Counter(field, counts) if !counts[remote] => {
            let instead = suggestion().map(|field| format!("; {field} does")).unwrap_or_default();
            Some(format!("{field} does not count in the packets that {name} received{instead}"))
        }
        _ => None,
    }
}

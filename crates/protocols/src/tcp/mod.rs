//! A TCP connection's segments as events, with the WebSocket messages or TLS records in them.
//! `docs/pcap.md` says what each figure means.
//!
//! A segment comes as a [`Datagram`] whose `payload` begins with TCP's header, and whose `bytes` are
//! those of the data alone.

mod flight;
mod flow;
mod frame;
mod framing;
mod holes;
mod nagle;
mod segment;
mod tls;
mod websocket;

use tickscope_model::settings::names;
use tickscope_model::{
    ConnectionId, Direction, Discard, Event, EventKind, Gap, Micros, Packet, Purpose, Role,
};

use self::flow::{Findings, Flow};
use self::framing::{Describer, Layer};
use self::segment::{ACK, FIN, RST, SMALL_BYTES, SYN, Segment};
use crate::{Datagram, Output, Signs};

/// Reads the segments of one TCP connection.
pub struct TcpConnection {
    id: ConnectionId,
    server: usize,
    protocol: &'static str,
    /// By side.
    flows: [Flow; 2],
    findings: Findings,
    /// The sequence number of the SYN that began it.
    opening: Option<u32>,
    /// Whether each side's last segment was full.
    was_full: [bool; 2],
    has_finished: [bool; 2],
    is_closed: bool,
    gaps: u64,
}

impl TcpConnection {
    /// The segments by which a connection is known: some seconds of play.
    pub const SAMPLE_SEGMENTS: usize = 400;

    /// The server's side, if the handshake or the layer above shows it.
    pub fn server(sample: &[Datagram]) -> Option<usize> {
        let segments = segments(sample);
        let by_handshake = segments.iter().find(|segment| segment.has(SYN));
        by_handshake
            .map(|syn| if syn.has(ACK) { syn.side } else { 1 - syn.side })
            .or_else(|| websocket::recognise(&segments))
            .or_else(|| tls::client(&segments).map(|client| 1 - client))
    }

    /// Prepares to read from the first segment of `sample`, whose server is on the side `server`.
    pub fn new(sample: &[Datagram], server: usize) -> (Self, Signs) {
        let mut trial = Self::with_layers(server, "tcp", [Layer::Unknown; 2]);
        let mut discard = Discard;
        let mut output = Output::new(&mut discard);
        for datagram in sample.iter().take(Self::SAMPLE_SEGMENTS) {
            let packet = Packet::new(trial.direction(datagram.side), 0);
            trial.read(datagram, &mut std::iter::empty(), packet, &mut output);
        }
        let round_trips = trial.flows.map(|flow| Vec::from_iter(flow.flight.least_round_trip));

        let segments = segments(sample);
        let connection = if let Some(unmasked) = websocket::recognise(&segments) {
            let layers = [0, 1].map(|side| Layer::WebSocket { from_client: side != unmasked });
            Self::with_layers(server, "websocket", layers)
        } else if tls::recognise(&segments) {
            Self::with_layers(server, "tls", [Layer::Tls; 2])
        } else {
            Self::with_layers(server, "tcp", [Layer::Unknown; 2])
        };
        (connection, Signs { round_trips, ..Signs::default() })
    }

    fn with_layers(server: usize, protocol: &'static str, layers: [Layer; 2]) -> Self {
        Self {
            id: ConnectionId(0),
            server,
            protocol,
            flows: [0, 1].map(|side| Flow::new(direction(side, server), layers[side])),
            findings: Findings::default(),
            opening: None,
            was_full: [false; 2],
            has_finished: [false; 2],
            is_closed: false,
            gaps: 0,
        }
    }

    /// Call it after the connection's `Open` event. `role` is the end at which the capture was made.
    pub fn begin(&mut self, time: Micros, id: ConnectionId, role: Role, output: &mut Output) {
        self.id = id;
        self.flows[if role == Role::Server { self.server } else { 1 - self.server }].is_own = true;
        let (name, value) = (names::PROTOCOL.to_owned(), self.protocol.to_owned());
        output.sink.event(&Event::new(time, id, EventKind::Setting { name, value }));
    }

    /// The way in which a side's segments travel.
    pub fn direction(&self, side: usize) -> Direction {
        direction(side, self.server)
    }

    /// The times so far that an ack covered data which the capture lacks.
    pub fn gaps(&self) -> u64 {
        self.gaps
    }

    /// Whether the segment opens another connection between the same ports, once this one has begun.
    pub fn is_replaced_by(&self, datagram: &Datagram) -> bool {
        let opens =
            |syn: Segment| syn.has(SYN) && !syn.has(ACK) && self.opening != Some(syn.sequence);
        Segment::parse(datagram).is_some_and(opens)
    }

    /// Writes the events of a segment. `packet` has what the caller knows of it, and `later` gives as
    /// many of the connection's next segments as are at hand.
    #[inline]
    pub fn read<'d>(
        &mut self,
        datagram: &Datagram,
        later: &mut dyn Iterator<Item = Datagram<'d>>,
        mut packet: Packet,
        output: &mut Output,
    ) {
        let Some(segment) = Segment::parse(datagram) else {
            return output.sink.event(&Event::new(
                datagram.time,
                self.id,
                EventKind::Packet(packet),
            ));
        };
        let Segment { time, side, .. } = segment;
        if segment.has(SYN) && !segment.has(ACK) {
            self.opening = Some(segment.sequence);
        }
        let [first, second] = &mut self.flows;
        let (flow, other) = if side == 0 { (first, second) } else { (second, first) };
        if segment.has(ACK) && !segment.has(RST) {
            other.acknowledge(&segment, &mut self.findings);
        }
        output.description.clear();
        let describer = &mut Describer { output, time, connection: self.id, side, purpose: None };
        let to_sender = other.flight.least_round_trip;
        flow.send(&segment, to_sender, later, describer, &mut packet, &mut self.findings);
        output.describe(&mut packet, &Datagram { payload: segment.data, ..*datagram }, false);
        // Offloading cuts a long write up differently at each end, and its pieces would seem lost.
        let is_full = segment.bytes >= SMALL_BYTES;
        let follows_full = std::mem::replace(&mut self.was_full[side], is_full);
        packet.content_hash = (!is_full && !follows_full).then(|| segment.fingerprint());
        packet.setup = packet.purpose == Some(Purpose::Handshake);

        let mut emit = |kind| output.sink.event(&Event::new(time, self.id, kind));
        if let Some(since) = self.findings.gap_since.take() {
            self.gaps += 1;
            emit(EventKind::Gap(Gap { since, records: None }));
        }
        emit(EventKind::Packet(packet));
        self.findings.events.drain(..).for_each(emit);

        self.has_finished[side] |= segment.has(FIN);
        let end = if side == self.server { "server" } else { "client" };
        if segment.has(RST) {
            self.close(time, &format!("reset by the {end}"), output);
        } else if segment.has(FIN) && self.has_finished[1 - side] {
            let first = if side == self.server { "client" } else { "server" };
            self.close(time, &format!("closed by the {first}"), output);
        }
    }

    /// Reports what is still going on when the capture ends.
    pub fn finish(&mut self, time: Micros, output: &mut Output) {
        if self.is_closed {
            return;
        }
        self.flows.iter_mut().for_each(|flow| flow.open_window(time, &mut self.findings));
        for kind in self.findings.events.drain(..) {
            output.sink.event(&Event::new(time, self.id, kind));
        }
    }

    /// Writes the connection's `Close` event, unless that has been done.
    pub fn close(&mut self, time: Micros, reason: &str, output: &mut Output) {
        self.finish(time, output);
        if !std::mem::replace(&mut self.is_closed, true) {
            let close = EventKind::Close { reason: reason.to_owned() };
            output.sink.event(&Event::new(time, self.id, close));
        }
    }
}

fn direction(side: usize, server: usize) -> Direction {
    if side == server { Direction::Down } else { Direction::Up }
}

fn segments<'d>(sample: &[Datagram<'d>]) -> Vec<Segment<'d>> {
    sample.iter().take(TcpConnection::SAMPLE_SEGMENTS).filter_map(Segment::parse).collect()
}

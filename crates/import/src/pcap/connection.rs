//! One conversation, once it is judged: its datagrams as packets.

use tickscope_model::{
    ConnectionId, Direction, Event, EventKind, Figure, Micros, Packet, Role, Sample, Sink,
};

use super::loading::Loading;
use super::lookahead::Held;
use super::protocol::{Meaning, Protocol};

pub(super) struct Connection {
    pub id: ConnectionId,
    pub role: Role,
    pub server_side: u8,
    pub protocol: Protocol,
    pub loading: Option<Loading>,
    /// When the client last asked to connect, and whether it had to ask more than once.
    pub request: Option<(Micros, bool)>,
}

impl Connection {
    /// Writes a datagram's events. One that is not `whole` was seen, but its number never arrived.
    #[inline]
    pub fn packet(&mut self, held: &Held, whole: bool, sink: &mut dyn Sink) {
        let direction = if held.side == self.server_side { Direction::Down } else { Direction::Up };
        let mut packet = Packet::new(direction, held.bytes.into());
        packet.content_hash = held.content_hash;
        packet.head_hash = held.head_hash;
        let meaning =
            if whole { self.protocol.read(held, &mut packet) } else { Meaning::Play(None) };
        let round_trip = match meaning {
            Meaning::Play(round_trip) => {
                let by_client = direction == Direction::Up;
                self.loading.take_if(|loading| by_client && loading.ends_with(held.time));
                round_trip.filter(|_| direction == self.role.receives())
            }
            Meaning::Request => {
                self.loading = Some(Loading::new(held.time));
                self.request = Some((held.time, self.request.is_some()));
                None
            }
            Meaning::Connectionless if direction == Direction::Down => {
                let sure = |&(_, repeated): &(Micros, bool)| !repeated && self.role == Role::Client;
                self.request.take().filter(sure).map(|(asked, _)| held.time - asked)
            }
            Meaning::Connectionless => None,
        };
        packet.setup = self.loading.is_some() || !matches!(meaning, Meaning::Play(_));
        sink.event(&Event::new(held.time, self.id, EventKind::Packet(packet)));
        if let Some(round_trip) = round_trip.filter(|&time| time >= Micros::ZERO) {
            let sample = Sample { figure: Figure::Rtt, value: round_trip.as_millis_f64() };
            sink.event(&Event::new(held.time, self.id, EventKind::Sample(sample)));
        }
    }
}

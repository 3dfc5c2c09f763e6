//! What became of each packet.

use tickscope_model::{Direction, Micros, Sequence};

use super::align::{Alignment, ends, key};
use super::end::Track;

/// One packet, from the end that sent it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Journey {
    /// Where it is in the sender's recording.
    pub origin: Place,
    /// When it left, on the client's clock.
    pub sent: Micros,
    /// Its sequence number.
    pub sequence: Option<Sequence>,
    /// Its UDP payload.
    pub bytes: u32,
    /// It is part of connecting or loading.
    pub setup: bool,
    /// What became of it.
    pub fate: PacketFate,
}

/// Finds a packet in one end's recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The time of its event, on that end's own clock.
    pub time: Micros,
    /// How many packets of its connection and direction come before it.
    pub index: u32,
}

/// What the receiver's recording says of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PacketFate {
    /// It came.
    #[non_exhaustive]
    Arrived {
        /// From leaving to reaching the receiver's socket, for its first copy.
        delay: Micros,
        /// Where that copy is in the receiver's recording.
        place: Place,
        /// How many copies came.
        copies: u16,
        /// A packet that left after it came before it.
        overtaken: bool,
    },
    /// It never came, though the receiver was recording.
    Lost,
    /// The receiver was not recording when it would have come, or it has nothing to be known by.
    Unknown,
}

impl Journey {
    /// How long it took, if it arrived.
    pub fn delay(&self) -> Option<Micros> {
        if let PacketFate::Arrived { delay, .. } = self.fate { Some(delay) } else { None }
    }
}

pub(super) fn journeys(
    client: &Track,
    server: &Track,
    direction: Direction,
    alignment: &Alignment,
) -> Vec<Journey> {
    let ([sender, receiver], clock) = (ends(client, server, direction), &alignment.clock);
    let is_down = direction == Direction::Down;
    let on_clients_clock = |time, of_server| if of_server { clock.to_client(time) } else { time };
    let sent = sender.packets(direction);
    let journeys = sent.iter().zip(0..).map(|(packet, index)| Journey {
        origin: Place { time: packet.time, index },
        sent: on_clients_clock(packet.wire_time(), is_down),
        sequence: packet.sequence,
        bytes: packet.bytes,
        setup: packet.setup,
        fate: PacketFate::Unknown,
    });
    let mut journeys: Vec<_> = journeys.collect();

    let mut newest = 0;
    let arrivals = receiver.packets(direction).iter().zip(&alignment.origins[direction.index()]);
    for ((packet, origin), index) in arrivals.zip(0..) {
        let Some(origin) = *origin else { continue };
        let journey = &mut journeys[origin as usize];
        if let PacketFate::Arrived { copies, .. } = &mut journey.fate {
            *copies = copies.saturating_add(1);
            continue;
        }
        journey.fate = PacketFate::Arrived {
            delay: on_clients_clock(packet.wire_time(), !is_down) - journey.sent,
            place: Place { time: packet.time, index },
            copies: 1,
            overtaken: origin < newest,
        };
        newest = newest.max(origin);
    }

    // When each would have been read, at the earliest and at the latest.
    let read_after = |journey: &Journey| match journey.fate {
        PacketFate::Arrived { place, .. } => {
            Some(on_clients_clock(place.time, !is_down) - journey.sent)
        }
        _ => None,
    };
    let delays = journeys.iter().filter_map(read_after);
    let Some((least, most)) = delays.clone().min().zip(delays.max()) else { return journeys };
    let first = journeys.iter().position(|journey| journey.delay().is_some()).unwrap_or(0);
    for (index, (journey, packet)) in journeys.iter_mut().zip(sent).enumerate() {
        let due = [least, most].map(|delay| journey.sent + delay);
        let [from, to] = due.map(|time| if is_down { time } else { clock.to_server(time) });
        let watched = (first..newest as usize).contains(&index) || receiver.spans(from, to);
        let known = key(packet, alignment.by_content).is_some();
        if journey.fate == PacketFate::Unknown && known && watched && !receiver.is_blind(from, to) {
            journey.fate = PacketFate::Lost;
        }
    }
    journeys
}

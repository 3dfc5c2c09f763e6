//! The text packets with which Quake's descendants connect, and answer server browsers.

use tickscope_model::{Direction, Purpose, Sequence};

use crate::Datagram;
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

/// This in place of a sequence number marks a packet outside the channel.
const MARK: &[u8] = &[0xff; 4];

pub(crate) fn is_connectionless(datagram: &Datagram) -> bool {
    datagram.payload.starts_with(MARK)
}

/// The datagrams of one side's channel.
pub(crate) fn in_channel<'s, 'd>(
    sample: &'s [Datagram<'d>],
    side: usize,
) -> impl Iterator<Item = &'s Datagram<'d>> + Clone {
    sample.iter().filter(move |datagram| datagram.side == side && !is_connectionless(datagram))
}

/// Reads the datagram if it is connectionless. `requests` are how a client's requests to connect begin.
/// The server answers those at once, which gives a round trip.
pub(crate) fn read(datagram: &Datagram, requests: &[&[u8]], reading: &mut Reading) -> bool {
    let Some(text) = datagram.payload.strip_prefix(MARK) else { return false };
    let zero = Sequence::from(0u8);
    if reading.direction() == Direction::Down {
        reading.ack(Ack::new(Space::HANDSHAKE, zero, Proof::Newest));
    } else if requests.iter().any(|request| text.starts_with(request)) {
        reading.connects();
        reading.question(Space::HANDSHAKE, zero);
    }
    reading.purpose(Purpose::Message);
    reading.outside_play();
    reading.spans.bytes(Name::message("connectionless"), datagram.bytes, Part::Control);
    true
}

//! netcode.io 1.0x, on which yojimbo, renet and lightyear connect.
//!
//! ```text
//! u8   bytes in the number (4 bits), kind (4)
//!      the datagram's number, little-endian, without leading zeros
//!      the encrypted body
//! 16 B authentication tag
//! ```
//!
//! A request to connect is a 0, the protocol's name and a token. All acks are in the encrypted body, so
//! only the handshake gives a round trip, and the loss of sent packets cannot be seen.

use tickscope_model::Purpose;

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};
use crate::dissector::{Candidate, Dissector, counts_by_one, share};
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

const TAG_BYTES: usize = 16;
/// One byte in 256 of ciphertext is 0, and far more of a game's plain data.
const MOST_SHARE_ZERO: f64 = 0.03;
const RESPONSE: Space = Space(0);

#[derive(Clone)]
struct Netcode;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Request,
    Denied,
    Challenge,
    Response,
    KeepAlive,
    Payload,
    Disconnect,
}

struct Header<'a> {
    prefix: u8,
    kind: Kind,
    number: u64,
    /// With its tag.
    body: Bytes<'a>,
}

impl Header<'_> {
    /// The server numbers its challenges for all clients together, and the client's requests use up
    /// numbers without showing them.
    fn counts(&self) -> bool {
        matches!(self.kind, Kind::KeepAlive | Kind::Payload | Kind::Disconnect)
    }
}

pub(crate) fn recognise(sample: &[Datagram]) -> Candidate {
    let parsed = || sample.iter().filter_map(|each| Some((each.side, parse(each).ok()?)));
    let server = parsed().find_map(|(side, header)| match header.kind {
        Kind::Request | Kind::Response => Some(1 - side),
        Kind::Challenge => Some(side),
        _ => None,
    });
    let counts = |counting: usize| {
        let sent = parsed().filter(|(side, header)| *side == counting && header.counts());
        counts_by_one(sent.map(|(_, header)| header.number as u32))
    };
    let is_encrypted = || {
        let bodies = parsed().flat_map(|(_, header)| header.body.captured().iter().take(TAG_BYTES));
        share(bodies, |&byte| byte == 0) <= MOST_SHARE_ZERO
    };
    let is_proved = parsed().any(|(_, header)| header.kind == Kind::Request)
        || ((counts(0) || counts(1)) && is_encrypted());
    let fit = share(sample, |datagram| is_proved && parse(datagram).is_ok());
    Candidate::new(Netcode, fit, server)
}

#[inline]
fn parse<'a>(datagram: &Datagram<'a>) -> Result<Header<'a>, Stop> {
    let mut body = Bytes::of(datagram);
    let prefix = body.u8()?;
    if prefix == 0 {
        require(&{ body }.array()? == b"NETCODE 1.0")?;
        return Ok(Header { prefix, kind: Kind::Request, number: 0, body });
    }
    let width = prefix >> 4;
    require(width <= 8)?;
    let mut number = 0;
    for place in 0..width {
        number |= u64::from(body.u8()?) << (place * 8);
    }
    require(width <= 1 || number >> ((width - 1) * 8) > 0)?;
    let kind = match (prefix & 0x0f, body.left().checked_sub(TAG_BYTES)) {
        (1, Some(0)) => Kind::Denied,
        (2, Some(308)) => Kind::Challenge,
        (3, Some(308)) => Kind::Response,
        (4, Some(8)) => Kind::KeepAlive,
        (5, Some(_)) => Kind::Payload,
        (6, Some(0)) => Kind::Disconnect,
        _ => return Err(Stop::Malformed),
    };
    Ok(Header { prefix, kind, number, body })
}

impl Dissector for Netcode {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        let header = parse(datagram)?;
        if header.counts() {
            reading.datagram_number((header.number as u32).into());
        } else {
            reading.outside_play();
        }
        let answer = |space| Ack::new(space, 0u8.into(), Proof::Newest);
        match header.kind {
            Kind::Request => {
                reading.connects();
                reading.question(Space::HANDSHAKE, 0u8.into());
            }
            Kind::Challenge => reading.ack(answer(Space::HANDSHAKE)),
            Kind::Response => reading.question(RESPONSE, 0u8.into()),
            Kind::KeepAlive if header.number == 0 => reading.ack(answer(RESPONSE)),
            _ => {}
        }
        // A payload may be an update or only an ack of the layer above, so its purpose is left open.
        let (name, purpose) = match header.kind {
            Kind::Request => ("request", Some(Purpose::Handshake)),
            Kind::Denied => ("denied", Some(Purpose::Handshake)),
            Kind::Challenge => ("challenge", Some(Purpose::Handshake)),
            Kind::Response => ("response", Some(Purpose::Handshake)),
            Kind::Disconnect => ("disconnect", Some(Purpose::Handshake)),
            Kind::KeepAlive => ("keep alive", Some(Purpose::Ping)),
            Kind::Payload => ("payload", None),
        };
        purpose.inspect(|&purpose| reading.purpose(purpose));

        let spans = &mut reading.spans;
        spans.open(Name::HEADER);
        spans.field("width and kind", 8, header.prefix);
        if header.prefix >> 4 > 0 {
            spans.field("number", u32::from(header.prefix >> 4) * 8, header.number);
        }
        spans.close();
        if purpose.is_some() {
            spans.open(Name::CONTROL);
            spans.bytes(Name::message(name), header.body.left(), Part::Control);
        } else {
            spans.bytes(Name::message(name), header.body.left() - TAG_BYTES, Part::Data);
            spans.bytes(Name::overhead("authentication tag"), TAG_BYTES, Part::Header);
        }
        Ok(())
    }
}

//! The channel of Quake 3 and its descendants. All is little-endian.
//!
//! ```text
//! u32  sequence; the top bit marks a fragment
//! u16  qport, from the client only
//! u32  checksum, in protocol 71 only: challenge ^ (sequence * challenge)
//! u16  offset, u16 length, in a fragment only
//! ```
//!
//! The body, with the ack and the server's time, is under a Huffman code whose table is not free to use.

use tickscope_model::{Direction, Fragment, Purpose};

use crate::Datagram;
use crate::bytes::{Bytes, Stop};
use crate::connectionless::{self, in_channel};
use crate::dissector::{Candidate, Dissector, counts_by_one, share};
use crate::reading::Reading;
use crate::spans::{Name, Part};

const FRAGMENT_BIT: u32 = 1 << 31;
/// A shorter fragment is the last.
const FRAGMENT_BYTES: u16 = 1_300;

#[derive(Clone)]
struct Quake3 {
    has_checksum: bool,
}

fn word(datagram: &Datagram, offset: usize) -> Option<u32> {
    Bytes::whole(datagram.payload.get(offset..)?).u32_le().ok()
}

fn number(datagram: &Datagram) -> Option<u32> {
    word(datagram, 0).map(|first| first & !FRAGMENT_BIT)
}

pub(crate) fn recognise(sample: &[Datagram]) -> Candidate {
    let sides = [0, 1].map(|side| in_channel(sample, side).collect::<Vec<_>>());
    let counts =
        sides.each_ref().map(|sent| counts_by_one(sent.iter().filter_map(|each| number(each))));
    let checked = |side: usize, offset| {
        sides[side].is_empty() || (counts[side] && checksums_fit(&sides[side], offset))
    };
    let by_checksum = (0..2)
        .find(|&server| counts.contains(&true) && checked(server, 4) && checked(1 - server, 6));
    // The qport and the start of the server's id. A server's first two bytes can be constant too.
    let constant = sides.each_ref().map(|sent| {
        share(sent.windows(2), |pair| {
            word(pair[0], 4).is_some_and(|next| word(pair[1], 4) == Some(next))
        })
    });
    let by_qport = (0..2).find(|&server| {
        counts == [true; 2] && constant[1 - server] >= 0.8 && constant[server] < 0.5
    });
    let server = by_checksum.or(by_qport);
    // Without the checksum the header is a bare counter, so any protocol that shows more is preferred.
    let fit = by_checksum.map_or(by_qport.map_or(0.0, |_| 0.85), |_| 1.0);
    let quake3 = Quake3 { has_checksum: by_checksum.is_some() };
    Candidate::new(quake3, fit, server)
}

/// Whether one challenge explains the words at `offset`, from each packet to the next.
fn checksums_fit(sent: &[&Datagram], offset: usize) -> bool {
    let pairs = sent.iter().filter_map(|each| Some((number(each)?, word(each, offset)?)));
    let mut challenge = 0;
    let fitting = share(pairs, |(sequence, checksum)| {
        let fits = challenge != 0 && checksum == challenge ^ sequence.wrapping_mul(challenge);
        if !fits && sequence % 2 == 0 {
            // With an even sequence, each bit of the product depends only on lower bits.
            challenge = (0..32).fold(0, |known: u32, _| checksum ^ sequence.wrapping_mul(known));
        }
        fits
    });
    fitting >= 0.5
}

impl Dissector for Quake3 {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        if connectionless::read(datagram, &[b"getchallenge", b"connect"], reading) {
            return Ok(());
        }
        let by_client = reading.direction() == Direction::Up;
        let mut bytes = Bytes::of(datagram);
        let first = bytes.u32_le()?;
        let is_fragment = first & FRAGMENT_BIT != 0;
        reading.purpose(Purpose::Update);
        if !is_fragment {
            reading.datagram_number(first.into());
        }
        reading.spans.open(Name::HEADER);
        reading.spans.field("sequence", 31, first & !FRAGMENT_BIT);
        reading.spans.field("is fragment", 1, is_fragment);
        if by_client {
            reading.spans.field("qport", 16, bytes.u16_le()?);
        }
        if self.has_checksum {
            reading.spans.field("checksum", 32, bytes.u32_le()?);
        }
        if is_fragment {
            let (offset, length) = (bytes.u16_le()?, bytes.u16_le()?);
            reading.spans.field("fragment offset", 16, offset);
            reading.spans.field("fragment length", 16, length);
            let index = offset / FRAGMENT_BYTES;
            reading.datagram_number((first & !FRAGMENT_BIT).into());
            reading.fragment(Fragment {
                index,
                count: (length < FRAGMENT_BYTES).then_some(index + 1),
            });
        }
        reading.spans.close();
        let body = if by_client { "client message" } else { "server message" };
        reading.spans.bytes(Name::message(body), bytes.left(), Part::Data);
        Ok(())
    }
}

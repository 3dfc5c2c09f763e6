//! The channel of Quake 3 and its descendants. All is little-endian.
//!
//! ```text
//! u32  sequence; the top bit marks a fragment
//! u16  qport, from the client only
//! u32  checksum, in protocol 71 only: challenge ^ (sequence * challenge)
//! u16  offset, u16 length, in a fragment only
//! ```

use tickscope_model::{Direction, Fragment, Packet, Sequence};

use super::{CONNECTIONLESS, Meaning, Restarts, channel_heads, counts_by_one, share, word};
use crate::pcap::lookahead::Held;

const FRAGMENT_BIT: u32 = 1 << 31;
/// A shorter fragment is the last.
const FRAGMENT_BYTES: u16 = 1_300;

#[derive(Clone)]
pub(in crate::pcap) struct Quake {
    has_checksum: bool,
    restarts: [Restarts; 2],
}

impl Quake {
    /// The channel and the side of its server, if these packets are one.
    pub fn recognise(packets: &[&Held]) -> Option<(Self, usize)> {
        let heads = [0, 1].map(|side| channel_heads(packets, side));
        let numbers = |heads: &Vec<&[u8]>| heads.iter().filter_map(|head| number(head)).collect();
        if !heads.iter().all(|heads| counts_by_one(numbers(heads))) {
            return None;
        }
        let found =
            |has_checksum, server| (Self { has_checksum, restarts: Default::default() }, server);
        let checked = |&server: &usize| {
            checksums_fit(&heads[server], 4) && checksums_fit(&heads[1 - server], 6)
        };
        if let Some(server) = (0..2).find(checked) {
            return Some(found(true, server));
        }
        // The qport and the start of the server's id. A server's first two bytes can be constant too.
        let constant = heads.each_ref().map(|heads| {
            share(heads.windows(2), |pair| {
                word(pair[0], 4).is_some_and(|w| word(pair[1], 4) == Some(w))
            })
        });
        let is_server = |&server: &usize| constant[1 - server] >= 0.8 && constant[server] < 0.5;
        (0..2).find(is_server).map(|server| found(false, server))
    }

    #[inline]
    pub fn read(&mut self, head: &[u8], packet: &mut Packet) -> Meaning {
        let Some(first) = word(head, 0) else { return Meaning::Play(None) };
        let by_client = packet.direction == Direction::Up;
        if first == CONNECTIONLESS {
            let asks = |request: &[u8]| head[4..].starts_with(request);
            if by_client && (asks(b"getchallenge") || asks(b"connect")) {
                self.restarts.iter_mut().for_each(Restarts::expect);
                return Meaning::Request;
            }
            return Meaning::Connectionless;
        }
        if first & FRAGMENT_BIT != 0 {
            let at = 4 + 2 * usize::from(by_client) + 4 * usize::from(self.has_checksum);
            let Some(place) = word(head, at) else { return Meaning::Play(None) };
            let (index, length) = (place as u16 / FRAGMENT_BYTES, (place >> 16) as u16);
            let count = (length < FRAGMENT_BYTES).then_some(index + 1);
            packet.fragment = Some(Fragment { index, count });
        }
        let number = self.restarts[packet.direction.index()].carry_on(first & !FRAGMENT_BIT);
        packet.sequence = Some(Sequence::from(number));
        Meaning::Play(None)
    }
}

fn number(head: &[u8]) -> Option<u32> {
    word(head, 0).map(|first| first & !FRAGMENT_BIT)
}

/// Whether one challenge explains the words at `offset`, from each packet to the next.
fn checksums_fit(heads: &[&[u8]], offset: usize) -> bool {
    let pairs = heads.iter().filter_map(|head| Some((number(head)?, word(head, offset)?)));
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

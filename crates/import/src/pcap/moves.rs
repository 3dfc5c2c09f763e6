//! Follows a client whose address changes, as when a NAT forgets it or a phone leaves its Wi-Fi.
//!
//! A new conversation goes on from an old one if both have the same server, the old client has just
//! fallen silent, and the new one's first datagrams continue its count and its constant bytes.

use std::collections::VecDeque;
use std::net::SocketAddr;

use tickscope_model::{ConnectionId, Micros};
use tickscope_protocols::Datagram;

use super::counting::{self, HEADS, Head};

/// Games give a silent peer up after about this long.
const LONGEST_HANDOVER: Micros = Micros::from_secs(5);
const MAX_LEAVING: usize = 64;

/// A busy client that is sending the last datagrams that the lookahead has of it.
pub(super) struct Leaving {
    /// Its connection, and where that is in the table.
    pub id: ConnectionId,
    pub slot: u32,
    pub client: SocketAddr,
    server: SocketAddr,
    heads: Vec<Head>,
    first_time: Micros,
    last_time: Micros,
    /// Its datagrams that are still in the lookahead.
    remaining: u32,
}

#[derive(Default)]
pub(super) struct Moves(VecDeque<Leaving>);

impl Moves {
    /// Notes one of a client's last [`HEADS`] datagrams.
    pub fn note(
        &mut self,
        slot: u32,
        id: ConnectionId,
        [client, server]: [SocketAddr; 2],
        datagram: &Datagram,
        remaining: u32,
    ) {
        let (time, head) = (datagram.time, Head::of(datagram.payload));
        self.0.retain(|leaving| time - leaving.last_time <= LONGEST_HANDOVER);
        let is_same = |leaving: &&mut Leaving| (leaving.id, leaving.client) == (id, client);
        match self.0.iter_mut().find(is_same) {
            Some(leaving) => {
                // More of its datagrams have come since, so it was not leaving then.
                if remaining >= leaving.remaining {
                    leaving.heads.clear();
                    leaving.first_time = time;
                }
                leaving.heads.push(head);
                (leaving.last_time, leaving.remaining) = (time, remaining);
            }
            None => {
                self.0.truncate(MAX_LEAVING - 1);
                let (heads, first_time, last_time) = (vec![head], time, time);
                self.0.push_front(Leaving {
                    id,
                    slot,
                    client,
                    server,
                    heads,
                    first_time,
                    last_time,
                    remaining,
                });
            }
        }
    }

    /// The client that the new conversation between `ends` continues, and the side of its server.
    pub fn take(&mut self, ends: [SocketAddr; 2], sample: &[Datagram]) -> Option<(Leaving, usize)> {
        let server_of = |leaving: &Leaving| ends.iter().position(|&end| end == leaving.server);
        let mut fitting = self.0.iter().enumerate().filter_map(|(index, leaving)| {
            let server = server_of(leaving)?;
            leaving.goes_on_in(sample, 1 - server).then_some((index, server))
        });
        // If it fits two, the count is one that all clients share, such as the server's tick.
        let (index, server) = fitting.next().filter(|_| fitting.next().is_none())?;
        Some((self.0.remove(index)?, server))
    }
}

impl Leaving {
    fn goes_on_in(&self, sample: &[Datagram], client: usize) -> bool {
        /// The datagrams that the old path may deliver after the new one's first.
        const OVERTAKEN: u32 = 2;
        let by_client = sample.iter().filter(|datagram| datagram.side == client).take(HEADS);
        let Some(first) = by_client.clone().next() else { return false };
        let handover = first.time - self.last_time;
        if handover > LONGEST_HANDOVER || self.remaining > OVERTAKEN {
            return false;
        }
        let heads: Vec<_> = by_client.map(|datagram| Head::of(datagram.payload)).collect();
        let interval = (self.last_time - self.first_time).as_secs_f64() / self.heads.len() as f64;
        // Twice what it would have sent meanwhile, and a few for a rate that is uneven.
        let longest_step = 2.0 * handover.as_secs_f64() / interval + 4.0;
        counting::seams(&self.heads, &heads)
            .any(|seam| seam.is_same_sender && (1.0..=longest_step).contains(&f64::from(seam.step)))
    }
}

//! Which end of a conversation is the server, and at which end it was captured. An end is a side,
//! 0 or 1, as in [`Held::side`].

use std::net::{IpAddr, SocketAddr};

use tickscope_model::{Micros, Sequence};
use tickscope_protocols::Signs;

use super::lookahead::Held;
use super::network::Transport;
use super::table::{Neighbours, Shares};

/// Systems hand out ports from here up to sockets that ask for none.
const FIRST_EPHEMERAL_PORT: u16 = 32_768;
/// Fewer packets than this say nothing by their sizes.
const STREAM_PACKETS: usize = 30;

/// A smaller difference between the two ends' times to answer may be that of their programs.
const SHORTEST_PATH: Micros = Micros::from_millis(5);

/// A vote that is closer than this was decided by the weakest signs alone.
const CLEAR_LEAD: f64 = 1.0;

#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub side: usize,
    pub is_sure: bool,
}

impl Guess {
    pub fn sure(side: usize) -> Self {
        Self { side, is_sure: true }
    }
}

/// A client's socket may have many peers too, such as a login server and those that it pings. But it
/// speaks first to all of them, and keeps on with only one.
fn serves_many(shares: Shares) -> bool {
    shares.lasting > 1 || shares.all > 1 && !asks_many(shares)
}

fn asks_many(shares: Shares) -> bool {
    shares.all > 1 && shares.lasting <= 1 && shares.opened >= shares.all - shares.all / 10
}

/// The side of which `holds` is true, if it is of just one.
fn only(holds: impl Fn(usize) -> bool) -> Option<usize> {
    (holds(0) != holds(1)).then(|| usize::from(holds(1)))
}

/// Weighs the signs of a server. None of them is certain, and a port number is among the weakest.
pub(super) fn server(ends: [SocketAddr; 2], packets: &[&Held], neighbours: &Neighbours) -> Guess {
    let sizes = [0, 1].map(|side| Sizes::of(packets, side));
    let is_stream = sizes.iter().all(|sizes| sizes.count >= STREAM_PACKETS);
    let addressed_first = usize::from(1 - packets[0].side);
    let began_in_capture = packets[0].time > Micros::SECOND;
    let signs = [
        (4.0, only(|side| ends[side].port() < 1_024)),
        (if began_in_capture || !is_stream { 3.0 } else { 0.1 }, Some(addressed_first)),
        (2.5, only(|side| serves_many(neighbours.sockets[side]))),
        (1.5, only(|side| asks_many(neighbours.sockets[1 - side]))),
        (2.0, only(|side| is_public(ends[side].ip()))),
        // The world's state changes in size from update to update; a player's input hardly does.
        (2.0, only(|side| is_stream && sizes[side].spread > 2.0 * sizes[1 - side].spread + 0.5)),
        (
            1.5,
            only(|side| sizes[side].mean > 1.5 * sizes[1 - side].mean && sizes[1 - side].count > 0),
        ),
        (1.5, only(|side| ends[side].port() < FIRST_EPHEMERAL_PORT)),
        (0.2, only(|side| ends[side].port() < ends[1 - side].port())),
    ];
    let weight = |side| signs.iter().filter(|sign| sign.1 == Some(side)).map(|s| s.0).sum::<f64>();
    let lead = weight(1) - weight(0);
    Guess { side: usize::from(lead > 0.0), is_sure: lead.abs() >= CLEAR_LEAD }
}

/// The side at which the capture was made, by the surest sign that there is.
pub(super) fn capturing(
    ends: [SocketAddr; 2],
    packets: &[&Held],
    neighbours: &Neighbours,
    server: usize,
    signs: &Signs,
) -> Guess {
    let first_of = |side| packets.iter().find(|packet| usize::from(packet.side) == side);
    let firsts = [first_of(0), first_of(1)];
    let marked = |side: usize| firsts[side].and_then(|packet| packet.outgoing);
    let unrouted = |side: usize| firsts[side].map(|p| matches!(p.hop_limit, 64 | 128 | 255));
    let least = signs.round_trips.each_ref().map(|round_trips| round_trips.iter().min().copied());
    let has_path = |side: usize| Some(least[side]? > least[1 - side]? * 2 + SHORTEST_PATH);
    let damage = signs.sequences.each_ref().map(|sequences| damage(sequences));
    // One player opens several TCP connections, such as for a server's status.
    let is_local_tcp = ends[0].ip() == ends[1].ip() && packets[0].transport == Transport::Tcp;
    let by_signs = only(|side| marked(side) == Some(true))
        .or_else(|| only(|side| unrouted(side).or(unrouted(1 - side).map(|o| !o)) == Some(true)))
        // The capturing host's acks are seen at once, and the other end's only after a round trip.
        .or_else(|| only(|side| has_path(side) == Some(true)))
        // A host's own packets are captured before the path can harm them.
        .or_else(|| only(|side| damage[1 - side] > 4 * damage[side]))
        .or_else(|| only(|side| !is_public(ends[side].ip())))
        .or_else(|| only(|side| neighbours.hosts[side].all > neighbours.hosts[1 - side].all))
        .or_else(|| (serves_many(neighbours.sockets[server]) && !is_local_tcp).then_some(server));
    // With both ends on one machine, either is true.
    by_signs.map_or(Guess { side: 1 - server, is_sure: ends[0].ip() == ends[1].ip() }, Guess::sure)
}

/// The packets that are out of step, and the clumps in which many arrive at once.
fn damage(sequences: &[(Micros, Sequence)]) -> usize {
    const CLUMP: usize = 6;
    let out_of_step = sequences.windows(2).filter(|pair| pair[1].1.since(pair[0].1) != 1);
    let clumps = sequences.windows(CLUMP + 1).filter(|run| {
        let (silence, clump) = (run[1].0 - run[0].0, run[CLUMP].0 - run[1].0);
        silence > Micros::from_millis(100) && silence < Micros::SECOND && clump * 50 < silence
    });
    out_of_step.count() + clumps.count()
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let carrier_nat = v4.to_bits() >> 22 == 0x6440_0000 >> 22;
            !(v4.is_private() || v4.is_loopback() || v4.is_link_local() || carrier_nat)
        }
        IpAddr::V6(v6) => !(v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local()),
    }
}

struct Sizes {
    count: usize,
    mean: f64,
    /// From the 10th percentile to the 90th, which leaves a handshake out.
    spread: f64,
}

impl Sizes {
    fn of(packets: &[&Held], side: u8) -> Self {
        let mut sizes: Vec<_> =
            packets.iter().filter(|p| p.side == side).map(|p| p.bytes).collect();
        sizes.sort_unstable();
        let count = sizes.len();
        let tenth = |tenths: usize| sizes.get(count * tenths / 10).map_or(0.0, |&size| size.into());
        let sum: f64 = sizes.iter().copied().map(f64::from).sum();
        Self { count, mean: sum / count.max(1) as f64, spread: tenth(9) - tenth(1) }
    }
}

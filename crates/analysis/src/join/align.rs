//! Finds, for each packet that one end received, the packet that the other sent.

use rustc_hash::FxHashMap;
use tickscope_model::{Direction, Micros};

use super::clock::Clock;
use super::end::{Trace, Track};

/// A packet's delay may differ from that of those around it by this much.
const REACH: Micros = Micros::from_secs(10);
/// Packets that look alike and left within this time of each other cannot be told apart for sure.
const CONFUSABLE: Micros = Micros::SECOND;
const SAMPLES: usize = 2_000;
const MAX_LOOKALIKES: usize = 256;
/// Of what one end received while the other was recording, this much must be found there.
const LEAST_EXPLAINED: f64 = 0.9;
/// Sequence numbers and sizes agree by chance in a few packets.
const LEAST_BY_NUMBER: usize = 20;
const LEAST_BY_CONTENT: usize = 3;

#[derive(Debug)]
pub(super) struct Alignment {
    /// For each direction and each packet received, the index of the packet sent.
    pub origins: [Vec<Option<u32>>; 2],
    pub clock: Clock,
    pub by_content: bool,
    pub matched: usize,
}

/// What a packet is recognised by.
type Key = (u64, u16);

pub(super) fn key(packet: &Trace, by_content: bool) -> Option<Key> {
    match by_content {
        true => packet.hash.map(|hash| (hash, 0)),
        false => packet.sequence.map(|sequence| (sequence.value(), packet.fragment)),
    }
}

/// The sender and the receiver of what travels in `direction`.
pub(super) fn ends<'a>(
    client: &'a Track,
    server: &'a Track,
    direction: Direction,
) -> [&'a Track; 2] {
    if direction == Direction::Down { [server, client] } else { [client, server] }
}

/// Gives nothing if the two are not the same connection.
pub(super) fn align(client: &Track, server: &Track) -> Option<Alignment> {
    attempt(client, server, true).or_else(|| attempt(client, server, false))
}

fn attempt(client: &Track, server: &Track, by_content: bool) -> Option<Alignment> {
    let ways = Direction::BOTH.map(|direction| {
        let [sender, receiver] = ends(client, server, direction);
        Way::new(sender.packets(direction), receiver.packets(direction), by_content)
    });
    let (offset, anchor) = rough_offset(&ways)?;
    let origins = [ways[0].follow(offset, anchor), ways[1].follow(-offset, anchor - offset)];
    let [down, up] = [0, 1].map(|side| ways[side].sure_times(&origins[side]));
    let clock = Clock::fit(&down, &up)?;

    let (mut matched, mut telling) = (0, false);
    for (direction, (way, origins)) in Direction::BOTH.into_iter().zip(ways.iter().zip(&origins)) {
        let [sender, _] = ends(client, server, direction);
        let on_senders_clock = |time| {
            if direction == Direction::Down { clock.to_server(time) } else { clock.to_client(time) }
        };
        let findable = way.received.iter().zip(origins).filter(|(packet, origin)| {
            let time = on_senders_clock(packet.wire_time());
            let (from, to) = (time - clock.least_rtt().unwrap_or_default() - CONFUSABLE, time);
            let recorded = sender.spans(from, to) && !sender.is_blind(from, to);
            origin.is_some() || recorded && key(packet, by_content).is_some()
        });
        let sizes = way.pairs(origins).map(|(sent, received)| (sent.bytes, received.bytes));
        // A relay may add a header of its own to each packet.
        let growth = commonest(sizes.clone().map(|(sent, got)| i64::from(got) - i64::from(sent)));
        if (growth as f64) < findable.count() as f64 * LEAST_EXPLAINED && !way.sent.is_empty() {
            return None;
        }
        telling |= (commonest(sizes.map(|(sent, _)| sent.into())) as f64) < growth as f64 * 0.8;
        matched += growth;
    }
    // Numbers alone prove little. They must not contradict the contents unless the sizes vouch for them.
    let hashed = |track: &Track| track.packets.iter().flatten().any(|packet| packet.hash.is_some());
    let convincing = match by_content {
        true => matched >= LEAST_BY_CONTENT,
        false => matched >= LEAST_BY_NUMBER && (telling || !(hashed(client) && hashed(server))),
    };
    convincing.then_some(Alignment { origins, clock, by_content, matched })
}

/// How often the commonest value occurs.
fn commonest(values: impl Iterator<Item = i64>) -> usize {
    let mut counts = FxHashMap::<i64, usize>::default();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_values().max().unwrap_or(0)
}

/// The client's time less the server's, to within a delay, that most look-alikes agree on; and a
/// time of the client's at which it holds. A counter that wraps offers one offset for each lap.
fn rough_offset(ways: &[Way; 2]) -> Option<(Micros, Micros)> {
    let mut votes = Vec::new();
    for (way, is_down) in ways.iter().zip([true, false]) {
        for packet in way.received.iter().step_by(way.received.len().div_ceil(SAMPLES).max(1)) {
            let alike = Some(way.alike(packet)).filter(|alike| alike.len() <= MAX_LOOKALIKES);
            for &(_, sent, index) in alike.unwrap_or_default() {
                let (client, server) =
                    if is_down { (packet.wire_time(), sent) } else { (sent, packet.wire_time()) };
                let weight = if way.sent[index as usize].bytes == packet.bytes { 8 } else { 1 };
                votes.push((client - server, client, weight));
            }
        }
    }
    votes.sort_unstable();
    let (mut start, mut weight, mut best) = (0, 0u64, None);
    for (end, vote) in votes.iter().enumerate() {
        weight += vote.2;
        while vote.0 - votes[start].0 > CONFUSABLE {
            weight -= votes[start].2;
            start += 1;
        }
        best = best.max(Some((weight, start.midpoint(end))));
    }
    best.map(|(_, middle)| (votes[middle].0, votes[middle].1))
}

/// One direction's packets.
struct Way<'a> {
    sent: &'a [Trace],
    received: &'a [Trace],
    by_content: bool,
    /// Each sent packet's key, time and index, in that order.
    index: Vec<(Key, Micros, u32)>,
}

impl<'a> Way<'a> {
    fn new(sent: &'a [Trace], received: &'a [Trace], by_content: bool) -> Self {
        let entry =
            |(packet, at): (&Trace, u32)| Some((key(packet, by_content)?, packet.wire_time(), at));
        let mut index: Vec<_> = sent.iter().zip(0..).filter_map(entry).collect();
        index.sort_unstable();
        Self { sent, received, by_content, index }
    }

    fn alike(&self, packet: &Trace) -> &[(Key, Micros, u32)] {
        let Some(key) = key(packet, self.by_content) else { return &[] };
        let from = &self.index[self.index.partition_point(|entry| entry.0 < key)..];
        &from[..from.partition_point(|entry| entry.0 == key)]
    }

    /// Works outwards from the receiver's time `anchor`, at which a packet is received about
    /// `offset` after it is sent, and follows that offset as the clocks drift.
    fn follow(&self, offset: Micros, anchor: Micros) -> Vec<Option<u32>> {
        let (mut origins, mut taken) =
            (vec![None; self.received.len()], vec![false; self.sent.len()]);
        let middle = self.received.partition_point(|packet| packet.time < anchor);
        let mut walk = |indices: &mut dyn Iterator<Item = usize>| {
            let mut offset = offset;
            for at in indices {
                let (time, alike) = (self.received[at].wire_time(), self.alike(&self.received[at]));
                let next = alike.partition_point(|entry| entry.1 < time - offset);
                let near = &alike[next.saturating_sub(2)..alike.len().min(next + 2)];
                // A copy goes to a packet that has not yet arrived, if one is near.
                let cost = |&&(_, sent, index): &&(Key, Micros, u32)| {
                    (time - offset - sent).abs() + CONFUSABLE * taken[index as usize].into()
                };
                if let Some(&(_, sent, index)) = near.iter().min_by_key(cost)
                    && (time - offset - sent).abs() <= REACH
                {
                    (origins[at], taken[index as usize]) = (Some(index), true);
                    offset += (time - sent - offset) / 16;
                }
            }
        };
        walk(&mut (middle..self.received.len()));
        walk(&mut (0..middle).rev());
        origins
    }

    fn pairs(&self, origins: &[Option<u32>]) -> impl Iterator<Item = (&Trace, &Trace)> + Clone {
        let pair = |(received, origin): (_, &Option<u32>)| {
            Some((&self.sent[(*origin)? as usize], received))
        };
        self.received.iter().zip(origins).filter_map(pair)
    }

    /// When each packet left and arrived that cannot have been taken for another.
    fn sure_times(&self, origins: &[Option<u32>]) -> Vec<(Micros, Micros)> {
        let sure = self.pairs(origins).filter(|(sent, _)| {
            let (alike, time) = (self.alike(sent), sent.wire_time());
            let near = &alike[alike.partition_point(|entry| entry.1 < time - CONFUSABLE)..];
            near.get(1).is_none_or(|entry| entry.1 > time + CONFUSABLE)
        });
        sure.map(|(sent, received)| (sent.wire_time(), received.wire_time())).collect()
    }
}

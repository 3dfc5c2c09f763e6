//! Looks for a sample of one end's packets at the other, to learn which connections may be the same
//! and roughly how their clocks differ.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_model::{Direction, Micros};

use super::clock::GREATEST_DRIFT;
use super::end::{Side, Trace};
use super::matcher::{CONFUSABLE, Flow, REACH};

/// The packets of each direction of a connection that are looked for at the other end.
const SAMPLES: usize = 256;
/// Many connections share this many samples, which bounds memory.
const ALL_SAMPLES: usize = 65_536;
/// A clue that more connections share than this tells nothing.
const MAX_SHARERS: usize = 64;
/// A packet that has more look-alikes than this says nothing of the clocks.
const MAX_LOOKALIKES: usize = 256;
/// The most partners that are tried for a connection.
const CANDIDATES: usize = 4;

/// About `wanted` packets from all over, and some more from the start and the end, since two
/// recordings that barely overlap do so there.
fn sample(side: Side, direction: Direction, wanted: usize) -> impl Iterator<Item = Trace> {
    let (count, edge) = (side.count(direction), wanted / 4);
    let step = count.div_ceil(wanted).max(1);
    side.packets(direction).filter(move |packet| {
        packet.index.is_multiple_of(step) || packet.index < edge || packet.index + edge >= count
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Content(u32),
    HeadAndSize(u32, u32),
    NumberAndSize(u64, u32),
    Number(u64),
}

impl Clue {
    fn all(packet: Trace, by_content: bool) -> impl Iterator<Item = Self> {
        let number = packet.sequence.map(|sequence| sequence.value());
        let clues = match by_content {
            true => [
                packet.content.map(Self::Content),
                packet.head.map(|head| Self::HeadAndSize(head, packet.bytes)),
            ],
            false => [
                number.map(|number| Self::NumberAndSize(number, packet.bytes)),
                number.map(Self::Number),
            ],
        };
        clues.into_iter().flatten()
    }

    /// Nearly any two connections have numbers in common, so those only break ties.
    fn weight(self) -> u64 {
        if matches!(self, Self::Number(_)) { 1 } else { 100 }
    }
}

/// Pairs of one of `sampled` and one of `scanned` that have packets in common, the likeliest first.
pub(super) fn likely_pairs<'a>(
    sampled: &[Side<'a>],
    scanned: &[Side<'a>],
    by_content: bool,
) -> Vec<[Side<'a>; 2]> {
    let wanted = (ALL_SAMPLES / (2 * sampled.len() + 1)).clamp(8, SAMPLES);
    let mut sought = FxHashMap::<Clue, Vec<usize>>::default();
    for (place, &side) in sampled.iter().enumerate() {
        let packets = Direction::BOTH.into_iter().flat_map(|way| sample(side, way, wanted));
        for clue in packets.flat_map(|packet| Clue::all(packet, by_content)) {
            let sharers = sought.entry(clue).or_default();
            if sharers.last() != Some(&place) && sharers.len() <= MAX_SHARERS {
                sharers.push(place);
            }
        }
    }
    sought.retain(|_, sharers| sharers.len() <= MAX_SHARERS);

    let mut best = vec![Vec::new(); sampled.len()];
    for (other, &side) in scanned.iter().enumerate().filter(|_| !sought.is_empty()) {
        let packets = Direction::BOTH.into_iter().flat_map(|way| side.packets(way));
        let clues = packets.flat_map(|packet| Clue::all(packet, by_content));
        let mut votes = FxHashMap::<usize, u64>::default();
        for clue in clues.filter(|clue| sought.contains_key(clue)).collect::<FxHashSet<_>>() {
            sought[&clue].iter().for_each(|&one| *votes.entry(one).or_default() += clue.weight());
        }
        for (one, votes) in votes {
            best[one].push((Reverse(votes), one, other));
            best[one].sort_unstable();
            best[one].truncate(CANDIDATES);
        }
    }
    let mut pairs = best.concat();
    pairs.sort_unstable();
    pairs.into_iter().map(|(_, one, other)| [sampled[one], scanned[other]]).collect()
}

/// A packet at one end, and one at the other that looks like it.
#[derive(Clone, Copy)]
struct Vote {
    direction: Direction,
    /// The client's time less the server's.
    offset: Micros,
    client_time: Micros,
    weight: f64,
    /// Nothing else looks like it.
    is_alone: bool,
}

fn votes(flow: Flow) -> Vec<Vote> {
    let Flow { sender, receiver, direction, keys } = flow;
    let samples_sender = sender.count(direction) <= receiver.count(direction);
    let [sampled, scanned] = if samples_sender { [sender, receiver] } else { [receiver, sender] };
    // For each key, the sampled packet and the times and sizes of its look-alikes.
    let mut sought = FxHashMap::<_, (Trace, Vec<(Micros, u32)>)>::default();
    for packet in sample(sampled, direction, SAMPLES) {
        if let Some(key) = keys.of(&packet) {
            sought.entry(key).or_insert((packet, Vec::new()));
        }
    }
    for packet in scanned.packets(direction) {
        if let Some((_, alike)) = keys.of(&packet).and_then(|key| sought.get_mut(&key))
            && alike.len() <= MAX_LOOKALIKES
        {
            alike.push((packet.wire_time, packet.bytes));
        }
    }
    let mut votes = Vec::new();
    for (packet, alike) in sought.values().filter(|(_, alike)| alike.len() <= MAX_LOOKALIKES) {
        for &(time, bytes) in alike {
            let samples_client = samples_sender == (direction == Direction::Up);
            let [client_time, server_time] =
                if samples_client { [packet.wire_time, time] } else { [time, packet.wire_time] };
            votes.push(Vote {
                direction,
                offset: client_time - server_time,
                client_time,
                // A counter that wraps offers one offset for each lap, and the sizes tell which.
                weight: if bytes == packet.bytes { 8.0 } else { 1.0 } / alike.len() as f64,
                is_alone: alike.len() == 1,
            });
        }
    }
    votes
}

/// The middle of the weightiest cluster of `votes`, which are in the order of their offsets.
fn consensus(votes: &[Vote]) -> Option<Vote> {
    let (mut start, mut weight, mut best) = (0, 0.0, (0.0, 0..0));
    for (end, vote) in votes.iter().enumerate() {
        weight += vote.weight;
        while vote.offset - votes[start].offset > CONFUSABLE {
            weight -= votes[start].weight;
            start += 1;
        }
        if weight > best.0 {
            best = (weight, start..end + 1);
        }
    }
    let (mut rest, cluster) = (best.0 / 2.0, &votes[best.1]);
    cluster.iter().copied().find(|vote| {
        rest -= vote.weight;
        rest <= 0.0
    })
}

/// For each direction, the receiver's time less the sender's in the first packets that both have.
pub(super) fn first_transits(flows: [Flow; 2]) -> Option<[Micros; 2]> {
    let mut votes = flows.map(votes).concat();
    votes.sort_unstable_by_key(|vote| (vote.offset, vote.client_time));
    let agreed = consensus(&votes)?;
    let [down, up] = Direction::BOTH.map(|direction| {
        let fits = |vote: &Vote, drift: f64| {
            let drifted = (vote.client_time - agreed.client_time).abs().as_secs_f64() * drift;
            let reach = REACH + Micros::from_secs_f64(drifted);
            vote.direction == direction && (vote.offset - agreed.offset).abs() <= reach
        };
        let mut sure = votes.clone();
        sure.retain(|vote| vote.is_alone && fits(vote, GREATEST_DRIFT));
        sure.sort_unstable_by_key(|vote| vote.client_time);
        // The median of a few, in case the very first is a resend whose original went unrecorded.
        sure.truncate(5);
        sure.sort_unstable_by_key(|vote| vote.offset);
        let near: Vec<_> = votes.iter().copied().filter(|vote| fits(vote, 0.0)).collect();
        let first = sure.get(2).copied().or_else(|| consensus(&near));
        first.unwrap_or(agreed).offset
    });
    Some([down, -up])
}

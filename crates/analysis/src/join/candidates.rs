//! Narrows down which connections may be the same, without comparing each with each.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Direction};

use super::end::{End, Trace, Track};

/// The packets of each direction of a connection that are looked for at the other end.
const SAMPLES: usize = 512;
/// A clue that more connections share than this tells nothing.
const MAX_SHARERS: usize = 64;
const CANDIDATES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Content(u64),
    NumberAndSize(Direction, u64, u32),
    Number(Direction, u64),
}

/// What a packet may be known by, each with its weight.
fn clues(direction: Direction, packet: &Trace) -> impl Iterator<Item = (Clue, u64)> {
    let number = packet.sequence.map(|sequence| sequence.value());
    let clues = [
        packet.hash.map(|hash| (Clue::Content(hash), 10_000)),
        number.map(|number| (Clue::NumberAndSize(direction, number, packet.bytes), 100)),
        number.map(|number| (Clue::Number(direction, number), 1)),
    ];
    clues.into_iter().flatten()
}

/// Pairs of a connection of `first` and one of `second`.
pub(super) fn likely_pairs<'a>(first: &'a End, second: &'a End) -> Vec<(&'a Track, &'a Track)> {
    if first.len() > second.len() {
        return likely_pairs(second, first).into_iter().map(|(a, b)| (b, a)).collect();
    }
    let mut sought = FxHashMap::<Clue, Vec<ConnectionId>>::default();
    for (track, direction) in first.tracks.values().flat_map(|it| Direction::BOTH.map(|d| (it, d)))
    {
        let packets = track.packets(direction);
        let samples = packets.iter().step_by(packets.len().div_ceil(SAMPLES).max(1));
        for (clue, _) in samples.flat_map(|packet| clues(direction, packet)) {
            let sharers = sought.entry(clue).or_default();
            if sharers.last() != Some(&track.id) && sharers.len() <= MAX_SHARERS {
                sharers.push(track.id);
            }
        }
    }

    let mut best = FxHashMap::<ConnectionId, Vec<(Reverse<u64>, ConnectionId)>>::default();
    for track in second.tracks.values() {
        let mut found = FxHashMap::default();
        for direction in Direction::BOTH {
            let all = track.packets(direction).iter().flat_map(|packet| clues(direction, packet));
            found.extend(all.filter(|(clue, _)| sought.contains_key(clue)));
        }
        let mut votes = FxHashMap::<ConnectionId, u64>::default();
        for (clue, weight) in found {
            let sharers = Some(&sought[&clue]).filter(|sharers| sharers.len() <= MAX_SHARERS);
            sharers.into_iter().flatten().for_each(|&id| *votes.entry(id).or_default() += weight);
        }
        for (id, votes) in votes {
            let rivals = best.entry(id).or_default();
            rivals.push((Reverse(votes), track.id));
            rivals.sort_unstable();
            rivals.truncate(CANDIDATES);
        }
    }
    let pairs = first.tracks.values().flat_map(|track| {
        let rivals = best.get(&track.id).into_iter().flatten();
        rivals.map(move |(_, id)| (track, &second.tracks[id]))
    });
    pairs.collect()
}

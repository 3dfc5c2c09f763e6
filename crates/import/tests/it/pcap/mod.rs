//! The importer of packet captures.

mod builder;
mod containers;
mod conversations;
mod damage;
mod enet;
mod engines;
mod links;
mod protocols;
mod tcp;
mod truth;

use std::collections::BTreeSet;

use tickscope_model::Direction;

use crate::common::Imported;

/// Sequence accounting that owes nothing to the product's own.
#[derive(Debug, Default, PartialEq)]
struct Counts {
    first: u64,
    last: u64,
    missing: u64,
    duplicates: u64,
    late: u64,
    fragments: u64,
    unnumbered: u64,
}

fn counts(imported: &Imported, direction: Direction) -> Counts {
    let (mut counts, mut seen) = (Counts::default(), BTreeSet::new());
    for packet in imported.packets().filter(|packet| packet.direction == direction) {
        let Some(number) = packet.sequence.map(|sequence| sequence.value()) else {
            counts.unnumbered += 1;
            continue;
        };
        counts.fragments += u64::from(packet.fragment.is_some());
        if !seen.insert((number, packet.fragment.map(|fragment| fragment.index))) {
            counts.duplicates += 1;
        } else if number < counts.last {
            counts.late += 1;
        }
        counts.last = counts.last.max(number);
    }
    let numbers: BTreeSet<_> = seen.iter().map(|&(number, _)| number).collect();
    if let Some(&first) = numbers.first() {
        (counts.first, counts.missing) = (first, counts.last - first + 1 - numbers.len() as u64);
    }
    counts
}

/// For models whose two ends send too much alike to be told apart.
fn at_the_client(file: &[u8]) -> Imported {
    let options = tickscope_import::Options::default()
        .with_server(builder::SERVER.parse().ok())
        .with_captured_at(tickscope_model::Role::Client);
    Imported::with(file, &options)
}

fn totals(imported: &Imported, direction: Option<Direction>) -> (u64, u64) {
    let packets = imported.packets().filter(|p| direction.is_none_or(|way| way == p.direction));
    packets.fold((0, 0), |(count, bytes), packet| (count + 1, bytes + u64::from(packet.bytes)))
}

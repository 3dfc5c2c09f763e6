//! Finds the link in a recording: when each packet left, and how long it took.

mod received;
mod sent;

use tickscope_model::trace::{LinkTrace, Passage};
use tickscope_model::{Direction, Micros, Role};

use super::tape::{Tape, Update};
use crate::join::{Journey, PacketFate, Pair};

/// The link that a connection was played over.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordedLink {
    /// What it did to each packet. The link simulator plays this.
    pub trace: LinkTrace,
    /// What the recording does not show, and what stands in for it. One sentence each.
    pub assumptions: Vec<String>,
    /// For each direction, whether the fates of its packets are known.
    pub(super) shows: [bool; 2],
    pub(super) has_rtt: bool,
}

pub(super) fn of(tape: &Tape) -> RecordedLink {
    if let Some(joined) = &tape.joined {
        return joined.clone();
    }
    let (role, mut assumptions) = (tape.info.role, Vec::new());
    let base = tape.least_rtt.unwrap_or_default() / 2;
    assumptions.push(match tape.least_rtt {
        Some(_) => format!(
            "The quickest packets take half the least round trip each way: {:.1} ms.",
            base.as_millis_f64()
        ),
        None => "The round trip is not recorded, so the quickest packets take no time.".to_owned(),
    });
    let delays = received::delays(tape, base, &mut assumptions);
    let mut paths = [received::passages(tape, &delays), sent::passages(tape, base, &delays)];
    if role == Role::Server {
        paths.reverse();
    }
    let shows = paths.each_ref().map(|path| !path.is_empty());
    let first = Direction::BOTH.iter().filter_map(|&way| tape.updates(way).first());
    let start = first.map(|update| update.time).min().unwrap_or_default();
    for (direction, path) in Direction::BOTH.into_iter().zip(&mut paths) {
        if path.is_empty() {
            path.push(Passage::new(start, Some(base)));
            assumptions.push(format!(
                "The way {direction} is not recorded, so it has no loss and no jitter."
            ));
        }
    }
    let [down, up] = paths;
    RecordedLink {
        trace: LinkTrace::new(down, up),
        assumptions,
        shows,
        has_rtt: tape.least_rtt.is_some(),
    }
}

/// The link of two ends, on the first one's clock, unless their clocks cannot be related.
pub(super) fn joined(pair: &Pair) -> Option<RecordedLink> {
    let passage = |journey: &Journey| {
        let sent = journey.sent;
        let sent = if pair.client_is_first { sent } else { pair.clock.to_server(sent) };
        match journey.fate {
            PacketFate::Arrived { delay, copies, .. } => {
                Some(Passage { sent, delay: Some(delay), duplicated: copies > 1 })
            }
            PacketFate::Lost => Some(Passage::new(sent, None)),
            PacketFate::Unknown => None,
        }
    };
    let [down, up] = Direction::BOTH
        .map(|way| pair.journeys(way).iter().filter(|it| !it.setup).filter_map(passage));
    pair.is_timed().then(|| RecordedLink {
        trace: LinkTrace::new(down, up),
        assumptions: vec!["The quickest packets take as long up as down.".to_owned()],
        shows: [true; 2],
        has_rtt: true,
    })
}

/// An update, as it left its sender.
#[derive(Clone, Copy, Debug)]
pub(super) struct Departure<'a> {
    pub time: Micros,
    pub number: i64,
    pub update: &'a Update,
}

/// The updates of one direction, in the order in which they left.
pub(super) fn departures(tape: &Tape, direction: Direction) -> Vec<Departure<'_>> {
    let (updates, base) = (tape.updates(direction), tape.least_rtt.unwrap_or_default() / 2);
    let was_received = direction == tape.info.role.receives();
    let delays = was_received.then(|| received::delays(tape, base, &mut Vec::new()));
    let mut latest = Micros::MIN;
    let departure = |(number, index): (i64, usize)| {
        let delay = delays.as_ref().map_or(Micros::ZERO, |delays| delays[index]);
        latest = latest.max(updates[index].time - delay);
        Departure { time: latest, number, update: &updates[index] }
    };
    received::in_sending_order(updates).into_iter().map(departure).collect()
}

/// The `count` times that divide the way from one time to another evenly.
pub(super) fn spread(from: Micros, to: Micros, count: i64) -> impl Iterator<Item = Micros> {
    (1..=count).map(move |step| from + (to - from) * step / (count + 1))
}

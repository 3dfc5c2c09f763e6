//! The direction that the recording end received.

use tickscope_model::trace::Passage;
use tickscope_model::{Direction, Micros};

use super::spread;
use crate::replay::rhythm;
use crate::replay::tape::{Tape, Update};
use crate::stats::quantile;

/// Each stretch of this length gives its quickest packet to the estimate of drift.
const STRETCH: Micros = Micros::SECOND;
/// A steeper trend than this is the path's, and not the clocks'.
const GREATEST_DRIFT: f64 = 0.002;
/// A greater change in transit time is a step of either clock.
const CLOCK_STEP: Micros = Micros::from_secs(10);
/// A longer run of losses is stood for by this many.
const LONGEST_RUN: u32 = 64;

/// How long each received update took, where the quickest took `base`.
pub(super) fn delays(tape: &Tape, base: Micros, assumptions: &mut Vec<String>) -> Vec<Micros> {
    let direction = tape.info.role.receives();
    let updates = tape.updates(direction);
    let mut assume = |text: String| assumptions.extend(updates.first().map(|_| text));
    if updates.iter().all(|update| update.number.is_none()) {
        assume(format!("Packets {direction} have no numbers, so none counts as lost."));
    } else if tape.info.gaps_may_be_choke {
        assume(format!("Numbers that were skipped {direction} count as lost, and may be choke."));
    }
    let mostly = |has: fn(&&Update) -> bool| updates.iter().filter(has).count() * 2 > updates.len();
    let tick = tape.tick().filter(|_| direction == Direction::Down);
    let extra = if mostly(|update| update.stamp.is_some()) {
        by_stamps(updates, |update| update.stamp)
    } else if let Some(tick) = tick.filter(|_| mostly(|update| update.tick.is_some())) {
        assume(
            "Packets down have no stamps, so each is taken to have left on its tick.".to_owned(),
        );
        by_stamps(updates, |update| Some(tick * update.tick?.into()))
    } else {
        assume(format!(
            "Packets {direction} have no stamps, so their delays come from the sender's rhythm. \
             A pause that is never made up for is the sender's."
        ));
        by_rhythm(updates)
    };
    extra.into_iter().map(|extra| base + extra).collect()
}

fn by_stamps(updates: &[Update], stamp: impl Fn(&Update) -> Option<Micros>) -> Vec<Micros> {
    let first = updates.iter().find_map(|update| Some(update.time - stamp(update)?));
    let (mut transit, mut extra) = (first.unwrap_or_default(), Micros::ZERO);
    let points = updates.iter().map(|update| {
        let now = stamp(update).map_or(transit, |stamp| update.time - stamp);
        let change = now - std::mem::replace(&mut transit, now);
        extra += if change.abs() < CLOCK_STEP { change } else { Micros::ZERO };
        (update.time - updates[0].time, extra)
    });
    let points: Vec<_> = points.collect();

    let stretches = points.chunk_by(|a, b| a.0.0 / STRETCH.0 == b.0.0 / STRETCH.0);
    let floor: Vec<_> = stretches.filter_map(|run| run.iter().min_by_key(|it| it.1)).collect();
    // The median of long slopes, which a change of route or a full queue does not move.
    let apart = (floor.len() / 5).max(2);
    let slope = |run: &[&(Micros, Micros)]| {
        (run[apart].1 - run[0].1).0 as f64 / (run[apart].0 - run[0].0).0 as f64
    };
    let drift = quantile(floor.windows(apart + 1).map(slope), 0.5);
    let drift = drift.filter(|drift| drift.abs() <= GREATEST_DRIFT).unwrap_or(0.0);
    let level = points.iter().map(|&(time, extra)| extra - Micros((time.0 as f64 * drift) as i64));
    let least = level.clone().min().unwrap_or_default();
    level.map(|extra| extra - least).collect()
}

fn by_rhythm(updates: &[Update]) -> Vec<Micros> {
    let order = in_sending_order(updates);
    let beats = order.iter().map(|&(number, index)| (number, updates[index].time));
    let mut delays = vec![Micros::ZERO; updates.len()];
    for (&(_, index), delay) in order.iter().zip(rhythm::extra_delays(&Vec::from_iter(beats))) {
        delays[index] = delay;
    }
    delays
}

/// The number and the place of each update. In a stream without numbers, its place stands in.
pub(super) fn in_sending_order(updates: &[Update]) -> Vec<(i64, usize)> {
    let numbered = updates.iter().any(|update| update.number.is_some());
    let entry = |(index, update): (usize, &Update)| {
        Some((if numbered { update.number? } else { index as i64 }, index))
    };
    let mut order: Vec<_> = updates.iter().enumerate().filter_map(entry).collect();
    order.sort_unstable();
    order
}

pub(super) fn passages(tape: &Tape, delays: &[Micros]) -> Vec<Passage> {
    let updates = tape.updates(tape.info.role.receives());
    let (mut passages, mut later) = (Vec::new(), None::<(i64, Micros)>);
    // The lowest number that is known to have been missing, among those not yet passed.
    let mut missing_from = i64::MAX;
    for (number, index) in in_sending_order(updates).into_iter().rev() {
        let (update, sent) = (&updates[index], updates[index].time - delays[index]);
        if let Some((next, left)) = later.replace((number, sent)) {
            let lost = next.saturating_sub(missing_from.max(number.saturating_add(1)));
            let times = spread(sent, left, lost.min(LONGEST_RUN.into()));
            passages.extend(times.map(|sent| Passage::new(sent, None)));
        }
        missing_from = missing_from.min(number.saturating_sub(update.missing.into()));
        let delay = Some(delays[index]).filter(|_| update.lacks == 0);
        passages.push(Passage { sent, delay, duplicated: update.duplicated });
    }
    passages.reverse();
    passages
}

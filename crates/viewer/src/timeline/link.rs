//! Marks on the timeline each change in a [`LinkTracker`]'s totals, so that the marks add up to the
//! summary's figures.

use std::collections::VecDeque;

use tickscope_analysis::link::{Arrival, LinkTracker, Observation, RttKind};
use tickscope_model::{ConnectionInfo, Direction, Event, EventKind, InputStage, Micros};

use super::index::{Gauge, Incident, Index, Series};

const COUNTED: [Incident; 5] = [
    Incident::Lost,
    Incident::Skipped,
    Incident::Choked,
    Incident::Reordered,
    Incident::Duplicated,
];
/// A longer run of missing numbers is marked in this many lumps.
const MARKS_IN_A_RUN: i64 = 64;
const HOLES_KEPT: usize = 1024;

pub struct Link {
    tracker: LinkTracker,
    /// What has been marked in each direction, in the order of [`COUNTED`].
    marked: [[Option<u64>; 5]; 2],
    /// The last packet of steady play in each direction.
    previous: [Option<Micros>; 2],
    /// The marks that a late packet may take back, oldest first.
    holes: VecDeque<Hole>,
    /// A stack's own count of missed inputs would then count them again.
    pub sees_inputs: bool,
}

struct Hole {
    /// The last of its numbers.
    number: i64,
    count: i64,
    time: Micros,
}

impl Link {
    pub fn new(info: &ConnectionInfo) -> Self {
        let (marked, previous, holes) = Default::default();
        Self { tracker: LinkTracker::new(info), marked, previous, holes, sees_inputs: false }
    }

    pub fn observe(&mut self, event: &Event, index: &mut Index) {
        let (time, observation) = (event.time, self.tracker.observe(event));
        if let EventKind::Input(input) = &event.kind {
            self.sees_inputs |= matches!(input.stage, InputStage::Executed | InputStage::Missed);
        }
        if let Some((rtt, kind)) = observation.rtt() {
            let gauge = match kind {
                RttKind::Network => Gauge::RttNetwork,
                RttKind::UpperBound => Gauge::RttUpperBound,
                RttKind::Reported => Gauge::RttReported,
            };
            index.add(Series::Gauge(None, gauge), time, rtt.as_millis_f64());
        }
        if let Observation::Received { jitter: Some(jitter), .. } = observation {
            index.add(Series::Gauge(None, Gauge::Jitter), time, jitter.as_millis_f64());
        }
        let role = self.tracker.role();
        match &event.kind {
            EventKind::Packet(packet) => {
                self.count(packet.direction, time, &observation, index);
                let is_copy = matches!(
                    observation,
                    Observation::Received { arrival: Arrival::Duplicate { .. }, .. }
                );
                if !is_copy && packet.fragment.is_none_or(|fragment| fragment.index == 0) {
                    let steady = Some(time - packet.socket_wait.unwrap_or_default());
                    self.space(packet.direction, steady.filter(|_| !packet.setup), index);
                }
            }
            EventKind::Fate(_) | EventKind::Sample(_) => {
                self.count(role.sends(), time, &observation, index);
            }
            _ if matches!(observation, Observation::Interrupted { .. }) => {
                self.count(role.receives(), time, &observation, index);
                self.previous = [None; 2];
            }
            _ => {}
        }
    }

    fn space(&mut self, direction: Direction, time: Option<Micros>, index: &mut Index) {
        let previous = std::mem::replace(&mut self.previous[direction.index()], time);
        if let Some((previous, time)) = previous.zip(time).filter(|(then, now)| then <= now) {
            let series = Series::Gauge(Some(direction), Gauge::Interval);
            index.add(series, time, (time - previous).as_millis_f64());
        }
    }

    fn count(&mut self, direction: Direction, now: Micros, seen: &Observation, index: &mut Index) {
        let Some(totals) = self.tracker.totals(direction) else { return };
        let (lost, skipped) = (totals.lost.map(|it| it.count), totals.skipped.map(|it| it.count));
        let counts = [lost, skipped, totals.choked, totals.reordered, totals.duplicated];
        let marked = std::mem::replace(&mut self.marked[direction.index()], counts);
        for ((incident, count), marked) in COUNTED.into_iter().zip(counts).zip(marked) {
            let Some(count) = count.filter(|_| count != marked) else { continue };
            let change = count.wrapping_sub(marked.unwrap_or(0)) as i64;
            let series = Series::Incident(Some(direction), incident);
            let mut mark = |time, change: i64| index.add(series, time, change as f64);
            let is_hole = matches!(incident, Incident::Lost | Incident::Skipped)
                && direction == self.tracker.role().receives();
            match *seen {
                Observation::Fate(verdict) => mark(verdict.sent, change),
                Observation::Received { arrival: Arrival::New { number, .. }, .. }
                    if is_hole && change > 0 =>
                {
                    let since = self.previous[direction.index()].unwrap_or(now);
                    self.open_holes(number, change, (since, now), &mut mark);
                }
                _ if is_hole && change < 0 => self.fill_holes(seen, -change, now, &mut mark),
                _ => mark(now, change),
            }
        }
    }

    /// Marks the `count` numbers before `next` where they would have come.
    fn open_holes(
        &mut self,
        next: i64,
        count: i64,
        (since, until): (Micros, Micros),
        mark: &mut impl FnMut(Micros, i64),
    ) {
        let (lumps, mut done) = (count.min(MARKS_IN_A_RUN), 0);
        for lump in 1..=lumps {
            let so_far = count.saturating_mul(lump) / lumps;
            let time = since + (until - since) * lump / (lumps + 1);
            mark(time, so_far - done);
            if self.holes.len() == HOLES_KEPT {
                self.holes.pop_front();
            }
            let number = next.saturating_sub(count - so_far + 1);
            self.holes.push_back(Hole { number, count: so_far - done, time });
            done = so_far;
        }
    }

    /// Takes back the mark of a late packet, or the newest marks if records are missing.
    fn fill_holes(
        &mut self,
        seen: &Observation,
        mut count: i64,
        now: Micros,
        mark: &mut impl FnMut(Micros, i64),
    ) {
        let end = match *seen {
            Observation::Received { arrival: Arrival::Late { number, .. }, .. } => {
                self.holes.partition_point(|hole| hole.number < number) + 1
            }
            _ => self.holes.len(),
        };
        for hole in self.holes.iter_mut().take(end).rev().filter(|hole| hole.count > 0) {
            let filled = count.min(hole.count);
            mark(hole.time, -filled);
            (hole.count, count) = (hole.count - filled, count - filled);
            if count == 0 {
                return;
            }
        }
        mark(now, -count);
    }
}

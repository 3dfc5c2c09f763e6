//! Adds up journeys and inputs' lives.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tickscope_model::{Direction, Micros};

use super::matcher::CONFUSABLE;
use super::{InputLife, Journey, PacketFate};
use crate::link::Jitter;
use crate::summary::joined::KeyToResult;
use crate::{Distribution, Percentiles};

/// Makes round trips of a pair's journeys: each trip down with the last trip up before it. The sum
/// needs no assumption about the clocks' offset.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct RoundTrips {
    last_up: Option<Journey>,
}

impl RoundTrips {
    /// Takes the journeys of both directions, in the order in which they left.
    pub fn add(&mut self, direction: Direction, journey: &Journey) -> Option<Micros> {
        let delay = journey.delay()?;
        if direction == Direction::Up {
            self.last_up = Some(*journey);
            return None;
        }
        let up = self.last_up.filter(|up| journey.sent - up.sent <= CONFUSABLE)?;
        Some((up.delay()? + delay).max(Micros::ZERO))
    }
}

/// The sums of one direction's journeys.
#[derive(Default)]
pub(super) struct Path {
    pub delays: Distribution,
    pub lost: u64,
    pub unknown: u64,
    pub reordered: u64,
    pub duplicated: u64,
    pub delay_changes: Distribution,
    jitter: Jitter,
    /// The times between first copies, which a receiver without numbers cannot tell from the others.
    intervals: Distribution,
    /// When the packets will arrive that a later one may still overtake.
    in_flight: BinaryHeap<Reverse<Micros>>,
    last_arrival: Option<Micros>,
}

impl Path {
    pub fn add(&mut self, journey: &Journey) {
        match journey.fate {
            PacketFate::Arrived { delay, copies, overtaken, .. } => {
                self.delays.add_time(delay);
                self.reordered += u64::from(overtaken);
                self.duplicated += u64::from(copies - 1);
                if !journey.setup {
                    self.jitter.add(delay).inspect(|&change| self.delay_changes.add_time(change));
                    self.land(journey.sent - CONFUSABLE);
                    self.in_flight.push(Reverse(journey.sent + delay));
                }
            }
            PacketFate::Lost => self.lost += 1,
            PacketFate::Unknown => self.unknown += 1,
        }
    }

    fn land(&mut self, until: Micros) {
        while let Some(&Reverse(time)) = self.in_flight.peek().filter(|next| next.0 <= until) {
            self.in_flight.pop();
            if let Some(last) = self.last_arrival.replace(time).filter(|&last| last <= time) {
                self.intervals.add_time(time - last);
            }
        }
    }

    pub fn arrival_intervals(&mut self) -> Option<Percentiles> {
        self.land(Micros::MAX);
        self.intervals.millis()
    }
}

pub(super) fn key_to_result(inputs: impl Iterator<Item = InputLife>) -> Option<KeyToResult> {
    let mut stages: [Distribution; 6] = Default::default();
    let steps = |life: InputLife| {
        Some([life.sampled?, life.sent?, life.arrived?, life.executed?, life.answered?, life.seen?])
    };
    for times in inputs.filter_map(steps) {
        let lengths = times.windows(2).map(|pair| pair[1] - pair[0]).chain([times[5] - times[0]]);
        stages.iter_mut().zip(lengths).for_each(|(stage, length)| stage.add_time(length));
    }
    let [client_wait, uplink, server_buffer, snapshot_wait, downlink, total] =
        stages.map(|stage| stage.millis());
    Some(KeyToResult {
        client_wait_ms: client_wait?,
        uplink_ms: uplink?,
        server_buffer_ms: server_buffer?,
        snapshot_wait_ms: snapshot_wait?,
        downlink_ms: downlink?,
        total_ms: total?,
    })
}

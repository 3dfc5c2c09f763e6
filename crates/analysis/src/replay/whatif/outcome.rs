//! The figures of a replay, and the same figures of the recording.

use std::collections::VecDeque;

use tickscope_model::{Choke, Direction, Figure, InputStage, Micros};

use crate::history::Timed;
use crate::link::InputCount;
use crate::meaning;
use crate::replay::connection::Connection;
use crate::replay::link::Departure;
use crate::replay::{RecordedLink, ReplayError};
use crate::stats::{mean, quantile};

/// A replay that sends this share more or less than the game did is of some other game. Those of
/// games that pace as the kit does are within a tenth.
const GREATEST_TRAFFIC_ERROR: f64 = 0.25;

/// How a connection plays. What cannot be known or predicted from the recording is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The wanted snapshots that the server did not send.
    pub choke_percent: Option<f64>,
    /// The wanted command packets that the client did not send.
    pub up_choke_percent: Option<f64>,
    /// The frames that had no snapshot to move towards.
    pub extrapolated_percent: Option<f64>,
    /// The ticks that ran without their input.
    pub missed_inputs_percent: Option<f64>,
    /// The mean time from sampling an input to drawing the world as the server had it on that tick.
    pub input_to_screen_ms: Option<f64>,
    /// The snapshots that the server sent.
    pub updates_per_s: Option<f64>,
    /// Their bytes, with the UDP and IP headers.
    pub wire_bytes_per_s: Option<f64>,
}

/// A sum, and what it is out of.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Share(f64, f64);

impl Share {
    pub fn add(&mut self, part: f64, whole: f64) {
        *self = Self(self.0 + part, self.1 + whole);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    choke: [Share; 2],
    pub extrapolated: Share,
    pub missed: Share,
    to_screen: Share,
    updates: Share,
    bytes: Share,
}

impl Tally {
    /// A packet left, `interval` after the one before.
    pub fn packet(&mut self, way: Direction, interval: Micros, bytes: u32, choke: Option<Choke>) {
        if let Some(missed) = choke.map(|choke| f64::from(choke.missed_updates).max(0.0)) {
            self.choke[way.index()].add(missed, 1.0 + missed);
        }
        if way == Direction::Down {
            self.updates.add(1.0, interval.as_secs_f64());
            self.bytes.add(bytes.into(), interval.as_secs_f64());
        }
    }
}

/// The inputs whose tick has not been drawn yet, with when each was sampled.
#[derive(Debug, Default)]
pub(super) struct Screen(VecDeque<(Micros, i64)>);

impl Screen {
    pub fn sample(&mut self, now: Micros, tick: i64) {
        self.0.push_back((now, tick));
    }

    pub fn show(&mut self, now: Micros, shown: i64, tally: &mut Tally) {
        while let Some((sampled, _)) = self.0.pop_front_if(|&mut (_, tick)| tick <= shown) {
            tally.to_screen.add((now - sampled).as_millis_f64(), 1.0);
        }
    }
}

impl Outcome {
    pub(super) fn of<'a>(tallies: impl Iterator<Item = &'a Tally> + Clone) -> Self {
        let figure = |scale: f64, pick: fn(&Tally) -> Share| {
            let mut all = Share::default();
            tallies.clone().map(pick).for_each(|Share(part, whole)| all.add(part, whole));
            crate::ratio(all.0 * scale, all.1)
        };
        Self {
            choke_percent: figure(100.0, |tally| tally.choke[0]),
            up_choke_percent: figure(100.0, |tally| tally.choke[1]),
            extrapolated_percent: figure(100.0, |tally| tally.extrapolated),
            missed_inputs_percent: figure(100.0, |tally| tally.missed),
            input_to_screen_ms: figure(1.0, |tally| tally.to_screen),
            updates_per_s: figure(1.0, |tally| tally.updates),
            wire_bytes_per_s: figure(1.0, |tally| tally.bytes),
        }
    }

    /// Without the figures that rest on a part of the link that was only assumed.
    pub(super) fn as_far_as(self, link: &RecordedLink) -> Self {
        let [down, up] = link.shows;
        Self {
            extrapolated_percent: self.extrapolated_percent.filter(|_| down),
            missed_inputs_percent: self.missed_inputs_percent.filter(|_| up),
            input_to_screen_ms: self.input_to_screen_ms.filter(|_| link.has_rtt),
            ..self
        }
    }

    /// The mean of two, in which `other` has the share `weight`.
    pub(super) fn blended(self, other: Self, weight: f64) -> Self {
        let mean = |pick: fn(&Self) -> Option<f64>| blend(pick(&self), pick(&other), weight);
        Self {
            choke_percent: mean(|one| one.choke_percent),
            up_choke_percent: mean(|one| one.up_choke_percent),
            extrapolated_percent: mean(|one| one.extrapolated_percent),
            missed_inputs_percent: mean(|one| one.missed_inputs_percent),
            input_to_screen_ms: mean(|one| one.input_to_screen_ms),
            updates_per_s: mean(|one| one.updates_per_s),
            wire_bytes_per_s: mean(|one| one.wire_bytes_per_s),
        }
    }

    /// Fails if a replay with nothing changed does not send what this recording shows.
    pub(super) fn check_traffic(&self, replayed: &Self) -> Result<(), ReplayError> {
        for (figure, recorded, replayed) in [
            ("updates a second", self.updates_per_s, replayed.updates_per_s),
            ("B/s", self.wire_bytes_per_s, replayed.wire_bytes_per_s),
        ] {
            let replayed = replayed.unwrap_or(0.0);
            let is_missed = |real: &f64| (real - replayed).abs() > real * GREATEST_TRAFFIC_ERROR;
            if let Some(recorded) = recorded.filter(is_missed) {
                return Err(ReplayError::Unlike { figure, recorded, replayed });
            }
        }
        Ok(())
    }

    /// A sentence that names the figures that a replay with nothing changed gets wrong.
    pub(super) fn misfit(&self, replayed: &Self) -> Option<String> {
        let figures = [
            ("choke", self.choke_percent, replayed.choke_percent),
            ("extrapolated frames", self.extrapolated_percent, replayed.extrapolated_percent),
            ("missed inputs", self.missed_inputs_percent, replayed.missed_inputs_percent),
            ("delay", self.input_to_screen_ms, replayed.input_to_screen_ms),
            ("update rate", self.updates_per_s, replayed.updates_per_s),
        ];
        let wrong = figures.into_iter().filter_map(|(name, real, replayed)| {
            ((real? - replayed?).abs() > (real? / 10.0).max(1.0)).then_some(name)
        });
        let wrong = wrong.collect::<Vec<_>>().join(" and ");
        (!wrong.is_empty()).then(|| {
            format!("With nothing changed, the replay misses the recorded {wrong}: expect as much of an error in the prediction.")
        })
    }
}

pub(super) fn blend(one: Option<f64>, other: Option<f64>, weight: f64) -> Option<f64> {
    one.zip(other).map(|(one, other)| one + (other - one) * weight).or(one).or(other)
}

pub(super) fn recorded(
    connection: &Connection,
    departures: &[Vec<Departure<'_>>; 2],
    tick: Micros,
) -> Outcome {
    let mut tally = Tally::default();
    for (direction, departures) in Direction::BOTH.into_iter().zip(departures) {
        for pair in departures.windows(2) {
            let packets = pair[1].number.saturating_sub(pair[0].number);
            let interval = (pair[1].time - pair[0].time) / packets.max(1);
            tally.packet(direction, interval, pair[1].wire_bytes, pair[1].update.choke);
        }
    }
    let history = &connection.history;
    let mut inputs = InputCount::default();
    history.input_counts.iter().for_each(|count| inputs += count.value);
    inputs.missed_share().inspect(|&share| tally.missed.add(share, 1.0));

    // Ticks count from the first snapshot's, so that they do not wrap.
    let snapshots = connection.in_play(Direction::Down);
    let mut snapshots =
        snapshots.filter_map(|packet| Some((packet.handled(), packet.tick?))).peekable();
    let sampled = history.inputs.iter().filter(|input| input.value.stage == InputStage::Sampled);
    let mut sampled = sampled.map(|input| (input.time, input.value.tick)).peekable();
    let origin = snapshots.peek().map_or(0, |&(_, tick)| tick);
    let unwrap = |tick: u32| i64::from(tick.wrapping_sub(origin) as i32);
    let (mut screen, mut newest) = (Screen::default(), None);
    for &Timed { time: now, value: frame } in &history.frames {
        if let Some(extrapolates) = meaning::extrapolates(&frame) {
            tally.extrapolated.add(extrapolates.into(), 1.0);
        }
        while let Some((_, tick)) = snapshots.next_if(|&(read, _)| read <= now) {
            newest = newest.max(Some(unwrap(tick)));
        }
        while let Some((time, tick)) = sampled.next_if(|&(time, _)| time <= now) {
            screen.sample(time, unwrap(tick));
        }
        if let Some((newest, depth)) = newest.zip(frame.buffer_depth) {
            let behind = (depth.0.max(0) as f64 / tick.0 as f64).ceil() as i64;
            screen.show(now, newest - behind, &mut tally);
        }
    }
    Outcome::of([&tally].into_iter())
}

/// The margin of each packet's newest input.
pub(super) fn recorded_margins(connection: &Connection) -> Vec<f64> {
    let arrivals = connection.history.inputs.iter().filter_map(|Timed { time, value: input }| {
        match input.stage {
            InputStage::Arrived { margin } => Some(((*time, input.packet), margin)),
            _ => None,
        }
    });
    let arrivals: Vec<_> = arrivals.collect();
    let packets = arrivals.chunk_by(|a, b| a.0 == b.0);
    let newest = packets.filter_map(|packet| packet.iter().map(|it| it.1).max()).map(f64::from);
    let samples = connection.history.samples.iter().map(|sample| sample.value);
    let reported = samples.filter(|sample| sample.figure == Figure::InputMargin);
    newest.chain(reported.map(|sample| sample.value)).collect()
}

/// The mean margin, without what stalls and hitches do to it.
pub(super) fn usual_margin(margins: Vec<f64>) -> Option<f64> {
    let [low, high] = [0.1, 0.9].map(|share| quantile(margins.iter().copied(), share));
    let (low, high) = (low?, high?);
    mean(margins.into_iter().filter(|margin| (low..=high).contains(margin)))
}

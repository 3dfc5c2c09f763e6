//! One direction of a connection, and the measurements that several rules share.

mod cadence;
mod delay;
mod pacing;
mod silence;

pub(super) use cadence::Cadence;
pub(super) use delay::{Basis, Delays, LEAST_RISE, Rise};
pub(super) use pacing::{Cap, overflowing, size_spaced};
pub(super) use silence::{Silence, SilenceKind};
use tickscope_model::Direction;

use super::spans::{Span, Spans};
use super::stats::{Point, between, quantile, values};
use super::trace::{Stream, Update};

/// How a recording knows what became of a direction's packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// It saw them arrive.
    Arrivals,
    /// It sent them, and saw their acks.
    Acks,
    /// It sent them, or saw nothing at all.
    Blind,
    /// It saw them leave at one end, and arrive at the other.
    Journeys,
}

impl View {
    pub fn sees_arrivals(self) -> bool {
        matches!(self, Self::Arrivals | Self::Journeys)
    }

    /// It knows the size of each packet that was lost.
    pub fn sees_fates(self) -> bool {
        matches!(self, Self::Acks | Self::Journeys)
    }
}

/// A run of numbers that never arrived.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hole {
    pub span: Span,
    pub count: usize,
}

/// An update that got through.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    /// When it arrived, or its ack did.
    pub at: f64,
    pub number: i64,
    pub bytes: f64,
    /// From its sending to `at`, plus any offset between the clocks.
    pub transit: Option<f64>,
}

pub(super) struct Flow {
    pub direction: Direction,
    pub view: View,
    pub numbered: bool,
    /// A missing number may never have been sent, as in a demo.
    pub may_skip: bool,
    /// The UDP and IP headers of a datagram, which both caps and bottlenecks count.
    pub header_bytes: f64,
    /// In the order of their numbers, each at the time when the recording end saw it.
    pub updates: Vec<Update>,
    /// The times at which they left, with their numbers, where those are known.
    pub departures: Vec<(f64, i64)>,
    /// In the order of time.
    pub crossings: Vec<Crossing>,
    pub holes: Vec<Hole>,
    /// The time and size of each repeat.
    pub duplicates: Vec<Point>,
    /// The rhythm of the sender, if it has one.
    pub cadence: Option<Cadence>,
    /// A rate cap that shows in the spacing of the updates.
    pub cap: Option<Cap>,
    pub silences: Vec<Silence>,
    pub delays: Delays,
}

impl Flow {
    pub fn new(
        direction: Direction,
        stream: &Stream,
        was_received: bool,
        header_bytes: f64,
        blind: &Spans,
    ) -> Self {
        let mut updates = stream.updates.clone();
        updates.sort_by_key(|update| update.number);
        let has_fates = || updates.iter().any(|update| update.lost || update.far.is_some());
        let view = match was_received && !updates.is_empty() {
            _ if stream.followed && has_fates() => View::Journeys,
            true => View::Arrivals,
            false if has_fates() => View::Acks,
            false => View::Blind,
        };
        let mut flow = Self {
            direction,
            view,
            numbered: stream.numbered,
            may_skip: stream.may_skip,
            header_bytes,
            departures: departures(&updates, view),
            crossings: crossings(&updates, view),
            updates,
            holes: Vec::new(),
            duplicates: stream.duplicates.clone(),
            cadence: None,
            cap: None,
            silences: Vec::new(),
            delays: Delays::default(),
        };
        flow.cadence = Cadence::of(&flow, blind);
        flow.holes = flow.find_holes(blind);
        flow.cap = Cap::of(&flow, blind);
        flow.silences = silence::find(&flow, blind);
        flow.delays = Delays::of(&flow, blind);
        flow
    }

    /// Whether missing packets can be counted.
    pub fn shows_loss(&self) -> bool {
        self.numbered && !self.may_skip && self.view != View::Blind
    }

    /// The updates that were sent within `span`, as far as the recording can tell.
    pub fn numbers_in(&self, span: Span) -> f64 {
        let mut inside = self.updates.iter().filter(|it| (span.from..=span.to).contains(&it.at));
        let first = inside.next().map(|update| update.number);
        let last = inside.next_back().map(|update| update.number).or(first);
        first.zip(last).map_or(0.0, |(first, last)| (last - first + 1) as f64)
    }

    /// The longest gap that the jitter around `span` could leave by itself.
    pub fn gap_by_jitter(&self, span: Span) -> f64 {
        let near = |from, to| values(between(&self.delays.wobble, |it| it.0, from, to));
        let around =
            near(span.from - 2.5, span.from - 0.3).chain(near(span.to + 0.3, span.to + 2.5));
        let spread = quantile(around.clone(), 0.9).zip(quantile(around, 0.1));
        spread.map_or(0.0, |(high, low)| 1.9 * (high - low))
    }

    /// From its last arrival to `end`, if that is more than a gap of ordinary play.
    pub fn final_silence(&self, end: f64) -> Option<Span> {
        let span = Span::new(self.crossings.last()?.at + 1e-3, end);
        let is_long = span.length() > (4.0 * self.cadence?.beat).max(0.15);
        (is_long && self.view.sees_arrivals()).then_some(span)
    }

    /// When an update reached the receiver, if that was seen.
    pub fn arrival(&self, update: &Update) -> Option<f64> {
        if self.view == View::Journeys { update.far } else { Some(update.at) }
    }

    fn find_holes(&self, blind: &Spans) -> Vec<Hole> {
        // A sender's own numbers may skip, and only its fates count.
        let by_number = self.view == View::Arrivals;
        let arrived = self.updates.iter().zip(0..).filter(|(update, _)| !update.lost);
        let arrived: Vec<_> =
            arrived.map(|(it, place)| (it.at, if by_number { it.number } else { place })).collect();
        let interval = self.cadence.map_or(0.0, |cadence| cadence.interval);
        // What went missing at the very end may only be late.
        let end = self.updates.last().map_or(0.0, |last| last.at);
        let lately = self.updates.windows(2).rev().take_while(|pair| end - pair[1].at < 5.0);
        let late = lately.filter(|pair| pair[0].late).map(|it| it[0].at - it[1].at);
        let settled = end - 2.0 * late.fold(0.0, f64::max);
        let holes = arrived.windows(2).filter(|pair| pair[1].1 - pair[0].1 > 1).map(|pair| Hole {
            span: Span::new(pair[0].0, pair[1].0),
            count: (pair[1].1 - pair[0].1 - 1) as usize,
        });
        let holes = holes.filter(|hole| !blind.touches(hole.span) && hole.span.to <= settled);
        holes.map(|hole| Hole { span: hole.span.widened(0.0, -interval), ..hole }).collect()
    }
}

fn departures(updates: &[Update], view: View) -> Vec<(f64, i64)> {
    if view != View::Arrivals {
        return updates.iter().map(|update| (update.at, update.number)).collect();
    }
    // Stamps are moved onto our clock by the quickest crossing.
    let transits = updates.iter().filter_map(|update| Some(update.at - update.far?));
    let offset = transits.reduce(f64::min).unwrap_or(0.0);
    updates.iter().filter_map(|update| Some((update.far? + offset, update.number))).collect()
}

fn crossings(updates: &[Update], view: View) -> Vec<Crossing> {
    let crossings = updates.iter().filter_map(|update| {
        let (at, transit) = match view {
            View::Arrivals => (update.at, update.far.map(|sent| update.at - sent)),
            _ => (update.far?, update.far.map(|acked| acked - update.at)),
        };
        Some(Crossing { at, number: update.number, bytes: update.bytes.into(), transit })
    });
    let mut crossings: Vec<_> = crossings.collect();
    crossings.sort_by(|a, b| a.at.total_cmp(&b.at));
    crossings
}

//! Cuts a trace by time, and moves it onto another clock.

use super::spans::Span;
use super::stats::between;
use super::trace::Trace;

/// Calls `$action` for each list of a trace, with the field that holds its items' time, and its place.
macro_rules! each_list {
    ($action:ident) => {
        $action!(at, received.updates);
        $action!(0, received.duplicates);
        $action!(at, sent.updates);
        $action!(0, sent.duplicates);
        $action!(0, socket_waits);
        $action!(at, trips);
        $action!(end, frames);
        $action!(at, ticks);
        $action!(at, corrections);
        $action!(0, margins);
        $action!(0, inputs);
        $action!(0, deliveries);
        $action!(to, over_budget);
        $action!(0, samples);
        $action!(to, gaps);
    };
}

impl Trace {
    /// Keeps what happened within `kept`.
    pub fn retain(&mut self, kept: Span) {
        macro_rules! retain {
            ($time:tt, $($list:ident).+) => {
                self.$($list).+.retain(|item| (kept.from..=kept.to).contains(&item.$time));
                if self.$($list).+.is_empty() {
                    self.$($list).+.shrink_to_fit();
                }
            };
        }
        each_list!(retain);
    }

    /// A copy of what happened within `span`.
    pub fn part(&self, span: Span) -> Self {
        let mut part = Self { settings: self.settings, ..Self::default() };
        for (copy, stream) in [(&mut part.received, &self.received), (&mut part.sent, &self.sent)] {
            (copy.numbered, copy.may_skip) = (stream.numbered, stream.may_skip);
            copy.followed = stream.followed;
        }
        macro_rules! copy {
            ($time:tt, $($list:ident).+) => {
                part.$($list).+ = between(&self.$($list).+, |it| it.$time, span.from, span.to).to_vec();
            };
        }
        each_list!(copy);
        part
    }

    /// Its first and last time.
    pub fn extent(&self) -> Option<Span> {
        let (mut from, mut to) = (f64::MAX, f64::MIN);
        macro_rules! widen {
            ($time:tt, $($list:ident).+) => {
                for item in &self.$($list).+ {
                    (from, to) = (from.min(item.$time), to.max(item.$time));
                }
            };
        }
        each_list!(widen);
        (from <= to).then_some(Span { from, to })
    }

    /// A copy whose times are those that `clock` gives for this one's.
    pub fn retimed(&self, clock: impl Fn(f64) -> f64) -> Self {
        let mut trace = self.clone();
        macro_rules! retime {
            ($time:tt, $($list:ident).+) => {
                trace.$($list).+.iter_mut().for_each(|item| item.$time = clock(item.$time));
            };
        }
        each_list!(retime);
        trace.sent.updates.iter_mut().for_each(|update| update.far = update.far.map(&clock));
        trace.trips.iter_mut().for_each(|trip| trip.arrived = clock(trip.arrived));
        let spans = trace.gaps.iter_mut().chain(&mut trace.over_budget);
        spans.for_each(|span| span.from = clock(span.from));
        trace
    }
}

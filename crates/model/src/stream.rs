use std::sync::{Arc, Mutex, PoisonError};

use crate::{Event, Micros};

/// Consumes a stream of events. Every view is one, and every source writes to one.
pub trait Sink {
    /// Takes the next event. A sink that can fail keeps its error, and is then done.
    fn event(&mut self, event: &Event);

    /// Whether it has no use for more events, so that a reader may stop.
    fn is_done(&self) -> bool {
        false
    }

    /// Whether it looks at span trees. If not, a source may leave them out, and messages too.
    fn wants_spans(&self) -> bool {
        true
    }

    /// Whether it looks at values, payloads and content hashes. If not, a source may leave them out.
    fn wants_contents(&self) -> bool {
        true
    }

    /// Says that the recording covers this moment, although its events there are left out. A rate
    /// over a selected range then divides by that range, and not by the time between its packets.
    #[doc(hidden)]
    fn covers(&mut self, _time: Micros) {}
}

/// A sink for events that are not wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Discard;

impl Sink for Discard {
    fn event(&mut self, _: &Event) {}

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

/// How much of each packet a sink has a use for, so that the rest is not decoded.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    /// As [`Sink::wants_spans`].
    pub spans: bool,
    /// As [`Sink::wants_contents`].
    pub contents: bool,
}

impl Depth {
    /// Neither spans nor contents, whose decoding is most of a capture's cost.
    pub const HEADERS: Self = Self { spans: false, contents: false };
    /// All that was recorded.
    pub const EVERYTHING: Self = Self { spans: true, contents: true };

    /// As much as `sink` wants.
    pub fn of(sink: &dyn Sink) -> Self {
        Self { spans: sink.wants_spans(), contents: sink.wants_contents() }
    }
}

/// A closure as a sink.
pub struct Visit<F: FnMut(&Event)>(pub Depth, pub F);

impl<F: FnMut(&Event)> Sink for Visit<F> {
    fn event(&mut self, event: &Event) {
        (self.1)(event);
    }

    fn wants_spans(&self) -> bool {
        self.0.spans
    }

    fn wants_contents(&self) -> bool {
        self.0.contents
    }
}

impl Sink for Vec<Event> {
    fn event(&mut self, event: &Event) {
        self.push(event.clone());
    }
}

macro_rules! forwarding_sink {
    ($($pointer:ty),*) => {$(
        impl<S: Sink + ?Sized> Sink for $pointer {
            fn event(&mut self, event: &Event) {
                (**self).event(event);
            }

            fn is_done(&self) -> bool {
                (**self).is_done()
            }

            fn wants_spans(&self) -> bool {
                (**self).wants_spans()
            }

            fn wants_contents(&self) -> bool {
                (**self).wants_contents()
            }

            fn covers(&mut self, time: Micros) {
                (**self).covers(time);
            }
        }
    )*};
}
forwarding_sink!(&mut S, Box<S>);

/// Lets one thread feed a sink while another looks at it.
impl<S: Sink + ?Sized> Sink for Arc<Mutex<S>> {
    fn event(&mut self, event: &Event) {
        self.lock().unwrap_or_else(PoisonError::into_inner).event(event);
    }
}

/// Feeds two sinks in one pass.
impl<A: Sink, B: Sink> Sink for (A, B) {
    fn event(&mut self, event: &Event) {
        self.0.event(event);
        self.1.event(event);
    }

    fn is_done(&self) -> bool {
        self.0.is_done() && self.1.is_done()
    }

    fn wants_spans(&self) -> bool {
        self.0.wants_spans() || self.1.wants_spans()
    }

    fn wants_contents(&self) -> bool {
        self.0.wants_contents() || self.1.wants_contents()
    }

    fn covers(&mut self, time: Micros) {
        self.0.covers(time);
        self.1.covers(time);
    }
}

/// How the reading of a file went, when it gave at least something.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadReport {
    /// The file ends, or became unreadable, before the recording does.
    pub truncated: bool,
    /// What the user should know, one line each. A truncated file has one that says where.
    pub warnings: Vec<String>,
}

impl ReadReport {
    const MAX_WARNINGS: usize = 20;

    /// Adds a warning. Past twenty, one last line says that there were more.
    pub fn warn(&mut self, warning: impl Into<String>) {
        if self.warnings.len() < Self::MAX_WARNINGS {
            self.warnings.push(warning.into());
        } else if self.warnings.len() == Self::MAX_WARNINGS {
            self.warnings.push("more warnings were left out".to_owned());
        }
    }

    /// Marks the file as cut short, with a warning that says where.
    pub fn truncate(&mut self, warning: impl Into<String>) {
        // The first is kept however many came before it.
        match std::mem::replace(&mut self.truncated, true) {
            false => self.warnings.push(warning.into()),
            true => self.warn(warning),
        }
    }
}

use std::io;

use tickscope_model::{Event, Sink};

/// Somewhere that a scope's events go.
pub(crate) trait Output: Sink + Send {
    /// Called after each run of the drain, also when there were no events.
    fn poll(&mut self) {}

    /// Writes out what is left, and gives the first error that there was.
    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A user's sink, which gets every event.
pub(crate) struct Live<S>(pub S);

impl<S: Sink> Sink for Live<S> {
    fn event(&mut self, event: &Event) {
        self.0.event(event);
    }
}

impl<S: Sink + Send> Output for Live<S> {}

use std::io;

use tickscope_model::settings::Settings;
use tickscope_model::{ConnectionId, Event, Sink};

/// Somewhere that a scope's events go.
pub(crate) trait Output: Send {
    /// Called before the first event, and whenever a setting has changed.
    fn configure(&mut self, _settings: &Settings) {}

    /// Called before each run of the drain, which passes on all that was recorded before this call.
    fn prepare(&mut self) {}

    /// Takes an event. `dumped` says whether its connection's dump was on when it was recorded.
    fn event(&mut self, event: &Event, dumped: bool);

    /// The game has let go of this connection, so no more events of it can come.
    fn forget(&mut self, _connection: ConnectionId) {}

    /// Called after each run of the drain, also when there were no events.
    fn poll(&mut self) {}

    /// Whether somebody looks at its events as they come.
    #[cfg(feature = "background")]
    fn is_watched(&self) -> bool {
        false
    }

    /// Writes out what is left, and gives the first error that there was.
    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A user's sink, which gets every event.
pub(crate) struct Plain<S>(pub S);

impl<S: Sink + Send> Output for Plain<S> {
    fn event(&mut self, event: &Event, _: bool) {
        self.0.event(event);
    }

    #[cfg(feature = "background")]
    fn is_watched(&self) -> bool {
        true
    }
}

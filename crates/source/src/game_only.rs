//! Leaves out the video streams and downloads that were captured along with a game.

use std::collections::HashSet;

use tickscope_model::text::printable;
use tickscope_model::{ConnectionId, Event, EventKind, Micros, Sink};

/// Passes on all but the connections that their source marks as background.
pub struct GameOnly<S> {
    sink: S,
    keeps_background: bool,
    left_out: HashSet<ConnectionId>,
    /// The number and the name of the first of those.
    example: Option<String>,
}

impl<S> GameOnly<S> {
    pub fn new(sink: S, keeps_background: bool) -> Self {
        Self { sink, keeps_background, left_out: HashSet::new(), example: None }
    }

    /// Takes over what `other` has left out, and gives its sink.
    pub fn absorb<T>(&mut self, other: GameOnly<T>) -> T {
        self.left_out.extend(other.left_out);
        self.example = self.example.take().or(other.example);
        other.sink
    }

    pub fn warning(&self) -> Option<String> {
        let example = self.example.as_ref()?;
        Some(match self.left_out.len() - 1 {
            0 => format!(
                "{example} is left out: it looks like a stream or a download. --connection chooses it"
            ),
            more => format!(
                "{example} and {more} more are left out: they look like streams or downloads. \
                 --connection chooses one"
            ),
        })
    }
}

impl<S: Sink> Sink for GameOnly<S> {
    #[inline]
    fn event(&mut self, event: &Event) {
        if let Some(id) = event.connection.filter(|_| !self.keeps_background) {
            if let EventKind::Open(info) = &event.kind
                && info.background
            {
                self.left_out.insert(id);
                self.example
                    .get_or_insert_with(|| format!("#{} `{}`", id.0, printable(&info.name)));
            }
            if self.left_out.contains(&id) {
                return;
            }
        }
        self.sink.event(event);
    }

    fn is_done(&self) -> bool {
        self.sink.is_done()
    }

    fn wants_spans(&self) -> bool {
        self.sink.wants_spans()
    }

    fn wants_contents(&self) -> bool {
        self.sink.wants_contents()
    }

    fn covers(&mut self, time: Micros) {
        self.sink.covers(time);
    }
}

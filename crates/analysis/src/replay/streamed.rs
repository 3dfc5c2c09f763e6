//! What-if for one connection of any length: it is replayed in stretches, and those are averaged.

use tickscope_model::{ConnectionId, Event, Micros, Sink};

use super::{JoinedLink, Prediction, Question, Recording, ReplayError, whatif};

/// The records of one stretch: some four minutes of the netcode kit's client, in about 10 MB.
const STRETCH_RECORDS: usize = 100_000;

/// Answers a [`Question`] of one connection, in bounded memory.
#[doc(hidden)]
pub struct WhatIf<'a> {
    recording: Recording,
    connection: ConnectionId,
    question: Question,
    link: Option<JoinedLink<'a>>,
    answer: Result<Prediction, ReplayError>,
}

impl<'a> WhatIf<'a> {
    /// `link` stands in for the one that this end alone suggests.
    pub fn new(connection: ConnectionId, question: Question, link: Option<JoinedLink<'a>>) -> Self {
        let recording = Recording::of([connection], Recording::MAX_RECORDS);
        Self { recording, connection, question, link, answer: Err(ReplayError::TooLittlePlay) }
    }

    /// The answer for all that it has been given.
    pub fn finish(mut self) -> Result<Prediction, ReplayError> {
        self.replay_stretch();
        self.recording.checked(self.connection, self.answer?)
    }

    fn replay_stretch(&mut self) {
        if let Some(link) = &mut self.link {
            self.recording.take_link(self.connection, link);
        }
        let stretch = self.recording.connection(self.connection).and_then(|connection| {
            whatif::predict(connection, &self.recording.shared.ticks, &self.question)
        });
        // A stretch without play, as between two matches, is left out. Any other error stands.
        let is_idle = |error: &ReplayError| {
            matches!(error, ReplayError::TooLittlePlay | ReplayError::NoUpdates)
        };
        match (&mut self.answer, stretch) {
            (Ok(answer), Ok(stretch)) => answer.append(stretch),
            (Ok(_), Err(error)) if is_idle(&error) => {}
            (Err(error), _) if !is_idle(error) => {}
            (answer, stretch) => *answer = stretch,
        }
        let nothing = Micros::MAX..=Micros::MAX;
        self.recording.shared.retain(&nothing);
        for connection in self.recording.connections.iter_mut() {
            connection.state.history.retain(&nothing);
        }
        self.recording.records = 0;
    }
}

impl Sink for WhatIf<'_> {
    fn event(&mut self, event: &Event) {
        self.recording.event(event);
        if self.recording.records >= STRETCH_RECORDS {
            self.replay_stretch();
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

//! Adds what a recorded link did to a packet's fate.

use tickscope_model::trace::{LinkTrace, Playback};
use tickscope_model::{Direction, Micros};

use crate::{DropCause, Fate};

#[derive(Clone, Debug)]
pub(crate) struct Replay {
    trace: LinkTrace,
    /// When the trace began, on the link's clock.
    began: Micros,
    playbacks: [Playback; 2],
}

impl Replay {
    pub fn new(began: Micros, trace: LinkTrace, seed: u64) -> Self {
        let playbacks =
            Direction::BOTH.map(|way| trace.play(way, seed ^ (way.index() as u64) << 32));
        Self { trace, began, playbacks }
    }

    /// The same trace at the same times, for another link.
    #[cfg(feature = "relay")]
    pub fn reseeded(&self, seed: u64) -> Self {
        Self::new(self.began, self.trace.clone(), seed)
    }

    pub fn add_to(&mut self, fate: Fate, now: Micros, direction: Direction) -> Fate {
        let passage =
            self.playbacks[direction.index()].send(self.trace.start() + (now - self.began));
        match (fate, passage.delay) {
            (Fate::Dropped(_), _) => fate,
            (_, None) => Fate::Dropped(DropCause::Recorded),
            (Fate::Arrives { at, duplicate_at }, Some(delay)) => Fate::Arrives {
                at: at + delay,
                duplicate_at: duplicate_at
                    .or(passage.duplicated.then_some(at))
                    .map(|at| at + delay),
            },
        }
    }
}

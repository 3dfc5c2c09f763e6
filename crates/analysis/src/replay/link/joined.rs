//! The link that two ends show together.

use std::iter::Peekable;

use tickscope_model::trace::{LinkTrace, Passage};
use tickscope_model::{Direction, Micros};

use crate::join::{Clock, Journey, PacketFate, Pair, Pairing, Pairings};
use crate::replay::RecordedLink;

/// The passages of a pair, on one end's clock. It is read once, from start to end.
#[doc(hidden)]
pub struct JoinedLink<'a>([Peekable<Box<dyn Iterator<Item = Passage> + 'a>>; 2]);

impl<'a> JoinedLink<'a> {
    /// On the clock of the recording at `file`, unless the two clocks cannot be related.
    pub fn new(pairings: &Pairings<'a>, pairing: &Pairing, file: usize) -> Option<Self> {
        let journeys = Direction::BOTH.map(|way| pairings.shared_journeys(pairing, way));
        pairing.is_timed().then(|| Self::of(journeys, pairing.clock, pairing.client_file == file))
    }

    /// On the first recording's clock.
    pub(in crate::replay) fn of_pair(pair: &'a Pair) -> Option<Self> {
        let journeys = Direction::BOTH.map(|way| pair.journeys(way).iter().copied());
        pair.is_timed().then(|| Self::of(journeys, pair.clock, pair.client_is_first))
    }

    fn of(
        journeys: [impl Iterator<Item = Journey> + 'a; 2],
        clock: Clock,
        at_client: bool,
    ) -> Self {
        let passage = move |journey: Journey| {
            let sent = if at_client { journey.sent } else { clock.to_server(journey.sent) };
            match journey.fate {
                _ if journey.setup => None,
                PacketFate::Arrived { delay, copies, .. } => {
                    Some(Passage { sent, delay: Some(delay), duplicated: copies > 1 })
                }
                PacketFate::Lost => Some(Passage::new(sent, None)),
                PacketFate::Unknown => None,
            }
        };
        Self(journeys.map(|all| {
            (Box::new(all.filter_map(passage)) as Box<dyn Iterator<Item = _>>).peekable()
        }))
    }

    /// The link from where the last call ended until `end`.
    pub(in crate::replay) fn until(&mut self, end: Micros) -> RecordedLink {
        let [down, up] = self.0.each_mut().map(|path| {
            Vec::from_iter(std::iter::from_fn(|| path.next_if(|passage| passage.sent <= end)))
        });
        RecordedLink {
            shows: [!down.is_empty(), !up.is_empty()],
            trace: LinkTrace::new(down, up),
            assumptions: vec!["The quickest packets take as long up as down.".to_owned()],
            has_rtt: true,
        }
    }
}

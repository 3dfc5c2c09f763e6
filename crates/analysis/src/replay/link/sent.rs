//! The direction that the recording end sent, as its acks show it.

use tickscope_model::Micros;
use tickscope_model::trace::Passage;

use crate::replay::tape::{Fate, Tape, Update};

/// `back` has the delay of each received update. There are no passages without fates.
pub(super) fn passages(tape: &Tape, base: Micros, back: &[Micros]) -> Vec<Passage> {
    let (sent, received) = (tape.info.role.sends(), tape.info.role.receives());
    let (sent, received) = (tape.updates(sent), tape.updates(received));
    let timed = |update: &Update| match update.fate? {
        Fate::Acked { round_trip, answers: [answer, _] } => {
            let back = answer.map_or(base, |answer| back[answer as usize]);
            Some((round_trip? - back).max(Micros::ZERO))
        }
        Fate::Lost => None,
    };
    let left = |answer: u32| received[answer as usize].time - back[answer as usize];

    let mut usual = sent.iter().find_map(timed).unwrap_or(base);
    let passage = |update: &Update| {
        let Fate::Acked { answers: [answer, before], .. } = update.fate? else {
            return Some(Passage::new(update.time, None));
        };
        // Only the newest packet of each answer is timed. Any other came between two answers.
        let delay = timed(update).inspect(|&delay| usual = delay).unwrap_or_else(|| {
            let [most, least] = [answer, before].map(|it| Some(left(it?) - update.time));
            usual.max(least.unwrap_or(usual)).min(most.unwrap_or(Micros::MAX))
        });
        Some(Passage::new(update.time, Some(delay)))
    };
    sent.iter().filter_map(passage).collect()
}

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
    let acked_by = |update: &Update| match update.fate {
        Some(Fate::Acked { answers, .. }) => answers,
        _ => [None; 2],
    };

    let mut usual = sent.iter().find_map(timed).unwrap_or(base);
    let mut passages = Vec::new();
    // Only the newest packet of each answer is timed. The others came between two answers.
    for group in sent.chunk_by(|a, b| acked_by(a) == acked_by(b)) {
        let [latest, earliest] = acked_by(&group[0]).map(|answer| answer.map(left));
        let newest = group.iter().rev().find_map(|update| Some(update.time + timed(update)?));
        let wait = earliest.map(|earliest| earliest - group[0].time - usual);
        let window = latest.zip(earliest).map(|(latest, earliest)| latest - earliest);
        // Packets that are overdue by more than that were held, and let go together.
        let released = newest.filter(|_| wait > window);
        for update in group.iter().filter(|update| update.fate.is_some()) {
            let untimed = || {
                let arrival = released.unwrap_or(update.time + usual);
                arrival.max(earliest.unwrap_or(arrival)).min(latest.unwrap_or(Micros::MAX))
            };
            let delay = timed(update).unwrap_or_else(|| untimed() - update.time);
            let is_lost = matches!(update.fate, Some(Fate::Lost));
            passages.push(Passage::new(update.time, Some(delay).filter(|_| !is_lost)));
        }
        usual = group.iter().rev().find_map(timed).unwrap_or(usual);
    }
    passages
}

//! A connection's main figures in a few words, which is all that a healthy one gets.

use tickscope_model::Direction;

use super::case::Case;
use super::words;
use crate::link::RttKind;

pub(super) fn describe(case: &Case) -> String {
    let mut parts = Vec::new();
    if let Some(cadence) = case.flow(Direction::Down).cadence {
        parts.push(format!("{:.0} updates a second", 1.0 / cadence.beat));
    }
    if let Some(rtt) = case.rtt() {
        let bound = if case.rtt_kind() == Some(RttKind::UpperBound) { "at most " } else { "" };
        parts.push(format!("round trip {bound}{}", words::time(rtt)));
    }
    for flow in case.flows.iter().filter(|flow| flow.shows_loss()) {
        let lost = flow.holes.iter().map(|hole| hole.count).sum::<usize>();
        let share = lost as f64 / flow.numbers_in(case.play).max(1.0);
        let lost = if lost == 0 { "nothing".to_owned() } else { words::percent(share) };
        parts.push(format!("{lost} lost {}", flow.direction));
    }
    parts.join(", ")
}

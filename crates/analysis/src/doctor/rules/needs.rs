//! What to record next time.

use crate::doctor::case::Case;
use crate::doctor::flow::{Flow, View};

pub(super) const OTHER_END: &str = "a recording of the other end too, given as the second file";
pub(super) const IN_THE_GAME: &str = "a recording made by the game itself";
pub(super) const SEQUENCE: &str = "a sequence number: give --sequence OFFSET:TYPE";
pub(super) const STEADY: &str = "a steady stream of updates, or the sender's time in each packet";

/// What is lacking to follow the packets of `flow` across the path.
pub(super) fn for_path(case: &Case, flow: &Flow) -> &'static str {
    match flow.view {
        _ if flow.may_skip || !case.info.sees(flow.direction) || case.info.messages_only => {
            "a packet capture"
        }
        View::Blind => OTHER_END,
        _ if !flow.numbered => SEQUENCE,
        _ => STEADY,
    }
}

/// What is lacking to see inside the game.
pub(super) fn for_game(case: &Case) -> &'static str {
    let sees_one_game = !case.frames.is_empty() || !case.ticks.is_empty();
    if sees_one_game && case.peer.is_none() { OTHER_END } else { IN_THE_GAME }
}

//! The round trip that the game feels is far longer than the network's.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook, UPSETS};
use crate::doctor::spans::Span;
use crate::doctor::stats::{median, values};
use crate::doctor::{Cause, Severity, words};

/// Each end waits about half a tick, and the answer half a frame. This is far more than that.
const TICKS: f64 = 2.5;
const LEAST: f64 = 0.04;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    if case.trips.iter().all(|trip| trip.held.is_none()) {
        return notebook.cannot_check(Cause::PollingDelay, None, needs::IN_THE_GAME);
    }
    // A sender that is held up for any other reason holds its acks too.
    let (upset, choked) =
        (notebook.spans(&UPSETS, None), notebook.spans(&[Cause::Choke, Cause::ServerTimer], None));
    let trips = case.trips.iter().filter(|it| !upset.contains(it.at) && !choked.contains(it.at));
    let held: Vec<_> = trips.filter_map(|trip| Some((trip.at, trip.held?))).collect();
    let limit = (TICKS * case.tick.unwrap_or(0.0)).clamp(LEAST, 2.0 * LEAST);
    let usual =
        median(values(&held)).filter(|&usual| usual > limit && held.len() * 3 >= case.trips.len());
    let (Some(usual), Some(network)) = (usual, case.rtt()) else { return };
    notebook.add(Entry {
        cause: Cause::PollingDelay,
        severity: Severity::problem_if(usual > network / 4.0),
        direction: None,
        spans: [Span::of(&held)].into_iter().collect(),
        evidence: format!(
            "The network takes {} there and back, and waiting for the next poll or send adds {}.",
            words::time(network),
            words::time(usual)
        ),
        ruled_out: "Not distance: this time is spent inside the two ends.".to_owned(),
        fix: "Receive, simulate and send within one frame, and poll and send more often."
            .to_owned(),
    });
}

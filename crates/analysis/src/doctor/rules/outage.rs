//! Runs of missing numbers, too long to be chance.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::{Flow, Hole, SilenceKind, View};
use crate::doctor::notebook::{Entry, Notebook, Symptom};
use crate::doctor::spans::Spans;
use crate::doctor::stats::lower_bound;
use crate::doctor::{Cause, Severity, words};

const SHORTEST_RUN: usize = 3;
/// How often random loss may pass for an outage.
const BY_CHANCE: f64 = 0.002;
/// A run that leaves the receiver with nothing for this long is felt.
const FELT: f64 = 0.1;
const UNENDING: f64 = 0.5;
/// The causes that lose packets, other than random loss.
pub(super) const DROPPERS: [Cause; 3] = [Cause::Mtu, Cause::SocketBacklog, Cause::Bufferbloat];

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        if !flow.shows_loss() {
            notebook.cannot_check(Cause::Outage, Some(flow.direction), needs::for_path(case, flow));
            continue;
        }
        let direction = Some(flow.direction);
        let symptom = Symptom { cause: Cause::Loss, roots: &DROPPERS, direction, lag: 0.3 };
        let describe = |holes: &[Hole]| {
            format!("{} lost {}", words::count(lost(holes), "packet"), flow.direction)
        };
        let holes = notebook.explain(symptom, sure_holes(case, flow), |hole| hole.span, describe);
        let entry = entry(case, flow, &holes).or_else(|| unending(case, flow));
        entry.into_iter().for_each(|entry| notebook.add(entry));
    }
}

pub(super) fn lost(holes: &[Hole]) -> usize {
    holes.iter().map(|hole| hole.count).sum()
}

/// A sender also gives up on packets that arrived, when the acks stop for long or fall behind.
pub(super) fn sure_holes(case: &Case, flow: &Flow) -> Vec<Hole> {
    if flow.view != View::Acks {
        return flow.holes.clone();
    }
    let back = case.flow(flow.direction.reverse());
    let peer = case.info.role.peer();
    let own_stalls = flow.silences.iter().filter(|it| matches!(it.kind, SilenceKind::Held(_)));
    let quiet = (back.silences.iter().chain(own_stalls).map(|silence| silence.span))
        .chain(back.holes.iter().map(|hole| hole.span))
        .chain(case.pauses(peer).iter().collect::<Vec<_>>());
    // Acks usually reach back 32 packets.
    let reach = 28.0 * flow.cadence.map_or(0.01, |cadence| cadence.interval);
    let trip = case.rtt().unwrap_or(0.1);
    let unacked: Spans =
        quiet.filter(|span| span.length() > reach).map(|it| it.widened(trip, 0.0)).collect();
    flow.holes.iter().filter(|hole| !unacked.touches(hole.span)).copied().collect()
}

/// Only what comes after a silence tells its cause.
fn unending(case: &Case, flow: &Flow) -> Option<Entry> {
    let is_watched = flow.view == View::Arrivals || flow.updates.last()?.lost;
    let span =
        flow.final_silence(case.play.to).filter(|it| is_watched && it.length() >= UNENDING)?;
    let sender = words::sender(flow.direction);
    Some(Entry {
        cause: Cause::Outage,
        severity: Severity::Note,
        direction: Some(flow.direction),
        spans: [span].into_iter().collect(),
        evidence: format!(
            "Nothing came from the {sender} in the last {}.",
            words::time(span.length())
        ),
        ruled_out: format!("Nothing: the path may have failed, or the {sender} may have stopped."),
        fix: "Record until the game recovers or disconnects, and look at the other end's log."
            .to_owned(),
    })
}

fn entry(case: &Case, flow: &Flow, holes: &[Hole]) -> Option<Entry> {
    let numbers = flow.numbers_in(case.play);
    let arrived = (numbers - lost(holes) as f64).max(1.0);
    // At random, a run goes on with the same chance with which it began. The margin allows for luck.
    let begun = holes.len() as f64;
    let chance = ((begun + begun.sqrt()) / arrived).min(0.95);
    let is_outage = |hole: &Hole| {
        hole.count >= SHORTEST_RUN && begun * chance.powf(hole.count as f64 - 1.0) < BY_CHANCE
    };
    let mut runs: Vec<_> = holes.iter().copied().filter(is_outage).collect();
    let longest = runs.iter().map(|run| run.span.length()).reduce(f64::max)?;
    let evidence = if runs.len() >= 5
        && holes.iter().filter(|it| it.count > 1).count() * 5 >= holes.len() * 3
    {
        // A link that loses in bursts has short ones too.
        runs = holes.to_vec();
        let mean = lost(&runs) as f64 / runs.len() as f64;
        format!(
            "{} of the packets were lost, in {} runs of {mean:.0} on average and up to {}.",
            words::percent(lost(&runs) as f64 / numbers),
            runs.len(),
            words::time(longest)
        )
    } else {
        format!(
            "Nothing got through {}: {} were lost.",
            words::spells(runs.iter().map(|run| run.span.length())),
            words::count(lost(&runs), "packet")
        )
    };
    Some(Entry {
        cause: Cause::Outage,
        severity: Severity::problem_if(longest >= FELT || lower_bound(lost(&runs) as f64, numbers) > 0.005),
        direction: Some(flow.direction),
        spans: runs.iter().map(|run| run.span).collect(),
        evidence,
        ruled_out: format!(
            "Not a {} hitch: sequence numbers advanced meanwhile. Not random loss: the runs are too long.",
            words::sender(flow.direction)
        ),
        fix: "Use a cable, and avoid roaming between access points. The game should ride it out with tolerant \
              timeouts and a quick resync."
            .to_owned(),
    })
}

//! Packets lie in the socket although the loop is running, or the system drops them from it.

use tickscope_model::{Direction, Figure, Role};

use super::needs;
use crate::doctor::case::{Case, End};
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{between, buckets, greatest, median, share, values};
use crate::doctor::{Cause, Severity, words};

const BUCKET: f64 = 0.25;
const LONG_WAIT: f64 = 0.05;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    case.ends().for_each(|end| check_end(case, end, notebook));
}

fn check_end(case: &Case, end: End, notebook: &mut Notebook) {
    let (role, drops) = (end.role, case.samples_at(end, Figure::OsDrops));
    let rises = case.flow(role.receives()).delays.rises.iter();
    let rationed: Vec<_> = rises.filter(|it| is_rationed(case, role.receives(), it.span)).collect();
    if end.trace.socket_waits.is_empty() && drops.is_empty() && rationed.is_empty() {
        return notebook.cannot_check(Cause::SocketBacklog, None, needs::IN_THE_GAME);
    }
    // A loop that empties its socket finds at least one fresh packet each time, however slow it is.
    let fresh = case.flow(role.receives()).cadence.map_or(0.0, |cadence| cadence.beat);
    let limit = LONG_WAIT.max(2.0 * fresh.min(case.poll_interval(role)));
    let least_waits = buckets(&end.trace.socket_waits, BUCKET, 0.0);
    let backlogs = runs(&least_waits, 1.0, |wait| wait > limit);
    let longest = greatest(
        backlogs.iter().flat_map(|run| values(run)).chain(rationed.iter().map(|it| it.peak)),
    );
    let dropped: f64 = values(&drops).sum();

    let mut sentences = Vec::new();
    sentences.extend(longest.map(|wait| {
        format!(
            "Packets lay in the {}'s socket for up to {}, while its loop ran.",
            role.name(),
            words::time(wait)
        )
    }));
    if dropped > 0.0 {
        sentences.push(format!("The system dropped {dropped:.0} from the full socket."));
    }
    if sentences.is_empty() {
        return;
    }
    let before = [(case.play.from, 0.0)].into_iter().chain(drops.iter().copied());
    let dropping = before.zip(&drops).filter(|(_, now)| now.1 > 0.0);
    let dropping = dropping.map(|(before, now)| Span::new(before.0.max(now.0 - 2.0), now.0));
    let waiting = backlogs.into_iter().map(|run| Span::of(run).widened(run[0].1, BUCKET));
    notebook.add(Entry {
        cause: Cause::SocketBacklog,
        severity: Severity::problem_if(longest.is_some() || dropped >= 5.0),
        direction: Some(role.receives()),
        spans: Spans::joined(waiting.chain(dropping).chain(rationed.iter().map(|it| it.span)), 1.0),
        evidence: sentences.join(" "),
        ruled_out: "Not the network: the packets had reached this machine.".to_owned(),
        fix: "Read the socket until it is empty in every frame, and enlarge its buffer.".to_owned(),
    });
}

/// Whether a receiver with no times from its socket read the same number of packets on every turn of
/// its loop. A delay that grows meanwhile is in the socket, and not on the path.
pub(super) fn is_rationed(case: &Case, direction: Direction, span: Span) -> bool {
    let (role, turns): (_, Vec<_>) = match direction {
        Direction::Down => (Role::Client, case.frames.iter().map(|frame| frame.end).collect()),
        Direction::Up => (Role::Server, case.ticks.iter().map(|tick| tick.at).collect()),
    };
    let crossings = &case.flow(direction).crossings;
    let counts = between(&turns, |&at| at, span.from, span.to).windows(3).map(|run| {
        let [from, to] = [0, 1].map(|n: usize| f64::midpoint(run[n], run[n + 1]));
        between(crossings, |it| it.at, from, to).len() as f64
    });
    let usual = median(counts.clone()).filter(|&usual| usual >= 1.0 && case.polls(role));
    usual.is_some_and(|usual| share(counts, |count| count == usual) >= 0.98)
}

//! Packets lie in the socket although the loop is running, or the system drops them from it.

use tickscope_model::Figure;

use super::needs;
use crate::doctor::case::{Case, End};
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{buckets, greatest, values};
use crate::doctor::{Cause, Severity, words};

const BUCKET: f64 = 0.25;
const LONG_WAIT: f64 = 0.05;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    case.ends().for_each(|end| check_end(case, end, notebook));
}

fn check_end(case: &Case, end: End, notebook: &mut Notebook) {
    let (role, drops) = (end.role, case.samples_at(end, Figure::OsDrops));
    if end.trace.socket_waits.is_empty() && drops.is_empty() {
        return notebook.cannot_check(Cause::SocketBacklog, None, needs::IN_THE_GAME);
    }
    // A loop that empties its socket finds at least one fresh packet each time, however slow it is.
    let fresh = case.flow(role.receives()).cadence.map_or(0.0, |cadence| cadence.beat);
    let limit = LONG_WAIT.max(2.0 * fresh.min(case.poll_interval(role)));
    let least_waits = buckets(&end.trace.socket_waits, BUCKET, 0.0);
    let backlogs = runs(&least_waits, 1.0, |wait| wait > limit);
    let longest = greatest(backlogs.iter().flat_map(|run| values(run)));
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
        spans: Spans::joined(waiting.chain(dropping), 1.0),
        evidence: sentences.join(" "),
        ruled_out: "Not the network: the packets had reached this machine.".to_owned(),
        fix: "Read the socket until it is empty in every frame, and enlarge its buffer.".to_owned(),
    });
}

//! Reliable messages wait behind a lost one, or are resent far more often than they are lost.

use super::needs;
use crate::doctor::case::{Case, End};
use crate::doctor::notebook::{Entry, Notebook, Symptom, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{lower_bound, mean};
use crate::doctor::{Cause, Severity, words};

const LONG_WAIT: f32 = 0.03;
/// Now and then a message waits on any lossy link. A stream of state waits all the time.
const BLOCKED_SHARE: f64 = 0.05;
const FEWEST: usize = 30;
/// Needless copies of each message.
const STORM: f64 = 1.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    if case.ends().all(|end| end.trace.deliveries.is_empty()) {
        return notebook.cannot_check(Cause::HeadOfLine, None, needs::IN_THE_GAME);
    }
    case.ends().for_each(|end| check_end(case, end, notebook));
}

fn check_end(case: &Case, end: End, notebook: &mut Notebook) {
    let (all, direction) = (&end.trace.deliveries, Some(end.role.receives()));
    let blocked: Vec<_> =
        all.iter().filter(|it| it.1 >= LONG_WAIT && !case.blind.contains(it.0)).collect();
    let waiting = |it: &&(f64, f32, u16)| Span::new(it.0 - f64::from(it.1), it.0);
    let symptom = Symptom { cause: Cause::HeadOfLine, roots: &UPSETS, direction: None, lag: 0.5 };
    let describe = |held: &[_]| format!("{} waited", words::count(held.len(), "reliable message"));
    let blocked = notebook.explain(symptom, blocked, waiting, describe);
    let copies = mean(all.iter().map(|it| it.2.into()))
        .filter(|&copies| copies >= STORM && all.len() >= FEWEST);

    let (spans, evidence, fix) = if blocked.len() >= FEWEST
        && lower_bound(blocked.len() as f64, all.len() as f64) > BLOCKED_SHARE
    {
        let longest = words::time(blocked.iter().map(|it| f64::from(it.1)).fold(0.0, f64::max));
        (
            Spans::joined(blocked.iter().map(waiting), 5.0),
            format!(
                "{} of {} reliable messages waited for an earlier one, for up to {longest}.",
                blocked.len(),
                all.len()
            ),
            "Send state unreliably, and give unrelated messages channels of their own.",
        )
    } else if let Some(copies) = copies {
        (
            Spans::joined(all.iter().filter(|it| it.2 > 0).map(|it| Span::at(it.0)), 5.0),
            format!(
                "Each reliable message came {:.1} times: it is resent before its ack can return.",
                copies + 1.0
            ),
            "Make the resend timeout longer than the round trip, with the ack's delay and its variance.",
        )
    } else {
        return;
    };
    notebook.add(Entry {
        cause: Cause::HeadOfLine,
        severity: Severity::Problem,
        direction,
        spans,
        evidence,
        ruled_out: "Not a network stall: packets kept arriving.".to_owned(),
        fix: fix.to_owned(),
    });
}

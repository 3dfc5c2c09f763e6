//! The recording has gaps of its own.

use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::{Cause, Severity, words};

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    if case.gaps.is_empty() {
        return;
    }
    let (gaps, length) =
        (words::count(case.gaps.iter().count(), "gap"), words::time(case.gaps.length()));
    let (evidence, fix) = if case.ends().all(|end| end.trace.gaps.is_empty()) {
        (
            format!(
                "The capture lacks packets that its own host sent, in {gaps} of {length} in all."
            ),
            "Give the capture a larger buffer (tcpdump -B) and a filter, and make it on the game's own machine.",
        )
    } else {
        (
            format!("The recording has {gaps}, of {length} in all."),
            "Give the recorder a larger ring or a faster disk, or record at a lower tier.",
        )
    };
    notebook.add(Entry {
        cause: Cause::RecorderOverflow,
        severity: Severity::Note,
        direction: None,
        spans: case.gaps.clone(),
        evidence,
        ruled_out: "Not loss: no finding rests on these times.".to_owned(),
        fix: fix.to_owned(),
    });
}

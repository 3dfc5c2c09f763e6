//! The client corrects its prediction again and again, although the server had its inputs in time.

use std::collections::BTreeMap;

use tickscope_model::{Direction, Role};

use super::{late_input, needs};
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook, Symptom, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{between, fit, mean};
use crate::doctor::trace::Correction;
use crate::doctor::{Cause, Severity, words};

/// Bumping into other players causes a correction now and then in any game.
const TOLERABLE_A_SECOND: f64 = 2.0;
const FEWEST: usize = 10;
const ROOTS: [Cause; 7] = [
    Cause::ClockDrift,
    Cause::LateInput,
    Cause::Mtu,
    Cause::Jitter,
    Cause::Loss,
    Cause::Choke,
    Cause::PollingDelay,
];

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    if case.corrections.is_empty() {
        if case.frames.is_empty() {
            let needs = if case.info.role == Role::Server {
                needs::for_game(case)
            } else {
                needs::IN_THE_GAME
            };
            notebook.cannot_check(Cause::Misprediction, None, needs);
        }
        return;
    }
    let lag = 0.5 + case.rtt().unwrap_or(0.1);
    let at = |correction: &&Correction| Span::at(correction.at);
    let describe = |corrections: &[&Correction]| words::count(corrections.len(), "correction");
    let symptom = |roots, direction| Symptom { cause: Cause::Misprediction, roots, direction, lag };
    let all = case.corrections.iter().filter(|it| !case.blind.contains(it.at)).collect();
    let rest = notebook.explain(symptom(&UPSETS, None), all, at, describe);
    // Where missed inputs are not recorded, any trouble on the way up may have cost some.
    let missed = late_input::missed(case).map(|(missed, _)| {
        missed.iter().map(|point| Span::at(point.0).widened(0.1, lag)).collect::<Spans>()
    });
    let (after_a_miss, mut own): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|it| missed.as_ref().is_none_or(|missed| missed.contains(it.at)));
    let unexplained =
        notebook.explain(symptom(&ROOTS, Some(Direction::Up)), after_a_miss, at, describe);
    own.extend(unexplained.into_iter().filter(|_| missed.is_none()));

    let calm =
        case.play.length() - notebook.spans(&UPSETS, None).widened(0.0, lag).overlap(case.play);
    let rate = own.len() as f64 / calm.max(1.0);
    if own.len() < FEWEST || rate < TOLERABLE_A_SECOND {
        return;
    }
    let ticks = mean(own.iter().map(|it| it.resimulated.into())).unwrap_or(0.0);
    let mut evidence = format!(
        "The client corrected its prediction {rate:.1} times a second, running {ticks:.0} ticks again each time."
    );
    evidence.extend(worst_field(case, &own));
    evidence.extend(rollback_cost(case));
    notebook.add(Entry {
        cause: Cause::Misprediction,
        severity: Severity::Problem,
        direction: None,
        spans: Spans::joined(own.iter().map(at), 5.0),
        evidence,
        ruled_out: match missed {
            Some(_) => "Not late inputs: the server had them in time.",
            None => "Not the network: nothing was amiss on the way up.",
        }
        .to_owned(),
        fix: "Run the same code on the same quantised values at both ends. Predict fewer objects, and smooth \
              what is left."
            .to_owned(),
    });
}

fn worst_field(case: &Case, corrections: &[&Correction]) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for field in corrections.iter().filter_map(|correction| correction.field) {
        *counts.entry(case.labels.get(field)?.name.as_str()).or_default() += 1;
    }
    let (name, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    Some(format!(
        " In {} the largest error was in `{name}`.",
        words::percent(count as f64 / corrections.len() as f64)
    ))
}

fn rollback_cost(case: &Case) -> Option<String> {
    let frames = case.frames.iter().map(|frame| {
        let within =
            between(case.corrections, |it| it.at, frame.end - frame.duration + 1e-6, frame.end);
        (within.iter().map(|it| f64::from(it.resimulated)).sum(), frame.duration)
    });
    let (cost, _) = fit(frames).filter(|&(_, correlation)| correlation > 0.5)?;
    Some(format!(" Each such tick adds {:.1} ms to its frame.", cost * 1e3))
}

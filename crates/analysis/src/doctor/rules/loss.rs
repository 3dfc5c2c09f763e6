//! Single numbers are missing, more often than a sound link loses them.

use tickscope_model::{Direction, Figure};

use super::needs;
use super::outage::{DROPPERS, lost, sure_holes};
use crate::doctor::case::Case;
use crate::doctor::flow::Flow;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{lower_bound, mean, values};
use crate::doctor::{Cause, Severity, words};

/// A problem, if the rate is surely above this.
const TOLERABLE: f64 = 0.005;
/// Losses this many seconds apart are separate spells, and no spell is judged over less.
const SPELL: f64 = 10.0;
const FEWEST: usize = 4;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        let found = if flow.shows_loss() {
            counted(case, flow, notebook)
        } else if let Some(found) = reported(case, flow.direction) {
            found
        } else {
            notebook.cannot_check(Cause::Loss, Some(flow.direction), needs::for_path(case, flow));
            continue;
        };
        let Some((severity, spans, evidence)) = found else { continue };
        notebook.add(Entry {
            cause: Cause::Loss,
            severity,
            direction: Some(flow.direction),
            spans,
            evidence,
            ruled_out: "Not choke: they were sent. Not reordering: they never came.".to_owned(),
            fix: match flow.direction {
                Direction::Down => {
                    "Check the link: Wi-Fi signal, cables, the provider. An interpolation delay \
                                    of two updates hides single losses."
                }
                Direction::Up => {
                    "Check the link: Wi-Fi signal, cables, the provider. Repeating each input in \
                                  the next packets hides single losses."
                }
            }
            .to_owned(),
        });
    }
}

type Found = Option<(Severity, Spans, String)>;

fn counted(case: &Case, flow: &Flow, notebook: &Notebook) -> Found {
    let outages = notebook.spans(&[Cause::Outage], Some(flow.direction));
    let dropping = notebook.spans(&DROPPERS, Some(flow.direction)).widened(0.25, 0.3);
    let mut holes = sure_holes(case, flow);
    holes.retain(|hole| !outages.contains(hole.span.from) && !dropping.touches(hole.span));
    let datagrams = mean(flow.updates.iter().filter_map(|update| update.parts.map(f64::from)))?;

    let numbers = |span: Span| {
        flow.numbers_in(span) * (1.0 - dropping.overlap(span) / span.length().max(1e-3))
    };
    let spells = holes
        .chunk_by(|a, b| b.span.from - a.span.to < SPELL)
        .filter(|it| lost(it) >= FEWEST)
        .map(|spell| {
            let span = Span::new(spell[0].span.from, spell[spell.len() - 1].span.to);
            let slack = (SPELL - span.length()).max(0.0) / 2.0;
            let rate =
                lower_bound(lost(spell) as f64, numbers(span.widened(slack, slack)) * datagrams);
            (Severity::problem_if(rate > TOLERABLE), span, lost(spell))
        });
    let spells: Vec<_> = spells.collect();
    let severity = spells.iter().map(|spell| spell.0).min()?;
    let spells = spells.iter().filter(|spell| spell.0 == severity);
    let count: usize = spells.clone().map(|spell| spell.2).sum();
    let among: f64 = spells.clone().map(|it| numbers(lossy_time(flow, it.1, it.2))).sum();
    let among = among.max(count as f64);
    let runs = match holes.iter().map(|hole| hole.count).max() {
        Some(longest @ 3..) => format!("in runs of up to {longest}"),
        _ => "one or two at a time".to_owned(),
    };
    let evidence = format!(
        "{count} of {among:.0} packets from the {} never arrived ({}), scattered {runs}.",
        words::sender(flow.direction),
        words::percent(count as f64 / among)
    );
    Some((severity, spells.map(|spell| spell.1).collect(), evidence))
}

/// When the link was losing, given its first and last loss. Counting between those alone would
/// overstate the share, and a short lull at either end of the recording is chance.
fn lossy_time(flow: &Flow, losses: Span, count: usize) -> Span {
    let usual_lull = losses.length() / count.saturating_sub(1).max(1) as f64;
    let reach = |lull: f64| if lull < 5.0 * usual_lull { lull.max(0.0) } else { usual_lull / 2.0 };
    let before = flow.updates.first().map_or(0.0, |first| losses.from - first.at);
    let after = flow.updates.last().map_or(0.0, |last| last.at - losses.to);
    // The margin keeps rounding from leaving out the update at the very end.
    losses.widened(reach(before) + 1e-6, reach(after) + 1e-6)
}

/// The stack's own figure, if it gives one.
fn reported(case: &Case, direction: Direction) -> Option<Found> {
    let shares = case.samples([Figure::LossDown, Figure::LossUp][direction.index()]);
    let [sent, lost] =
        [Figure::PacketsSent, Figure::PacketsLost].map(|figure| case.samples(figure));
    let (share, sure, span) =
        if direction == case.info.role.sends() && !sent.is_empty() && !lost.is_empty() {
            let (count, among) = (values(&lost).sum(), values(&sent).sum());
            (crate::ratio(count, among)?, lower_bound(count, among), Span::of(&lost))
        } else {
            let share = mean(values(&shares))?;
            (share, share / 2.0, Span::of(&shares))
        };
    let evidence = format!(
        "The stack reports {} of the {}'s packets lost.",
        words::percent(share),
        words::sender(direction)
    );
    Some((sure > TOLERABLE).then(|| (Severity::Problem, [span].into_iter().collect(), evidence)))
}

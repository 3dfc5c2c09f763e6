//! Nearly all datagrams above one size vanish, while smaller ones pass.

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::Flow;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::share;
use crate::doctor::trace::Update;
use crate::doctor::{Cause, Severity};

const FEWEST: usize = 5;
const NEARLY_ALL: f64 = 0.9;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        let found = if flow.view.sees_fates() { by_fates(flow) } else { by_fragments(flow) };
        let Some((lost, evidence)) = found else {
            let nothing_is_lost = flow.shows_loss() && flow.holes.is_empty();
            if !flow.view.sees_fates() && !nothing_is_lost {
                notebook.cannot_check(Cause::Mtu, Some(flow.direction), needs::OTHER_END);
            }
            continue;
        };
        notebook.add(Entry {
            cause: Cause::Mtu,
            severity: Severity::Problem,
            direction: Some(flow.direction),
            spans: Spans::joined(lost.iter().map(|update| Span::at(update.at)), 0.25),
            evidence,
            ruled_out: "Not an outage: smaller packets passed at the same time.".to_owned(),
            fix: "Keep datagrams under the size that passes, 1,200 B as a rule, and probe before sending more."
                .to_owned(),
        });
    }
}

fn by_fates(flow: &Flow) -> Option<(Vec<&Update>, String)> {
    let judged = || flow.updates.iter().filter(|update| update.lost || update.far.is_some());
    let passes =
        judged().filter(|update| !update.lost).map(|update| update.largest_datagram).max()?;
    let above: Vec<_> = judged().filter(|update| update.largest_datagram > passes).collect();
    // Updates grow during an outage, as their baseline ages, so count only those lost among survivors.
    let runs = flow.updates.chunk_by(|a, b| a.lost == b.lost);
    let begun_large = runs.filter(|run| run[0].lost && run[0].largest_datagram > passes).count();
    let otherwise = share(judged().filter(|it| it.largest_datagram <= passes), |it| it.lost);
    let is_sure = above.len() >= FEWEST
        && otherwise.powi(begun_large as i32) * (flow.holes.len() as f64) < 1e-4;
    let evidence = format!("All {} packets of more than {passes} B were lost.", above.len());
    (is_sure && begun_large > 0 && otherwise < 0.5).then_some((above, evidence))
}

/// The last fragment of an update is its smallest.
fn by_fragments(flow: &Flow) -> Option<(Vec<&Update>, String)> {
    let fragmented: Vec<_> = flow.updates.iter().filter(|update| update.parts != Some(1)).collect();
    let only_one_came =
        |update: &Update| update.lost && update.datagrams == 1 && update.parts.is_some();
    let lost: Vec<_> = fragmented.iter().copied().filter(|update| only_one_came(update)).collect();
    let passes = flow.updates.iter().map(|update| update.largest_datagram).max()?;
    let is_sure = lost.len() >= FEWEST && lost.len() as f64 >= NEARLY_ALL * fragmented.len() as f64;
    let evidence = format!(
        "Of {} fragmented updates only the short last part came; nothing over {passes} B did.",
        lost.len()
    );
    is_sure.then_some((lost, evidence))
}

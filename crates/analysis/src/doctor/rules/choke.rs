//! A rate cap holds updates back: the sender says so, or their spacing does.

use tickscope_model::{Direction, Figure, Role};

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::{Flow, SilenceKind};
use crate::doctor::notebook::{Entry, Notebook, Symptom};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{Point, buckets, mean, quantile, share, values};
use crate::doctor::{Cause, Severity, words};

/// The share of wanted updates that is held back in a choked second.
const CHOKED: f64 = 0.05;
/// Less than this does no harm, if the client's buffer is seen never to starve.
const HARMLESS: f64 = 0.15;

struct Sign {
    spans: Spans,
    evidence: String,
    severity: Severity,
    /// Updates a second that the sender wants to send.
    wanted_rate: Option<f64>,
}

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        let is_told = flow.updates.iter().any(|update| update.choke.is_some());
        let sign = if is_told { told(case, flow) } else { spaced(flow) };
        let Some(sign) = sign.or_else(|| reported(case, flow)).or_else(|| after_transfer(flow))
        else {
            if !is_told && flow.direction == Direction::Down {
                unseen(case, flow)
                    .into_iter()
                    .for_each(|it| notebook.cannot_check(Cause::Choke, None, it));
            }
            continue;
        };
        // A sender that hears no acks sends larger and larger updates, and so chokes itself.
        let roots = [
            Cause::Bufferbloat,
            Cause::Outage,
            Cause::NetworkStall,
            Cause::Mtu,
            Cause::SocketBacklog,
            Cause::ClientHitch,
        ];
        let upset = notebook.spans(&roots, None).widened(1.0, 1.5);
        if sign.spans.iter().map(|span| upset.overlap(span)).sum::<f64>()
            > 0.9 * sign.spans.length()
        {
            let symptom = Symptom { cause: Cause::Choke, roots: &roots, direction: None, lag: 1.5 };
            let describe = |spans: &[Span]| {
                format!("choke for {}", words::time(spans.iter().map(|it| it.length()).sum()))
            };
            notebook.explain(symptom, sign.spans.iter().collect(), |&span| span, describe);
            continue;
        }
        let by_spacing = !is_told && flow.cap.is_some();
        let why =
            if by_spacing { "small ones follow sooner than large ones" } else { "more were due" };
        notebook.add(Entry {
            cause: Cause::Choke,
            severity: sign.severity,
            direction: Some(flow.direction),
            fix: fix(flow, &sign),
            spans: sign.spans,
            evidence: sign.evidence,
            ruled_out: format!(
                "Not loss: these updates were never sent. Not a low update rate: {why}."
            ),
        });
    }
}

/// What it takes to rule out a choke that spacing would not show.
fn unseen(case: &Case, flow: &Flow) -> Option<&'static str> {
    // A stack with a budget for each tick leaves messages out, and keeps its packets' rhythm.
    let hears_a_stack = !case.own.on_the_wire && case.ends().all(|end| end.role == Role::Client);
    match flow.cadence {
        Some(cadence) if !cadence.bursts => hears_a_stack.then_some(needs::OTHER_END),
        _ => Some(needs::IN_THE_GAME),
    }
}

fn told(case: &Case, flow: &Flow) -> Option<Sign> {
    let updates =
        flow.updates.iter().filter(|update| !update.setup && !case.blind.contains(update.at));
    let missed: Vec<Point> = updates.filter_map(|it| Some((it.at, it.choke?.into()))).collect();
    let seconds = missed.chunk_by(|a, b| a.0.floor() == b.0.floor());
    let choke =
        |points: &[Point]| mean(values(points)).map_or(0.0, |missed| missed / (missed + 1.0));
    let choked: Vec<_> = seconds.filter(|second| choke(second) >= CHOKED).collect();
    let spans = Spans::joined(choked.iter().map(|second| Span::of(second)), 2.0);
    let inside: Vec<_> = missed.iter().copied().filter(|point| spans.contains(point.0)).collect();
    if choked.len() < 3 && choke(&missed) < CHOKED {
        return None;
    }
    let starves =
        case.frames.is_empty() || share(&case.frames, |it| it.extrapolated != Some(false)) > 0.001;
    let cap = case
        .settings
        .rate
        .map(|rate| format!(" to keep within its rate of {rate:.0} B/s"))
        .unwrap_or_default();
    let held = choke(&inside);
    Some(Sign {
        evidence: format!(
            "The {} held back {} of its updates{cap}.",
            words::sender(flow.direction),
            words::percent(held)
        ),
        severity: Severity::problem_if(held >= HARMLESS || (starves && choke(&missed) >= CHOKED)),
        wanted_rate: crate::ratio(inside.len() as f64 / (1.0 - held), spans.length()),
        spans,
    })
}

fn spaced(flow: &Flow) -> Option<Sign> {
    let cap = flow.cap.as_ref()?;
    Some(Sign {
        spans: cap.spans.clone(),
        evidence: format!(
            "Each update waits for the size of the one before: they come \
             every {} on average, and {} after a small one. About {:.0} B/s get out.",
            words::time(cap.mean_interval),
            words::time(cap.wanted_interval),
            (cap.rate / 100.0).round() * 100.0,
        ),
        severity: Severity::Problem,
        wanted_rate: Some(1.0 / cap.wanted_interval),
    })
}

/// What a stack says of its own budget.
fn reported(case: &Case, flow: &Flow) -> Option<Sign> {
    let sign = |spans, evidence| {
        Some(Sign { spans, evidence, severity: Severity::Problem, wanted_rate: None })
    };
    let shares = buckets(&case.samples(Figure::ChokeDown), 1.0, 0.5);
    let choked = runs(&shares, 2.0, |share| share >= CHOKED);
    if let Some(held) = mean(choked.iter().flat_map(|run| values(run)))
        .filter(|_| flow.direction == Direction::Down)
    {
        let evidence = format!(
            "The server reports that it held back {} of its updates.",
            words::percent(held)
        );
        return sign(choked.into_iter().map(Span::of).collect(), evidence);
    }
    let sender = case.ends().find(|end| end.role.sends() == flow.direction)?;
    let drops = case.samples_at(sender, Figure::SendQueueDrops);
    let dropping = drops.iter().filter(|drop| drop.1 > 0.0).map(|drop| Span::at(drop.0));
    let full = Spans::joined(sender.trace.over_budget.iter().copied().chain(dropping), 1.1);
    let full: Spans = full.iter().filter(|span| span.length() >= 2.0).collect();
    let evidence = format!(
        "For {}, more was queued than the connection's budget let out.",
        words::time(full.length())
    );
    sign(full.clone(), evidence).filter(|_| !full.is_empty())
}

fn after_transfer(flow: &Flow) -> Option<Sign> {
    let waits =
        flow.silences.iter().filter(|it| it.kind == SilenceKind::Choked && it.excess >= 0.125);
    let longest = waits.clone().map(|silence| silence.span.length()).reduce(f64::max)?;
    Some(Sign {
        spans: waits.map(|silence| silence.span).collect(),
        evidence: format!(
            "After a large transfer, no update followed for up to {}.",
            words::time(longest)
        ),
        severity: Severity::problem_if(longest > 0.5),
        wanted_rate: None,
    })
}

fn fix(flow: &Flow, sign: &Sign) -> String {
    let updates =
        flow.updates.iter().filter(|update| !update.setup && sign.spans.contains(update.at));
    let size = quantile(
        updates.map(|it| f64::from(it.bytes) + flow.header_bytes * f64::from(it.datagrams)),
        0.95,
    );
    let target = size.zip(sign.wanted_rate).map(|(size, rate)| {
        format!(
            " to at least {:.0} B/s ({size:.0} B × {rate:.0} a second)",
            (size * rate / 500.0).ceil() * 500.0
        )
    });
    format!(
        "Raise the rate cap{}, or send less: trim the largest fields, and pace bulk data.",
        target.unwrap_or_default()
    )
}

//! The server stalls, or a tick's work takes longer than a tick.

use tickscope_model::{Direction, Figure, Role};

use super::pauses::{self, Graded, Pause};
use super::{needs, server_timer};
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans, runs};
use crate::doctor::stats::{between, buckets, median, values};
use crate::doctor::{Cause, Severity, words};

/// Overload is work beyond the tick for this many seconds on end.
const OVERLOAD: f64 = 1.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let down = case.flow(Direction::Down);
    let overload = overload(case);
    let mut pauses = match case.tick.filter(|_| !case.ticks.is_empty()) {
        Some(tick) => between_ticks(case, tick),
        None if down.cadence.is_some() && (down.numbered || !down.departures.is_empty()) => {
            from_updates(case, notebook)
        }
        None if overload.is_some() => Vec::new(),
        None => {
            return notebook.cannot_check(Cause::ServerHitch, None, needs::for_path(case, down));
        }
    };
    // Beside a coarse timer's own steps, only a far longer pause is news.
    let timer = notebook.spans(&[Cause::ServerTimer], None);
    let step = median(pauses.iter().map(|pause| pause.excess))
        .filter(|_| pauses.len() as f64 > timer.length());
    pauses.retain(|it| !timer.touches(it.span) || step.is_none_or(|step| it.excess > 2.0 * step));

    let stalls = Graded::new(pauses, case.play);
    let (mut spans, mut sentences) = (Vec::new(), Vec::new());
    if let Some((when, evidence)) = &overload {
        spans.extend(when.iter());
        sentences.push(evidence.clone());
    }
    if let Some(stalls) = &stalls {
        spans.extend(stalls.spans().iter());
        let what = if case.ticks.is_empty() { "stopped sending" } else { "stopped ticking" };
        let period =
            stalls.period().map(|it| format!(", every {}", words::time(it))).unwrap_or_default();
        sentences.push(format!("The server {what} {}{period}.", stalls.describe()));
    }
    let Some(severity) = overload.map(|_| Severity::Problem).or(stalls.map(|it| it.severity))
    else {
        return;
    };
    let ruled_out = if down.departures.is_empty() && case.ticks.is_empty() {
        "Not an outage: no sequence numbers were skipped. Not a network stall: no clump of packets followed."
    } else {
        "Not the network: the server's own clock shows it."
    };
    notebook.add(Entry {
        cause: Cause::ServerHitch,
        severity,
        direction: Some(Direction::Down),
        spans: spans.into_iter().collect(),
        evidence: sentences.join(" "),
        ruled_out: ruled_out.to_owned(),
        fix: "Profile the server at these times. Move saves and other slow work off its loop, or put fewer \
              players on a core."
            .to_owned(),
    });
}

fn between_ticks(case: &Case, tick: f64) -> Vec<Pause> {
    let spans = case.ticks.windows(2).map(|pair| Span::new(pair[0].at, pair[1].at));
    let pauses = spans.map(|span| Pause { span, excess: span.length() - tick });
    pauses
        .filter(|it| it.excess >= (1.5 * tick).max(0.05) && !case.blind.touches(it.span))
        .collect()
}

fn from_updates(case: &Case, notebook: &Notebook) -> Vec<Pause> {
    let down = case.flow(Direction::Down);
    let mut pauses =
        pauses::of_sender(down, &notebook.spans(&[Cause::Bufferbloat], Some(Direction::Down)));
    if case.info.role == Role::Client && case.peer.is_none() {
        // They were seen here a one-way trip after they happened.
        let trip = case.rtt().unwrap_or(0.0) / 2.0;
        pauses.iter_mut().for_each(|pause| pause.span = pause.span.widened(trip, -trip));
    }
    pauses
}

fn overload(case: &Case) -> Option<(Spans, String)> {
    let tick = case.tick?;
    let mut work = server_timer::work(case);
    let mut limit = tick;
    if work.is_empty() {
        // A frame time includes the wait for the next tick, and so wobbles about it.
        work =
            case.samples(Figure::ServerFrameTime).iter().map(|&(at, ms)| (at, ms / 1e3)).collect();
        limit *= 1.5;
    }
    let usual = buckets(&work, OVERLOAD / 2.0, 0.5);
    let runs = runs(&usual, OVERLOAD * 0.9, |work| work > limit);
    let spans: Spans = runs.iter().map(|run| Span::of(run).widened(0.0, OVERLOAD / 2.0)).collect();
    let during =
        spans.iter().flat_map(|span| values(between(&work, |it| it.0, span.from, span.to)));
    let (took, tick) = (median(during)? * 1e3, tick * 1e3);
    Some((spans, format!("A tick took {took:.1} ms, and has only {tick:.1} ms.")))
}

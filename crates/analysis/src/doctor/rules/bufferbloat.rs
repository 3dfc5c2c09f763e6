//! The delay ramps up above an unchanged minimum, or a bottleneck spaces packets by their sizes.

use super::{needs, socket_backlog};
use crate::doctor::case::Case;
use crate::doctor::flow::{Basis, Flow, LEAST_RISE, Rise, overflowing, size_spaced};
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{between, greatest, least, quantile, values};
use crate::doctor::{Cause, Severity, words};
use crate::link::RttKind;

/// A stack's own figure is smoothed, so one slow packet shows in it for a while.
const SHORTEST_REPORTED: f64 = 4.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for direction in [case.info.role.receives(), case.info.role.sends()] {
        let flow = case.flow(direction);
        let known = notebook.spans(&[Cause::Bufferbloat], None);
        match flow.delays.basis {
            Basis::Unknown => {
                notebook.cannot_check(
                    Cause::Bufferbloat,
                    Some(direction),
                    needs::for_path(case, flow),
                );
            }
            Basis::RoundTrips if !known.is_empty() => {}
            _ => entry(case, flow).into_iter().for_each(|entry| notebook.add(entry)),
        }
    }
}

fn entry(case: &Case, flow: &Flow) -> Option<Entry> {
    let (spaced, rate) =
        size_spaced(flow).map_or((Spans::default(), None), |it| (it.0, Some(it.1)));
    let holes: Spans = flow.holes.iter().map(|hole| hole.span).collect();
    // A queue that fills at once looks like a new route, except that it overflows.
    let overflows = |rise: &Rise| {
        let inside = flow
            .holes
            .iter()
            .filter(|hole| (rise.span.from..rise.span.to).contains(&hole.span.from));
        let inside = inside.count();
        inside >= 5
            && inside * 10 >= flow.holes.len() * 9
            && rise.span.length() < 0.8 * case.play.length()
    };
    let is_queue = |rise: &&Rise| {
        (stands_out(flow, rise)
            || spaced.touches(rise.span)
            || overflows(rise)
            || follows_load(case, rise))
            && round_trip_agrees(case, rise)
            && rise.peak >= LEAST_RISE + in_loops(case, flow, rise.span)
    };
    let rises: Vec<_> = flow.delays.rises.iter().filter(is_queue).collect();
    let risen: Spans = rises.iter().map(|rise| rise.span).collect();
    // A queue that was full all along, or never drained, shows only in its spacing and its drops.
    let standing = spaced.iter().filter(|&span| holes.touches(span) || risen.touches(span));
    let standing = standing.filter(|&span| risen.overlap(span) < span.length() / 2.0);
    let spans = Spans::joined(risen.iter().chain(standing).chain(overflowing(flow).iter()), 1.0);
    let is_outside = |&span: &Span| !socket_backlog::is_rationed(case, flow.direction, span);
    let spans: Spans = spans.iter().filter(is_outside).collect();
    // A queue that has not drained by the end seems to, for want of a later minimum.
    let last = spans.iter().last()?.to;
    let rest =
        Some(Span::new(last, case.play.to)).filter(|it| it.length() < 3.0 && holes.touches(*it));
    let fillings: Vec<_> = spans.iter().map(|span| filling(flow, span.from)).collect();
    let spans: Spans = spans.iter().chain(rest).chain(fillings.iter().map(|it| it.0)).collect();
    let filled = greatest(fillings.iter().map(|it| it.1)).unwrap_or(0.0);
    // The last drops show only when what was queued behind them arrives.
    let drops = Spans::joined(holes.iter(), 0.25);
    let spans: Spans = drops.iter().filter(|&run| spans.touches(run)).chain(spans.iter()).collect();

    let by_trips = flow.delays.basis == Basis::RoundTrips;
    let what = if by_trips {
        "The round trip".to_owned()
    } else {
        format!("The delay {}", flow.direction)
    };
    let peak = greatest(rises.iter().map(|rise| rise.peak));
    let mut evidence = match peak.or((filled >= LEAST_RISE).then_some(0.0)) {
        Some(peak) => {
            let drained = last < case.play.to - 1.0
                && rest.is_none()
                && rises.iter().all(|rise| rise.drained);
            let peak = if drained { peak.max(filled) } else { peak + filled };
            let end = if drained { ", and then drained" } else { "" };
            format!("{what} built up by {}{end}.", words::time(peak))
        }
        None => "A queue stood full, and dropped what did not fit.".to_owned(),
    };
    if let Some(rate) = rate {
        evidence +=
            &format!(" Packets came spaced by their own sizes, as through {:.1} kB/s.", rate / 1e3);
    }
    Some(Entry {
        cause: Cause::Bufferbloat,
        severity: Severity::Problem,
        direction: (!by_trips).then_some(flow.direction),
        spans,
        evidence,
        ruled_out: "Not choke: the sender kept its pace, and the delay came after sending.".to_owned(),
        fix: "Pause other transfers, or turn on the router's queue management (SQM). If the game alone \
              fills the link, lower its rate."
            .to_owned(),
    })
}

/// The time before `start` in which arrivals fell steadily behind their rhythm, and by how much.
/// Without stamps, that is known to be a queue filling only from what follows.
fn filling(flow: &Flow, start: f64) -> (Span, f64) {
    let interval =
        flow.cadence.filter(|_| flow.delays.basis == Basis::Cadence).map(|it| it.interval);
    let slip = |seconds: u32| {
        let to = start - f64::from(seconds);
        let [first, .., last] = between(&flow.crossings, |it| it.at, to - 1.0, to) else {
            return None;
        };
        let slip = last.at - first.at - (last.number - first.number) as f64 * interval?;
        Some(slip).filter(|&slip| slip > LEAST_RISE)
    };
    let slips: Vec<f64> = (0..).map_while(slip).collect();
    (Span::new(start - slips.len() as f64, start), slips.iter().sum())
}

/// How much of a rise may be waiting for a slow loop to read its socket.
fn in_loops(case: &Case, flow: &Flow, span: Span) -> f64 {
    let is_polled =
        case.ends().any(|end| end.role.receives() == flow.direction && case.polls(end.role));
    match flow.delays.basis {
        Basis::RoundTrips => case.rtt_in_loops(span),
        _ if is_polled => 1.5 * case.slow_turn(span),
        _ => 0.0,
    }
}

/// Strong jitter raises the least delay too, when packets keep their order.
fn stands_out(flow: &Flow, rise: &Rise) -> bool {
    let wobble = between(&flow.delays.wobble, |it| it.0, rise.span.from, rise.span.to);
    let wobble = quantile(values(wobble).map(f64::abs), 0.6).unwrap_or(0.0);
    rise.gradual && rise.peak > 4.0 * wobble
}

/// A route does not care how much is sent.
fn follows_load(case: &Case, rise: &Rise) -> bool {
    let updates = || case.flows.iter().flat_map(|flow| &flow.updates);
    let during = updates().filter(|update| (rise.span.from..=rise.span.to).contains(&update.at));
    let during: f64 = during.map(|update| f64::from(update.bytes)).sum();
    let otherwise = updates().map(|update| f64::from(update.bytes)).sum::<f64>() - during;
    during * (case.play.length() - rise.span.length()) > 3.0 * otherwise * rise.span.length()
}

/// A clock that drifts fast raises the transit time, and leaves the round trip alone.
fn round_trip_agrees(case: &Case, rise: &Rise) -> bool {
    let during = between(&case.trips, |trip| trip.at, rise.span.from, rise.span.to + rise.peak);
    let peak = greatest(during.iter().map(|trip| trip.network));
    let floor = least(case.trips.iter().map(|trip| trip.network));
    let lasts = case.rtt_kind() != Some(RttKind::Reported)
        || case.trips.len() < 10
        || rise.span.length() >= SHORTEST_REPORTED;
    lasts
        && (during.len() < 3
            || peak.zip(floor).is_none_or(|(peak, floor)| peak - floor > rise.peak / 2.0))
}

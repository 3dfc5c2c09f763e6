//! Transit times spread over more than a tick, or packets overtake each other.

use tickscope_model::Direction;

use super::needs;
use crate::doctor::case::Case;
use crate::doctor::flow::{Basis, Flow, View};
use crate::doctor::notebook::{Entry, Notebook, UPSETS};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::stats::{Point, lower_bound, median, pieces, quantile, values};
use crate::doctor::trace::Update;
use crate::doctor::{Cause, Severity, words};
use crate::link::RttKind;

/// The delays that are judged together.
const WINDOW: usize = 60;
/// The surest share of packets out of order that is a problem.
const REORDERED: f64 = 0.005;
/// A busy sender's own wobble reaches this far, and arrival times cannot tell it from the path's.
const SENDER_WOBBLE: f64 = 0.025;
/// Beyond this it is felt at any rate, and it is more than a frame at 30 a second.
const FELT: f64 = 0.035;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for direction in [case.info.role.receives(), case.info.role.sends()] {
        let flow = case.flow(direction);
        let by_trips = flow.delays.basis == Basis::RoundTrips;
        let is_measured = flow.delays.basis != Basis::Unknown
            && !flow.may_skip
            && !(by_trips && case.rtt_kind() == Some(RttKind::Reported));
        if !is_measured {
            notebook.cannot_check(Cause::Jitter, Some(direction), needs::for_path(case, flow));
        }
        if by_trips && !notebook.spans(&[Cause::Jitter], None).is_empty() {
            continue;
        }
        // The shallow ends of a queue's rise lie outside its span.
        let queued = notebook.spans(&[Cause::Bufferbloat], None).widened(1.0, 1.5);
        let upset = notebook.spans(&UPSETS, None).widened(0.3, 0.3);
        let upset: Spans = upset.iter().chain(queued.iter()).collect();
        let (spread, overtaken) =
            (spread(case, flow, &upset).filter(|_| is_measured), overtaken(case, flow, &queued));
        let signs: Vec<_> = spread.into_iter().chain(overtaken).collect();
        if signs.is_empty() {
            continue;
        }
        let stamps = if flow.delays.basis == Basis::Stamps {
            " Not the sender: it is in the transit times."
        } else {
            ""
        };
        notebook.add(Entry {
            cause: Cause::Jitter,
            severity: Severity::Problem,
            direction: (!by_trips).then_some(direction),
            spans: Spans::joined(signs.iter().flat_map(|sign| sign.0.iter()), 2.0),
            evidence: signs.iter().map(|sign| sign.1.as_str()).collect::<Vec<_>>().join(" "),
            ruled_out: format!("Not loss: these packets do arrive.{stamps}"),
            fix: "Use a cable, or a cleaner Wi-Fi channel. A longer interpolation delay hides it, if the game \
                  accepts packets out of order."
                .to_owned(),
        });
    }
}

fn spread(case: &Case, flow: &Flow, upset: &Spans) -> Option<(Spans, String)> {
    let limit = limit(case, flow)?;
    let calm: Vec<_> =
        flow.delays.wobble.iter().copied().filter(|it| !upset.contains(it.0)).collect();
    let spread =
        |points: &[Point]| Some(quantile(values(points), 0.95)? - quantile(values(points), 0.05)?);
    let windows = pieces(&calm, WINDOW).filter(|window| window.len() >= WINDOW / 2);
    let uneven: Vec<_> = windows.filter(|window| spread(window) > Some(limit)).collect();
    // One busy moment is no finding, nor are a few in a long time.
    let spans = Spans::joined(uneven.iter().map(|window| Span::of(window)), 2.0);
    let lasts = spans.iter().any(|span| span.length() >= 5.0) && uneven.len() >= 3;
    if !lasts && 2 * uneven.len() <= flow.delays.wobble.len() / WINDOW {
        return None;
    }
    let what = if flow.delays.basis == Basis::RoundTrips { "round trip" } else { "delay" };
    let spread = words::time(median(uneven.iter().filter_map(|window| spread(window)))?);
    let beat = flow.cadence.map(|it| format!(", with one sent every {}", words::time(it.beat)));
    Some((
        spans,
        format!("The {what} varies by {spread} from packet to packet{}.", beat.unwrap_or_default()),
    ))
}

/// A tick, and whatever the way of measuring adds.
fn limit(case: &Case, flow: &Flow) -> Option<f64> {
    let tick = case.tick.or(flow.cadence.map(|cadence| cadence.beat))?;
    let peer = case.info.role.peer();
    let is_own = flow.view != View::Journeys || flow.direction == case.info.role.receives();
    let reader = if is_own { case.info.role } else { peer };
    let polling = if case.polls(reader) { case.poll_interval(reader) } else { 0.0 };
    Some(match flow.delays.basis {
        // A client sends when a frame ends.
        Basis::Cadence if flow.direction == Direction::Up => FELT + polling,
        Basis::Cadence => tick.clamp(SENDER_WOBBLE, FELT) + polling,
        Basis::RoundTrips if case.rtt_kind() != Some(RttKind::Network) => {
            2.0 * tick.max(0.01) + polling + case.poll_interval(peer)
        }
        // The peer may have polled too, and then its hold time leaves that wait out.
        _ if flow.view == View::Acks => {
            tick.clamp(0.01, FELT) + polling + case.poll_interval(peer).min(FELT)
        }
        _ => tick.clamp(0.01, FELT) + polling,
    })
}

fn overtaken(case: &Case, flow: &Flow, queued: &Spans) -> Option<(Spans, String)> {
    // Those of one burst swap places at the slightest wobble, and are read together anyway.
    let matters =
        |by: f64| flow.cadence.is_none_or(|cadence| !cadence.bursts || by > cadence.beat / 2.0);
    let behind = |pair: &[Update]| Some(flow.arrival(&pair[0])? - flow.arrival(&pair[1])?);
    let late = flow.updates.windows(2).filter(|it| it[0].late && behind(it).is_some_and(matters));
    let late: Vec<_> = late.map(|pair| pair[0].at).filter(|&at| !case.blind.contains(at)).collect();
    if late.iter().all(|&at| queued.contains(at)) {
        return None;
    }
    let spans = Spans::joined(late.iter().copied().map(Span::at), 10.0);
    let among: f64 = spans.iter().map(|span| flow.numbers_in(span.widened(1.0, 1.0))).sum();
    // A stall may shuffle the packets that it held, at one moment.
    let moments = Spans::joined(late.iter().copied().map(Span::at), 0.1).iter().count();
    let is_sure = late.len() >= 5 && (moments >= 5 || spans.length() > 2.0 && late.len() >= 50);
    let evidence = format!("{} were overtaken by later ones.", words::count(late.len(), "packet"));
    (is_sure && lower_bound(late.len() as f64, among) > REORDERED).then_some((spans, evidence))
}

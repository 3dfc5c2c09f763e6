//! A silence with nothing missing, and then a clump.

use tickscope_model::Role;

use super::needs;
use super::pauses::{Graded, Pause};
use crate::doctor::case::Case;
use crate::doctor::flow::{Flow, SilenceKind, View};
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::Spans;
use crate::doctor::stats::median;
use crate::doctor::{Cause, words};

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    for flow in &case.flows {
        if flow.view == View::Blind || flow.cadence.is_none() {
            notebook.cannot_check(
                Cause::NetworkStall,
                Some(flow.direction),
                needs::for_path(case, flow),
            );
        } else if let Some(entry) = entry(case, flow, notebook) {
            notebook.add(entry);
        }
    }
}

fn entry(case: &Case, flow: &Flow, notebook: &Notebook) -> Option<Entry> {
    let innocent = other_reasons(case, flow, notebook);
    // Acks are shaken on the way back too, and wait for a packet to carry them.
    let back = Some(case.flow(flow.direction.reverse())).filter(|_| flow.view == View::Acks);
    let by_jitter = |span| flow.gap_by_jitter(span) + back.map_or(0.0, |it| it.gap_by_jitter(span));
    let silences = flow.silences.iter().filter(|it| it.excess > by_jitter(it.span));
    let held = silences.filter_map(|silence| match silence.kind {
        SilenceKind::Held(clump) if innocent.overlap(silence.span) < silence.excess / 2.0 => {
            Some((Pause { span: silence.span, excess: silence.excess }, clump as f64))
        }
        _ => None,
    });
    let (mut pauses, clumps): (Vec<_>, Vec<_>) = held.unzip();
    if flow.view == View::Acks {
        // The acks took the way back to tell of it.
        let back = case.rtt().unwrap_or(0.0) / 2.0;
        pauses.iter_mut().for_each(|pause| pause.span = pause.span.widened(back, -back));
    }
    let graded = Graded::new(pauses, case.play)?;
    let released = match median(clumps)? {
        clump @ 1.5.. => format!("about {clump:.0} go at once"),
        _ => "them go".to_owned(),
    };
    let mut evidence = format!(
        "The path held the {}'s packets {}, and then let {released}.",
        words::sender(flow.direction),
        graded.describe(),
    );
    if let Some(period) = graded.period() {
        evidence +=
            &format!(" It did so every {}, consistent with Wi-Fi scanning.", words::time(period));
    }
    let outage = if flow.numbered { " Not an outage: no packets were lost in it." } else { "" };
    Some(Entry {
        cause: Cause::NetworkStall,
        severity: graded.severity,
        direction: Some(flow.direction),
        spans: graded.spans(),
        evidence,
        ruled_out: format!("Not a {} hitch: it went on sending.{outage}", words::sender(flow.direction)),
        fix: "Use a cable, or stop what makes the Wi-Fi scan: location services, AirDrop, network monitors."
            .to_owned(),
    })
}

/// The times at which packets would be seen to bunch without any stall.
fn other_reasons(case: &Case, flow: &Flow, notebook: &Notebook) -> Spans {
    let mut reasons: Vec<_> =
        notebook.spans(&[Cause::Bufferbloat], Some(flow.direction)).iter().collect();
    if flow.view == View::Acks {
        // Acks also pause when either end does, and when the way back fails.
        let (back, trip) = (case.flow(flow.direction.reverse()), case.rtt().unwrap_or(0.0));
        let ends = [Role::Client, Role::Server].map(|role| case.pauses(role).widened(0.0, trip));
        reasons.extend(ends.iter().flat_map(Spans::iter));
        reasons.extend(back.silences.iter().map(|silence| silence.span));
        reasons.extend(back.holes.iter().map(|hole| hole.span.widened(0.0, 0.05)));
        let holders = [Cause::Bufferbloat, Cause::SocketBacklog, Cause::ServerTimer];
        reasons.extend(notebook.spans(&holders, None).iter());
    } else {
        let receivers = case.ends().filter(|end| end.role.receives() == flow.direction);
        for end in receivers.filter(|end| end.trace.socket_waits.is_empty()) {
            reasons.extend(case.pauses(end.role).iter());
        }
    }
    reasons.into_iter().collect()
}

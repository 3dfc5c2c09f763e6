//! A frame takes far longer than the others, or the client's packets pause.

use tickscope_model::{Direction, Role};

use super::needs;
use super::pauses::{self, Graded, Pause};
use crate::doctor::case::Case;
use crate::doctor::notebook::{Entry, Notebook};
use crate::doctor::spans::Span;
use crate::doctor::stats::median;
use crate::doctor::{Cause, words};

const LONG_FRAME: f64 = 0.05;
/// A game that draws this slowly all the time is throttled, as a window in the background is.
const THROTTLED_FRAME: f64 = 0.1;
/// Shaders and models go on loading for a little after play has begun.
const WARM_UP: f64 = 2.0;

pub(super) fn check(case: &Case, notebook: &mut Notebook) {
    let up = case.flow(Direction::Up);
    let usual_frame = median(case.frames.iter().map(|frame| frame.duration));
    let mut pauses = match usual_frame {
        Some(usual) => {
            let limit = (3.0 * usual).clamp(LONG_FRAME, THROTTLED_FRAME);
            let long = case.frames.iter().filter(|frame| frame.duration >= limit);
            long.map(|it| Pause {
                span: Span::new(it.end - it.duration, it.end),
                excess: it.duration,
            })
            .collect()
        }
        None if up.cadence.is_some() && (up.numbered || case.info.role == Role::Client) => {
            let mut pauses =
                pauses::of_sender(up, &notebook.spans(&[Cause::Bufferbloat], Some(Direction::Up)));
            // A client may stop sending when it hears nothing, and a frozen server hears nothing.
            let server = case.pauses(Role::Server);
            pauses
                .retain(|pause| server.overlap(pause.span.widened(0.1, 0.0)) < pause.excess / 2.0);
            pauses
        }
        None => return notebook.cannot_check(Cause::ClientHitch, None, needs::for_game(case)),
    };
    if usual_frame.is_none() && case.flows.iter().any(|flow| flow.updates.iter().any(|it| it.setup))
    {
        let warming = case.loading.widened(0.0, WARM_UP);
        pauses.retain(|pause| !warming.contains(pause.span.from));
    }
    let Some(graded) = Graded::new(pauses, case.play) else { return };
    let (evidence, ruled_out) = match usual_frame {
        Some(usual) => (
            format!(
                "A frame stood still {}; the usual one takes {}.",
                graded.describe(),
                words::time(usual)
            ),
            "Not the network: the frames themselves were long.",
        ),
        None => (
            format!("The client stopped sending {}.", graded.describe()),
            match case.info.role {
                Role::Client => "Not the network: the packets never left this machine.",
                Role::Server => {
                    "Not an outage or a stall: nothing was missing, and nothing came late."
                }
            },
        ),
    };
    notebook.add(Entry {
        cause: Cause::ClientHitch,
        severity: graded.severity,
        direction: None,
        spans: graded.spans(),
        evidence,
        ruled_out: ruled_out.to_owned(),
        fix: "Profile the client at these times: garbage collection, shader compilation, loading. Keep it \
              running when its window is not in focus."
            .to_owned(),
    });
}

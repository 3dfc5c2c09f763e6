//! How bad some pauses are, whether the client's, the server's or the path's.

use crate::doctor::Severity;
use crate::doctor::flow::{Flow, Silence, SilenceKind};
use crate::doctor::spans::{Span, Spans};
use crate::doctor::words;

/// One pause that is this much longer than a beat outlasts any usual interpolation buffer.
const FELT: f64 = 0.125;
/// Healthy play has shorter ones than this now and then.
const NOTICEABLE: f64 = 0.09;
/// Those matter only if they keep coming: this many, and this often.
const RECURRING: usize = 5;
const RECURRING_EVERY: f64 = 5.0;

#[derive(Clone, Copy)]
pub(super) struct Pause {
    pub span: Span,
    pub excess: f64,
}

pub(super) struct Graded {
    pub severity: Severity,
    pub pauses: Vec<Pause>,
}

impl Graded {
    /// None if they are what healthy play has. Beside long pauses, short ones are left out.
    pub fn new(mut pauses: Vec<Pause>, play: Span) -> Option<Self> {
        let longest = pauses.iter().map(|pause| pause.excess).reduce(f64::max)?;
        let noticeable = pauses.iter().filter(|pause| pause.excess >= NOTICEABLE).count();
        let recurs =
            pauses.len() >= RECURRING && play.length() <= RECURRING_EVERY * pauses.len() as f64;
        let severity = Severity::problem_if(longest >= FELT || noticeable >= 3 || recurs);
        pauses.retain(|pause| pause.excess >= FELT.min(0.6 * longest));
        (severity == Severity::Problem || noticeable > 0).then_some(Self { severity, pauses })
    }

    pub fn spans(&self) -> Spans {
        // Touching spans would be taken for one.
        self.pauses.iter().map(|pause| pause.span.widened(0.0, -1e-6)).collect()
    }

    /// `4 times, for 300 ms each`.
    pub fn describe(&self) -> String {
        words::spells(self.pauses.iter().map(|pause| pause.span.length()))
    }

    /// The time from one to the next, if there are three or more and it is always the same.
    pub fn period(&self) -> Option<f64> {
        let periods = self.pauses.windows(2).map(|pair| pair[1].span.to - pair[0].span.to);
        let (least, greatest) = (periods.clone().reduce(f64::min)?, periods.reduce(f64::max)?);
        (self.pauses.len() >= 3 && greatest < 1.1 * least).then_some((least + greatest) / 2.0)
    }
}

/// The times when the sender of `flow` stopped. From arrival times alone, those in a queue do not
/// count: a bottleneck makes gaps too.
pub(super) fn of_sender(flow: &Flow, queued: &Spans) -> Vec<Pause> {
    let is_sure = |it: &Silence| {
        !flow.departures.is_empty()
            || (flow.numbered
                && !queued.touches(it.span)
                && it.excess > flow.gap_by_jitter(it.span))
    };
    let paused = flow.silences.iter().filter(|it| it.kind == SilenceKind::Paused && is_sure(it));
    paused.map(|silence| Pause { span: silence.span, excess: silence.excess }).collect()
}

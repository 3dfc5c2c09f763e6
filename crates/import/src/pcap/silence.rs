//! Whether a silence of the whole capture is the capture's own.
//!
//! No fault of the network or of the other end silences the capturing host too. When both ends of a
//! conversation stop and start together, and neither merely answers the other, a part of the capture
//! is missing, or its clock stepped forwards, or the host was asleep or without its link.

use tickscope_model::Micros;
use tickscope_protocols::Datagram;

use super::counting::{self, Head};
use super::lookahead::{Held, Lookahead};
use super::network::Transport;

/// ntpd steps a clock that is more than 128 ms off, and slews it otherwise.
pub(super) const SHORTEST: Micros = Micros::from_millis(125);
/// Games give a peer up after about this long, so play that goes on afterwards never stopped.
const LONGER_THAN_TIMEOUTS: Micros = Micros::from_secs(5);
/// How much of the traffic on each side of the silence is looked at.
pub(super) const WINDOW: Micros = Micros::from_secs(2);
pub(super) const WINDOW_PACKETS: usize = 4_096;
/// The conversations that are asked, of those that sent last before the silence.
const WITNESSES: usize = 8;
/// Datagrams closer together than this are one burst, as those of one tick are.
const BURST: Micros = Micros::from_millis(2);
const FEWEST_BURSTS: usize = 8;
/// A sender has paused when it is silent for this many of its usual intervals.
const PAUSE_INTERVALS: i64 = 3;
/// Rates that differ by this factor do not come from one end answering the other, even under loss.
const UNLIKE_RATES: f64 = 1.25;

/// A stretch without any frame, with what is known of the time before it.
pub(super) struct Silence {
    pub since: Micros,
    pub until: Micros,
    /// What follows it is another stretch of the traffic, and not the continuation.
    pub ends_part: bool,
    evidence: Evidence,
}

enum Evidence {
    /// The clock went back, and the silence is only the seam.
    StepBack,
    /// It lies between two files, and is longer than the traffic's own pauses.
    BetweenFiles,
    Witnesses(Vec<Witness>),
}

/// A conversation that was steady both ways up to the silence.
struct Witness {
    slot: u32,
    sides: [Rhythm; 2],
}

/// How one side sent next to the silence.
struct Rhythm {
    /// The 90th percentile of the intervals between its bursts, and their mean.
    usual: Micros,
    mean: Micros,
    /// Whether a backlog lies next to the silence.
    is_crowded: bool,
    /// Nearest to the silence first.
    heads: Vec<Head>,
}

impl Silence {
    pub fn step_back(since: Micros, until: Micros, ends_part: bool) -> Self {
        Self { since, until, ends_part, evidence: Evidence::StepBack }
    }

    pub fn is_step_back(&self) -> bool {
        matches!(self.evidence, Evidence::StepBack)
    }

    /// Looks at the datagrams `before` the silence, newest first. Gives nothing if there is no reason
    /// to doubt the capture.
    #[cold]
    pub fn suspect<'l>(
        since: Micros,
        until: Micros,
        is_between_files: bool,
        before: impl Iterator<Item = (&'l Held, Datagram<'l>)>,
    ) -> Option<Self> {
        let before = Window::new(since, before);
        let pauses = before.beats.windows(2).map(|pair| pair[1].distance - pair[0].distance);
        if is_between_files && until - since > pauses.max().unwrap_or(WINDOW) * 2 {
            return Some(Self { since, until, ends_part: false, evidence: Evidence::BetweenFiles });
        }
        let mut slots = Vec::new();
        // TCP falls silent both ways whenever it waits to resend.
        for beat in before.beats.iter().filter(|beat| beat.transport == Transport::Udp) {
            if slots.len() < WITNESSES && !slots.contains(&beat.slot) {
                slots.push(beat.slot);
            }
        }
        let witness = |slot| Some(Witness { slot, sides: before.rhythms(slot)? });
        let paused = |witness: &Witness| {
            witness.sides.iter().all(|side| until - since > side.usual * PAUSE_INTERVALS)
        };
        let witnesses: Vec<_> = slots.into_iter().filter_map(witness).filter(paused).collect();
        (!witnesses.is_empty()).then_some(Self {
            since,
            until,
            ends_part: false,
            evidence: Evidence::Witnesses(witnesses),
        })
    }

    /// Looks at the start of the lookahead, once all that came before the silence has left it.
    #[cold]
    pub fn is_the_captures(&self, lookahead: &Lookahead) -> bool {
        let Evidence::Witnesses(witnesses) = &self.evidence else { return true };
        let after = Window::new(self.until, lookahead.all());
        witnesses.iter().any(|before| {
            after.rhythms(before.slot).is_some_and(|after| {
                !after.iter().any(|side| side.is_crowded)
                    && self.are_independent(&before.sides, &after)
            })
        })
    }

    /// Whether one end's silence cannot have been the cause of the other's.
    fn are_independent(&self, before: &[Rhythm; 2], after: &[Rhythm; 2]) -> bool {
        let are_unlike = |sides: &[Rhythm; 2]| {
            let [a, b] = sides.each_ref().map(|side| side.mean.as_secs_f64());
            a.max(b) > a.min(b) * UNLIKE_RATES
        };
        let length = self.until - self.since;
        let kept_counting = |side: usize| {
            let earlier: Vec<_> = before[side].heads.iter().rev().copied().collect();
            let mut seams = counting::seams(&earlier, &after[side].heads).peekable();
            seams.peek().is_some() && seams.all(|seam| seam.step > PAUSE_INTERVALS as u8)
        };
        length > LONGER_THAN_TIMEOUTS
            || are_unlike(before) && are_unlike(after)
            || kept_counting(0) && kept_counting(1)
    }
}

struct Beat {
    /// From the silence.
    distance: Micros,
    slot: u32,
    side: u8,
    transport: Transport,
    head: Head,
}

/// The datagrams on one side of a silence, nearest first.
struct Window {
    beats: Vec<Beat>,
    /// The capture is so busy that the window is shorter than [`WINDOW`].
    is_full: bool,
}

impl Window {
    fn new<'l>(edge: Micros, datagrams: impl Iterator<Item = (&'l Held, Datagram<'l>)>) -> Self {
        let distance = |held: &Held| (held.time - edge).abs();
        let near = datagrams.take(WINDOW_PACKETS).take_while(|(held, _)| distance(held) <= WINDOW);
        let mut count = 0;
        let beats = near
            .inspect(|_| count += 1)
            .filter(|(held, _)| held.repeats == 0 && held.complaint.is_none());
        let beats = beats.map(|(held, datagram)| Beat {
            distance: distance(held),
            slot: held.slot,
            side: held.side,
            transport: held.transport,
            head: Head::of(datagram.payload),
        });
        let beats = beats.collect();
        Self { beats, is_full: count == WINDOW_PACKETS }
    }

    /// Nothing unless both sides sent steadily, right up to the silence.
    fn rhythms(&self, slot: u32) -> Option<[Rhythm; 2]> {
        Some([self.rhythm(slot, 0)?, self.rhythm(slot, 1)?])
    }

    fn rhythm(&self, slot: u32, side: u8) -> Option<Rhythm> {
        let beats: Vec<_> =
            self.beats.iter().filter(|b| (b.slot, b.side) == (slot, side)).collect();
        let intervals = beats.windows(2).map(|pair| pair[1].distance - pair[0].distance);
        let mut intervals: Vec<_> = intervals.filter(|&interval| interval > BURST).collect();
        if intervals.len() < FEWEST_BURSTS {
            return None;
        }
        intervals.sort_unstable();
        let usual = intervals[intervals.len() * 9 / 10];
        let (nearest, farthest) = (beats[0].distance, beats[beats.len() - 1].distance);
        let span = farthest - nearest;
        let near = beats.iter().filter(|beat| beat.distance - nearest < usual).count() as f64;
        let expected = beats.len() as f64 * usual.as_secs_f64() / span.as_secs_f64();
        // A page's requests and answers are dense too, but only for a moment and at no even pace.
        let has_lasted = span >= WINDOW / 2 || self.is_full;
        let is_even = usual <= intervals[intervals.len() / 2] * PAUSE_INTERVALS;
        (has_lasted && is_even && nearest <= usual * 2).then(|| Rhythm {
            usual,
            mean: span / intervals.len() as i64,
            is_crowded: near > expected.ceil() + PAUSE_INTERVALS as f64 - 1.0,
            heads: beats.iter().take(counting::HEADS).map(|beat| beat.head).collect(),
        })
    }
}

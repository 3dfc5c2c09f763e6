//! Whether a sender holds small writes back until its last small segment is acked (RFC 896).
//!
//! Such a sender never has two small segments in flight, and sends the moment that an ack comes. So does
//! a game that only answers the other end. It is told apart by acks without data, which no game can see,
//! and by data that does not ack the segment, which gets no answer from Nagle's algorithm.

use tickscope_model::Micros;

use super::segment::{SMALL_BYTES, Segment};

/// A kernel sends what it held while it handles the ack. This allows for a busy machine.
const PROMPT: Micros = Micros(500);
/// Sooner than a game wakes up, reads and answers.
const KERNEL_PROMPT: Micros = Micros(150);
/// A shorter wait does no harm, and is what two writes in a row look like on a LAN.
const SHORTEST_WAIT: Micros = Micros::from_millis(5);
/// Half of the shortest timer for delayed acks in use, which is Linux's 40 ms.
const SHORTEST_ACK_DELAY: Micros = Micros::from_millis(20);
/// So many segments do not follow bare acks at once by chance.
const PROOF: u32 = 4;
/// One overlap is forgiven for so many held segments, since a probe for a lost tail may carry new data.
const HELD_FOR_EACH_OVERLAP: u32 = 16;
const MAX_UNPROVED: usize = 32;

/// A segment that was held back.
pub(super) struct Hold {
    /// Since the segment before it.
    pub wait: Micros,
    /// The part of that for which the receiver delayed its ack.
    pub ack_delay: Option<Micros>,
}

/// The least times from the place of the capture to each end and back.
pub(super) struct Path {
    pub to_sender: Option<Micros>,
    pub to_receiver: Option<Micros>,
}

#[derive(Default)]
pub(super) struct Nagle {
    last_small: Option<Small>,
    after_bare_acks: u32,
    after_data: u32,
    /// Data from the other end that came while a small segment was in flight, and got no answer.
    unanswered: u32,
    overlaps: u32,
    shortest_and_longest: Option<[Micros; 2]>,
    /// What is not yet reported, for lack of proof.
    holds: Vec<Hold>,
}

struct Small {
    end: i64,
    sent: Micros,
    acked: Option<Micros>,
    /// Data came with its ack or after it.
    may_be_answered: bool,
}

impl Nagle {
    /// Takes a segment of the other direction, which acknowledges all below `acked`.
    #[inline]
    pub fn hear(&mut self, segment: &Segment, acked: i64) {
        let Some(small) = &mut self.last_small else { return };
        if acked >= small.end {
            small.acked.get_or_insert(segment.time);
            small.may_be_answered |= segment.bytes > 0;
        } else {
            self.unanswered = self.unanswered.saturating_add((segment.bytes > 0).into());
        }
    }

    /// Loss and a closed window hold segments back too, and acks release those as well.
    pub fn interrupt(&mut self) {
        self.last_small = None;
    }

    /// Takes a segment with new data up to `end`, and gives the holds that are now proved.
    #[inline]
    pub fn send(&mut self, segment: &Segment, end: i64, path: Path) -> impl Iterator<Item = Hold> {
        let is_small = segment.bytes < SMALL_BYTES;
        let small = Small { end, sent: segment.time, acked: None, may_be_answered: false };
        let before = std::mem::replace(&mut self.last_small, is_small.then_some(small));
        let mut is_proved = false;
        if let (Some(before), Some(to_sender), true) = (before, path.to_sender, is_small) {
            self.weigh(&before, segment.time, to_sender, path.to_receiver);
            is_proved = self.is_proved(to_sender);
        }
        self.holds.drain(..if is_proved { self.holds.len() } else { 0 })
    }

    fn weigh(
        &mut self,
        before: &Small,
        now: Micros,
        to_sender: Micros,
        to_receiver: Option<Micros>,
    ) {
        let acked = before.acked.filter(|&acked| now - acked >= to_sender - leeway(to_sender));
        let Some(acked) = acked else {
            self.overlaps = self.overlaps.saturating_add(1);
            return self.holds.clear();
        };
        let (lag, wait) = (now - acked - to_sender, now - before.sent);
        if lag > leeway(to_sender) || wait < SHORTEST_WAIT {
            return;
        }
        if !before.may_be_answered {
            self.after_bare_acks = self.after_bare_acks.saturating_add(1);
        } else if lag + to_sender <= KERNEL_PROMPT {
            self.after_data = self.after_data.saturating_add(1);
        }
        let [shortest, longest] = self.shortest_and_longest.unwrap_or([wait; 2]);
        self.shortest_and_longest = Some([shortest.min(wait), longest.max(wait)]);
        if self.holds.len() == MAX_UNPROVED {
            self.holds.remove(0);
        }
        let ack_delay = to_receiver.map(|least| acked - before.sent - least);
        self.holds
            .push(Hold { wait, ack_delay: ack_delay.filter(|&delay| delay >= SHORTEST_ACK_DELAY) });
    }

    fn is_proved(&self, to_sender: Micros) -> bool {
        let held = self.after_bare_acks.saturating_add(self.after_data);
        let follows_acks =
            self.after_bare_acks >= PROOF || self.after_data.min(self.unanswered) >= 2 * PROOF;
        // From afar, a clocked sender whose interval is about one round trip seems to follow acks too.
        let is_clocked = to_sender > PROMPT
            && self
                .shortest_and_longest
                .is_none_or(|[shortest, longest]| longest - shortest < leeway(to_sender) * 4);
        follows_acks && !is_clocked && self.overlaps <= held / HELD_FOR_EACH_OVERLAP
    }
}

/// How much a prompt segment's time may vary, with a twentieth of the way to the sender for jitter.
fn leeway(to_sender: Micros) -> Micros {
    PROMPT + to_sender / 20
}

//! Whether a peer acks every packet, or only the newest that it has seen.
//!
//! An ack that passes over a packet proves its loss only in the first case. Two acks that come
//! together show that case. So does a pause where the missing ack was due: a peer that acks the
//! newest skips numbers without a pause, whenever two packets reach it between two of its own.

use tickscope_model::Micros;

/// Fewer acks than this show no habit.
pub(super) const FEWEST: u64 = 16;
/// Acks within this time, with no received packet between them, came in one packet.
const TOGETHER: Micros = Micros::from_millis(1);
/// A peer that acks in batches this often, at least, reports every packet.
const ACKS_FOR_A_BATCH: u64 = 16;
/// Otherwise the skips that look like loss must outnumber the others by this factor.
const MAJORITY: u64 = 3;

#[derive(Clone, Debug, Default)]
pub(super) struct AckHabit {
    count: u64,
    /// The highest number that has been acked, and when the last ack came.
    newest: Option<(i64, Micros)>,
    /// The running mean of the time between the acks of neighbouring numbers.
    usual_gap: Micros,
    neighbours: u64,
    /// Since the last ack, the packets that came from the peer, and whether any went missing.
    carriers: u64,
    carrier_lost: bool,
    /// When the first of those packets came.
    first_carrier: Micros,
    batched: u64,
    skips_like_loss: u64,
    other_skips: u64,
}

impl AckHabit {
    #[inline]
    pub fn received(&mut self, time: Micros, after_loss: bool) {
        if self.carriers == 0 {
            self.first_carrier = time;
        }
        self.carriers += 1;
        self.carrier_lost |= after_loss;
    }

    #[inline]
    pub fn acked(&mut self, time: Micros, number: i64) {
        self.count += 1;
        let (carriers, carrier_lost) = (self.carriers, self.carrier_lost);
        (self.carriers, self.carrier_lost) = (0, false);
        let Some((newest, then)) = self.newest else { return self.newest = Some((number, time)) };
        self.newest = Some((newest.max(number), time));
        let (gap, skipped) = (time - then, number - newest - 1);
        if skipped < 0 {
            self.batched += 1;
            self.other_skips = self.other_skips.saturating_sub(1);
        } else if carriers == 0 && gap < TOGETHER {
            self.batched += 1;
        } else if skipped == 0 {
            self.neighbours += 1;
            self.usual_gap += (gap - self.usual_gap) / self.neighbours.min(8) as i64;
        } else {
            let paused = self.usual_gap > Micros::ZERO
                && gap > self.usual_gap * skipped + self.usual_gap / 3;
            let ack_may_be_lost = carrier_lost && carriers <= skipped as u64;
            match paused && !ack_may_be_lost {
                true => self.skips_like_loss += 1,
                false => self.other_skips += 1,
            }
        }
    }

    /// Records are missing, and acks may be among them.
    pub fn interrupt(&mut self) {
        self.carriers = 0;
    }

    /// For how long the peer has been sending packets that ack nothing new.
    pub fn unanswering_for(&self, now: Micros) -> Micros {
        if self.carriers >= FEWEST { now - self.first_carrier } else { Micros::ZERO }
    }

    /// The highest number that has been acked, and when the last ack came.
    pub fn newest(&self) -> Option<(i64, Micros)> {
        self.newest
    }

    /// Whether acks answer enough of `sent` packets for their absence to mean something.
    pub fn are_steady(&self, sent: u64) -> bool {
        self.count >= FEWEST && self.count * 8 >= sent
    }

    pub fn cover_every_packet(&self) -> bool {
        self.batched >= 2 && self.batched * ACKS_FOR_A_BATCH >= self.count
            || self.count >= FEWEST
                && self.neighbours >= self.skips_like_loss
                && self.skips_like_loss + self.batched >= self.other_skips * MAJORITY
    }
}

use tickscope_model::{Choke, Micros};

use crate::ratio;

/// What travelled in one direction, in all or within a window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// Datagrams, duplicates and handshakes too.
    pub packets: u64,
    /// Their UDP payload.
    pub bytes: u64,
    /// Numbers that never arrived: by their absence at a receiver, by their fates at a sender.
    pub lost: Option<Unarrived>,
    /// In place of `lost`, where a missing number may be loss or choke.
    pub skipped: Option<Unarrived>,
    /// Packets that came after a newer one. Only a receiver knows.
    pub reordered: Option<u64>,
    /// Packets that had come before. Only a receiver knows.
    pub duplicated: Option<u64>,
    /// Acks that took a loss back. Only a sender knows, and not for a window.
    pub late_acks: Option<u64>,
    /// Numbers that have no fate. Only a sender knows, and not for a window.
    pub unresolved: Option<u64>,
    /// The times that the sender held back a packet that was due.
    pub choked: Option<u64>,
    updates: u64,
    missed_updates: f64,
    jitter_sum: Micros,
    jitter_samples: u64,
}

/// Sequence numbers that did not arrive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unarrived {
    /// How many.
    pub count: u64,
    /// How many numbers they are among.
    pub out_of: u64,
}

impl Unarrived {
    /// Their share, from 0 to 1.
    pub fn share(self) -> Option<f64> {
        ratio(self.count as f64, self.out_of as f64)
    }
}

impl Traffic {
    /// The share of numbers that were lost, from 0 to 1.
    pub fn loss_share(&self) -> Option<f64> {
        self.lost?.share()
    }

    /// The share of wanted updates that were not sent, from 0 to 1.
    pub fn choke_share(&self) -> Option<f64> {
        ratio(self.missed_updates, self.missed_updates + self.updates as f64)
    }

    /// The updates that left, and the wanted ones that choke held back, if choke is known.
    pub fn updates(&self) -> Option<(u64, f64)> {
        self.choked.map(|_| (self.updates, self.missed_updates))
    }

    /// The mean change in transit time from one packet to the next.
    pub fn jitter(&self) -> Option<Micros> {
        (self.jitter_samples > 0).then(|| self.jitter_sum / self.jitter_samples as i64)
    }

    #[inline]
    pub(super) fn add(&mut self, bytes: u32, choke: Option<Choke>, jitter: Option<Micros>) {
        self.packets += 1;
        self.bytes += u64::from(bytes);
        if let Some(choke) = choke {
            self.choked = Some(self.choked.unwrap_or(0) + u64::from(choke.times));
            self.updates += 1;
            // `max` also turns NaN into zero.
            self.missed_updates += f64::from(choke.missed_updates.max(0.0).min(u32::MAX as f32));
        }
        if let Some(jitter) = jitter {
            self.jitter_sum += jitter;
            self.jitter_samples += 1;
        }
    }

    /// Adds the stack's own counts of packets that have no fates here. Where it counts only its
    /// losses, they are among the packets that were seen to leave.
    pub(super) fn add_reported(&mut self, sent: u64, lost: u64) {
        let Unarrived { count, out_of } = self.lost.get_or_insert_default();
        *count = count.saturating_add(lost);
        *out_of = match (sent, self.packets) {
            (0, 0) => 0,
            (0, packets) => packets.max(*count),
            _ => out_of.saturating_add(sent.max(lost)),
        };
    }

    pub(super) fn set_missing(&mut self, missing: Unarrived, may_be_choke: bool) {
        *(if may_be_choke { &mut self.skipped } else { &mut self.lost }) = Some(missing);
    }
}

//! The fates of mutation messages, which replicon numbers and acks on any backend.

use std::collections::VecDeque;

use tickscope::{Connection, Micros, Recorder};

/// A message is lost when one that was sent this much later has been acked.
const REORDERING: Micros = Micros::from_millis(100);
/// How long a message waits for its ack.
const PATIENCE: Micros = Micros::from_secs(10);
/// Half the range of the index, beyond which an ack could mean either of two messages.
const MOST_WAITING: usize = 1 << 15;

#[derive(Debug, Default)]
pub(crate) struct Unacked(VecDeque<Sent>);

#[derive(Debug)]
struct Sent {
    index: u16,
    time: Micros,
    lost: bool,
}

impl Unacked {
    pub fn sent(&mut self, now: Micros, index: u16, recorder: &mut Recorder, to: &Connection) {
        let mut excess = (self.0.len() + 1).saturating_sub(MOST_WAITING);
        while let Some(old) = self.0.pop_front_if(|old| excess > 0 || now - old.time > PATIENCE) {
            excess = excess.saturating_sub(1);
            if !old.lost {
                recorder.lost(now, to, old.index);
            }
        }
        self.0.push_back(Sent { index, time: now, lost: false });
    }

    pub fn acked(&mut self, now: Micros, index: u16, recorder: &mut Recorder, to: &Connection) {
        let place = self.0.iter().position(|sent| sent.index == index);
        let Some(acked) = place.and_then(|place| self.0.remove(place)) else { return };
        // Acks come on a reliable channel, whose resends would count as round trip.
        recorder.acked(now, to, index, None);
        for older in self.0.iter_mut().take_while(|older| acked.time - older.time >= REORDERING) {
            if !std::mem::replace(&mut older.lost, true) {
                recorder.lost(now, to, older.index);
            }
        }
    }
}

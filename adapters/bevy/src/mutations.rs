//! The fates of mutation messages, which replicon numbers and acks on any backend.

use std::collections::VecDeque;

use tickscope::{Connection, Micros, Recorder};

/// A message is lost when one that was sent this much later has been acked.
const REORDERING: Micros = Micros::from_millis(100);
/// How long a message waits for its ack.
const PATIENCE: Micros = Micros::from_secs(10);
/// Half the range of the index, beyond which an ack could mean either of two messages.
const MAX_BEHIND: u16 = 1 << 15;

/// In the order of their indices.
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
        while let Some(old) = self.0.pop_front_if(|old| {
            index.wrapping_sub(old.index) >= MAX_BEHIND || now - old.time > PATIENCE
        }) {
            if !old.lost {
                recorder.lost(now, to, old.index);
            }
        }
        self.0.push_back(Sent { index, time: now, lost: false });
    }

    pub fn acked(&mut self, now: Micros, index: u16, recorder: &mut Recorder, to: &Connection) {
        // A client chooses how many acks it sends, so none may cost a walk through the list.
        let Some(oldest) = self.0.front().map(|sent| sent.index) else { return };
        let ahead = |index: u16| index.wrapping_sub(oldest);
        let place = self.0.binary_search_by_key(&ahead(index), |sent| ahead(sent.index)).ok();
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

#[cfg(test)]
mod tests {
    use tickscope::{ConnectionInfo, Role, Scope};

    use super::*;

    #[test]
    fn acks_find_their_messages_across_a_wrap_and_never_one_of_the_round_before() {
        let (scope, _drain) = Scope::builder().log_to(|_, _| {}).manual().unwrap();
        let (mut recorder, mut unacked, now) = (scope.recorder(), Unacked::default(), Micros::ZERO);
        let to = scope.connect(now, ConnectionInfo::new(Role::Server, "alice"));
        let waiting = |it: &Unacked| it.0.iter().map(|sent| sent.index).collect::<Vec<_>>();

        for index in [65_534, 65_535, 0, 1, 2] {
            unacked.sent(now, index, &mut recorder, &to);
        }
        for index in [1, 65_535, 9, 1] {
            unacked.acked(now, index, &mut recorder, &to);
        }
        assert_eq!(waiting(&unacked), [65_534, 0, 2]);

        unacked.sent(now, MAX_BEHIND, &mut recorder, &to);
        assert_eq!(waiting(&unacked), [2, MAX_BEHIND]);
    }
}

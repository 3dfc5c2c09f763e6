//! The fates of a sender's packets.

use std::collections::VecDeque;

use tickscope_model::{Fate, Fragment, Micros, Outcome, Sequence};

use super::{RoundTrip, Traffic, Unarrived, Verdict};

/// A fate that takes longer than this finds its packet forgotten.
const MEMORY: Micros = Micros::from_secs(10);
const MAX_WAITING: usize = 32_768;
/// Threads may record their packets this far out of order. Further back, the count has restarted.
const NEAR: i64 = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Departures {
    /// The packets that have not been acked, by number.
    waiting: VecDeque<Waiting>,
    newest: Option<(Sequence, i64)>,
    last_sent: Micros,
    /// When it last sent after a long silence, which may have been a jump of the clock.
    resumed: Option<Micros>,
    sent: u64,
    /// The place in `sent` of the newest packet that has a fate. Those after it are in flight.
    judged: u64,
    acked: u64,
    lost: u64,
    late_acks: u64,
}

#[derive(Clone, Copy, Debug)]
struct Waiting {
    number: i64,
    place: u64,
    time: Micros,
    lost: bool,
    /// It was sent again under the same number, so its ack may answer either copy.
    repeated: bool,
}

impl Departures {
    pub fn reserve(&mut self) {
        self.waiting.reserve(128);
    }

    pub fn count_into(&self, traffic: &mut Traffic) {
        if self.judged > 0 {
            traffic.lost = Some(Unarrived { count: self.lost, out_of: self.judged });
            traffic.late_acks = Some(self.late_acks);
            traffic.unresolved = Some(self.sent - self.acked - self.lost);
        }
    }

    pub fn in_flight(&self) -> impl Iterator<Item = (i64, Micros)> {
        self.waiting.iter().filter(|packet| !packet.lost).map(|packet| (packet.number, packet.time))
    }

    /// Gives the packet's number.
    #[inline]
    pub fn add(&mut self, time: Micros, sequence: Sequence, fragment: Option<Fragment>) -> i64 {
        if time - std::mem::replace(&mut self.last_sent, time) > MEMORY {
            self.resumed = Some(time);
        }
        // The packets that are in flight across a jump still get their fates.
        let resumed = self.resumed.filter(|&resumed| resumed <= time);
        let is_old = |it: &Waiting| time - it.time.max(resumed.unwrap_or(it.time)) > MEMORY;
        while self.waiting.len() >= MAX_WAITING || self.waiting.front().is_some_and(is_old) {
            self.waiting.pop_front();
        }
        let number = match self.newest {
            None => (sequence.value() & (u64::MAX >> 2)) as i64,
            Some((last, newest)) => match sequence.since(last) {
                step @ 1..=0xffff_ffff => newest + step,
                step if (-NEAR..=0).contains(&step) => {
                    self.add_older(time, newest + step, step == 0, fragment);
                    return newest + step;
                }
                _ => {
                    self.waiting.clear();
                    newest + 1
                }
            },
        };
        self.newest = Some((sequence, number));
        let packet = self.count(time, number);
        self.waiting.push_back(packet);
        number
    }

    fn add_older(&mut self, time: Micros, number: i64, known: bool, fragment: Option<Fragment>) {
        match self.place(number) {
            // An update is acked when its last fragment has come.
            Ok(index) if fragment.is_some() => self.waiting[index].time = time,
            Ok(index) => self.waiting[index].repeated = true,
            Err(_) if known => {}
            Err(index) => {
                let packet = self.count(time, number);
                self.waiting.insert(index, packet);
            }
        }
    }

    #[inline]
    fn count(&mut self, time: Micros, number: i64) -> Waiting {
        self.sent += 1;
        Waiting { number, place: self.sent, time, lost: false, repeated: false }
    }

    fn place(&self, number: i64) -> Result<usize, usize> {
        self.waiting.binary_search_by_key(&number, |packet| packet.number)
    }

    /// Gives nothing for a fate that is no news, or whose packet was not recorded.
    pub fn resolve(&mut self, time: Micros, fate: &Fate) -> Option<Verdict> {
        let (last, newest) = self.newest?;
        // A fate is always of the past, even more than half way round the counter.
        let behind = last.value().wrapping_sub(fate.sequence.value());
        let behind = Sequence::new(behind, last.bits().min(fate.sequence.bits())).value();
        let index = self.place(newest.checked_sub_unsigned(behind)?).ok()?;
        let Waiting { number, place, time: sent, lost: was_lost, repeated } = self.waiting[index];
        let mut verdict =
            Verdict { number, behind, sent, lost: false, late_ack: false, round_trip: None };
        match fate.outcome {
            Outcome::Lost if was_lost => return None,
            Outcome::Lost => {
                (self.waiting[index].lost, verdict.lost) = (true, true);
                self.lost += 1;
            }
            Outcome::Acked(timing) => {
                self.waiting.remove(index);
                self.acked += 1;
                self.lost -= u64::from(was_lost);
                self.late_acks += u64::from(was_lost);
                verdict.late_ack = was_lost;
                let timing = timing.filter(|_| !repeated && (sent..=sent + MEMORY).contains(&time));
                verdict.round_trip = timing.map(|timing| RoundTrip::new(time - sent, timing));
            }
        }
        self.judged = self.judged.max(place);
        Some(verdict)
    }
}

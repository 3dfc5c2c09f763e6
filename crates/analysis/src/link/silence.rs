//! A peer that falls silent for good. No later number will show what was lost, so the clock must.

use tickscope_model::{Direction, Micros, Sequence};

use super::departures::DEAD_AFTER;
use super::{Loss, LossBasis, Traffic};

/// A silence counts once this end has sent so many packets into it, so that a pause of both ends or
/// a step of the clock is none.
const FEWEST_UNANSWERED: u32 = 16;
/// It must also be this many times the peer's usual longest pause: one that sends on change may
/// have nothing to say.
const PAUSE_FACTOR: i64 = 4;
/// Each packet wears the longest pause down by this part, so that a loading screen is forgotten.
const FORGETTING: i64 = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct Silence {
    direction: Direction,
    last_heard: Option<Micros>,
    longest_pause: Micros,
    unanswered: u32,
    /// When the first of the unanswered packets left.
    first_unanswered: Micros,
    /// Its length so far, once it is long enough for a dead link.
    length: Option<Micros>,
    presumed_lost: i64,
    /// The recording, or a range of it, began in such a silence. No earlier number shows its losses.
    began_unheard: bool,
}

impl Silence {
    pub fn new(direction: Direction) -> Self {
        Self { direction, ..Self::default() }
    }

    /// Ends the silence, and gives the loss that is taken back.
    #[inline]
    pub fn heard(&mut self, time: Micros, sequence: Option<Sequence>) -> Option<Loss> {
        // A peer whose numbers are only starting had sent nothing.
        self.began_unheard |= self.last_heard.is_none()
            && self.is_dead(time)
            && sequence.is_some_and(|first| first.value() >= FEWEST_UNANSWERED.into());
        let pause = self.last_heard.map_or(Micros::ZERO, |then| time - then);
        self.longest_pause = pause.max(self.longest_pause - self.longest_pause / FORGETTING);
        let taken_back = self.interrupt();
        self.last_heard = Some(time);
        taken_back
    }

    /// Records are missing, so the peer may have been heard.
    #[inline]
    pub fn interrupt(&mut self) -> Option<Loss> {
        let taken_back = self.set_presumed(0);
        (self.last_heard, self.unanswered, self.length) = (None, 0, None);
        taken_back
    }

    /// This end sent a packet. Says whether the link now looks dead. Only the silence before `end` counts.
    #[inline]
    pub fn sent(&mut self, time: Micros, end: Option<Micros>) -> bool {
        if self.unanswered == 0 {
            self.first_unanswered = time;
        }
        self.unanswered = self.unanswered.saturating_add(1);
        if let Some(last_heard) =
            self.last_heard.filter(|&heard| end.is_none_or(|end| heard < end) && self.is_dead(time))
        {
            self.length = Some(end.unwrap_or(time) - last_heard);
        }
        self.length.is_some()
    }

    #[inline]
    fn is_dead(&self, time: Micros) -> bool {
        self.unanswered >= FEWEST_UNANSWERED
            && time - self.first_unanswered > DEAD_AFTER.max(self.longest_pause * PAUSE_FACTOR)
    }

    /// Takes a packet for lost in each `interval` of the silence, and gives the further loss.
    pub fn presume_loss(&mut self, interval: Micros) -> Option<Loss> {
        self.set_presumed(self.length?.0.checked_div(interval.0)?.clamp(0, u32::MAX.into()))
    }

    #[inline]
    fn set_presumed(&mut self, presumed: i64) -> Option<Loss> {
        let count = presumed - std::mem::replace(&mut self.presumed_lost, presumed);
        let (direction, basis) = (self.direction, LossBasis::Silence);
        (count != 0).then_some(Loss {
            direction,
            number: None,
            count,
            time: self.last_heard?,
            basis,
        })
    }

    /// Counts the losses of as much of the silence as `window` holds.
    pub fn count_into(&self, traffic: &mut Traffic, window: Micros) {
        traffic.began_unheard = self.began_unheard;
        let Some(length) = self.length else { return };
        let share = (window.as_secs_f64() / length.as_secs_f64()).min(1.0);
        traffic.silent_for = Some(length);
        traffic.presumed_lost = (self.presumed_lost as f64 * share).ceil() as u64;
        if traffic.presumed_lost > 0 {
            let lost = traffic.lost.get_or_insert_default();
            lost.count += traffic.presumed_lost;
            lost.out_of += traffic.presumed_lost;
        }
    }
}

//! The start of every body but a handshake's.

use tickscope::{Choke, Micros, Sequence, label};

use crate::wire::{Stream, Wire, WireError};

/// The unit of the times in a header.
const TIME_STEP: Micros = Micros(100);
/// Wraps after 105 s; the receiver's own clock settles how often it has.
const TIME_BITS: u8 = 20;
const MISSED_UPDATE_STEPS: f32 = 256.0;
pub const MAX_ACK_WORDS: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    pub setup: bool,
    time: u32,
    choked_times: u32,
    missed_updates: u32,
    pub ack: Option<Ack>,
}

/// What has come from the other end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ack {
    pub newest: u16,
    /// How long ago `newest` reached the socket.
    pub hold: Micros,
    /// None of these came after a later one, so each was acted on in full.
    pub in_order: bool,
    /// Bit `i` of word `w` stands for `newest - 1 - 32 w - i`.
    pub words: [u32; MAX_ACK_WORDS],
    pub word_count: usize,
}

impl Header {
    pub fn new(now: Micros, setup: bool, choke: Choke, ack: Option<Ack>) -> Self {
        Self {
            setup,
            time: stamp(now).value() as u32,
            choked_times: choke.times,
            missed_updates: (choke.missed_updates * MISSED_UPDATE_STEPS).round() as u32,
            ack,
        }
    }

    pub fn choke(&self) -> Choke {
        let missed_updates = self.missed_updates as f32 / MISSED_UPDATE_STEPS;
        Choke { times: self.choked_times, missed_updates }
    }

    /// When it was sent, given that the sender's clock read `earlier` about `elapsed` before.
    pub fn time(&self, earlier: Micros, elapsed: Micros) -> Micros {
        let time = Sequence::new(self.time.into(), TIME_BITS);
        let steps = time.since_timed(stamp(earlier), elapsed, TIME_STEP);
        TIME_STEP * earlier.0.div_euclid(TIME_STEP.0).saturating_add(steps)
    }
}

fn stamp(time: Micros) -> Sequence {
    Sequence::new(time.0.div_euclid(TIME_STEP.0) as u64, TIME_BITS)
}

impl Wire for Header {
    fn wire<S: Stream>(&mut self, s: &mut S) -> Result<(), WireError> {
        s.open(label!(Overhead, "header"));
        s.flag(label!(Overhead, "setup"), &mut self.setup)?;
        s.bits(label!(Overhead, "time"), &mut self.time, TIME_BITS.into())?;
        let mut choked = self.choked_times > 0;
        s.flag(label!(Overhead, "choked"), &mut choked)?;
        if choked {
            s.packed(label!(Overhead, "chokedTimes"), &mut self.choked_times)?;
            s.packed(label!(Overhead, "missedUpdates"), &mut self.missed_updates)?;
        }
        let mut has_ack = self.ack.is_some();
        s.flag(label!(Overhead, "hasAck"), &mut has_ack)?;
        if has_ack {
            self.ack.get_or_insert_default().wire(s)?;
        }
        s.close();
        Ok(())
    }
}

impl Wire for Ack {
    fn wire<S: Stream>(&mut self, s: &mut S) -> Result<(), WireError> {
        s.bits(label!(Overhead, "ack"), &mut self.newest, 16)?;
        let mut hold = (self.hold.0 / TIME_STEP.0).clamp(0, u32::MAX.into()) as u32;
        s.packed(label!(Overhead, "hold"), &mut hold)?;
        self.hold = TIME_STEP * hold.into();
        s.flag(label!(Overhead, "inOrder"), &mut self.in_order)?;

        let start = s.position();
        for (index, word) in self.words.iter_mut().enumerate() {
            let mut is_full = u32::from(*word == u32::MAX);
            s.raw(&mut is_full, 1)?;
            if is_full == 1 {
                *word = u32::MAX;
            } else {
                s.raw(word, 32)?;
            }
            let mut more = u32::from(index + 1 < self.word_count);
            s.raw(&mut more, 1)?;
            self.word_count = self.word_count.max(index + 1);
            if more == 0 {
                break;
            }
        }
        s.mark(label!(Overhead, "ackBits"), start, self.words[0]);
        Ok(())
    }
}

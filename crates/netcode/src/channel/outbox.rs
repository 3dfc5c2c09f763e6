//! Messages that wait to be sent, or to be acked.

use std::collections::VecDeque;

use tickscope::{Connection, Figure, HoldReason, Micros, Recorder};

use super::acks::Sent;
use super::body::Tally;
use super::control::Control;
use super::messages::{Envelope, Item, WINDOW, write_end};
use crate::wire::{WireError, Writer};
use crate::{MAX_MESSAGE_BYTES, Message, SendError};

const MAX_RELIABLE: usize = 4_096;
const MAX_UNRELIABLE: usize = WINDOW / 2;
const MAX_UNRELIABLE_BITS: u32 = 2 * 8 * MAX_MESSAGE_BYTES as u32;
/// Reliable messages fill no more of one packet, unless the first alone does.
const RELIABLE_BUDGET_BITS: u32 = 8 * 600;

#[derive(Debug)]
struct Reliable<M> {
    item: Item<M>,
    bits: u32,
    last_sent: Option<Micros>,
    /// The last packets that it was in.
    carriers: [Option<i64>; 4],
    acked: bool,
}

#[derive(Debug)]
pub struct Outbox<M> {
    reliable: VecDeque<Reliable<M>>,
    first_id: u16,
    unreliable: Vec<Item<M>>,
    unreliable_bits: u32,
    dropped: u32,
}

impl<M: Message> Outbox<M> {
    pub fn new() -> Self {
        Self {
            reliable: VecDeque::new(),
            first_id: 0,
            unreliable: Vec::new(),
            unreliable_bits: 0,
            dropped: 0,
        }
    }

    pub fn push_reliable(&mut self, message: M) -> Result<(), SendError> {
        self.push(Item::Game(message), MAX_RELIABLE)
    }

    /// The kit's own messages have room beyond the game's.
    pub fn push_control(&mut self, control: Control) -> Result<(), SendError> {
        self.push(Item::Control(control), MAX_RELIABLE + WINDOW)
    }

    fn push(&mut self, mut item: Item<M>, limit: usize) -> Result<(), SendError> {
        let bits = size(&mut item)?;
        if self.reliable.len() >= limit {
            return Err(SendError::QueueFull);
        }
        let message = Reliable { item, bits, last_sent: None, carriers: [None; 4], acked: false };
        self.reliable.push_back(message);
        Ok(())
    }

    pub fn push_unreliable(&mut self, message: M) -> Result<(), SendError> {
        let mut item = Item::Game(message);
        let bits = self.unreliable_bits + size(&mut item)?;
        if self.unreliable.len() == MAX_UNRELIABLE || bits > MAX_UNRELIABLE_BITS {
            self.dropped = self.dropped.saturating_add(1);
            return Err(SendError::QueueFull);
        }
        self.unreliable.push(item);
        self.unreliable_bits = bits;
        Ok(())
    }

    pub fn take_acks(&mut self, sent: &Sent) {
        for message in self.reliable.iter_mut().take(WINDOW) {
            message.acked |= message.carriers.iter().flatten().any(|&packet| sent.is_acked(packet));
        }
        while self.reliable.pop_front_if(|message| message.acked).is_some() {
            self.first_id = self.first_id.wrapping_add(1);
        }
    }

    /// Writes what is due into the packet that is about to be sent.
    pub fn write(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        connection: &Connection,
        sent: &Sent,
        writer: &mut Writer<'_, '_>,
        tally: &mut Tally,
    ) -> Result<(), WireError> {
        let (resend_after, mut used, mut count) = (sent.resend_after(), 0, self.unreliable.len());
        for (place, message) in self.reliable.iter_mut().take(WINDOW).enumerate() {
            if message.acked || message.last_sent.is_some_and(|at| now - at < resend_after) {
                continue;
            }
            let id = self.first_id.wrapping_add(place as u16);
            let envelope = Envelope { id: Some(id), resent: message.last_sent.is_some() };
            if count == WINDOW || used > 0 && used + message.bits > RELIABLE_BUDGET_BITS {
                let (channel, bits) = (envelope.channel(), Some(message.bits));
                recorder.held(now, connection, HoldReason::Budget, channel, id.into(), bits);
                break;
            }
            message.item.write(envelope, writer, tally)?;
            message.last_sent = Some(now);
            message.carriers.rotate_right(1);
            message.carriers[0] = Some(sent.next);
            (used, count) = (used + message.bits + Envelope::MAX_BITS, count + 1);
        }
        for mut item in self.unreliable.drain(..) {
            item.write(Envelope::default(), writer, tally)?;
        }
        self.unreliable_bits = 0;
        if self.dropped > 0 {
            let dropped = std::mem::take(&mut self.dropped).into();
            recorder.sample(now, Some(connection), Figure::SendQueueDrops, dropped);
        }
        write_end(writer);
        Ok(())
    }
}

fn size<M: Message>(item: &mut Item<M>) -> Result<u32, SendError> {
    let bits = item.measure().map_err(SendError::Unwritable)?;
    let bytes = bits.div_ceil(8) as usize;
    if bytes > MAX_MESSAGE_BYTES { Err(SendError::TooLarge { bytes }) } else { Ok(bits) }
}

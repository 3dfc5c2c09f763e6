//! The client's inputs.

use std::collections::VecDeque;

use tickscope::{Connection, Input, InputStage, Micros, Recorder};
use tickscope_timing::Lead;

use super::block::{self, Command, Target};
use super::{MAX_COMMANDS_IN_PACKET, stream_number};
use crate::EntityId;
use crate::channel::Draft;
use crate::protocol::ticks_between;
use crate::report::Warning;
use crate::state::{Schema, Values};
use crate::wire::{Stream, WireError};

/// The inputs that a stream keeps.
const HISTORY: usize = 64;
const MAX_COMMANDS: usize = Lead::MAX_COMMANDS as usize;
/// No block begins past this point of a packet; its inputs wait for the next.
const PACKET_BITS: u32 = 8 * (24 << 10);

/// The inputs of one type for one entity.
#[derive(Debug)]
struct InputStream {
    kind: u8,
    schema: &'static Schema,
    target: Target,
    /// Newest first, and filled up with Invalid ones.
    history: VecDeque<Command>,
    /// How many of the newest have not been sent, and how many have no result yet.
    unsent: usize,
    unseen: usize,
}

impl InputStream {
    fn step(&self, age: usize, stage: InputStage, packet: Option<u64>) -> Option<Input> {
        let stream = stream_number(self.kind, self.target.entity.map(|entity| entity.index));
        Some(Input::new(self.history[age].tick?, stage).with_stream(stream).with_packet(packet))
    }
}

#[derive(Debug, Default)]
pub struct Commands {
    streams: Vec<InputStream>,
    block: Vec<Command>,
    oversized: Warning,
}

impl Commands {
    /// Takes the input for `tick`. Gives the step to record, unless it only replaces an unsent one.
    pub fn set(
        &mut self,
        (kind, schema): (u8, &'static Schema),
        (entity, entity_kind): (Option<EntityId>, Option<u8>),
        tick: u32,
        values: Values,
    ) -> Option<Input> {
        let is_it = |stream: &InputStream| stream.kind == kind && stream.target.entity == entity;
        let index = self.streams.iter().position(is_it).unwrap_or_else(|| {
            let history = VecDeque::from(vec![Command::INVALID; HISTORY]);
            let target = Target { entity, kind: entity_kind };
            self.streams.push(InputStream { kind, schema, target, history, unsent: 0, unseen: 0 });
            self.streams.len() - 1
        });
        let stream = &mut self.streams[index];
        if stream.history[0].tick == Some(tick) {
            stream.history[0].values = values;
            return None;
        }
        stream.history.pop_back();
        stream.history.push_front(Command { tick: Some(tick), values });
        stream.unsent = HISTORY.min(stream.unsent + 1);
        stream.unseen = HISTORY.min(stream.unseen + 1);
        stream.step(0, InputStage::Sampled, None)
    }

    /// Forgets every input, for when the clock has jumped back.
    pub fn clear(&mut self) {
        self.streams.clear();
    }

    /// The server's result for `tick` has come.
    pub fn seen(&mut self, recorder: &mut Recorder, now: Micros, of: &Connection, tick: u32) {
        for stream in &mut self.streams {
            while let Some(oldest) = stream.unseen.checked_sub(1)
                && let Some(step) = stream.step(oldest, InputStage::Seen, None)
                && ticks_between(step.tick, tick) >= 0
            {
                recorder.input(now, of, step);
                stream.unseen = oldest;
            }
        }
    }

    /// Writes every input that has not been sent, and at least `redundancy` of each stream. Gives
    /// the newest tick among them.
    pub fn write(
        &mut self,
        Draft { writer, recorder, connection, now, sent, .. }: Draft<'_, '_, '_>,
        tick: Option<u32>,
        redundancy: usize,
    ) -> Result<Option<u32>, WireError> {
        let age = |stream: &InputStream| Some(ticks_between(stream.history[0].tick?, tick?));
        self.streams.retain(|stream| stream.unsent > 0 || age(stream) < Some(MAX_COMMANDS as i32));
        let packet = Some((sent.next as u16).into());
        let (mut newest, mut in_packet, mut served) = (None::<u32>, 0, 0);
        writer.align()?;
        for stream in &mut self.streams {
            let (wanted, mut done) = (stream.unsent.max(redundancy), 0);
            while (done == 0 || done < stream.unsent)
                && writer.position() < PACKET_BITS
                && in_packet <= MAX_COMMANDS_IN_PACKET
            {
                self.block.clear();
                self.block.extend(stream.history.range(done..wanted.min(done + MAX_COMMANDS)));
                let whole = block::measure(stream.schema, &mut self.block)?;
                let mut bytes = whole;
                while bytes > block::MAX_BYTES {
                    self.block.pop();
                    bytes = block::measure(stream.schema, &mut self.block)?;
                }
                if bytes < whole {
                    let template = "an oversized command block: {} bytes is over the limit of {}, \
                                    so it holds only {} inputs";
                    let values = [whole.into(), block::MAX_BYTES.into(), self.block.len().into()];
                    self.oversized.log(recorder, now, Some(connection), template, &values);
                }
                block::write(writer, stream.schema, stream.target, &mut self.block, bytes)?;
                done += self.block.len();
                in_packet += self.block.len();
            }
            served += usize::from(done > 0);
            if done >= stream.unsent {
                let fresh = (0..std::mem::take(&mut stream.unsent)).rev();
                for step in fresh.filter_map(|age| stream.step(age, InputStage::Sent, packet)) {
                    recorder.input(now, connection, step);
                }
            }
            if let Some(tick) = stream.history[0].tick.filter(|_| done > 0) {
                newest = newest.filter(|&newest| ticks_between(tick, newest) > 0).or(Some(tick));
            }
        }
        // Those that found no room go first in the next packet.
        self.streams.rotate_left(served);
        Ok(newest)
    }
}

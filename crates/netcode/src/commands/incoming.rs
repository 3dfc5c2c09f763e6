//! A client's inputs, at the server.

use std::ops::Range;

use tickscope::{Connection, Input, InputStage, Micros, Recorder, label};

use super::block::{self, Command};
use super::{MAX_COMMANDS_IN_PACKET, stream_number};
use crate::protocol::ticks_between;
use crate::snapshot::World;
use crate::state::Values;
use crate::wire::{Reader, Stream};
use crate::{ClientId, EntityId, ReceiveError};

/// Inputs further ahead of the server than this are dropped. As many past ones are remembered.
const HISTORY: usize = 64;

/// The blocks of the packet that is being read.
#[derive(Debug)]
pub struct DecodedCommands {
    blocks: Vec<(u8, Option<EntityId>, Range<usize>)>,
    commands: Vec<Command>,
    block: Box<[Command; 32]>,
}

impl DecodedCommands {
    pub fn new() -> Self {
        Self { blocks: Vec::new(), commands: Vec::new(), block: Box::new([Command::INVALID; 32]) }
    }

    /// Reads blocks to the end of the packet, keeps those that `client` may send, and gives the
    /// newest tick of any.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_, '_>,
        world: &World,
        client: ClientId,
        arrival_tick: u32,
    ) -> Result<Option<u32>, ReceiveError> {
        self.blocks.clear();
        self.commands.clear();
        let (schemas, mut newest) = (&world.protocol.inputs, None::<u32>);
        reader.align()?;
        while reader.remaining() > 0 {
            if self.commands.len() > MAX_COMMANDS_IN_PACKET {
                return Err(ReceiveError::Invalid("it holds too many inputs"));
            }
            if let Some(block) = block::read(reader, schemas, arrival_tick, &mut self.block)? {
                if let Some(tick) = self.block[0].tick {
                    newest = newest.filter(|&new| ticks_between(tick, new) > 0).or(Some(tick));
                }
                match block.target.map(|target| owned(world, client, target)).transpose() {
                    Ok(target) => {
                        let start = self.commands.len();
                        self.commands.extend_from_slice(&self.block[..block.count]);
                        self.blocks.push((block.kind, target, start..self.commands.len()));
                    }
                    Err(why) => reader.marks().annotate(label!(Annotation, "refused"), why),
                }
            }
            reader.close();
        }
        Ok(newest)
    }
}

fn owned(world: &World, client: ClientId, target: EntityId) -> Result<EntityId, &'static str> {
    let entity = world.at(target.index).filter(|entity| block::names(target, entity.id));
    let entity = entity.ok_or("no such entity")?;
    if entity.owner == Some(client) { Ok(entity.id) } else { Err("not its owner") }
}

/// The inputs of one type for one entity.
#[derive(Debug)]
struct InputStream {
    kind: u8,
    target: Option<EntityId>,
    by_tick: Box<[Command]>,
    /// The newest input whose tick has come.
    current: Command,
    last_run: Option<u32>,
}

impl InputStream {
    fn slot(&mut self, tick: u32) -> &mut Command {
        &mut self.by_tick[tick as usize % (2 * HISTORY)]
    }

    fn step(&self, tick: u32, stage: InputStage, packet: Option<u64>) -> Input {
        let stream = stream_number(self.kind, self.target.map(|entity| entity.index));
        Input::new(tick, stage).with_stream(stream).with_packet(packet)
    }

    /// Stores a command, and tells whether it is the first copy.
    fn store(&mut self, tick: u32, margin: i32, command: &Command) -> bool {
        let is_older =
            |other: Option<u32>| other.is_none_or(|other| ticks_between(other, tick) > 0);
        if margin < 0 && is_older(self.current.tick) {
            self.current = *command;
        }
        let slot = self.slot(tick);
        let is_first = is_older(slot.tick);
        if is_first || slot.tick == Some(tick) {
            *slot = *command;
        }
        is_first
    }
}

#[derive(Debug, Default)]
pub struct Inputs {
    streams: Vec<InputStream>,
    /// The margin of the newest input in the newest packet, until a snapshot reports it.
    pub margin: Option<i32>,
    pub missed: u32,
}

impl Inputs {
    /// Stores the commands of packet `sequence`, oldest first.
    pub fn commit(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        connection: &Connection,
        decoded: &DecodedCommands,
        sequence: u16,
        arrival_tick: u32,
    ) {
        for (kind, target, range) in decoded.blocks.iter().rev().cloned() {
            let index = self.find(kind, target).unwrap_or_else(|| {
                let (by_tick, current) = ([Command::INVALID; 2 * HISTORY].into(), Command::INVALID);
                self.streams.push(InputStream { kind, target, by_tick, current, last_run: None });
                self.streams.len() - 1
            });
            let stream = &mut self.streams[index];
            for command in decoded.commands[range].iter().rev() {
                let Some(tick) = command.tick else { continue };
                let margin = ticks_between(arrival_tick, tick);
                if margin < HISTORY as i32 && stream.store(tick, margin, command) {
                    let stage = InputStage::Arrived { margin };
                    recorder.input(
                        now,
                        connection,
                        stream.step(tick, stage, Some(sequence.into())),
                    );
                }
            }
        }
    }

    fn find(&self, kind: u8, target: Option<EntityId>) -> Option<usize> {
        self.streams.iter().position(|stream| stream.kind == kind && stream.target == target)
    }

    /// The input to run `tick` with: its own, or else the newest before it.
    pub fn run(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        connection: &Connection,
        (kind, target): (u8, Option<EntityId>),
        tick: u32,
    ) -> Option<&Values> {
        let index = self.find(kind, target)?;
        let stream = &mut self.streams[index];
        let has_come = stream.slot(tick).tick == Some(tick);
        if has_come {
            stream.current = *stream.slot(tick);
        }
        stream.current.tick?;
        if stream.last_run.replace(tick) != Some(tick) {
            let stage = if has_come { InputStage::Executed } else { InputStage::Missed };
            recorder.input(now, connection, stream.step(tick, stage, None));
            self.missed = self.missed.wrapping_add(u32::from(!has_come));
        }
        Some(&stream.current.values)
    }

    pub fn forget_despawned(&mut self, world: &World) {
        self.streams.retain(|stream| stream.target.is_none_or(|entity| world.contains(entity)));
    }
}

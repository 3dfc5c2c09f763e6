//! The inputs of one type for one entity. A block starts on a byte.
//!
//! ```text
//! type hash 64, bytes after this field 16, entity index 32, its spawn tick 32
//! count - 1 5, padding 3
//! newest input: tick 32, each field as a delta from zero
//! each older one: tick code, changed 1, and if so each field as a delta from the input above
//! padding to a byte
//! ```
//!
//! A tick travels as the word `2 × tick + 1`. An even word is Invalid: there is no such input.

use std::fmt;

use tickscope::{Marks, Sequence, label};

use crate::state::{Codec, MAX_FIELDS, Schema, Values};
use crate::wire::packed::{unzigzag, zigzag};
use crate::wire::{Reader, Stream, WireError, Writer};
use crate::{EntityId, ReceiveError};

pub const MAX_BYTES: u32 = 1_024;
/// The hash and the size, which the size does not count.
const UNCOUNTED_BYTES: u32 = 10;
/// The tick code after which a delta follows. Those below it are gaps of 1, 2 and 3.
const OTHER_GAP: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    pub tick: Option<u32>,
    pub values: Values,
}

impl Command {
    pub const INVALID: Self = Self { tick: None, values: [0; MAX_FIELDS] };
}

/// The entity that a block is for, if any, and its type where that is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub entity: Option<EntityId>,
    pub kind: Option<u8>,
}

fn word_of(tick: Option<u32>) -> u32 {
    tick.map_or(0, |tick| tick << 1 | 1)
}

/// A word lacks its tick's top bit, which `near` supplies.
fn tick_of(word: u32, near: u32) -> Option<u32> {
    let distance = Sequence::new((word >> 1).into(), 31).since(Sequence::new(near.into(), 31));
    (word & 1 == 1).then(|| near.wrapping_add(distance as u32))
}

/// Whether a block's target is `entity`. Its spawn tick may be too old for [`tick_of`].
pub fn names(target: EntityId, entity: EntityId) -> bool {
    target.index == entity.index && target.spawn_tick << 1 == entity.spawn_tick << 1
}

/// The size of a block of `commands`.
pub fn measure(schema: &Schema, commands: &mut [Command]) -> Result<u32, WireError> {
    let mut marks = Marks::new();
    let mut writer = Writer::new(&mut [], &mut marks);
    contents(&mut writer, schema, &mut None, commands, 0)?;
    Ok(UNCOUNTED_BYTES + writer.position() / 8)
}

/// Writes 1 to 32 commands, newest first, which [`measure`] found to take `bytes`.
pub fn write(
    writer: &mut Writer<'_, '_>,
    schema: &Schema,
    mut target: Target,
    commands: &mut [Command],
    bytes: u32,
) -> Result<(), WireError> {
    writer.put(schema.hash & 0xffff_ffff, 32);
    writer.put(schema.hash >> 32, 32);
    writer.put((bytes - UNCOUNTED_BYTES).into(), 16);
    open(writer.marks(), schema, bytes - UNCOUNTED_BYTES);
    contents(writer, schema, &mut target.entity, commands, 0)?;
    annotate(writer.marks(), target, commands[0].tick);
    writer.close();
    Ok(())
}

/// A block that was read.
pub struct Block {
    pub kind: u8,
    pub target: Option<EntityId>,
    pub count: usize,
}

/// Reads a block into `commands`, and leaves its group open. One of an unknown type is skipped.
pub fn read(
    reader: &mut Reader<'_, '_>,
    schemas: &[&Schema],
    arrival_tick: u32,
    commands: &mut [Command; 32],
) -> Result<Option<Block>, ReceiveError> {
    let hash = u64::from(reader.take(32)?) | u64::from(reader.take(32)?) << 32;
    let size = reader.take(16)?;
    if UNCOUNTED_BYTES + size > MAX_BYTES {
        return Err(ReceiveError::Invalid("a command block is over 1,024 bytes"));
    }
    let Some(kind) = schemas.iter().position(|schema| schema.hash == hash) else {
        reader.advance(size * 8)?;
        reader.marks().open_instance(label!(Group, "(unknown input type)"), hash);
        reader.marks().field(label!(Overhead, "skipped"), (UNCOUNTED_BYTES + size) * 8);
        return Ok(None);
    };
    let (schema, end, mut entity) = (schemas[kind], reader.position() + size * 8, None);
    open(reader.marks(), schema, size);
    let count = contents(reader, schema, &mut entity, commands, arrival_tick)?;
    if reader.position() != end {
        return Err(ReceiveError::Invalid("a command block is not of the size that it states"));
    }
    annotate(reader.marks(), Target { entity, kind: None }, commands[0].tick);
    reader.marks().annotate(label!(Annotation, "arrivalTick"), arrival_tick);
    Ok(Some(Block { kind: kind as u8, target: entity, count }))
}

fn open(marks: &mut Marks, schema: &Schema, size: u32) {
    marks.open_instance(&schema.commands_label, schema.hash);
    marks.field(label!(Overhead, "stableHash"), 64);
    marks.value(label!(Overhead, "commandSize"), 16, size);
}

fn annotate(marks: &mut Marks, Target { entity, kind }: Target, newest: Option<u32>) {
    if !marks.records_values() {
        return;
    }
    let ticks = [
        (label!(Annotation, "inputTargetTick"), newest),
        (label!(Annotation, "spawnTick"), entity.map(|entity| entity.spawn_tick)),
    ];
    for (label, tick) in ticks {
        match tick {
            Some(tick) => marks.annotate(label, tick),
            None => marks.annotate(label, "Invalid"),
        }
    }
    let EntityId { index, spawn_tick } = entity.unwrap_or_default();
    marks.annotate(label!(Annotation, "entityIndex"), index);
    marks.annotate(label!(Annotation, "entityVersion"), spawn_tick);
    marks.annotate(label!(Annotation, "entityId"), index);
    marks.annotate(label!(Annotation, "isAutoTarget"), entity.is_some());
    if let Some(kind) = kind {
        marks.annotate(label!(Annotation, "entityType"), kind);
    }
}

/// All that follows the size. A writer sends all of `commands`; a reader gives how many it filled.
fn contents<S: Stream>(
    s: &mut S,
    schema: &Schema,
    target: &mut Option<EntityId>,
    commands: &mut [Command],
    near: u32,
) -> Result<usize, WireError> {
    let at = s.position();
    let mut index = target.map_or(0, |entity| entity.index.into());
    let mut spawn = word_of(target.map(|entity| entity.spawn_tick));
    s.raw(&mut index, 32)?;
    s.raw(&mut spawn, 32)?;
    s.marks().field(label!(Overhead, "autoCommandTargetGhost"), 64);
    if S::READS {
        let fits = (index as usize) < crate::MAX_ENTITIES;
        let index = fits.then_some(index as u16).ok_or(WireError::OutOfRange { at })?;
        *target = tick_of(spawn, near).map(|spawn_tick| EntityId { index, spawn_tick });
    }
    let mut count = commands.len() as u8;
    s.ranged(label!(Overhead, "numCommandsToSend"), &mut count, 1..=32)?;
    let padding = s.raw_align()?;
    s.marks().field(label!(Overhead, "align"), padding);

    let mut above = None;
    for command in &mut commands[..count.into()] {
        entry(s, schema, above, command, near)?;
        above = Some(&*command);
    }
    s.align()?;
    Ok(count.into())
}

fn entry<S: Stream>(
    s: &mut S,
    schema: &Schema,
    above: Option<&Command>,
    command: &mut Command,
    near: u32,
) -> Result<(), WireError> {
    let (start, mut word) = (s.position(), word_of(command.tick));
    match above {
        None => s.raw(&mut word, 32)?,
        Some(above) => tick_code(s, word_of(above.tick), &mut word)?,
    }
    if S::READS {
        command.tick = tick_of(word, near);
    }
    let label =
        if above.is_none() { label!(Group, "baseline") } else { label!(Group, "redundant") };
    match command.tick {
        Some(tick) => s.marks().open_instance(label, tick.into()),
        None => s.marks().open(label),
    }
    let width = s.position() - start;
    s.marks().field(label!(Overhead, "tick"), width);

    let reference = &above.unwrap_or(&Command::INVALID).values;
    let mut changed = true;
    if above.is_some() {
        changed = command.tick.is_some() && command.values != *reference;
        s.flag(label!(Overhead, "changeBit"), &mut changed)?;
    }
    if S::READS {
        command.values = if command.tick.is_some() { *reference } else { [0; MAX_FIELDS] };
    }
    if changed {
        fields(s, schema, reference, &mut command.values)?;
    }
    if let Some(text) = schema.text {
        let text = fmt::from_fn(|f| text(&command.values, f));
        s.marks().annotate_with(label!(Annotation, "text"), text);
    }
    s.close();
    Ok(())
}

fn tick_code<S: Stream>(s: &mut S, above: u32, word: &mut u32) -> Result<(), WireError> {
    let is_valid = |word: u32| word & 1 == 1;
    let both_valid = is_valid(above) && is_valid(*word);
    let gap = above.wrapping_sub(*word) / 2;
    let mut code = if both_valid && (1..=OTHER_GAP).contains(&gap) { gap - 1 } else { OTHER_GAP };
    s.raw(&mut code, 2)?;
    if code < OTHER_GAP {
        *word = above.wrapping_sub(2 * (code + 1));
        return Ok(());
    }
    // A reader cannot know that an Invalid tick follows. Its 8 too few still give an even word.
    let is_shifted = if S::READS { is_valid(above) } else { both_valid };
    let reference = if is_shifted { above.wrapping_sub(8) } else { above };
    let mut delta = zigzag(reference.wrapping_sub(*word) as i32);
    s.raw_packed(&mut delta)?;
    *word = reference.wrapping_sub(unzigzag(delta) as u32);
    Ok(())
}

fn fields<S: Stream>(
    s: &mut S,
    schema: &Schema,
    reference: &Values,
    values: &mut Values,
) -> Result<(), WireError> {
    for ((field, &reference), value) in schema.fields.iter().zip(reference).zip(values) {
        let start = s.position();
        if field.codec == Codec::Float {
            let (mut changed, mut bits) = (u32::from(*value != reference), *value as u32);
            s.raw(&mut changed, 1)?;
            if changed == 1 {
                s.raw(&mut bits, 32)?;
            }
            *value = if changed == 1 { bits as i32 } else { reference };
        } else {
            let mut delta = field.delta(reference, *value);
            s.raw_packed(&mut delta)?;
            *value = field.undo_delta(reference, delta);
        }
        s.mark(&field.label, start, field.scalar(*value));
    }
    Ok(())
}

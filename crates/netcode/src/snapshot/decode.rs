//! Reads a snapshot, and acts on none of it.

use super::decoded::{DecodedEntity, DecodedSnapshot};
use super::reference::Baselines;
use super::{Preamble, Replica, kind_bits, labels, mark_despawn};
use crate::channel::Tally;
use crate::state::{Codec, Schema, Values};
use crate::wire::{Reader, Stream, WireError};
use crate::{MAX_ENTITIES, Protocol, ReceiveError};

impl DecodedSnapshot {
    /// `unwrap_tick` gives the tick that has these low bits.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_, '_>,
        tally: &mut Tally,
        protocol: &Protocol,
        replica: &Replica,
        unwrap_tick: impl FnOnce(u16) -> i64,
    ) -> Result<(), ReceiveError> {
        self.despawns.clear();
        self.entities.clear();
        self.lacks_baseline = false;
        reader.open(&labels::SNAPSHOT);
        self.tick = unwrap_tick(reader.take(16)? as u16);
        reader.marks().value(&labels::TICK, 16, self.tick as u32);
        self.statistics = reader.read()?;

        let mut count = 0u32;
        reader.open(&labels::DESPAWNS);
        reader.packed(&labels::COUNT, &mut count)?;
        for _ in 0..count {
            let start = reader.position();
            let index = read_index(reader, self.despawns.last().copied())?;
            mark_despawn(reader, index, start);
            self.despawns.push(index);
        }
        reader.close();

        reader.flag(&labels::COMPLETE, &mut self.complete)?;
        reader.packed(&labels::COUNT, &mut count)?;
        for _ in 0..count {
            self.read_entity(reader, tally, protocol, replica)?;
        }
        reader.close();
        Ok(())
    }

    fn read_entity(
        &mut self,
        reader: &mut Reader<'_, '_>,
        tally: &mut Tally,
        protocol: &Protocol,
        replica: &Replica,
    ) -> Result<(), ReceiveError> {
        let (start, before) = (reader.position(), self.entities.last());
        let index = read_index(reader, before.map(|before| before.index))?;
        let (mut kind, mut baselines) =
            before.map(|before| (before.kind, before.baselines)).unwrap_or_default();
        if reader.take(1)? == 0 {
            kind = reader.take(kind_bits(protocol.entities.len()))? as u8;
        }
        let schema = protocol.entities.get(usize::from(kind));
        let schema = schema.ok_or(ReceiveError::Invalid("an entity is of no known type"))?;
        let after_id = reader.position();
        if reader.take(1)? == 0 {
            baselines = Baselines { count: reader.take(2)? as u8, gaps: [0; 3] };
            for gap in &mut baselines.gaps[..baselines.count.into()] {
                *gap = reader.take_packed()?;
            }
        }
        let after_baselines = reader.position();
        let spawn = match baselines.count {
            0 => {
                Some(((self.tick as u32).wrapping_sub(reader.take_packed()?), reader.take(1)? == 1))
            }
            _ => None,
        };
        if reader.marks().records_spans() {
            let preamble = Preamble {
                id: after_id - start,
                baselines: after_baselines - after_id,
                spawn: reader.position() - after_baselines,
            };
            let ticks = baselines.ages().map(|age| (self.tick - age) as u32);
            let spawn_tick = spawn.map(|(tick, _)| tick);
            preamble.mark(reader.marks(), (&schema.entity_label, index), ticks, spawn_tick);
        }

        let known = replica.at(index).filter(|known| known.kind == kind);
        let (mut states, mut has_all) = ([None; 3], true);
        for (state, age) in states.iter_mut().zip(baselines.ages()) {
            *state = known.and_then(|known| known.state_at(self.tick - age));
            has_all &= state.is_some();
        }
        let mut values = baselines.references(schema.fields, states);
        read_fields(reader, schema, &mut values, has_all)?;
        reader.close();

        let owned = spawn.map_or(known.is_some_and(|known| known.owned), |(_, owned)| owned);
        tally.add(schema.category_for(owned), start..reader.position());
        self.lacks_baseline |= !has_all;
        self.entities.push(DecodedEntity { index, kind, baselines, spawn, values });
        Ok(())
    }
}

/// Indices only rise, so no list is longer than [`MAX_ENTITIES`].
fn read_index(reader: &mut Reader<'_, '_>, before: Option<u16>) -> Result<u16, WireError> {
    let at = reader.position();
    let index = before.map_or(0, |before| u64::from(before) + 1) + u64::from(reader.take_packed()?);
    if index < MAX_ENTITIES as u64 { Ok(index as u16) } else { Err(WireError::OutOfRange { at }) }
}

/// Turns the references in `values` into the values. Wrong references give no value to record.
fn read_fields(
    reader: &mut Reader<'_, '_>,
    schema: &Schema,
    values: &mut Values,
    references_are_right: bool,
) -> Result<(), WireError> {
    let start = reader.position();
    let mut mask = if reader.take(1)? == 1 { reader.take(schema.fields.len() as u32)? } else { 0 };
    reader.mark(&labels::MASK, start, mask);
    while mask != 0 {
        let index = mask.trailing_zeros() as usize;
        let (field, value, start) = (&schema.fields[index], &mut values[index], reader.position());
        *value = match field.codec {
            Codec::Flag => *value ^ 1,
            Codec::Float => reader.take(32)? as i32,
            Codec::Signed | Codec::Unsigned => {
                field.undo_delta(*value, reader.take_packed()?.wrapping_add(1))
            }
        };
        if references_are_right {
            reader.mark(&field.label, start, field.scalar(*value));
        } else {
            let width = reader.position() - start;
            reader.marks().field(&field.label, width);
        }
        mask &= mask - 1;
    }
    Ok(())
}

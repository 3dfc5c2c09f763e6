//! Chooses what goes into a snapshot, and writes it.

use tickscope::HoldReason;

use super::plan::{ClientWorld, Slot, Update};
use super::world::Entity;
use super::{Preamble, Statistics, World, kind_bits, labels, mark_despawn};
use crate::channel::Draft;
use crate::state::{Codec, Schema};
use crate::wire::{Stream, WireError, Writer, packed};
use crate::{ClientId, EntityId};

/// Buffers that every client's snapshots share.
#[derive(Debug, Default)]
pub struct Encoder {
    despawns: Vec<u16>,
    updates: Vec<Update>,
    by_priority: Vec<usize>,
    pub budget_bits: u32,
}

impl Encoder {
    /// Writes the snapshot of `world` for a client, of which `known` is the server's picture.
    pub fn write(
        &mut self,
        mut draft: Draft<'_, '_, '_>,
        world: &World,
        (client, known): (ClientId, &mut ClientWorld),
        mut statistics: Statistics,
        relevance: &mut dyn FnMut(ClientId, EntityId) -> f32,
    ) -> Result<(), WireError> {
        self.plan(&mut draft, world, known, |entity| relevance(client, entity));
        let writer = &mut *draft.writer;
        writer.open(&labels::SNAPSHOT);
        writer.put(u64::from(world.tick as u16), 16);
        writer.marks().value(&labels::TICK, 16, world.tick);
        writer.write(&mut statistics)?;
        self.write_despawns(writer)?;

        let kinds = world.protocol.entities.len();
        let count = self.choose(self.budget_bits.saturating_sub(writer.position() + 1), kinds);
        writer.flag(&labels::COMPLETE, &mut (count == self.updates.len()))?;
        writer.packed(&labels::COUNT, &mut (count as u32))?;
        let mut before = None;
        for update in &self.updates {
            let Some(entity) = world.at(update.index) else { continue };
            let schema = world.protocol.entities[usize::from(update.kind)];
            if update.rank >= count {
                let reason =
                    if update.rank == count { HoldReason::Budget } else { HoldReason::Priority };
                let (label, index) = (&schema.entity_label, update.index.into());
                let bits = Some(update.bits);
                draft.recorder.held(draft.now, draft.connection, reason, label, index, bits);
                continue;
            }
            let (start, owned) = (writer.position(), entity.owner == Some(client));
            let preamble = write_preamble(writer, world, update, before, entity, owned);
            if writer.marks().records_spans() {
                let ticks = update.baselines.ages().map(|age| world.tick.wrapping_sub(age as u32));
                let spawn_tick = (update.baselines.count == 0).then_some(entity.id.spawn_tick);
                let what = (&schema.entity_label, update.index);
                preamble.mark(writer.marks(), what, ticks, spawn_tick);
                write_fields::<true>(writer, schema, update, entity);
                writer.close();
            } else {
                write_fields::<false>(writer, schema, update, entity);
            }
            draft.tally.add(schema.category_for(owned), start..writer.position());
            known.slots[usize::from(update.index)].was_sent(entity, world.tick, draft.sent.next);
            before = Some(update);
        }
        writer.close();
        Ok(())
    }

    fn plan(
        &mut self,
        draft: &mut Draft<'_, '_, '_>,
        world: &World,
        known: &mut ClientWorld,
        mut relevance: impl FnMut(EntityId) -> f32,
    ) {
        self.despawns.clear();
        self.updates.clear();
        known.slots.resize_with(world.slots.len(), Slot::default);
        for ((index, entity), slot) in (0..).zip(&world.slots).zip(&mut known.slots) {
            let weighed = entity.as_ref().map(|entity| (entity, relevance(entity.id)));
            let wanted = weighed.filter(|&(_, weight)| weight > 0.0);
            let schema = |entity: &Entity| world.protocol.entities[usize::from(entity.kind)];
            if slot.needs_despawn(wanted.map(|(entity, _)| entity.id), draft.sent) {
                self.despawns.push(index);
            } else if let Some((entity, weight)) = wanted {
                let update = slot.plan(entity, schema(entity), weight, world.tick, draft.sent);
                self.updates.extend(update);
            }
            let irrelevant = entity.as_ref().filter(|_| wanted.is_none());
            if let Some(entity) = irrelevant.filter(|entity| slot.irrelevant != Some(entity.id)) {
                let (reason, label) = (HoldReason::Irrelevant, &schema(entity).entity_label);
                draft.recorder.held(draft.now, draft.connection, reason, label, index.into(), None);
            }
            slot.irrelevant = irrelevant.map(|entity| entity.id);
        }
    }

    fn write_despawns(&self, writer: &mut Writer<'_, '_>) -> Result<(), WireError> {
        writer.open(&labels::DESPAWNS);
        writer.packed(&labels::COUNT, &mut (self.despawns.len() as u32))?;
        let mut next = 0;
        for &index in &self.despawns {
            let start = writer.position();
            writer.put_packed((index - next).into());
            mark_despawn(writer, index, start);
            next = index + 1;
        }
        writer.close();
        Ok(())
    }

    /// Ranks the updates if they do not all fit in `room`, and gives how many do. The first always
    /// goes, so that no budget stops the game.
    fn choose(&mut self, room: u32, kinds: usize) -> usize {
        if self.bits_of_best(self.updates.len(), kinds) <= room {
            return self.updates.len();
        }
        self.by_priority.clear();
        self.by_priority.extend(0..self.updates.len());
        let priority = |index: usize| self.updates[index].priority;
        self.by_priority
            .sort_unstable_by(|&a, &b| priority(b).total_cmp(&priority(a)).then(a.cmp(&b)));
        for (rank, &index) in self.by_priority.iter().enumerate() {
            self.updates[index].rank = rank;
        }
        let (mut fits, mut too_many) = (self.updates.len().min(1), self.updates.len());
        while fits + 1 < too_many {
            let count = fits.midpoint(too_many);
            if self.bits_of_best(count, kinds) <= room {
                fits = count;
            } else {
                too_many = count;
            }
        }
        fits
    }

    /// The exact size of the list of entities, if it held the `count` first in rank.
    fn bits_of_best(&self, count: usize, kinds: usize) -> u32 {
        let (mut bits, mut before) = (packed::width(count as u32), None);
        for update in self.updates.iter().filter(|update| update.rank < count) {
            let (gap, same_kind, same_baselines) = relation(before, update);
            bits += packed::width(gap) + 2 + update.bits;
            if !same_kind {
                bits += kind_bits(kinds);
            }
            if !same_baselines {
                bits += 2 + update.baselines.gaps().iter().copied().map(packed::width).sum::<u32>();
            }
            before = Some(update);
        }
        bits
    }
}

/// The gap from the entity before, and whether the type and the baselines are the same as its.
fn relation(before: Option<&Update>, update: &Update) -> (u32, bool, bool) {
    let (next, kind, baselines) =
        before.map(|before| (before.index + 1, before.kind, before.baselines)).unwrap_or_default();
    ((update.index - next).into(), update.kind == kind, update.baselines == baselines)
}

fn write_preamble(
    writer: &mut Writer<'_, '_>,
    world: &World,
    update: &Update,
    before: Option<&Update>,
    entity: &Entity,
    owned: bool,
) -> Preamble {
    let (gap, same_kind, same_baselines) = relation(before, update);
    let start = writer.position();
    writer.put_packed(gap);
    writer.put(same_kind.into(), 1);
    if !same_kind {
        writer.put(update.kind.into(), kind_bits(world.protocol.entities.len()));
    }
    let after_id = writer.position();
    writer.put(same_baselines.into(), 1);
    if !same_baselines {
        writer.put(update.baselines.count.into(), 2);
        update.baselines.gaps().iter().for_each(|&gap| writer.put_packed(gap));
    }
    let after_baselines = writer.position();
    if update.baselines.count == 0 {
        writer.put_packed(world.tick.wrapping_sub(entity.id.spawn_tick));
        writer.put(owned.into(), 1);
    }
    Preamble {
        id: after_id - start,
        baselines: after_baselines - after_id,
        spawn: writer.position() - after_baselines,
    }
}

#[inline]
fn write_fields<const SPANS: bool>(
    writer: &mut Writer<'_, '_>,
    schema: &Schema,
    update: &Update,
    entity: &Entity,
) {
    let (start, mut mask) = (writer.position(), update.mask);
    match mask {
        0 => writer.put(0, 1),
        _ => writer.put(1 | u64::from(mask) << 1, 1 + schema.fields.len() as u32),
    }
    if SPANS {
        writer.mark(&labels::MASK, start, mask);
    }
    while mask != 0 {
        let index = mask.trailing_zeros() as usize;
        let (field, start) = (&schema.fields[index], writer.position());
        match field.codec {
            Codec::Flag => {}
            Codec::Float => writer.put(update.codes[index].into(), 32),
            Codec::Signed | Codec::Unsigned => writer.put_packed(update.codes[index]),
        }
        if SPANS {
            writer.mark(&field.label, start, field.scalar(entity.values[index]));
        }
        mask &= mask - 1;
    }
}

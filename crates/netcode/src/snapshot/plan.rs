//! What one client has of each entity, and so what it needs next.

use std::collections::VecDeque;

use super::HISTORY;
use super::reference::Baselines;
use super::world::Entity;
use crate::EntityId;
use crate::channel::Sent;
use crate::state::{Codec, MAX_FIELDS, Schema, Values};
use crate::wire::packed;

/// The server's picture of what one client has, by entity index.
#[derive(Debug, Default)]
pub struct ClientWorld {
    pub(super) slots: Vec<Slot>,
}

#[derive(Debug)]
struct SentState {
    packet: i64,
    tick: u32,
    acked: bool,
    values: Values,
}

#[derive(Debug, Default)]
pub(super) struct Slot {
    /// The entity that the client may have here.
    sent: Option<EntityId>,
    /// The first packet that told it to despawn that one. Each later packet does too.
    despawn_since: Option<i64>,
    /// Newest first.
    states: VecDeque<SentState>,
    /// The first packet that held the values of the newest state.
    unchanged_since: i64,
    /// The tick from which its age counts.
    waiting_since: Option<u32>,
    /// The entity that was last recorded as irrelevant.
    pub irrelevant: Option<EntityId>,
}

/// An entity as it would be written.
#[derive(Clone, Debug)]
pub(super) struct Update {
    pub index: u16,
    pub kind: u8,
    pub baselines: Baselines,
    pub mask: u32,
    /// For each field in the mask, what is written.
    pub codes: [u32; MAX_FIELDS],
    /// All but the index, the type and the baselines, which depend on the entity before it.
    pub bits: u32,
    pub priority: f32,
    /// Its place by priority, from 0.
    pub rank: usize,
}

impl Slot {
    /// Whether `packet` must despawn what the client has here, given the entity that it should have.
    /// Nothing else is sent for this index until that is acked.
    pub fn needs_despawn(&mut self, wanted: Option<EntityId>, acks: &Sent) -> bool {
        if self.despawn_since.is_some() && acks.newest_applied >= self.despawn_since {
            (self.sent, self.despawn_since) = (None, None);
            self.states.clear();
        }
        if wanted.is_none() {
            self.waiting_since = None;
        }
        if self.sent.is_some() && self.sent != wanted {
            self.despawn_since.get_or_insert(acks.next);
        }
        self.despawn_since.is_some()
    }

    /// How to send `entity`, unless the client is sure to have it as it is.
    pub fn plan(
        &mut self,
        entity: &Entity,
        schema: &Schema,
        relevance: f32,
        tick: u32,
        acks: &Sent,
    ) -> Option<Update> {
        let (acked, count) = self.newest_acked(acks);
        let used = schema.fields.len();
        // It takes two equal states to tell a client that an entity has stopped.
        if count > 1
            && self.states[acked[1]].packet >= self.unchanged_since
            && self.states[0].values[..used] == entity.values[..used]
        {
            return None;
        }
        let (mut baselines, mut states, mut later) = (Baselines::default(), [None; 3], tick);
        baselines.count = count as u8;
        for (place, &index) in acked[..count].iter().enumerate() {
            let state = &self.states[index];
            baselines.gaps[place] = later.wrapping_sub(state.tick).wrapping_sub(1);
            (states[place], later) = (Some(&state.values), state.tick);
        }
        let references = baselines.references(schema.fields, states);

        let (mut mask, mut codes, mut bits) = (0, [0; MAX_FIELDS], 1);
        for (index, field) in schema.fields.iter().enumerate() {
            let (reference, value) = (references[index], entity.values[index]);
            if reference == value {
                continue;
            }
            mask |= 1 << index;
            match field.codec {
                Codec::Flag => {}
                Codec::Float => (codes[index], bits) = (value as u32, bits + 32),
                Codec::Signed | Codec::Unsigned => {
                    // The mask has said that the delta is not zero.
                    codes[index] = field.delta(reference, value).wrapping_sub(1);
                    bits += packed::width(codes[index]);
                }
            }
        }
        if mask != 0 {
            bits += used as u32;
        }
        if count == 0 {
            bits += packed::width(tick.wrapping_sub(entity.id.spawn_tick)) + 1;
        }
        let age = tick.wrapping_sub(*self.waiting_since.get_or_insert(tick.wrapping_sub(1)));
        let priority = schema.importance * relevance * age as f32;
        let (index, kind) = (entity.id.index, entity.kind);
        Some(Update { index, kind, baselines, mask, codes, bits, priority, rank: 0 })
    }

    /// The places of the newest three acked states, and how many there are. Older ones are dropped.
    fn newest_acked(&mut self, acks: &Sent) -> ([usize; 3], usize) {
        let (mut places, mut count) = ([0; 3], 0);
        for (place, state) in self.states.iter_mut().enumerate() {
            state.acked = state.acked || acks.is_applied(state.packet);
            if state.acked {
                places[count] = place;
                count += 1;
                if count == places.len() {
                    self.states.truncate(place + 1);
                    break;
                }
            }
        }
        (places, count)
    }

    pub fn was_sent(&mut self, entity: &Entity, tick: u32, packet: i64) {
        if self.states.front().is_none_or(|newest| newest.values != entity.values) {
            self.unchanged_since = packet;
        }
        self.states.truncate(HISTORY - 1);
        self.states.push_front(SentState { packet, tick, acked: false, values: entity.values });
        (self.sent, self.waiting_since) = (Some(entity.id), Some(tick));
    }
}

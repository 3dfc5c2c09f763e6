use std::collections::VecDeque;

use crate::protocol::ticks_between;
use crate::state::{State, Values, values_of};
use crate::{ClientId, EntityId, MAX_ENTITIES, Protocol};

/// The entities that a server replicates, as their quantized states.
///
/// Its methods panic on a type that is not an entity of the [`Protocol`].
#[derive(Debug)]
pub struct World {
    pub(crate) protocol: Protocol,
    pub(crate) tick: u32,
    pub(crate) slots: Vec<Option<Entity>>,
    /// Free indices, each with the tick on which it was freed.
    free: VecDeque<(u16, u32)>,
    /// An index rests this many ticks, so that clients can finish drawing its last entity.
    rest_ticks: i32,
}

#[derive(Debug)]
pub struct Entity {
    pub id: EntityId,
    pub kind: u8,
    pub owner: Option<ClientId>,
    pub values: Values,
}

impl World {
    pub(crate) fn new(protocol: Protocol, tick: u32, rest_ticks: i32) -> Self {
        Self { protocol, tick, slots: Vec::new(), free: VecDeque::new(), rest_ticks }
    }

    /// Adds an entity, unless there are [`MAX_ENTITIES`] already. Only its `owner` may send it inputs.
    pub fn spawn<S: State>(&mut self, state: &S, owner: Option<ClientId>) -> Option<EntityId> {
        let kind = self.protocol.entity_kind::<S>();
        let is_full = self.slots.len() == MAX_ENTITIES;
        let rest = if is_full { 1 } else { self.rest_ticks.max(1) };
        let has_rested = |&mut (_, freed): &mut (u16, u32)| {
            !(0..rest).contains(&ticks_between(freed, self.tick))
        };
        let index = match self.free.pop_front_if(has_rested) {
            Some((index, _)) => index,
            None if is_full => return None,
            None => {
                self.slots.push(None);
                self.slots.len() as u16 - 1
            }
        };
        let id = EntityId { index, spawn_tick: self.tick };
        self.slots[usize::from(index)] = Some(Entity { id, kind, owner, values: values_of(state) });
        Some(id)
    }

    /// Changes an entity's state, and tells whether there is such an entity of that type.
    pub fn set<S: State>(&mut self, id: EntityId, state: &S) -> bool {
        let kind = self.protocol.entity_kind::<S>();
        let entity = self.slots.get_mut(usize::from(id.index)).and_then(Option::as_mut);
        let entity = entity.filter(|entity| entity.id == id && entity.kind == kind);
        entity.map(|entity| state.store(&mut entity.values)).is_some()
    }

    /// An entity's state, as clients get it.
    pub fn get<S: State>(&self, id: EntityId) -> Option<S> {
        let kind = self.protocol.entity_kind::<S>();
        let entity = self.at(id.index).filter(|entity| entity.id == id && entity.kind == kind)?;
        Some(S::load(&entity.values))
    }

    /// Every entity of a type, in the order of their indices.
    pub fn iter<S: State>(&self) -> impl Iterator<Item = (EntityId, S)> {
        let kind = self.protocol.entity_kind::<S>();
        let entities = self.slots.iter().flatten().filter(move |entity| entity.kind == kind);
        entities.map(|entity| (entity.id, S::load(&entity.values)))
    }

    /// Removes an entity, and tells whether there was one.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        let exists = self.contains(id);
        if exists {
            self.slots[usize::from(id.index)] = None;
            self.free.push_back((id.index, self.tick));
        }
        exists
    }

    /// Whether an entity exists.
    pub fn contains(&self, id: EntityId) -> bool {
        self.at(id.index).is_some_and(|entity| entity.id == id)
    }

    pub(crate) fn at(&self, index: u16) -> Option<&Entity> {
        self.slots.get(usize::from(index))?.as_ref()
    }
}

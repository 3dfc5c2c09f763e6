//! The client's copy of the world, over the last few snapshots. Its ticks do not wrap.

use std::collections::VecDeque;

use super::decoded::DecodedEntity;
use super::{DecodedSnapshot, HISTORY};
use crate::EntityId;
use crate::state::{Schema, Values};

/// States that are kept beyond need, so that a late snapshot's values can still be recorded.
const SPARE_STATES: usize = 4;

#[derive(Debug, Default)]
pub struct Replica {
    /// A despawned entity's box is kept for the next one.
    slots: Vec<Option<Box<Replicated>>>,
}

#[derive(Debug, Default)]
pub struct Replicated {
    pub id: EntityId,
    pub kind: u8,
    pub owned: bool,
    despawned: Option<i64>,
    /// Newest first, and never empty.
    states: VecDeque<Known>,
}

#[derive(Debug)]
struct Known {
    tick: i64,
    /// The last tick on which it is known to have been so.
    until: i64,
    values: Values,
}

impl Replica {
    pub fn at(&self, index: u16) -> Option<&Replicated> {
        self.slots.get(usize::from(index))?.as_deref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Replicated> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    /// Takes a snapshot that is newer than all before it. States from `view` on are kept for drawing.
    pub fn apply(&mut self, snapshot: &DecodedSnapshot, view: f64) {
        for &index in &snapshot.despawns {
            if let Some(Some(entity)) = self.slots.get_mut(usize::from(index)) {
                entity.despawned.get_or_insert(snapshot.tick);
            }
        }
        for decoded in &snapshot.entities {
            let index = usize::from(decoded.index);
            if self.slots.len() <= index {
                self.slots.resize_with(index + 1, || None);
            }
            self.slots[index].get_or_insert_default().update(decoded, snapshot.tick, view);
        }
        if snapshot.complete {
            for entity in self.slots.iter_mut().flatten().filter(|entity| entity.exists()) {
                entity.states[0].until = snapshot.tick;
            }
        }
    }
}

impl Replicated {
    fn update(&mut self, decoded: &DecodedEntity, tick: i64, view: f64) {
        if let Some((spawn_tick, owned)) = decoded.spawn {
            let id = EntityId { index: decoded.index, spawn_tick };
            if self.id != id || self.kind != decoded.kind || !self.exists() {
                self.states.clear();
            }
            (self.id, self.kind, self.owned, self.despawned) = (id, decoded.kind, owned, None);
        }
        // Once the server has three baselines it never goes back to an older one.
        let needed = decoded.baselines.ages().nth(2).map(|age| (tick - age).min(view as i64));
        let last = needed.and_then(|needed| self.states.iter().position(|old| old.tick <= needed));
        self.states.truncate(last.map_or(HISTORY, |last| last + 1 + SPARE_STATES).min(HISTORY - 1));
        self.states.push_front(Known { tick, until: tick, values: decoded.values });
    }

    /// Whether the newest snapshot still has it.
    pub fn exists(&self) -> bool {
        self.despawned.is_none()
    }

    pub fn state_at(&self, tick: i64) -> Option<&Values> {
        self.states.iter().find(|state| state.tick == tick).map(|state| &state.values)
    }

    /// Its newest state, and the last tick on which that is known to have held.
    pub fn newest(&self) -> (i64, &Values) {
        (self.states[0].until, &self.states[0].values)
    }

    /// Its state at `view`, if it exists then, carried on by at most `reach` ticks past the newest.
    pub fn sample(&self, schema: &Schema, view: f64, reach: f64) -> Option<Values> {
        if self.despawned.is_some_and(|tick| view >= tick as f64) {
            return None;
        }
        let Some(place) = self.states.iter().position(|state| state.tick as f64 <= view) else {
            // It is not spawned yet, unless the lerp spans more states than are kept.
            return self.states.get(HISTORY - 1).map(|oldest| oldest.values);
        };
        let state = &self.states[place];
        let (from, to, at) = match (place, self.states.get(1)) {
            _ if view <= state.until as f64 => return Some(state.values),
            (1.., _) => (state, &self.states[place - 1], view),
            (0, Some(before)) if state.until == state.tick => {
                (before, state, view.min(state.tick as f64 + reach))
            }
            _ => return Some(state.values),
        };
        let pairs = || schema.fields.iter().zip(from.values.iter().zip(&to.values));
        if pairs().any(|(field, (from, to))| field.teleport && from != to) {
            return Some(state.values);
        }
        let fraction = (at - from.until as f64) / (to.tick - from.until) as f64;
        let mut values = state.values;
        for (value, (field, (&from, &to))) in values.iter_mut().zip(pairs()) {
            *value = field.blend(from, to, fraction);
        }
        Some(values)
    }
}

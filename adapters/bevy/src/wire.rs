//! Reads the messages of bevy_replicon 0.44. `v` is a varint of postcard's, and `[…]` depends on a
//! flag.
//!
//! ```text
//! update     flags, tick v, [userdata], [mappings], [despawns], [removals], [changes]
//! mutation   flags, index u16, update tick v, tick v, [userdata], [message count v], records
//! acks       index u16 …
//!
//! userdata   length v, bytes         mapping  entity, hash u64
//! record     entity, length v, then for each component: rule v, and unless removed its bytes
//! entity     index << 1 | has generation v, [generation v]
//! ```
//!
//! Each list of an update begins with its count, but for the last.

use bevy::prelude::*;
use bevy_replicon::postcard;
use serde::Deserialize;
use tickscope::model::Direction;

pub(crate) const UPDATES: usize = 0;
pub(crate) const MUTATIONS: usize = 1;
pub(crate) const MUTATION_ACKS: usize = 0;

/// One of replicon's messages, on its way to or from the backend.
#[derive(Clone, Copy)]
pub(crate) struct Crossing<'a> {
    pub direction: Direction,
    pub channel: usize,
    pub bytes: &'a [u8],
}

/// Bytes that may come from anyone. A read that fails gives `None`.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest }
    }

    pub fn read<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.rest).ok()?;
        self.rest = rest;
        Some(value)
    }

    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    pub fn mutate_index(&mut self) -> Option<u16> {
        self.read().map(u16::from_le_bytes)
    }

    /// The index, with the generation in the upper half.
    pub fn entity(&mut self) -> Option<u64> {
        let index: u32 = self.read()?;
        let generation: u32 = if index & 1 == 1 { self.read()? } else { 0 };
        Some(u64::from(generation) << 32 | u64::from(index >> 1))
    }

    /// What `read` gives, and the bits that it took.
    pub fn sized<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<(T, u32)> {
        let before = self.rest.len();
        read(self).map(|value| (value, bits(before - self.rest.len())))
    }
}

pub(crate) fn bits(bytes: usize) -> u32 {
    u32::try_from(bytes).unwrap_or(u32::MAX).saturating_mul(8)
}

/// The entity of a number from [`Reader::entity`].
pub(crate) fn entity(number: u64) -> Option<Entity> {
    let first = Entity::from_raw_u32(number as u32)?;
    let generation = bevy::ecs::entity::EntityGeneration::from_bits((number >> 32) as u32);
    Some(Entity::from_index_and_generation(first.index(), generation))
}

/// The tick of a message from the server, and its index if it is a mutation.
pub(crate) fn header(channel: usize, message: &[u8]) -> Option<(u32, Option<u16>)> {
    let mut reader = Reader::new(message.get(1..)?);
    match channel {
        UPDATES => Some((reader.read()?, None)),
        MUTATIONS => {
            let index = reader.mutate_index()?;
            let (_update_tick, tick): (u32, u32) = reader.read()?;
            Some((tick, Some(index)))
        }
        _ => None,
    }
}

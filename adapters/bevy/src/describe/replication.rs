//! Marks updates and mutations, whose layout is in [`crate::wire`].

use bevy::prelude::*;
use bevy_replicon::shared::replication::registry::FnsId;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use tickscope::{Label, Marks, Role, label};
use tickscope_serde::Codec;

use super::components::Components;
use crate::wire::{self, Reader, bits};

const USERDATA: u8 = 1;
/// Of an update.
const MAPPINGS: u8 = 2;
const DESPAWNS: u8 = 4;
const REMOVALS: u8 = 8;
const CHANGES: u8 = 16;
/// Of a mutation.
const MESSAGE_COUNT: u8 = 2;

/// Each method stops at the first thing that it cannot read, and leaves no span open.
pub(super) struct Walk<'a> {
    pub world: &'a mut World,
    pub role: Role,
    pub components: &'a mut Components,
    pub codec: &'a mut Codec,
    pub marks: &'a mut Marks,
    pub tick: u32,
}

impl Walk<'_> {
    pub fn update(&mut self, mut reader: Reader<'_>) -> Option<()> {
        let flags = self.flags(&mut reader)?;
        self.tick = self.number(label!(Overhead, "tick"), &mut reader)?;
        self.userdata(flags, &mut reader)?;
        for (list, label) in [
            (MAPPINGS, label!(Group, "mappings")),
            (DESPAWNS, label!(Group, "despawns")),
            (REMOVALS, label!(Group, "removals")),
            (CHANGES, label!(Group, "changes")),
        ] {
            if flags & list != 0 {
                self.marks.open(label);
                let read = self.list(list, flags < list << 1, &mut reader);
                self.marks.close();
                read?;
            }
        }
        Some(())
    }

    pub fn mutation(&mut self, mut reader: Reader<'_>) -> Option<()> {
        let flags = self.flags(&mut reader)?;
        self.marks.value(label!(Overhead, "index"), 16, reader.mutate_index()?);
        self.number(label!(Overhead, "update tick"), &mut reader)?;
        self.tick = self.number(label!(Overhead, "tick"), &mut reader)?;
        self.userdata(flags, &mut reader)?;
        if flags & MESSAGE_COUNT != 0 {
            self.number(label!(Overhead, "message count"), &mut reader)?;
        }
        self.list(CHANGES, true, &mut reader)
    }

    fn flags(&mut self, reader: &mut Reader<'_>) -> Option<u8> {
        reader.read().inspect(|&flags: &u8| self.marks.value(label!(Overhead, "flags"), 8, flags))
    }

    fn number(&mut self, label: &Label, reader: &mut Reader<'_>) -> Option<u32> {
        let (number, width) = reader.sized(Reader::read::<u32>)?;
        self.marks.value(label, width, number);
        Some(number)
    }

    fn userdata(&mut self, flags: u8, reader: &mut Reader<'_>) -> Option<()> {
        if flags & USERDATA != 0 {
            self.marks.field(label!("userdata"), reader.sized(Reader::read::<&[u8]>)?.1);
        }
        Some(())
    }

    fn list(&mut self, list: u8, is_last: bool, reader: &mut Reader<'_>) -> Option<()> {
        if is_last {
            while !reader.rest.is_empty() {
                self.item(list, reader)?;
            }
            return Some(());
        }
        (0..self.number(label!(Overhead, "count"), reader)?)
            .try_for_each(|_| self.item(list, reader))
    }

    fn item(&mut self, list: u8, reader: &mut Reader<'_>) -> Option<()> {
        let (number, id_width) = reader.sized(Reader::entity)?;
        let (data, width) = match list {
            MAPPINGS => reader.sized(|reader| reader.take(8))?,
            DESPAWNS => (&[][..], 0),
            _ => reader.sized(Reader::read::<&[u8]>)?,
        };
        let entity = wire::entity(number).and_then(|entity| match self.role {
            Role::Server => Some(entity),
            Role::Client => {
                self.world.get_resource::<ServerEntityMap>()?.to_client().get(&entity).copied()
            }
        });
        self.marks.open_instance(self.components.entity_type(self.world, entity), number);
        self.marks.field(label!(Overhead, "entity id"), id_width);
        match list {
            MAPPINGS => self.marks.field(label!(Overhead, "signature"), width),
            DESPAWNS => {}
            _ => {
                self.marks.field(label!(Overhead, "length"), width - bits(data.len()));
                let mut data = Reader::new(data);
                while self.component(entity, list == REMOVALS, &mut data).is_some() {}
                self.marks.skip(bits(data.rest.len()));
            }
        }
        self.marks.close();
        Some(())
    }

    /// Moves `data` on only by what it has marked.
    fn component(
        &mut self,
        entity: Option<Entity>,
        removed: bool,
        data: &mut Reader<'_>,
    ) -> Option<()> {
        let mut reader = *data;
        let (id, id_width) = reader.sized(Reader::read::<FnsId>)?;
        let measured = entity
            .filter(|_| self.role == Role::Server && !removed)
            .and_then(|it| self.components.measure(self.world, (it, id), self.tick, reader.rest));
        let rule = self.components.rules.get(&id)?;
        if removed {
            self.marks.field(&rule.label, id_width);
        } else {
            let length = measured.or_else(|| (rule.fields?.length)(reader.rest))?;
            let bytes = reader.take(length)?;
            self.marks.field(label!(Overhead, "component id"), id_width);
            match rule.fields {
                Some(fields) => (fields.mark)(bytes, &rule.label, self.codec, self.marks),
                None => self.marks.field(&rule.label, bits(length)),
            }
        }
        *data = reader;
        Some(())
    }
}

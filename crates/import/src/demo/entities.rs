//! Walks entity updates down to single properties.
//!
//! ```text
//! entity      index_step leaves:1 enters_or_dies:1 [class serial:10] properties
//! properties  (1 index_step value)* 0
//! deletes     (1 index:11)* 0             after the entities of a delta
//! ```

use tickscope_model::{LabelKind, Value};

use super::bits::{Bits, Fault};
use super::message::ServerInfo;
use super::schema::{Class, Schema, read_value};
use super::tree::Tree;

const MAX_ENTITIES: usize = 2048;
const HEADER: &str = "(header)";

pub(super) struct Entities {
    pub schema: Schema,
    /// The class that each index had last. It outlives the entity, because a server repeats a delete
    /// until it is acknowledged.
    classes: Vec<Option<u32>>,
}

/// What one packet's entities said about the players.
#[derive(Default)]
pub(super) struct Players {
    pub own_bits: u32,
    pub other_bits: u32,
    pub own_ping_ms: Option<i64>,
}

/// The body of a message, which starts at the packet's bit `start`.
pub(super) struct Walk<'a, 'b> {
    pub bits: Bits<'a>,
    pub start: u32,
    pub tree: &'b mut Tree,
    pub server: Option<ServerInfo>,
    pub players: &'b mut Players,
}

impl Entities {
    pub fn new() -> Self {
        Self { schema: Schema::default(), classes: vec![None; MAX_ENTITIES] }
    }

    pub fn snapshot(&mut self, walk: &mut Walk, count: u32, is_delta: bool) -> Result<(), Fault> {
        walk.overhead(HEADER);
        let mut previous = None;
        for _ in 0..count {
            let start = walk.position();
            let index = walk.bits.next_index(previous)?;
            previous = Some(index);
            self.entity(walk, index)?;
            let bits = walk.position() - start;
            match walk.server {
                Some(server) if index == server.own_entity => walk.players.own_bits += bits,
                Some(server) if (1..=server.max_players).contains(&index) => {
                    walk.players.other_bits += bits;
                }
                _ => {}
            }
        }
        if is_delta {
            while walk.bits.flag()? {
                walk.bits.skip(11)?;
            }
            walk.overhead("(deletes)");
        }
        walk.expect_end()
    }

    fn entity(&mut self, walk: &mut Walk, index: u32) -> Result<(), Fault> {
        let unknown = || Fault::Other(format!("entity {index} has not been created"));
        let class = self.classes.get_mut(index as usize).ok_or_else(unknown)?;
        let (leaves, enters_or_dies) = (walk.bits.flag()?, walk.bits.flag()?);
        if enters_or_dies && !leaves {
            *class = Some(walk.bits.uint(self.schema.class_width())?);
            walk.bits.skip(10)?;
        }
        let depth = walk.tree.depth();
        let instance = Some(u64::from(index));
        match *class {
            Some(id) => {
                let class = self.schema.class(id)?;
                walk.open(class, instance);
                if !leaves {
                    walk.properties(class)?;
                }
            }
            None if leaves => {
                let label = walk.tree.fixed_label("(unknown class)", LabelKind::Entity);
                walk.tree.open(label, instance);
                walk.overhead(HEADER);
            }
            None => return Err(unknown()),
        }
        walk.tree.close_to(depth);
        Ok(())
    }

    /// Walks short-lived effects, each of which may take its class from the one before.
    pub fn effects(&mut self, walk: &mut Walk, count: u32) -> Result<(), Fault> {
        walk.overhead(HEADER);
        let depth = walk.tree.depth();
        let mut id = None;
        for _ in 0..count {
            if walk.bits.flag()? {
                walk.bits.skip(8)?;
            }
            if walk.bits.flag()? {
                id = walk.bits.uint(self.schema.class_width())?.checked_sub(1);
            }
            let id = id.ok_or_else(|| Fault::Other("an effect has no class".to_owned()))?;
            let class = self.schema.class(id)?;
            walk.open(class, None);
            walk.properties(class)?;
            walk.tree.close_to(depth);
        }
        walk.expect_end()
    }
}

impl Walk<'_, '_> {
    fn position(&self) -> u32 {
        self.start + self.bits.position()
    }

    fn overhead(&mut self, name: &'static str) {
        self.tree.overhead(name, self.position());
    }

    fn open(&mut self, class: &mut Class, instance: Option<u64>) {
        let label = self.tree.label(&mut class.name);
        self.tree.open(label, instance);
        self.overhead(HEADER);
    }

    /// Each run of properties from one send table gets a span for that table.
    fn properties(&mut self, class: &mut Class) -> Result<(), Fault> {
        let depth = self.tree.depth();
        let with_values = self.tree.enabled && self.tree.with_values;
        let own_entity = self.server.map(|server| server.own_entity);
        let (mut previous, mut open_table) = (None, None);
        while self.bits.flag()? {
            let index = self.bits.next_index(previous)?;
            previous = Some(index);
            let unknown = || Fault::Other(format!("its class has no property {index}"));
            let property = class.properties.get_mut(index as usize).ok_or_else(unknown)?;
            let value = read_value(&mut self.bits, &property.encoding, with_values)?;
            if let (Some(entity), Some(Value::Int(ping))) = (property.ping_of, &value)
                && Some(entity) == own_entity
            {
                self.players.own_ping_ms = Some(*ping);
            }
            let table = self.tree.label(&mut property.table);
            if open_table.replace(table) != Some(table) {
                self.tree.close_to(depth);
                self.tree.open(table, None);
            }
            let label = self.tree.label(&mut property.name);
            self.tree.leaf(label, self.position(), value.filter(|_| with_values));
        }
        self.tree.close_to(depth);
        self.overhead("(end)");
        Ok(())
    }

    fn expect_end(&self) -> Result<(), Fault> {
        match self.bits.left() {
            0 => Ok(()),
            left => Err(Fault::Other(format!("{left} bits are left over"))),
        }
    }
}

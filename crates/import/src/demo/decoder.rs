//! Turns one packet's messages into its span tree, its categories and the facts that they carry.

use std::collections::HashMap;

use tickscope_model::{Category, LabelInfo, LabelKind, Value};

use super::bits::{Bits, Fault};
use super::entities::{Entities, Players, Walk};
use super::message::{self, Body, Message, ServerInfo};
use super::tree::{Name, Tree};

/// Real packets stay far below this. A long run of zeros would make a span of every six bits.
const MAX_MESSAGES: usize = 65_536;
const MAX_SPANS: usize = 500_000;
/// An update names its table in five bits.
const MAX_STRING_TABLES: usize = 32;

pub(super) struct Decoder {
    protocol: u32,
    pub tree: Tree,
    pub entities: Entities,
    pub server: Option<ServerInfo>,
    string_tables: Vec<Name>,
    game_events: HashMap<u32, Name>,
    user_messages: HashMap<u32, Name>,
}

/// What a packet says.
#[derive(Default)]
pub(super) struct Contents {
    pub category_bits: [u32; 10],
    pub players: Players,
    pub tick: Option<u32>,
    /// The server's frame time and its deviation, in units of 10 µs.
    pub frame_time: Option<(u32, u32)>,
    pub full_snapshot: bool,
    pub convars: Vec<(String, String)>,
    /// What could not be decoded, and why.
    pub faults: Vec<(&'static str, Fault)>,
}

impl Decoder {
    pub fn new(protocol: u32) -> Self {
        Self {
            protocol,
            tree: Tree::default(),
            entities: Entities::new(),
            server: None,
            string_tables: Vec::new(),
            game_events: HashMap::new(),
            user_messages: HashMap::new(),
        }
    }

    pub fn packet(&mut self, bytes: &[u8]) -> Contents {
        let mut contents = Contents::default();
        if let Err(fault) = self.messages(&mut Bits::new(bytes), &mut contents) {
            contents.faults.push(("packet", fault));
        }
        let Players { own_bits, other_bits, .. } = contents.players;
        contents.category_bits[Category::LOCAL_PLAYER.index()] = own_bits;
        contents.category_bits[Category::OTHER_PLAYERS.index()] = other_bits;
        contents.category_bits[Category::ENTITIES.index()] -= own_bits + other_bits;
        contents
    }

    fn messages(&mut self, bits: &mut Bits, contents: &mut Contents) -> Result<(), Fault> {
        let type_width = message::type_width(self.protocol);
        for _ in 0..MAX_MESSAGES {
            let start = bits.position();
            let kind = bits.uint(type_width).ok();
            let Some(kind) = kind.filter(|&kind| kind != message::EMPTY) else {
                if self.padding(bits, kind.is_some(), type_width) {
                    return Ok(());
                }
                continue;
            };
            // The engine leaves whatever was in its buffer in the last byte's spare bits.
            let in_last_byte = bits.left() + type_width < 8;
            let message = match message::read(kind, bits, self.protocol) {
                Ok(message) => message,
                Err(_) if in_last_byte => {
                    self.tree.overhead(LabelInfo::PADDING, start.next_multiple_of(8));
                    return Ok(());
                }
                Err(fault) => return Err(fault),
            };
            let (name, end) = (message.name, bits.position());
            if let Some(category) = message.category {
                contents.category_bits[category.index()] += end - start;
            }
            // A message's length is known, so a fault inside it spoils no other.
            if let Err(fault) = self.message(message, end, contents) {
                contents.faults.push((name, fault));
            }
            self.tree.close_message(end);
            if self.tree.span_count() > MAX_SPANS {
                self.tree.enabled = false;
                let cause = format!("it is past the limit of {MAX_SPANS} spans");
                contents.faults.push(("packet", Fault::Other(cause)));
                self.tree.clear();
            }
        }
        Err(Fault::Other(format!("it is past the limit of {MAX_MESSAGES} messages")))
    }

    /// Adds an empty message if one was read, and the packet's last bits if no message fits in them.
    /// Returns whether the packet ends here.
    fn padding(&mut self, bits: &Bits, after_empty: bool, type_width: u32) -> bool {
        let ends = bits.left() < type_width;
        let end = bits.position() + if ends { bits.left() } else { 0 };
        if after_empty || bits.left() > 0 {
            let padding = self.tree.fixed_label(LabelInfo::PADDING, LabelKind::Overhead);
            self.tree.open(padding, None);
            if after_empty {
                self.tree.overhead("Empty", bits.position());
            }
            if end > bits.position() {
                self.tree.overhead("(spare bits)", end);
            }
            self.tree.close_message(end);
        }
        ends
    }

    fn message(
        &mut self,
        message: Message,
        end: u32,
        contents: &mut Contents,
    ) -> Result<(), Fault> {
        let (tree, server) = (&mut self.tree, self.server);
        let label = tree.fixed_label(message.name, LabelKind::Message);
        tree.open(label, None);
        let mut subtype = None;
        match message.body {
            Body::Opaque => {}
            Body::Tick { tick, frame_time } => {
                (contents.tick, contents.frame_time) = (Some(tick), frame_time);
                tick_fields(tree, end, tick, frame_time);
            }
            Body::ConVars(convars) => contents.convars.extend(convars),
            Body::ServerInfo(server) => {
                self.server = Some(server);
                self.string_tables.clear();
            }
            Body::CreateStringTable(name) if self.string_tables.len() < MAX_STRING_TABLES => {
                self.string_tables.push(Name::new(&name, LabelKind::Group));
                subtype = self.string_tables.last_mut();
            }
            Body::CreateStringTable(_) => {}
            Body::UpdateStringTable(id) => subtype = self.string_tables.get_mut(id as usize),
            Body::User(kind) => {
                let name = || Name::new(&format!("type {kind}"), LabelKind::Group);
                subtype = Some(self.user_messages.entry(kind).or_insert_with(name));
            }
            Body::GameEvent(mut data) => subtype = self.game_events.get_mut(&data.uint(9)?),
            Body::GameEventList { count, mut data } => {
                let events = message::game_events(count, &mut data)?.into_iter();
                self.game_events =
                    events.map(|(id, name)| (id, Name::new(&name, LabelKind::Group))).collect();
            }
            Body::Entities { count, is_delta, data } => {
                contents.full_snapshot |= !is_delta;
                let (start, players) = (end - data.left(), &mut contents.players);
                let mut walk = Walk { bits: data, start, tree, server, players };
                return self.entities.snapshot(&mut walk, count, is_delta);
            }
            Body::TempEntities { count, data } if tree.enabled => {
                let (start, players) = (end - data.left(), &mut Players::default());
                let mut walk = Walk { bits: data, start, tree, server, players };
                return self.entities.effects(&mut walk, count);
            }
            Body::TempEntities { .. } => {}
        }
        if let Some(name) = subtype {
            let label = tree.label(name);
            tree.leaf(label, end, None);
        }
        Ok(())
    }
}

fn tick_fields(tree: &mut Tree, end: u32, tick: u32, frame_time: Option<(u32, u32)>) {
    let tick_end = if frame_time.is_some() { end - 32 } else { end };
    tree.overhead("(header)", tick_end - 32);
    let mut field = |name, end, value: u32| {
        let label = tree.fixed_label(name, LabelKind::Field);
        tree.leaf(label, end, tree.with_values.then_some(Value::Uint(value.into())));
    };
    field("tick", tick_end, tick);
    if let Some((frame_time, deviation)) = frame_time {
        field("frame_time_10us", end - 16, frame_time);
        field("frame_deviation_10us", end, deviation);
    }
}

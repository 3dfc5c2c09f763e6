//! The demo's entity classes, and the properties that each can send.

use std::collections::HashMap;

use tf_demo_parser::demo::packet::datatable::ParseSendTable;
use tf_demo_parser::demo::sendprop::{
    SendPropIdentifier, SendPropParseDefinition, SendPropType, SendPropValue,
};
use tf_demo_parser::{Parse, ParserState};
use tickscope_model::{LabelKind, Value};

use super::bits::{Bits, Fault, width_for};
use super::tree::Name;

// Several times what the engine allows. Tables can include each other so often that a small file
// would flatten to gigabytes.
const MAX_TABLES: usize = 8_192;
const MAX_TABLE_DEPTH: usize = 32;
const MAX_CLASS_PROPERTIES: usize = 32_768;
const MAX_PROPERTIES: usize = 1 << 19;

#[derive(Default)]
pub(super) struct Schema {
    tables: Vec<ParseSendTable>,
    table_by_name: HashMap<String, usize>,
    /// Each property's table, and its place there.
    places: HashMap<SendPropIdentifier, (usize, usize)>,
    classes: Vec<ClassSlot>,
    properties_flattened: usize,
}

/// Most of a game's classes never appear in a demo, so each is flattened on first use.
enum ClassSlot {
    Unused { name: String, table: String },
    Ready(Class),
    Broken(String),
}

pub(super) struct Class {
    pub name: Name,
    pub properties: Vec<Property>,
}

pub(super) struct Property {
    pub table: Name,
    pub name: Name,
    /// The player entity whose ping this is.
    pub ping_of: Option<u32>,
    pub encoding: SendPropParseDefinition,
}

impl Schema {
    pub fn read(bytes: &[u8], protocol: u32) -> Result<Self, Fault> {
        let mut bits = Bits::new(bytes);
        let state = ParserState::new(protocol, |_| false, false);
        let mut schema = Self::default();
        while bits.flag()? {
            let index = schema.tables.len();
            if index == MAX_TABLES {
                return Err(Fault::Other(format!("there are more than {MAX_TABLES}")));
            }
            let table = ParseSendTable::parse(&mut bits.0, &state)?;
            for (place, property) in table.props.iter().enumerate() {
                schema.places.entry(property.identifier()).or_insert((index, place));
            }
            schema.table_by_name.entry(table.name.to_string()).or_insert(index);
            schema.tables.push(table);
        }
        for _ in 0..bits.uint(16)? {
            bits.skip(16)?;
            schema.classes.push(ClassSlot::Unused { name: bits.text()?, table: bits.text()? });
        }
        if bits.left() >= 8 {
            return Err(Fault::Other("they end before their frame does".to_owned()));
        }
        Ok(schema)
    }

    /// The bits in a class's id.
    pub fn class_width(&self) -> u32 {
        width_for(self.classes.len() as u32)
    }

    pub fn class(&mut self, id: u32) -> Result<&mut Class, Fault> {
        let index = id as usize;
        if let Some(ClassSlot::Unused { name, table }) = self.classes.get(index) {
            let (name, table) = (name.clone(), table.clone());
            self.classes[index] = match self.flatten(&table) {
                Ok(properties) => ClassSlot::Ready(Class {
                    name: Name::new(&name, LabelKind::Entity),
                    properties,
                }),
                Err(fault) => ClassSlot::Broken(format!("class `{name}`: {fault}")),
            };
        }
        match self.classes.get_mut(index) {
            Some(ClassSlot::Ready(class)) => Ok(class),
            Some(ClassSlot::Broken(cause)) => Err(Fault::Other(cause.clone())),
            _ => Err(Fault::Other(format!("the send tables have no class {id}"))),
        }
    }

    fn flatten(&mut self, table: &str) -> Result<Vec<Property>, Fault> {
        let missing = || Fault::Other(format!("send table `{table}` is missing"));
        let root = *self.table_by_name.get(table).ok_or_else(missing)?;
        let allowed = MAX_CLASS_PROPERTIES.min(MAX_PROPERTIES - self.properties_flattened);
        let mut budget = allowed;
        let fits = self.fits(root, 0, &mut budget);
        self.properties_flattened += allowed - budget;
        if !fits {
            return Err(Fault::Other(format!(
                "its send tables are past the limit of {MAX_TABLE_DEPTH} levels, \
                 {MAX_CLASS_PROPERTIES} properties a class or {MAX_PROPERTIES} in all"
            )));
        }
        let definitions = self.tables[root].flatten_props(&self.tables)?;
        let properties = definitions.into_iter().map(|definition| {
            let &(table, place) = self.places.get(&definition.identifier).ok_or_else(missing)?;
            let table = &self.tables[table];
            let name = table.props[place].name.as_str();
            Ok(Property {
                table: Name::new(&table.name, LabelKind::Component),
                name: Name::new(name, LabelKind::Field),
                ping_of: name.parse().ok().filter(|_| table.name == "m_iPing"),
                encoding: definition.parse_definition,
            })
        });
        properties.collect()
    }

    fn fits(&self, table: usize, depth: usize, budget: &mut usize) -> bool {
        let properties = &self.tables[table].props;
        if depth > MAX_TABLE_DEPTH || properties.len() > *budget {
            return false;
        }
        *budget -= properties.len();
        properties
            .iter()
            .filter(|property| property.prop_type == SendPropType::DataTable)
            .filter_map(|property| self.table_by_name.get(property.table_name.as_ref()?.as_str()))
            .all(|&inner| self.fits(inner, depth + 1, budget))
    }
}

/// Reads a property's value. Text, which allocates, is given only `with_text`.
pub(super) fn read_value(
    bits: &mut Bits,
    encoding: &SendPropParseDefinition,
    with_text: bool,
) -> Result<Option<Value>, Fault> {
    let text = |text: String| Some(Value::Text(text.into()));
    Ok(match encoding {
        // The parser refuses text that is not UTF-8, which a game may send.
        SendPropParseDefinition::String { .. } => {
            let length = bits.uint(9)?;
            let mut bytes = bits.take(8 * length)?;
            if !with_text {
                return Ok(None);
            }
            let bytes = (0..length).map(|_| bytes.uint(8).map(|byte| byte as u8));
            text(String::from_utf8_lossy(&bytes.collect::<Result<Vec<_>, _>>()?).into_owned())
        }
        SendPropParseDefinition::Array { inner_definition, count_bit_count, .. } => {
            let mut elements = Vec::new();
            for _ in 0..bits.uint(u32::from(*count_bit_count))? {
                let element = read_value(bits, inner_definition, with_text)?;
                elements.extend(element.filter(|_| with_text).map(|value| value.to_string()));
            }
            if with_text { text(format!("[{}]", elements.join(", "))) } else { None }
        }
        SendPropParseDefinition::Int { bit_count: 0, .. } => Some(Value::Int(0)),
        _ => match SendPropValue::parse(&mut bits.0, encoding).map_err(|_| Fault::Overrun)? {
            SendPropValue::Integer(value) => Some(Value::Int(value)),
            SendPropValue::Float(value) => Some(Value::F32(value)),
            SendPropValue::Vector(vector) => Some(Value::Vector([vector.x, vector.y, vector.z])),
            SendPropValue::VectorXY(pair) if with_text => text(format!("({}, {})", pair.x, pair.y)),
            _ => None,
        },
    })
}

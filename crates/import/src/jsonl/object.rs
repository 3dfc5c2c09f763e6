//! Gives the schema the keys of a parsed line, and remembers those that it does not ask for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Map, Value as Parsed};
use tickscope_jsonl::{Json, Keys, Problem, excerpt};
use tickscope_model::{LabelId, LabelKind, text};

use super::labels::LabelTable;
use crate::json::{self, JsonError};

/// The distinct unknown keys that are remembered, so that each is warned of once.
const MAX_UNKNOWN_KEYS: usize = 64;
/// The one list that may hold more values than are parsed at once.
const LONG_LIST: &str = "spans";

#[derive(Default)]
pub(super) struct Object {
    keys: Map<String, Parsed>,
    /// In a long line, the text of [`LONG_LIST`], whose items are parsed one at a time.
    long_list: Option<Box<str>>,
}

impl Object {
    pub fn parse(line: &[u8]) -> Result<Self, JsonError> {
        if line.len() <= json::MAX_VALUES || !line.trim_ascii_start().starts_with(b"{") {
            return Self::new(json::parse(line)?).map_err(JsonError::Refused);
        }
        let mut values = json::count_values(line, 1);
        json::check_count(values)?;
        let (mut keys, mut long_list) = (Map::new(), None);
        for (key, text) in json::parse_uncounted::<BTreeMap<String, &RawValue>>(line)? {
            if key == LONG_LIST && text.get().starts_with('[') {
                long_list = Some(text.get().into());
            } else {
                values += json::count_values(text.get().as_bytes(), usize::MAX);
                json::check_count(values)?;
                keys.insert(key, json::parse_uncounted(text.get().as_bytes())?);
            }
        }
        Ok(Self { keys, long_list })
    }

    fn new(json: Parsed) -> Result<Self, Problem> {
        match json {
            Parsed::Object(keys) => Ok(Self { keys, long_list: None }),
            other => Err(format!("expected an object, and found {}", excerpt(&other))),
        }
    }

    /// `null` is as good as absent.
    fn take(&mut self, key: &str) -> Option<Parsed> {
        self.keys.remove(key).filter(|json| !json.is_null())
    }
}

/// The reading of one object after another.
#[derive(Default)]
pub(super) struct Reading {
    pub object: Object,
    pub labels: LabelTable,
    unknown_keys: BTreeSet<String>,
    /// Those of the unknown keys that have not been warned of.
    pub newly_unknown: Vec<String>,
}

impl Reading {
    /// Notes the keys of the present object that nothing has taken, and goes on to `next`.
    pub fn leave_for(&mut self, next: Object) {
        let Object { keys, long_list } = std::mem::replace(&mut self.object, next);
        let left = keys.iter().filter(|(_, json)| !json.is_null());
        for key in left.map(|(key, _)| text::truncate(key, 64)).chain(long_list.map(|_| LONG_LIST))
        {
            if self.unknown_keys.len() < MAX_UNKNOWN_KEYS
                && self.unknown_keys.insert(key.to_owned())
            {
                self.newly_unknown.push(key.to_owned());
            }
        }
    }
}

impl Keys for Reading {
    const READS: bool = true;

    fn key<T: Json>(&mut self, key: &str, _: Option<&T>) -> Result<Option<T>, Problem> {
        self.object.take(key).map(|json| T::read(key, &json)).transpose()
    }

    fn null(&mut self, key: &str) -> bool {
        self.object.keys.contains_key(key)
    }

    fn label(&mut self, _: Option<LabelId>, kind: LabelKind) -> Result<Option<LabelId>, Problem> {
        self.object.take("label").map(|json| self.labels.find(&json, kind)).transpose()
    }

    fn list<T: Default>(
        &mut self,
        key: &str,
        items: &mut Vec<T>,
        max: usize,
        mut each: impl FnMut(&mut Self, &mut T) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let long_list = self.object.long_list.take_if(|_| key == LONG_LIST);
        let parsed: Box<dyn Iterator<Item = _>> = match (&long_list, self.object.take(key)) {
            (Some(text), _) if json::count_values(text.as_bytes(), 1) <= max => {
                let texts = json::parse_uncounted::<Vec<&RawValue>>(text.as_bytes());
                let texts = texts.map_err(|error| error.cause())?.into_iter();
                Box::new(texts.map(|item| json::parse(item.get().as_bytes())))
            }
            (None, None) => return Ok(()),
            (None, Some(Parsed::Array(list))) if list.len() <= max => {
                Box::new(list.into_iter().map(Ok))
            }
            (Some(_), _) | (None, Some(Parsed::Array(_))) => {
                return Err(format!("`{key}` is over the limit of {max} items"));
            }
            (None, Some(other)) => {
                return Err(format!("`{key}` is {}, and must be a list", excerpt(&other)));
            }
        };
        let outer = std::mem::take(&mut self.object);
        for (index, json) in parsed.enumerate() {
            let mut item = T::default();
            let object = json.map_err(|error| error.cause()).and_then(Object::new);
            let read = object.and_then(|object| {
                self.leave_for(object);
                each(self, &mut item)
            });
            read.map_err(|problem| format!("{key}[{index}]: {problem}"))?;
            items.push(item);
        }
        self.leave_for(outer);
        Ok(())
    }
}

//! Takes typed values out of a JSON object, and says which key was wrong.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};
use tickscope_model::{Micros, text};

use crate::json::{self, JsonError};

/// The distinct unknown keys that are remembered, so that each is warned of once.
pub(super) const MAX_UNKNOWN_KEYS: usize = 64;
/// The one list that may hold more values than are parsed at once.
const LONG_LIST: &str = "spans";

/// What is wrong with a line.
pub(super) type Problem = String;

pub(super) struct Object {
    keys: Map<String, Json>,
    /// Those of the objects inside it.
    unused: BTreeSet<String>,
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
        Ok(Self { keys, unused: BTreeSet::new(), long_list })
    }

    pub fn new(json: Json) -> Result<Self, Problem> {
        match json {
            Json::Object(keys) => Ok(Self { keys, unused: BTreeSet::new(), long_list: None }),
            other => Err(format!("expected an object, and found {}", excerpt(&other))),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    /// `null` is as good as absent.
    pub fn json(&mut self, key: &str) -> Option<Json> {
        self.keys.remove(key).filter(|json| !json.is_null())
    }

    pub fn get<T: FromJson>(&mut self, key: &str) -> Result<Option<T>, Problem> {
        self.json(key).map(|json| convert(key, &json)).transpose()
    }

    pub fn need<T: FromJson>(&mut self, key: &str) -> Result<T, Problem> {
        self.get(key)?.ok_or_else(|| missing(key))
    }

    pub fn or_default<T: FromJson + Default>(&mut self, key: &str) -> Result<T, Problem> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    /// The one of `all` that the key names, in any letter case.
    pub fn choice<T: Copy>(
        &mut self,
        key: &str,
        all: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<Option<T>, Problem> {
        let Some(word) = self.get::<String>(key)? else { return Ok(None) };
        let found = all.iter().find(|&&it| name(it).eq_ignore_ascii_case(word.trim()));
        found.copied().map(Some).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|&it| name(it)).collect();
            let word = excerpt(&Json::String(word));
            format!("`{key}` is {word}, and must be one of {}", names.join(", "))
        })
    }

    pub fn need_choice<T: Copy>(
        &mut self,
        key: &str,
        all: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<T, Problem> {
        self.choice(key, all, name)?.ok_or_else(|| missing(key))
    }

    /// Has `read` make something of each object in the list at `key`, of which there are `max` at most.
    pub fn list<T>(
        &mut self,
        key: &str,
        max: usize,
        mut read: impl FnMut(&mut Self) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let long_list = self.long_list.take_if(|_| key == LONG_LIST);
        let too_long = || format!("`{key}` is over the limit of {max} items");
        let items: Box<dyn Iterator<Item = _>> = match (&long_list, self.json(key)) {
            (Some(text), _) if json::count_values(text.as_bytes(), 1) <= max => {
                let items = json::parse_uncounted::<Vec<&RawValue>>(text.as_bytes());
                let items = items.map_err(|error| error.cause())?.into_iter();
                Box::new(items.map(|item| json::parse(item.get().as_bytes())))
            }
            (None, None) => return Ok(Vec::new()),
            (None, Some(Json::Array(items))) if items.len() <= max => {
                Box::new(items.into_iter().map(Ok))
            }
            (Some(_), _) | (None, Some(Json::Array(_))) => return Err(too_long()),
            (None, Some(other)) => {
                return Err(format!("`{key}` is {}, and must be a list", excerpt(&other)));
            }
        };
        let mut one = |json: Result<Json, JsonError>| {
            let mut item = Self::new(json.map_err(|error| error.cause())?)?;
            let made = read(&mut item)?;
            let room = MAX_UNKNOWN_KEYS.saturating_sub(self.unused.len());
            self.unused.extend(item.unused().take(room));
            Ok(made)
        };
        let placed =
            |(index, json)| one(json).map_err(|it: Problem| format!("{key}[{index}]: {it}"));
        items.enumerate().map(placed).collect()
    }

    /// The keys that nothing has taken.
    pub fn unused(self) -> impl Iterator<Item = String> {
        let own = self.keys.into_iter().filter(|(_, json)| !json.is_null());
        let own = own.map(|(key, _)| text::truncate(&key, 64).to_owned());
        own.chain(self.long_list.map(|_| LONG_LIST.to_owned())).chain(self.unused)
    }
}

pub(super) fn missing(key: &str) -> Problem {
    format!("`{key}` is missing")
}

pub(super) fn convert<T: FromJson>(key: &str, json: &Json) -> Result<T, Problem> {
    let wrong = || format!("`{key}` is {}, and must be {}", excerpt(json), T::expected());
    T::from_json(json).ok_or_else(wrong)
}

pub(super) fn excerpt(json: &Json) -> String {
    let whole = json.to_string();
    let start = text::truncate(&whole, 40);
    if start.len() < whole.len() { format!("{start}…") } else { whole }
}

pub(super) trait FromJson: Sized {
    fn expected() -> String;
    fn from_json(json: &Json) -> Option<Self>;
}

/// Digits in a string pass, for languages whose numbers have only 53 bits; so does `12.0`.
fn whole_number(json: &Json) -> Option<i128> {
    let is_exact = |float: &f64| float.fract() == 0.0 && float.abs() < 2f64.powi(53);
    match json {
        Json::Number(number) => {
            number.as_i128().or_else(|| number.as_f64().filter(is_exact).map(|it| it as i128))
        }
        Json::String(digits) => digits.parse().ok(),
        _ => None,
    }
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl FromJson for $int {
            fn expected() -> String {
                format!("a whole number from {} to {}", Self::MIN, Self::MAX)
            }

            fn from_json(json: &Json) -> Option<Self> {
                whole_number(json)?.try_into().ok()
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, i32, i64);

impl FromJson for Micros {
    fn expected() -> String {
        "a whole number of microseconds".to_owned()
    }

    fn from_json(json: &Json) -> Option<Self> {
        i64::from_json(json).map(Self)
    }
}

impl FromJson for f64 {
    fn expected() -> String {
        "a number".to_owned()
    }

    /// JSON has no `NaN` or `inf`, so those come as strings.
    fn from_json(json: &Json) -> Option<Self> {
        json.as_f64().or_else(|| json.as_str()?.parse().ok())
    }
}

impl FromJson for f32 {
    fn expected() -> String {
        f64::expected()
    }

    fn from_json(json: &Json) -> Option<Self> {
        f64::from_json(json).map(|float| float as f32)
    }
}

impl FromJson for bool {
    fn expected() -> String {
        "true or false".to_owned()
    }

    fn from_json(json: &Json) -> Option<Self> {
        json.as_bool()
    }
}

impl FromJson for String {
    fn expected() -> String {
        "text".to_owned()
    }

    /// A setting or a tag may well be written as a number or a flag.
    fn from_json(json: &Json) -> Option<Self> {
        match json {
            Json::String(text) => Some(text.clone()),
            Json::Number(_) | Json::Bool(_) => Some(json.to_string()),
            _ => None,
        }
    }
}

impl<T: FromJson> FromJson for [T; 3] {
    fn expected() -> String {
        format!("a list of three, each {}", T::expected())
    }

    fn from_json(json: &Json) -> Option<Self> {
        let [x, y, z] = json.as_array()?.as_slice() else { return None };
        Some([T::from_json(x)?, T::from_json(y)?, T::from_json(z)?])
    }
}

/// Bytes, as pairs of hexadecimal digits.
impl FromJson for Vec<u8> {
    fn expected() -> String {
        "pairs of hexadecimal digits".to_owned()
    }

    fn from_json(json: &Json) -> Option<Self> {
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair.first()?)? << 4 | digit(pair.get(1)?)?) as u8);
        json.as_str()?.as_bytes().chunks(2).map(byte).collect()
    }
}

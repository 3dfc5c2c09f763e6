//! Conditions as text: `loss=5%,delay=40ms,up.jitter=10ms`.

mod keys;
mod profiles;
mod values;

use std::fmt;
use std::str::FromStr;

pub use keys::Key;
use keys::{KEYS, OTHER_NAMES};
use profiles::PROFILES;
use tickscope_model::{Direction, text};

use crate::{Conditions, Faults};

/// Text that does not describe conditions. It prints as one line that says what to type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

impl Conditions {
    /// Every key, each with a line of help.
    pub fn keys() -> &'static [Key] {
        &KEYS
    }

    /// A table of the keys, for a `--help` or a console.
    pub fn help() -> String {
        let rows: String = KEYS.iter().map(|key| format!("{key}\n")).collect();
        let profiles: String =
            PROFILES.iter().map(|(name, faults)| format!("\n{name:<21}{faults}")).collect();
        rows + "A key applies to each direction, or to one with `up.` or `down.` before it.\n\
                `KEY=off` ends one fault, and `none` ends them all. A profile replaces them all:"
            + &profiles
    }

    /// Changes the faults that `text` names and leaves the others. An error changes nothing.
    pub fn apply(&mut self, text: &str) -> Result<(), ParseError> {
        let mut changed = *self;
        for item in items(text) {
            changed.apply_item(&item).map_err(|problem| {
                ParseError(format!("`{}`: {problem}", text::printable(text::truncate(&item, 60))))
            })?;
        }
        *self = changed;
        Ok(())
    }

    fn apply_item(&mut self, item: &str) -> Result<(), String> {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let name = name.trim().to_lowercase().replace('_', "-");
        let (directions, name): (&[Direction], _) = match name.split_once('.') {
            None => (&Direction::BOTH, name.as_str()),
            Some(("down", name)) => (&[Direction::Down], name),
            Some(("up", name)) => (&[Direction::Up], name),
            Some(_) => return Err("only `up.` or `down.` can stand before a key".to_owned()),
        };
        let value = value.trim();
        for &direction in directions {
            if is_off(name) && value.is_empty() {
                self[direction] = Faults::default();
                continue;
            }
            if let Some((_, faults)) = PROFILES.iter().find(|it| (it.0, "") == (name, value)) {
                self[direction] = faults.parse::<Self>().map_err(|error| error.0)?[direction];
                continue;
            }
            let key = find_key(name)?;
            let hint = |problem| format!("{problem}, as in {}={}", key.name, key.example);
            if value.is_empty() {
                return Err(hint("it needs a value"));
            }
            let value = (!is_off(&value.to_lowercase())).then_some(value);
            (key.set)(&mut self[direction], value).map_err(hint)?;
        }
        Ok(())
    }
}

fn is_off(word: &str) -> bool {
    matches!(word, "off" | "none")
}

/// Commas and semicolons part items. So does a space before the next `key=`, but not one in a value.
fn items(text: &str) -> Vec<String> {
    let mut items = Vec::new();
    for part in text.split([',', ';']) {
        let mut item = String::new();
        let mut words = part.split_whitespace().peekable();
        while let Some(word) = words.next() {
            let names_key = word.find('=').is_some_and(|at| at > 0)
                || words.peek().is_some_and(|next| next.starts_with('='));
            if !item.is_empty() {
                if names_key {
                    items.push(std::mem::take(&mut item));
                } else {
                    item.push(' ');
                }
            }
            item.push_str(word);
        }
        items.extend((!item.is_empty()).then_some(item));
    }
    items
}

fn find_key(name: &str) -> Result<&'static Key, String> {
    let names = || KEYS.iter().map(|key| key.name);
    let proper = OTHER_NAMES.iter().find(|(other, _)| *other == name).map_or(name, |pair| pair.1);
    KEYS.iter().find(|key| key.name == proper).ok_or_else(|| {
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            return "a value needs a key; commas part faults, so write decimals with a point"
                .into();
        }
        if matches!(name, "rtt" | "ping") {
            return "no such key; use `delay`, which is half the round trip".into();
        }
        match text::nearest(name, names().chain(PROFILES.map(|(name, _)| name))) {
            Some(nearest) => format!("no such key; did you mean `{nearest}`?"),
            None => format!("no such key; the keys are {}", names().collect::<Vec<_>>().join(", ")),
        }
    })
}

impl FromStr for Conditions {
    type Err = ParseError;

    /// Only the faults named apply.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut conditions = Self::default();
        conditions.apply(text)?;
        Ok(conditions)
    }
}

impl fmt::Display for Conditions {
    /// Text that parses back to these conditions. A perfect link is `none`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut items = Vec::new();
        for key in &KEYS {
            let default = (key.get)(&Faults::default());
            let [down, up] = Direction::BOTH
                .map(|way| (key.get)(&self[way]).filter(|value| Some(value) != default.as_ref()));
            let mut add = |prefix, value: Option<String>| {
                items.extend(value.map(|value| format!("{prefix}{}={value}", key.name)));
            };
            if down == up {
                add("", down);
            } else {
                add("down.", down);
                add("up.", up);
            }
        }
        if items.is_empty() { f.pad("none") } else { f.pad(&items.join(",")) }
    }
}

//! The text of a [`Layout`]. `docs/discovery.md` describes the language.

use std::fmt;
use std::str::FromStr;

use tickscope_model::Direction;

use super::field::{Field, integer};
use super::{AckField, ClockField, Condition, Layout, MAX_COUNTERS, Rule};

/// Every rule and condition is tried on every datagram. Real headers need two or three of each.
const MAX_RULES: usize = 16;
const MAX_CONDITIONS: usize = 8;
/// A narrower counter wraps within an ordinary burst of loss.
const MIN_COUNTER_BITS: u32 = 6;

const FIELD: &str =
    "a name and a field of up to 32 bits, BYTE[.BIT]:TYPE, such as seq=4:u16be or ack=1.3:u10le";
const TERM: &str = "one of up, down, update, a condition such as b0=7, or seq=, ack=, next=, \
                    ackbits=, tick= or clock= with a field";
const CLOCK: &str = "a field with its steps a second, such as clock=2:u16be@1000, or seconds, such as clock=9:f32le";
const CONDITION: &str =
    "a condition, bBYTE[&MASK]=VALUE or !=VALUE with the value within the mask, such as b0&0x0f=7";

/// Why a text is no [`Layout`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadLayout {
    /// The part of the text that is at fault.
    pub part: String,
    /// What that part is not.
    pub expected: &'static str,
}

fn bad(part: &str, expected: &'static str) -> BadLayout {
    BadLayout { part: part.trim().to_owned(), expected }
}

impl FromStr for Layout {
    type Err = BadLayout;

    fn from_str(text: &str) -> Result<Self, BadLayout> {
        let lower = text.to_ascii_lowercase();
        let rules = lower.split([';', '\n']).filter(|rule| !rule.trim().is_empty());
        let layout = Self { rules: rules.map(parse_rule).collect::<Result<_, _>>()? };
        if layout.rules.is_empty() || layout.rules.len() > MAX_RULES {
            return Err(bad(text, "a layout of 1 to 16 rules, such as `seq=0:u16le ack=2:u16le`"));
        }
        for direction in [Direction::Down, Direction::Up] {
            let counters =
                |direction| layout.of(direction).filter(|rule| rule.seq.is_some()).count();
            if counters(direction) > MAX_COUNTERS {
                return Err(bad(text, "a layout with at most 4 seq= in a direction"));
            }
            let acks = layout.of(direction).any(|rule| rule.ack.is_some());
            if acks && counters(direction.reverse()) == 0 {
                return Err(bad(
                    text,
                    "a layout in which each ack has a seq= in the other direction",
                ));
            }
        }
        Ok(layout)
    }
}

fn parse_rule(text: &str) -> Result<Rule, BadLayout> {
    let mut rule = Rule::default();
    let mut ack_bits = None;
    for term in text.split([' ', '\t', '\r', ',']).filter(|term| !term.is_empty()) {
        let (name, value) = term.split_once('=').unwrap_or((term, ""));
        let field = || Field::parse(value, 'u').ok_or_else(|| bad(term, FIELD));
        let counter = || match field()? {
            field if field.bits < MIN_COUNTER_BITS => Err(bad(term, "a field of at least 6 bits")),
            field => Ok(field),
        };
        let is_repeated = match name {
            "up" if name == term => rule.direction.replace(Direction::Up).is_some(),
            "down" if name == term => rule.direction.replace(Direction::Down).is_some(),
            "update" if name == term => std::mem::replace(&mut rule.update, true),
            "seq" => rule.seq.replace(counter()?).is_some(),
            "tick" => rule.tick.replace(counter()?).is_some(),
            "ack" | "next" => {
                let ack = AckField { field: counter()?, names_next: name == "next", bits: None };
                rule.ack.replace(ack).is_some()
            }
            "ackbits" => ack_bits.replace(field()?).is_some(),
            "clock" => {
                rule.clock.replace(parse_clock(value).ok_or_else(|| bad(term, CLOCK))?).is_some()
            }
            _ if name.starts_with('b') => {
                let condition = parse_condition(&name[1..], value);
                rule.class.0.push(condition.ok_or_else(|| bad(term, CONDITION))?);
                false
            }
            _ => return Err(bad(term, TERM)),
        };
        if is_repeated {
            return Err(bad(term, "the only one of its kind in its rule; separate rules with `;`"));
        }
    }
    match &mut rule.ack {
        Some(ack) => ack.bits = ack_bits,
        None if ack_bits.is_some() => {
            return Err(bad(text, "a rule with an ack= for its ackbits="));
        }
        None => {}
    }
    if rule.class.0.len() > MAX_CONDITIONS {
        return Err(bad(text, "a rule with at most 8 conditions"));
    }
    if rule.is_empty() { Err(bad(text, "a rule with a field or update")) } else { Ok(rule) }
}

fn parse_clock(text: &str) -> Option<ClockField> {
    let Some((field, rate)) = text.split_once('@') else {
        return Field::parse(text, 'f').filter(|field| field.bits == 32).map(ClockField::Seconds);
    };
    let rate = integer(rate).filter(|&rate| rate > 0)?;
    Some(ClockField::Steps { field: Field::parse(field, 'u')?, rate })
}

fn parse_condition(subject: &str, value: &str) -> Option<Condition> {
    let equal = !subject.ends_with('!');
    let subject = subject.strip_suffix('!').unwrap_or(subject);
    let (byte, mask) = subject.split_once('&').unwrap_or((subject, "0xff"));
    let [mask, value] = [mask, value].map(|text| u8::try_from(integer(text)?).ok());
    let (byte, mask, value) = (u16::try_from(integer(byte)?).ok()?, mask?, value?);
    (value & !mask == 0).then_some(Condition { byte, mask, value, equal })
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<_> = self.rules.iter().map(Rule::to_string).collect();
        f.write_str(&rules.join("; "))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms = Vec::from_iter(self.direction.map(|way| way.name().to_owned()));
        terms.extend(self.class.0.iter().map(Condition::to_string));
        terms.extend(self.seq.map(|field| format!("seq={field}")));
        terms.extend(self.ack.map(|ack| ack.to_string()));
        terms.extend(self.tick.map(|field| format!("tick={field}")));
        terms.extend(self.clock.map(|clock| clock.to_string()));
        terms.extend(self.update.then(|| "update".to_owned()));
        f.write_str(&terms.join(" "))
    }
}

impl fmt::Display for AckField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", if self.names_next { "next" } else { "ack" }, self.field)?;
        self.bits.map_or(Ok(()), |bits| write!(f, " ackbits={bits}"))
    }
}

impl fmt::Display for ClockField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("clock=")?;
        match self {
            Self::Steps { field, rate } => write!(f, "{field}@{rate}"),
            Self::Seconds(field) => field.write(f, 'f'),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.byte)?;
        if self.mask != u8::MAX {
            write!(f, "&{:#04x}", self.mask)?;
        }
        f.write_str(if self.equal { "=" } else { "!=" })?;
        if self.value < 10 { write!(f, "{}", self.value) } else { write!(f, "{:#04x}", self.value) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_prints_as_it_was_written() {
        for text in [
            "seq=0:u16le ack=2:u16le ackbits=4:u32le",
            "down b0&0x80=0 b2!=0x1f seq=1.3:u10be clock=9:f32le update; up next=0:u8",
            "up tick=300:u32ber clock=4.1:u20le@10000",
        ] {
            assert_eq!(text.parse::<Layout>().unwrap().to_string(), text);
        }
        let loose: Layout = " SEQ=0x10:U16LE,update;\r\n".parse().unwrap();
        assert_eq!(loose.to_string(), "seq=16:u16le update");
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, reason) in [
            ("", "1 to 16 rules"),
            ("seq=4:u16", "BYTE[.BIT]:TYPE"),
            ("seq=4.8:u16le", "BYTE[.BIT]:TYPE"),
            ("seq=0:u33le", "BYTE[.BIT]:TYPE"),
            ("seq=0:u2le", "at least 6 bits"),
            ("seq=0:u8 seq=1:u8", "only one of its kind"),
            ("up seq=0:u8 ack=1:u8", "in the other direction"),
            ("seq=0:u8 ackbits=1:u8", "with an ack="),
            ("b0&0x0f=0x10 update", "mask"),
            ("clock=0:u16le", "steps a second"),
            ("clock=0:u16le@0", "steps a second"),
            ("down b0=1", "with a field"),
            ("séq=0:u8", "one of up"),
        ] {
            let message = text.parse::<Layout>().unwrap_err().expected;
            assert!(message.contains(reason), "{text}: {message}");
        }
    }
}

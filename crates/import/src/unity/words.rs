//! The small pieces of the grammar, and the note of where a record first broke it.

use std::str::FromStr;

use tickscope_model::{Sequence, limits};

/// What follows the first `key`, without leading blanks.
pub(super) fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    Some(text.split_once(key)?.1.trim_start_matches([' ', '\t']))
}

/// Splits before the first newline.
pub(super) fn first_line(text: &str) -> (&str, &str) {
    text.split_at(text.find('\n').unwrap_or(text.len()))
}

/// The whole number that `text` starts with, and the rest.
pub(super) fn number<T: FromStr>(text: &str) -> Option<(T, &str)> {
    let sign = usize::from(text.starts_with(['-', '+']));
    let digits = text.bytes().skip(sign).take_while(u8::is_ascii_digit).count();
    let (number, rest) = text.split_at(sign + digits);
    Some((number.parse().ok()?, rest))
}

/// The whole number that follows the first `key`.
pub(super) fn number_after<T: FromStr>(text: &str, key: &str) -> Option<T> {
    Some(number(after(text, key)?)?.0)
}

/// The bits of the size that `text` starts with, and the rest: `38 bits [5 bytes]`, or `26 bytes`.
pub(super) fn size(text: &str) -> Option<(u64, &str)> {
    let (count, rest) = number::<u64>(text.trim_start())?;
    let unit = |rest: &'_ str, name| {
        let rest = rest.trim_start_matches(' ').strip_prefix(name)?;
        Some(rest.len() - usize::from(rest.starts_with('s')))
    };
    let tail = |length: usize| &text[text.len() - length..];
    if let Some(left) = unit(rest, "byte") {
        return Some((count.saturating_mul(8), tail(left)));
    }
    let rest = tail(unit(rest, "bit")?);
    let rounded = || {
        let (_, rest) = number::<u64>(rest.trim_start_matches(' ').strip_prefix('[')?)?;
        tail(unit(rest, "byte")?).strip_prefix(']')
    };
    Some((count, rounded().unwrap_or(rest)))
}

/// Ticks from `earlier` to `tick`. Unity's wrap at 31 bits, which suits wider ones too.
pub(super) fn ticks_between(earlier: u32, tick: u32) -> i64 {
    Sequence::new(tick.into(), 31).since(Sequence::new(earlier.into(), 31))
}

/// What is wrong with one record.
pub(super) struct Faults<'a> {
    record: &'a str,
    first: Option<(usize, &'static str)>,
    /// It ends before it is whole.
    pub cut: bool,
}

impl<'a> Faults<'a> {
    pub fn new(record: &'a str) -> Self {
        Self { record, first: None, cut: false }
    }

    /// Notes a fault at the start of `place`, which is a part of the record.
    pub fn add(&mut self, place: &str, cause: &'static str) {
        let offset = place.as_ptr().addr().saturating_sub(self.record.as_ptr().addr());
        if self.first.is_none_or(|(first, _)| offset < first) {
            self.first = Some((offset, cause));
        }
    }

    /// Notes a fault where the record's text runs out.
    pub fn add_cut(&mut self, cause: &'static str) {
        self.cut = true;
        self.add(&self.record[self.record.trim_end().len()..], cause);
    }

    /// The first fault, and how many lines into the record it is.
    pub fn first(&self) -> Option<(u64, &'static str)> {
        let (offset, cause) = self.first?;
        Some((self.record.bytes().take(offset).filter(|&it| it == b'\n').count() as u64, cause))
    }

    /// A count of bits that was read at `place`, if a packet can hold it.
    pub fn within_limit(&mut self, place: &str, bits: u64) -> Option<u32> {
        let bits = u32::try_from(bits).ok().filter(|&bits| bits <= limits::PACKET_BYTES * 8);
        if bits.is_none() {
            self.add(place, "a size is above the limit of 16 MiB");
        }
        bits
    }

    /// The bits of the size that `text` must start with.
    pub fn size(&mut self, text: &str) -> Option<u32> {
        let Some((bits, _)) = size(text) else {
            self.add(text, "expected a size, such as `38 bits`");
            return None;
        };
        self.within_limit(text, bits)
    }

    /// The tick that `text` must start with, unless it is invalid or unknown.
    pub fn tick(&mut self, text: &str) -> Option<u32> {
        let ends = |rest: &str| !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
        let tick = number(text).filter(|(_, rest)| ends(rest)).map(|(tick, _)| tick);
        if tick.is_none() && !text.starts_with("Invalid") && !text.starts_with("??") {
            self.add(text, "expected a tick, or `Invalid`");
        }
        tick
    }

    /// The tick that must follow `key`.
    pub fn tick_after(&mut self, text: &str, key: &str) -> Option<u32> {
        self.tick(after(text, key).unwrap_or(text))
    }
}

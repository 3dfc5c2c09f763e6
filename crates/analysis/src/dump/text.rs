//! The small pieces of a dump's text.

use std::fmt::{self, Display, Formatter};

use tickscope_model::text::printable;
use tickscope_model::{ConnectionId, LabelInfo, Micros, Value};

/// A record is held in memory, and a million spans with long names would make one of gigabytes.
const MAX_RECORD_BYTES: usize = 64 << 20;

/// A record's text, which takes no more once it is past the limit.
pub(super) struct Record<'a>(pub &'a mut String);

impl fmt::Write for Record<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = MAX_RECORD_BYTES.checked_sub(self.0.len()).ok_or(fmt::Error)?;
        self.0.push_str(&text[..text.ceil_char_boundary(room + 1)]);
        Ok(())
    }
}

impl Record<'_> {
    /// Says so if the record has reached the limit.
    pub fn finish(self) {
        if self.0.len() > MAX_RECORD_BYTES {
            self.0.truncate(self.0.floor_char_boundary(MAX_RECORD_BYTES));
            self.0.push_str("\n\t(past the limit of 64 MiB in a record)\n");
        }
    }
}

/// Appends to a record's `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $crate::dump::text::Record(&mut *$out), format_args!($($format)*));
    }};
}
pub(super) use put;

/// A user's text, on one line, and with no marker that a reader of dumps could take for a record.
pub(super) struct Safe<'a>(pub &'a str);

impl Display for Safe<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = printable(self.0);
        if text.contains("[C") {
            f.write_str(&text.replace("[CSS]", r"[CSS\]").replace("[CRS]", r"[CRS\]"))
        } else {
            f.write_str(&text)
        }
    }
}

/// A width in bits, with the bytes that it takes when that is more than one.
pub(super) struct Size(pub u64);

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.div_ceil(8) {
            0 | 1 => write!(f, "{} bits", self.0),
            bytes => write!(f, "{} bits [{bytes} bytes]", self.0),
        }
    }
}

/// Seconds, to the microsecond.
pub(super) struct Seconds(pub Micros);

impl Display for Seconds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (sign, micros) = (if self.0.0 < 0 { "-" } else { "" }, self.0.0.unsigned_abs());
        write!(f, "{sign}{}.{:06}", micros / 1_000_000, micros % 1_000_000)
    }
}

/// How each record starts.
#[derive(Clone, Copy)]
pub(super) struct Stamp(pub Micros, pub Option<ConnectionId>);

impl Display for Stamp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", Seconds(self.0))?;
        self.1.map_or(Ok(()), |connection| write!(f, " #{}", connection.0))
    }
}

/// A span's value as the game means it.
pub(super) struct Shown<'a>(pub &'a Value, pub &'a LabelInfo);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.0, self.1.scale) {
            (Value::Uint(mask), _) if self.1.name == "changeMask" => write!(f, "{mask:#b}"),
            (Value::Int(_) | Value::Uint(_), scale @ Some(_))
                if let Some(number) = self.0.number(scale) =>
            {
                number.fmt(f)
            }
            (Value::Text(text), _) => Safe(text).fmt(f),
            (value, _) => value.fmt(f),
        }
    }
}

//! Cuts JSON into values without parsing them, so that a file of any length is read one event at a
//! time, and one bad event costs no other.

use std::fmt;
use std::io::Read;

use crate::input::Window;
use crate::{ImportError, json};

const RECORD_SEPARATOR: u8 = 0x1e;
/// The longest event or header.
const VALUE_BYTES: usize = 4 << 20;

/// Where in the file something begins.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub offset: u64,
    line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} (byte {})", self.line, self.offset)
    }
}

/// Why reading cannot go on.
pub(super) enum Stop {
    Cut(Place),
    Damaged(Place, String),
    /// The sink wants no more.
    Done,
    Failed(ImportError),
}

impl From<ImportError> for Stop {
    fn from(error: ImportError) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Scanner<'a> {
    window: Window<'a>,
    line: u64,
    /// A record separator has been seen, so the file is JSON-SEQ.
    separated: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(input: &'a mut dyn Read) -> Result<Self, ImportError> {
        let mut window = Window::new(input);
        if window.peek(3)? == "\u{feff}".as_bytes() {
            window.take(3);
        }
        Ok(Self { window, line: 1, separated: false })
    }

    pub fn place(&self) -> Place {
        Place { offset: self.window.offset(), line: self.line }
    }

    #[inline]
    fn look(&mut self) -> Result<Option<u8>, ImportError> {
        Ok(self.window.peek(1)?.first().copied())
    }

    #[inline]
    fn step(&mut self) {
        self.line += u64::from(self.window.take(1) == b"\n");
    }

    /// The next byte that is not blank.
    pub fn peek(&mut self) -> Result<Option<u8>, ImportError> {
        loop {
            match self.look()? {
                Some(RECORD_SEPARATOR) => self.separated = true,
                Some(byte) if byte.is_ascii_whitespace() => {}
                other => return Ok(other),
            }
            self.step();
        }
    }

    pub fn eat(&mut self, byte: u8) -> Result<bool, Stop> {
        let found = self.peek()?.ok_or(Stop::Cut(self.place()))? == byte;
        if found {
            self.step();
        }
        Ok(found)
    }

    pub fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        match self.eat(byte)? {
            true => Ok(()),
            false => Err(Stop::Damaged(self.place(), format!("expected `{}`", byte as char))),
        }
    }

    /// Whether the array or object that ends with `close` has another member. Stacks that write
    /// as they go leave stray commas, so those are let pass.
    pub fn has_member(&mut self, close: u8) -> Result<bool, Stop> {
        while self.eat(b',')? {}
        Ok(!self.eat(close)?)
    }

    /// The name of an object's next member.
    pub fn key(&mut self) -> Result<String, Stop> {
        let mut text = Vec::new();
        let place = self.value(&mut text)?;
        let not_a_key = |_| Stop::Damaged(place, "expected a name in quotes".to_owned());
        let key = json::parse_uncounted(&text).map_err(not_a_key)?;
        self.expect(b':').map(|()| key)
    }

    /// Puts the text of the next value into `text`.
    pub fn value(&mut self, text: &mut Vec<u8>) -> Result<Place, Stop> {
        self.peek()?;
        text.clear();
        let (place, mut depth, mut quoted, mut escaped) = (self.place(), 0u32, false, false);
        loop {
            let byte = self.look()?.ok_or(Stop::Cut(place))?;
            if !quoted && depth == 0 && matches!(byte, b',' | b']' | b'}' | b':') {
                return match text.is_empty() {
                    true => Err(Stop::Damaged(place, format!("unexpected `{}`", byte as char))),
                    false => Ok(place),
                };
            }
            if text.len() == VALUE_BYTES {
                return Err(too_long(place));
            }
            text.push(byte);
            self.step();
            match (quoted, byte) {
                (true, _) if escaped => escaped = false,
                (true, b'\\') => escaped = true,
                (_, b'"') => quoted = !quoted,
                (false, b'[' | b'{') => depth += 1,
                (false, b']' | b'}') => depth -= 1,
                _ => {}
            }
            if !quoted && depth == 0 && matches!(byte, b'"' | b']' | b'}') {
                return Ok(place);
            }
        }
    }

    /// Puts the next record of JSON-SEQ, or line of NDJSON, into `text`.
    pub fn record(&mut self, text: &mut Vec<u8>) -> Result<Option<Place>, Stop> {
        text.clear();
        if self.peek()?.is_none() {
            return Ok(None);
        }
        let (place, end) = (self.place(), if self.separated { RECORD_SEPARATOR } else { b'\n' });
        while let Some(byte) = self.look()?.filter(|&byte| byte != end) {
            if text.len() == VALUE_BYTES {
                return Err(too_long(place));
            }
            text.push(byte);
            self.step();
        }
        Ok(Some(place))
    }
}

fn too_long(place: Place) -> Stop {
    Stop::Damaged(place, format!("a value is longer than the limit of {} MiB", VALUE_BYTES >> 20))
}

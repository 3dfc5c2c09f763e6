//! The engine's ways of packing numbers and text.

use std::fmt;

use tf_demo_parser::{Demo, ParseError, Stream};

/// Why the rest of a message, or of a packet, cannot be explained.
#[derive(Debug)]
pub(super) enum Fault {
    Overrun,
    Other(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Overrun => "it runs past its end",
            Self::Other(cause) => cause,
        })
    }
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Self {
        Self::Other(error.to_string())
    }
}

#[derive(Clone)]
pub(super) struct Bits<'a>(pub Stream<'a>);

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Demo::new(bytes).get_stream())
    }

    /// No frame is so long that this overflows.
    pub fn position(&self) -> u32 {
        self.0.pos() as u32
    }

    pub fn left(&self) -> u32 {
        self.0.bits_left() as u32
    }

    pub fn uint(&mut self, width: u32) -> Result<u32, Fault> {
        self.0.read_int(width as usize).map_err(|_| Fault::Overrun)
    }

    pub fn flag(&mut self) -> Result<bool, Fault> {
        self.0.read_bool().map_err(|_| Fault::Overrun)
    }

    pub fn skip(&mut self, width: u32) -> Result<(), Fault> {
        self.0.skip_bits(width as usize).map_err(|_| Fault::Overrun)
    }

    /// The next `width` bits, as a stream of their own.
    pub fn take(&mut self, width: u32) -> Result<Self, Fault> {
        self.0.read_bits(width as usize).map(Self).map_err(|_| Fault::Overrun)
    }

    /// A length of `width` bits, and then that many bits.
    pub fn counted(&mut self, width: u32) -> Result<Self, Fault> {
        let length = self.uint(width)?;
        self.take(length)
    }

    /// Seven bits to the byte, lowest first.
    pub fn varint(&mut self) -> Result<u32, Fault> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.uint(8)?;
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(value)
    }

    /// The index of the next entity or property, which is sent as a step from `previous`.
    pub fn next_index(&mut self, previous: Option<u32>) -> Result<u32, Fault> {
        let width = [4, 8, 12, 32][self.uint(2)? as usize];
        Ok(self.uint(width)?.saturating_add(previous.map_or(0, |index| index.saturating_add(1))))
    }

    /// Text up to a zero byte. Servers send any bytes, so what is not UTF-8 is replaced.
    pub fn text(&mut self) -> Result<String, Fault> {
        let mut bytes = Vec::new();
        loop {
            match self.uint(8)? {
                0 => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                byte => bytes.push(byte as u8),
            }
        }
    }
}

/// The bits that the engine spends on a number up to `count`.
pub(super) fn width_for(count: u32) -> u32 {
    count.max(1).ilog2() + 1
}

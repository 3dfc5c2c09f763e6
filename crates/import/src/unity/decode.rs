//! Turns the bytes of a dump into text, however an editor or a shell saved it.

use std::io::Read;

use crate::ImportError;
use crate::input::Window;

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

impl Encoding {
    /// Without a byte order mark, UTF-16 shows in the zero half of each ASCII character.
    fn of(head: &[u8]) -> Self {
        let is_high_half = |half: usize| {
            let zeros = |half| head.iter().skip(half).step_by(2).filter(|&&it| it == 0).count();
            zeros(half) > head.len() / 4 && zeros(half) > 2 * zeros(1 - half)
        };
        if head.starts_with(&[0xff, 0xfe]) || is_high_half(1) {
            Self::Utf16(u16::from_le_bytes)
        } else if head.starts_with(&[0xfe, 0xff]) || is_high_half(0) {
            Self::Utf16(u16::from_be_bytes)
        } else {
            Self::Utf8
        }
    }
}

pub(super) struct Decoder<'a> {
    input: Window<'a>,
    encoding: Encoding,
    after_return: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(input: &'a mut dyn Read) -> Result<Self, ImportError> {
        let mut input = Window::new(input);
        let encoding = Encoding::of(input.peek(crate::Format::HEAD_BYTES)?);
        Ok(Self { input, encoding, after_return: false })
    }

    /// Appends more text, in which each line ends in `\n`. At the end of the input it gives false.
    pub fn read(&mut self, out: &mut String) -> Result<bool, ImportError> {
        let bytes = self.input.peek(CHUNK_BYTES)?;
        let mut length = bytes.len();
        // A character that may go on in the next chunk is left for it.
        if length == CHUNK_BYTES {
            length -= match self.encoding {
                Encoding::Utf8 => {
                    bytes.iter().rev().take(3).position(|&byte| byte >= 0xc0).map_or(0, |at| at + 1)
                }
                Encoding::Utf16(unit) => {
                    let last = unit([bytes[length - 2], bytes[length - 1]]);
                    2 * usize::from((0xd800..0xdc00).contains(&last))
                }
            };
        }
        let bytes = self.input.take(length);
        let text = match self.encoding {
            Encoding::Utf8 => String::from_utf8_lossy(bytes),
            Encoding::Utf16(unit) => {
                let units: Vec<_> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
                String::from_utf16_lossy(&units).into()
            }
        };
        for character in text.chars() {
            let after_return = std::mem::replace(&mut self.after_return, character == '\r');
            match character {
                '\n' if after_return => {}
                '\r' => out.push('\n'),
                '\u{feff}' => {}
                '\u{a0}' => out.push(' '),
                _ => out.push(character),
            }
        }
        Ok(length > 0)
    }
}

//! What one viewer has yet to be sent.

use std::collections::VecDeque;
use std::io::{self, Write};

use tickscope_capture::Encoder;

use crate::blocks::{Block, Extent};

/// A viewer this far behind misses blocks, and is told so.
const FULL_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    bytes: VecDeque<u8>,
    missed: Option<Extent>,
}

impl Outbox {
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES
    }

    pub fn reply(&mut self, answer: Result<String, String>) {
        let (word, text) = answer.map_or_else(|text| ("error", text), |text| ("ok", text));
        self.bytes.extend(format!("{word} {}\n{text}", text.len()).bytes());
    }

    /// Adds a capture's opening or closing.
    pub fn mark(&mut self, write: fn(&mut Vec<u8>)) {
        let mut bytes = Vec::new();
        if let Some(missed) = self.missed.take() {
            Encoder::missing(&mut bytes, missed.gap(), missed.last);
        }
        write(&mut bytes);
        self.bytes.extend(bytes);
    }

    pub fn offer(&mut self, block: &Block) {
        if self.is_full() || block.bytes.is_empty() {
            block.extent.add_to(&mut self.missed);
        } else {
            self.mark(|_| {});
            self.bytes.extend(&block.bytes);
        }
    }

    /// Sends what `socket` takes without waiting.
    pub fn send(&mut self, socket: &mut impl Write) -> io::Result<()> {
        while !self.bytes.is_empty() {
            match socket.write(self.bytes.as_slices().0) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => drop(self.bytes.drain(..count)),
                Err(error) => return unless_busy(error),
            }
        }
        Ok(())
    }
}

/// A socket that has nothing to give or no room to take is no failure.
pub(super) fn unless_busy(error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted => Ok(()),
        _ => Err(error),
    }
}

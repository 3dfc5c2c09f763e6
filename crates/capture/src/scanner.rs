//! A window onto a stream, in which to find announcements, also after damage.

use std::io::{self, Read};

use crate::announcement::{self, Announcement, MAGIC, PREFIX_BYTES};

pub(crate) struct Scanner<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    offset: u64,
}

/// What lies at the scanner's place.
pub(crate) enum Found {
    Announcement(Announcement),
    /// The input ends here.
    End,
    /// The input ends inside what may be an announcement.
    Cut,
    Damage,
}

impl<'a> Scanner<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input, buffer: vec![0; 64 << 10], start: 0, end: 0, offset: 0 }
    }

    /// Where it stands in the input.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next `length` bytes, or all that are left. It waits for no more than those, since the
    /// input may be live.
    pub fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.end - self.start < length {
            if self.end == self.buffer.len() {
                self.make_room();
            }
            match self.input.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(&self.buffer[self.start..self.end.min(self.start + length)])
    }

    /// Grows only as bytes really come, so a false length costs no memory.
    fn make_room(&mut self) {
        if self.start < self.buffer.len() / 2 {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
    }

    /// Moves past bytes that have been peeked at.
    pub fn advance(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    /// Moves past an announcement, and stays put at anything else.
    pub fn announcement(&mut self) -> io::Result<Found> {
        let prefix = self.peek(PREFIX_BYTES)?;
        if prefix.is_empty() {
            return Ok(Found::End);
        }
        if prefix.len() < PREFIX_BYTES && announcement::is_capture(prefix) {
            return Ok(Found::Cut);
        }
        let Some(length) = announcement::length(prefix) else { return Ok(Found::Damage) };
        let bytes = self.peek(length)?;
        if bytes.len() < length {
            return Ok(Found::Cut);
        }
        let Ok(announcement) = announcement::parse(bytes) else { return Ok(Found::Damage) };
        self.advance(length);
        Ok(Found::Announcement(announcement))
    }

    /// Moves to the next whole announcement, here or later, or else to the end, and says which.
    pub fn seek_announcement(&mut self) -> io::Result<bool> {
        loop {
            let prefix = self.peek(PREFIX_BYTES)?;
            if prefix.len() < PREFIX_BYTES {
                let rest = prefix.len();
                self.advance(rest);
                return Ok(false);
            }
            if let Some(length) = announcement::length(prefix) {
                let bytes = self.peek(length)?;
                if bytes.len() == length && announcement::parse(bytes).is_ok() {
                    return Ok(true);
                }
            }
            let later = &self.buffer[self.start + 1..self.end];
            self.advance(
                1 + later.iter().position(|&byte| byte == MAGIC[0]).unwrap_or(later.len()),
            );
        }
    }
}

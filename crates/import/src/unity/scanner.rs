//! Splits a dump at the markers that begin its records, since Unity ends few of them with a newline.

use super::decode::Decoder;
use crate::ImportError;

const MAX_RECORD_BYTES: usize = 16 << 20;
/// No marker is longer.
const MARKER_BYTES: usize = 128;

/// A marker, and all that follows up to the next. Only the first of a file may have no marker.
pub(super) struct Record<'a> {
    pub text: &'a str,
    /// The line on which it begins, from 1.
    pub line: u64,
    pub is_last: bool,
}

/// Whether a record begins with the text, which is at the start of a line or not.
pub(super) type Marker = fn(&str, bool) -> bool;

pub(super) struct Scanner<'a> {
    decoder: Decoder<'a>,
    text: String,
    start: usize,
    line: u64,
    ended: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(mut decoder: Decoder<'a>) -> Result<Self, ImportError> {
        let mut text = String::new();
        let ended = !decoder.read(&mut text)?;
        Ok(Self { decoder, text, start: 0, line: 1, ended })
    }

    /// The start of the text, until the first record is taken.
    pub fn head(&self) -> &str {
        &self.text
    }

    pub fn next(&mut self, begins: Marker) -> Result<Option<Record<'_>>, ImportError> {
        let mut searched = 1;
        let length = loop {
            let text = &self.text[self.start..];
            let reach = text.len().saturating_sub(if self.ended { 0 } else { MARKER_BYTES });
            let bytes = text.as_bytes();
            let is_marker = |&at: &usize| {
                matches!(bytes[at], b'[' | b'#') && begins(&text[at..], bytes[at - 1] == b'\n')
            };
            if let Some(found) = (searched..reach).find(is_marker) {
                break found;
            } else if self.ended {
                break text.len();
            } else if text.len() > MAX_RECORD_BYTES {
                let cause = "a record is longer than the limit of 16 MiB".to_owned();
                return Err(ImportError::BadLine { line: self.line, cause });
            }
            searched = searched.max(reach);
            self.text.drain(..std::mem::take(&mut self.start));
            self.ended = !self.decoder.read(&mut self.text)?;
        };
        let (text, line) = (&self.text[self.start..][..length], self.line);
        self.start += length;
        self.line += text.matches('\n').count() as u64;
        let is_last = self.ended && self.start == self.text.len();
        Ok((length > 0).then_some(Record { text, line, is_last }))
    }
}

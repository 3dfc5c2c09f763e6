//! JSON Lines: one event a line, with all that it holds. `tickscope-jsonl` has the keys.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_jsonl::{Json, Keys, Kind, Problem};
use tickscope_model::{Event, EventKind, LabelId, LabelKind, Sink};

/// Writes events as JSON Lines, which `tickscope-import` reads back without loss.
pub struct JsonLines<W> {
    out: W,
    line: Line,
    error: Option<io::Error>,
}

impl<W: Write> JsonLines<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self { out, line: Line::default(), error: None }
    }

    /// Ends the file. That of a `truncated` recording says so, and reads back as truncated.
    pub fn finish(mut self, truncated: bool) -> io::Result<W> {
        self.error.map_or(Ok(()), Err)?;
        if truncated {
            self.out.write_all(b"{\"event\":\"truncated\"}\n")?;
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write> Sink for JsonLines<W> {
    fn event(&mut self, event: &Event) {
        if self.error.is_none() && !matches!(event.kind, EventKind::Later(_)) {
            let line = self.line.of(event).map_err(io::Error::other);
            self.error = line.and_then(|line| self.out.write_all(line)).err();
        }
    }

    fn is_done(&self) -> bool {
        self.error.is_some()
    }
}

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    /// A name stands for the first label that has it. Later labels of that name go by their numbers.
    names: FxHashMap<LabelId, String>,
    names_taken: FxHashSet<String>,
}

impl Line {
    fn of(&mut self, event: &Event) -> Result<&[u8], Problem> {
        if let EventKind::Label(id, label) = &event.kind
            && self.names_taken.insert(label.name.clone())
        {
            self.names.insert(*id, label.name.clone());
        }
        let kind = Kind::of(&event.kind);
        self.text.clear();
        for piece in ["{\"event\":\"", kind.name, "\""] {
            self.text.extend_from_slice(piece.as_bytes());
        }
        // The schema takes an event that it may change, since it serves the reader too.
        kind.describe(self, &mut event.clone())?;
        self.text.extend_from_slice(b"}\n");
        Ok(&self.text)
    }
}

/// Begins a key whose name needs no escapes.
fn begin_key<'a>(text: &'a mut Vec<u8>, key: &str) -> &'a mut Vec<u8> {
    text.extend_from_slice(if text.last() == Some(&b'{') { b"\"" } else { b",\"" });
    text.extend_from_slice(key.as_bytes());
    text.extend_from_slice(b"\":");
    text
}

impl Keys for Line {
    const READS: bool = false;

    fn key<T: Json>(&mut self, key: &str, value: Option<&T>) -> Result<Option<T>, Problem> {
        if let Some(value) = value {
            value.write(begin_key(&mut self.text, key));
        }
        Ok(None)
    }

    fn null(&mut self, key: &str) -> bool {
        begin_key(&mut self.text, key).extend_from_slice(b"null");
        true
    }

    fn label(&mut self, id: Option<LabelId>, _: LabelKind) -> Result<Option<LabelId>, Problem> {
        if let Some(id) = id {
            let text = begin_key(&mut self.text, "label");
            match self.names.get(&id) {
                Some(name) => name.write(text),
                None => id.0.write(text),
            }
        }
        Ok(id)
    }

    fn list<T>(
        &mut self,
        key: &str,
        items: &mut Vec<T>,
        _max: usize,
        mut each: impl FnMut(&mut Self, &mut T) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        for (index, item) in items.iter_mut().enumerate() {
            match index {
                0 => begin_key(&mut self.text, key).extend_from_slice(b"[{"),
                _ => self.text.extend_from_slice(b"},{"),
            }
            each(self, item)?;
        }
        if !items.is_empty() {
            self.text.extend_from_slice(b"}]");
        }
        Ok(())
    }
}

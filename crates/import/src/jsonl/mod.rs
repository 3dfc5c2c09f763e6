//! JSON Lines: one event a line, as `docs/exports.md` specifies. `tickscope-jsonl` has the keys.

mod labels;
mod object;

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use tickscope_jsonl::{Keys, Kind, Problem, missing};
use tickscope_model::{ConnectionId, Event, EventKind, Micros, ReadReport, Sink, limits};

use crate::ImportError;
use crate::json::JsonError;
use object::{Object, Reading};

const BOM: &[u8] = "\u{feff}".as_bytes();

pub(crate) fn read(input: &mut dyn Read, sink: &mut dyn Sink) -> Result<ReadReport, ImportError> {
    let (mut input, mut line) = (BufReader::with_capacity(64 << 10, input), Vec::new());
    let mut reader = Reader::default();
    while !sink.is_done() {
        line.clear();
        reader.number += 1;
        let mut next = input.by_ref().take(limits::BLOCK_BYTES as u64 + 1);
        if next.read_until(b'\n', &mut line).map_err(ImportError::Io)? == 0 {
            break;
        }
        let number = reader.number;
        reader.line(&line, sink).map_err(|cause| ImportError::BadLine { line: number, cause })?;
    }
    Ok(reader.report)
}

#[derive(Default)]
struct Reader {
    number: u64,
    has_events: bool,
    keys: Reading,
    opened: HashSet<ConnectionId>,
    open: HashSet<ConnectionId>,
    report: ReadReport,
}

impl Reader {
    fn line(&mut self, line: &[u8], sink: &mut dyn Sink) -> Result<(), Problem> {
        if line.len() > limits::BLOCK_BYTES {
            return Err(format!("it is over the limit of {} MiB", limits::BLOCK_BYTES >> 20));
        }
        // Files that were joined have a byte order mark on later lines too.
        let text = line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end();
        if text.is_empty() {
            return Ok(());
        }
        if self.number == 1 && text.contains(&0) {
            return Err("this is UTF-16: save it as UTF-8".to_owned());
        }
        self.keys.object = match Object::parse(text) {
            Ok(object) => object,
            Err(error) if error.is_eof() && self.has_events && !line.ends_with(b"\n") => {
                self.report.truncate(format!("it is cut short in line {}", self.number));
                return Ok(());
            }
            Err(error) => return Err(syntax(&error, text)),
        };
        let name: String = self.keys.key("event", None)?.ok_or_else(|| missing("event"))?;
        match name.to_ascii_lowercase().as_str() {
            "truncated" if self.report.truncated => {}
            "truncated" => self.report.truncate("the recording that it was made of is cut short"),
            name => self.event(Kind::named(name)?, sink)?,
        }
        self.has_events = true;
        self.keys.leave_for(Object::default());
        for key in self.keys.newly_unknown.drain(..) {
            self.report.warn(format!("line {}: the key `{key}` was ignored", self.number));
        }
        Ok(())
    }

    fn event(&mut self, kind: &Kind, sink: &mut dyn Sink) -> Result<(), Problem> {
        let mut event = Event::global(Micros::ZERO, kind.blank.clone());
        kind.describe(&mut self.keys, &mut event)?;
        let (bytes, spans) = match &mut event.kind {
            EventKind::Packet(packet) => {
                (packet.bytes.max(packet.content_bytes()), &packet.spans[..])
            }
            EventKind::Message(message) => (message.bits.div_ceil(8), &message.spans[..]),
            EventKind::Label(id, label) => {
                self.keys.labels.define(id, label).map(|()| (0, &[][..]))?
            }
            _ => (0, &[][..]),
        };
        if bytes > limits::PACKET_BYTES {
            return Err(format!(
                "its size is over the limit of {} MiB",
                limits::PACKET_BYTES >> 20
            ));
        }
        self.keys.labels.announce(spans, sink);
        if let Some(id) = event.connection {
            self.follow(id, &event.kind)?;
        }
        sink.event(&event);
        Ok(())
    }

    fn follow(&mut self, id: ConnectionId, kind: &EventKind) -> Result<(), Problem> {
        match kind {
            EventKind::Open(_) if !self.opened.insert(id) => {
                return Err(format!("connection {} has been opened before", id.0));
            }
            EventKind::Open(_) => drop(self.open.insert(id)),
            _ if !self.opened.contains(&id) => {
                return Err(format!("connection {} has had no `open` event", id.0));
            }
            EventKind::Close { .. } => drop(self.open.remove(&id)),
            _ => {}
        }
        if self.open.len() > limits::OPEN_CONNECTIONS {
            let limit = limits::OPEN_CONNECTIONS;
            return Err(format!("more connections are open than the limit of {limit}"));
        }
        Ok(())
    }
}

fn syntax(error: &JsonError, text: &[u8]) -> Problem {
    let JsonError::Syntax(place) = error else { return error.cause() };
    if error.is_eof() {
        return "it ends inside its JSON: each event must be whole on one line".to_owned();
    }
    if str::from_utf8(text).is_err() {
        return "it is not UTF-8".to_owned();
    }
    format!("this is not JSON: {} at column {}", error.cause(), place.column())
}

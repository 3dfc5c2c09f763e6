//! JSON Lines: one event a line, as `docs/exports.md` specifies.

mod events;
mod labels;
mod object;
mod packet;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use tickscope_model::{ReadReport, Sink, limits};

use crate::ImportError;
use crate::json::JsonError;
use events::Decoder;
use object::{MAX_UNKNOWN_KEYS, Object, Problem};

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
    decoder: Decoder,
    unknown_keys: BTreeSet<String>,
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
        let mut object = match Object::parse(text) {
            Ok(object) => object,
            Err(error) if error.is_eof() && self.has_events && !line.ends_with(b"\n") => {
                self.report.truncate(format!("it is cut short in line {}", self.number));
                return Ok(());
            }
            Err(error) => return Err(syntax(&error, text)),
        };
        match object.need::<String>("event")?.to_ascii_lowercase().as_str() {
            "truncated" if self.report.truncated => {}
            "truncated" => self.report.truncate("the recording that it was made of is cut short"),
            name => self.decoder.event(name, &mut object, sink)?,
        }
        self.has_events = true;
        for key in object.unused() {
            if self.unknown_keys.len() < MAX_UNKNOWN_KEYS && self.unknown_keys.insert(key.clone()) {
                self.report.warn(format!("line {}: the key `{key}` was ignored", self.number));
            }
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

//! qlog, from draft 00 on.
//!
//! ```text
//! JSON       {"traces": [{"vantage_point": …, "events": [EVENT, …]}, …]}
//! JSON-SEQ   ␞{"trace": {"vantage_point": …}} ␞EVENT ␞EVENT …      NDJSON has lines in place of ␞
//! ```

mod connection;
mod frames;
mod output;
mod purpose;
mod record;
mod scanner;
mod sent;
mod trace;
mod writer;

use std::io::Read;

use serde_json::Value;
use tickscope_model::text::printable;
use tickscope_model::{ReadReport, Sink};

use crate::json::{self, JsonError};
use crate::{Format, ImportError};
use output::Output;
use scanner::{Place, Scanner, Stop};
use trace::Trace;

/// A trace's description may follow its events, so this many bytes of them wait for its end.
const LOOKAHEAD_BYTES: usize = 8 << 20;

pub(crate) fn read(input: &mut dyn Read, sink: &mut dyn Sink) -> Result<ReadReport, ImportError> {
    let mut reader = Reader {
        scanner: Scanner::new(input)?,
        output: Output::new(sink),
        trace: Trace::default(),
        waiting: Some(Vec::new()),
        waiting_bytes: 0,
        text: Vec::new(),
    };
    let read = reader.file();
    let ended = reader.end_trace();
    let (anything, mut report) = reader.output.finish();
    let format = Format::Qlog;
    match read.and(ended) {
        Ok(()) | Err(Stop::Done) if anything => {}
        Ok(()) | Err(Stop::Done) => {
            let why = report.warnings.first().map(|why| format!(": {why}")).unwrap_or_default();
            return Err(ImportError::Unsupported(format!("this qlog holds no QUIC packet{why}")));
        }
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Cut(place)) if anything => {
            report.truncate(format!("the qlog is cut short at {place}"))
        }
        Err(Stop::Cut(_)) => {
            return Err(ImportError::CutInHeader { format, bytes: reader.scanner.place().offset });
        }
        Err(Stop::Damaged(place, cause)) if anything => {
            report.truncate(format!("the qlog cannot be read past {place}: {}", printable(&cause)));
        }
        Err(Stop::Damaged(Place { offset, .. }, cause)) => {
            return Err(ImportError::Damaged { format, offset, cause });
        }
    }
    Ok(report)
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    output: Output<'a>,
    trace: Trace,
    /// Events that wait for the rest of their trace's description. `None` once they have gone on.
    waiting: Option<Vec<(Place, Vec<u8>)>>,
    waiting_bytes: usize,
    text: Vec<u8>,
}

impl Reader<'_> {
    fn file(&mut self) -> Result<(), Stop> {
        self.scanner.expect(b'{')?;
        while self.scanner.has_member(b'}')? {
            match self.scanner.key()?.as_str() {
                "traces" => {
                    self.scanner.expect(b'[')?;
                    while self.scanner.has_member(b']')? {
                        self.trace_object()?;
                        self.end_trace()?;
                    }
                }
                "trace" => self.trace_object()?,
                _ => drop(self.parsed_value()?),
            }
        }
        self.release()?;
        self.records()
    }

    fn trace_object(&mut self) -> Result<(), Stop> {
        self.scanner.expect(b'{')?;
        while self.scanner.has_member(b'}')? {
            let key = self.scanner.key()?;
            if key == "events" {
                self.events()?;
            } else {
                let value = self.parsed_value()?;
                self.trace.describe(&key, &value, &mut self.output);
            }
        }
        Ok(())
    }

    fn events(&mut self) -> Result<(), Stop> {
        self.scanner.expect(b'[')?;
        while self.scanner.has_member(b']')? {
            let place = self.scanner.value(&mut self.text)?;
            match &mut self.waiting {
                Some(waiting) => {
                    waiting.push((place, self.text.clone()));
                    self.waiting_bytes += self.text.len() + size_of::<(Place, Vec<u8>)>();
                    if self.waiting_bytes > LOOKAHEAD_BYTES {
                        self.release()?;
                    }
                }
                None => self.event(place, json::parse(&self.text))?,
            }
        }
        Ok(())
    }

    fn records(&mut self) -> Result<(), Stop> {
        while let Some(place) = self.scanner.record(&mut self.text)? {
            match json::parse(&self.text) {
                Err(error) if error.is_eof() && self.scanner.peek()?.is_none() => {
                    return Err(Stop::Cut(place));
                }
                // Logs that were joined end to end.
                Ok(header) if header["trace"].is_object() => {
                    self.end_trace()?;
                    for (key, value) in header["trace"].as_object().into_iter().flatten() {
                        self.trace.describe(key, value, &mut self.output);
                    }
                }
                parsed => self.event(place, parsed)?,
            }
        }
        Ok(())
    }

    fn parsed_value(&mut self) -> Result<Value, Stop> {
        let place = self.scanner.value(&mut self.text)?;
        json::parse(&self.text).map_err(|error| Stop::Damaged(place, error.cause()))
    }

    fn event(&mut self, place: Place, parsed: Result<Value, JsonError>) -> Result<(), Stop> {
        match parsed {
            Ok(event) => self.trace.event(place, &event, &mut self.output)?,
            Err(error) => self.trace.skip(place, &error.cause(), &mut self.output),
        }
        if self.output.sink.is_done() { Err(Stop::Done) } else { Ok(()) }
    }

    fn release(&mut self) -> Result<(), Stop> {
        let mut waiting = self.waiting.take().into_iter().flatten();
        waiting.try_for_each(|(place, text)| self.event(place, json::parse(&text)))
    }

    fn end_trace(&mut self) -> Result<(), Stop> {
        let released = self.release();
        std::mem::take(&mut self.trace).end(&mut self.output);
        (self.waiting, self.waiting_bytes) = (Some(Vec::new()), 0);
        released
    }
}

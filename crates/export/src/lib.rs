//! Writes a recording for other tools. Each writer is a [`Sink`](tickscope_model::Sink) that
//! streams, keeps its first error, and gives it from `finish`. `docs/exports.md` in the repository
//! specifies what they write.
//!
//! ```
//! use tickscope_model::{Event, EventKind, Micros, Note, Sink};
//!
//! let mut lines = tickscope_export::JsonLines::new(Vec::new());
//! let note = Note { level: None, text: "hello".to_owned() };
//! lines.event(&Event::global(Micros(5), EventKind::Note(note)));
//! assert_eq!(lines.finish(false)?, b"{\"event\":\"note\",\"time_us\":5,\"text\":\"hello\"}\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod jsonl;
mod perfetto;
mod tables;

pub use jsonl::JsonLines;
pub use perfetto::Perfetto;
pub use tables::{Csv, Parquet, Table, TableWriter, Tables};

//! CSV as RFC 4180 has it, in which text stays text in a spreadsheet.

use std::io::{self, Write};

use super::columns::Cell;
use super::sealed::Rows;
use super::{Table, TableWriter, rows};

/// Writes one table as CSV.
pub struct Csv<W> {
    table: Table,
    out: W,
    /// What has not been written yet.
    line: Vec<u8>,
}

impl<W: Write> Csv<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(table: Table, out: W) -> Self {
        let names: Vec<_> = rows::columns(table).iter().map(|&(name, _)| name).collect();
        Self { table, out, line: (names.join(",") + "\r\n").into_bytes() }
    }

    fn text(&mut self, text: &str) {
        // Quotes keep a cell whole where the separator is a semicolon too. They do not stop a
        // formula, which the apostrophe does.
        self.line.push(b'"');
        let starts_formula = |it| "=+-@＝＋－＠".contains(it);
        if text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(starts_formula) {
            self.line.push(b'\'');
        }
        for byte in text.bytes() {
            self.line.extend((byte == b'"').then_some(b'"').into_iter().chain([byte]));
        }
        self.line.push(b'"');
    }
}

impl<W: Write> TableWriter for Csv<W> {}

impl<W: Write> Rows for Csv<W> {
    fn table(&self) -> Table {
        self.table
    }

    fn row(&mut self, recording: &str, cells: &[Cell<'_>]) -> io::Result<()> {
        self.text(recording);
        for &cell in cells {
            self.line.push(b',');
            match cell {
                Cell::Unknown => {}
                Cell::Integer(number) => write!(self.line, "{number}")?,
                Cell::Float(number) if number.is_finite() => write!(self.line, "{number}")?,
                Cell::Float(number) => self.text(&number.to_string()),
                Cell::Flag(flag) => write!(self.line, "{flag}")?,
                Cell::Text(text) => self.text(text),
            }
        }
        self.line.extend(b"\r\n");
        self.out.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.line)?;
        self.out.flush()
    }
}

//! Tables and lines of text, for a terminal or as Markdown.

use std::io::{self, Write};

use tickscope_model::text::printable;

use crate::table::Table;

pub struct Page {
    bytes: Vec<u8>,
    markdown: bool,
}

impl Page {
    pub fn new(markdown: bool) -> Self {
        Self { bytes: Vec::new(), markdown }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn line(&mut self, text: &str) {
        self.set_apart();
        self.bytes.extend(text.bytes().chain(*b"\n"));
    }

    /// The first row is the head. The columns from `names` on that are set left hold users' text.
    pub fn table<const N: usize>(
        &mut self,
        alignment: &'static str,
        rows: impl IntoIterator<Item = [String; N]>,
        names: usize,
    ) -> io::Result<()> {
        self.set_apart();
        if !self.markdown {
            let mut table = Table::new(alignment);
            rows.into_iter().for_each(|row| table.row(row));
            return table.write(&mut self.bytes, 0);
        }
        for (index, mut row) in rows.into_iter().enumerate() {
            for (cell, side) in row.iter_mut().zip(alignment.chars()).skip(names) {
                if index > 0 && side == '<' && !cell.is_empty() {
                    *cell = code(cell);
                }
            }
            writeln!(self.bytes, "| {} |", row.join(" | "))?;
            if index == 0 {
                let rule = alignment.replace('<', "---|").replace('>', "--:|");
                writeln!(self.bytes, "|{rule}")?;
            }
        }
        Ok(())
    }

    fn set_apart(&mut self) {
        if !self.bytes.is_empty() {
            self.bytes.push(b'\n');
        }
    }
}

/// A code span, in which no markup, link or mention takes effect.
fn code(text: &str) -> String {
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    // Some renderers let a backslash undo the escape of a bar that follows it.
    let text = printable(text).replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{space}{text}{space}{fence}")
}

//! Tables that a person can read at a glance.

use std::io::{self, Write};

use tickscope_model::text::printable;
use unicode_width::UnicodeWidthStr;

/// Rows of cells in aligned columns.
pub struct Table {
    alignment: &'static str,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with one column for each `<` (left) or `>` (right) in `alignment`.
    pub fn new(alignment: &'static str) -> Self {
        Self { alignment, rows: Vec::new() }
    }

    /// Adds a row. Its cells may hold any text: none can steer the terminal.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref()).into()).collect());
    }

    /// Writes the rows, each after `indent` spaces.
    pub fn write(&self, out: &mut dyn Write, indent: usize) -> io::Result<()> {
        let width = |column| {
            self.rows
                .iter()
                .filter_map(|row| Some(row.get(column)?).map(|it: &String| it.width()))
                .max()
        };
        let widths: Vec<_> = (0..self.alignment.len()).filter_map(width).collect();
        for row in &self.rows {
            let mut line = " ".repeat(indent);
            for ((cell, width), side) in row.iter().zip(&widths).zip(self.alignment.chars()) {
                let space = " ".repeat(width - cell.width());
                line.extend(if side == '<' { [cell, &space, "  "] } else { [&space, cell, "  "] });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_cells_hold() {
        let (mut table, mut out) = (Table::new("<>"), Vec::new());
        table.row(["玩家", "1"]);
        table.row(["a\n", "22"]);
        table.write(&mut out, 1).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), " 玩家   1\n a\\n   22\n");
    }
}

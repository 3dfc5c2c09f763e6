//! Tables that a person can read at a glance. What is unknown shows as `-`.

use std::fmt::Display;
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

/// `value` as `show` gives it, or `-`.
pub fn known<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// A whole number with its thousands set apart: `1,918,509`.
pub fn count(number: impl Display) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    for place in (first_digit + 1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A figure with the decimals that its size deserves: `1,234`, `41.3`, `0.25`.
pub fn number(value: f64) -> String {
    match value.abs() {
        99.95.. => count(value.round()),
        0.995.. => format!("{value:.1}"),
        0.0 => "0".to_owned(),
        _ => format!("{value:.2}"),
    }
}

/// A percentage. Only none at all shows as `0%`.
pub fn percent(percent: f64) -> String {
    match percent {
        0.0 => "0%".to_owned(),
        0.0..0.05 => "<0.1%".to_owned(),
        _ => format!("{percent:.1}%"),
    }
}

/// Milliseconds, with their unit.
pub fn millis(millis: f64) -> String {
    format!("{} ms", number(millis))
}

/// Bytes a second, in the unit that suits them. A kB is 1,000 B.
pub fn byte_rate(bytes_per_second: f64) -> String {
    match bytes_per_second.abs() {
        1e6.. => format!("{} MB/s", number(bytes_per_second / 1e6)),
        1e3.. => format!("{} kB/s", number(bytes_per_second / 1e3)),
        _ => format!("{} B/s", number(bytes_per_second)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let shown = [0, 999, 1_000, -120, -1_200, 1_918_509].map(count);
        assert_eq!(shown, ["0", "999", "1,000", "-120", "-1,200", "1,918,509"]);
    }

    #[test]
    fn columns_line_up_whatever_the_cells_hold() {
        let (mut table, mut out) = (Table::new("<>"), Vec::new());
        table.row(["玩家", "1"]);
        table.row(["a\n", "22"]);
        table.write(&mut out, 1).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), " 玩家   1\n a\\n   22\n");
    }
}

//! Parquet, a row group at a time.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::columns::{Cell, Type};
use super::sealed::Rows;
use super::{Table, TableWriter, rows};

/// A row group ends at whichever of these comes first, which bounds memory.
const GROUP_ROWS: usize = 1 << 18;
const GROUP_TEXT_BYTES: usize = 32 << 20;
const BATCH: usize = 4_096;

/// Writes one table as a Parquet file.
pub struct Parquet<W: Write + Send> {
    table: Table,
    file: SerializedFileWriter<W>,
    columns: Vec<Buffer>,
    /// The text of all columns.
    text: Vec<u8>,
}

/// One column of a row group. Only the list of its type is used.
#[derive(Default)]
struct Buffer {
    /// For each row, 1 if its cell is known.
    levels: Vec<i16>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    flags: Vec<bool>,
    texts: Vec<Range<usize>>,
}

impl<W: Write + Send> Parquet<W> {
    /// Writes to `out`.
    pub fn new(table: Table, out: W) -> io::Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk);
        let mut fields = String::new();
        for &(name, kind) in rows::columns(table) {
            fields += &match kind {
                Type::Integer | Type::Rising => format!("optional int64 {name};"),
                Type::Float => format!("optional double {name};"),
                Type::Flag => format!("optional boolean {name};"),
                Type::Text => format!("optional binary {name} (STRING);"),
            };
            if kind == Type::Rising {
                properties = (properties.set_column_dictionary_enabled(name.into(), false))
                    .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
            }
        }
        let schema = parse_message_type(&format!("message {} {{ {fields} }}", table.name()))?;
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
        let columns = rows::columns(table).iter().map(|_| Buffer::default()).collect();
        Ok(Self { table, file, columns, text: Vec::new() })
    }

    fn end_group(&mut self) -> Result<(), ParquetError> {
        let text = ByteArray::from(std::mem::take(&mut self.text));
        let mut group = self.file.next_row_group()?;
        for buffer in &mut self.columns {
            let Some(mut column) = group.next_column()? else { break };
            buffer.write(column.untyped(), &text)?;
            column.close()?;
        }
        group.close().map(drop)
    }
}

impl Buffer {
    #[inline]
    fn push(&mut self, cell: Cell<'_>, all_text: &mut Vec<u8>) {
        self.levels.push((!matches!(cell, Cell::Unknown)).into());
        match cell {
            Cell::Unknown => {}
            Cell::Integer(number) => self.integers.push(number),
            Cell::Float(number) => self.floats.push(number),
            Cell::Flag(flag) => self.flags.push(flag),
            Cell::Text(text) => {
                let last = self.texts.last().filter(|&it| all_text[it.clone()] == *text.as_bytes());
                let range = last.cloned().unwrap_or_else(|| {
                    all_text.extend_from_slice(text.as_bytes());
                    all_text.len() - text.len()..all_text.len()
                });
                self.texts.push(range);
            }
        }
    }

    fn write(
        &mut self,
        column: &mut ColumnWriter<'_>,
        text: &ByteArray,
    ) -> Result<(), ParquetError> {
        let (mut start, mut texts) = (0, Vec::new());
        for levels in self.levels.chunks(BATCH) {
            let known = start..start + levels.iter().filter(|&&level| level == 1).count();
            let levels = Some(levels);
            start = known.end;
            match column {
                ColumnWriter::Int64ColumnWriter(it) => {
                    it.write_batch(&self.integers[known], levels, None)
                }
                ColumnWriter::DoubleColumnWriter(it) => {
                    it.write_batch(&self.floats[known], levels, None)
                }
                ColumnWriter::BoolColumnWriter(it) => {
                    it.write_batch(&self.flags[known], levels, None)
                }
                ColumnWriter::ByteArrayColumnWriter(it) => {
                    texts.clear();
                    texts.extend(self.texts[known].iter().map(|at| text.slice(at.start, at.len())));
                    it.write_batch(&texts, levels, None)
                }
                _ => unreachable!("the schema has no other type"),
            }?;
        }
        self.levels.clear();
        self.integers.clear();
        self.floats.clear();
        self.flags.clear();
        self.texts.clear();
        Ok(())
    }
}

impl<W: Write + Send> TableWriter for Parquet<W> {}

impl<W: Write + Send> Rows for Parquet<W> {
    fn table(&self) -> Table {
        self.table
    }

    fn row(&mut self, recording: &str, cells: &[Cell<'_>]) -> io::Result<()> {
        let cells = std::iter::once(Cell::Text(recording)).chain(cells.iter().copied());
        self.columns.iter_mut().zip(cells).for_each(|(it, cell)| it.push(cell, &mut self.text));
        if self.columns[0].levels.len() >= GROUP_ROWS || self.text.len() >= GROUP_TEXT_BYTES {
            self.end_group()?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        if !self.columns[0].levels.is_empty() {
            self.end_group()?;
        }
        self.file.into_inner()?.flush()
    }
}

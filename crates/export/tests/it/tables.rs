use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Row, RowAccessor};
use tickscope_export::{Csv, Parquet, Table, Tables};
use tickscope_model::*;

use crate::fed;

/// The rows of a table as Parquet's own reader gives them, and the groups that they are in.
fn rows(table: Table, events: &[Event]) -> (impl Iterator<Item = Row> + use<>, usize) {
    let file = tempfile::tempfile().unwrap();
    let writer = Parquet::new(table, file.try_clone().unwrap()).unwrap();
    fed(Tables::new("match", "file", vec![writer]), events).finish(false).unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    let groups = reader.num_row_groups();
    (reader.into_iter().map(Result::unwrap), groups)
}

fn column(row: &Row, name: &str) -> usize {
    row.get_column_iter().position(|(it, _)| it == name).unwrap()
}

#[test]
fn cells_and_nulls_keep_their_rows_across_groups() {
    let sequence = |tick: u32| (tick % 3 == 1).then_some(u64::from(tick) * 7);
    let input = |tick| Input::new(tick, InputStage::Sent).with_packet(sequence(tick));
    let event = |tick| Event::new(Micros::ZERO, ConnectionId(0), EventKind::Input(input(tick)));
    let (rows, groups) = rows(Table::Inputs, &(0..270_000).map(event).collect::<Vec<_>>());
    let read = rows.map(|row| row.get_long(column(&row, "sequence")).ok().map(|it| it as u64));
    assert!(read.eq((0..270_000).map(sequence)));
    assert_eq!(groups, 2);
}

#[test]
fn the_manual_names_every_column() {
    let manual = include_str!("../../../../docs/exports.md");
    for &table in Table::ALL {
        let mut head = Vec::new();
        Tables::new("", "", vec![Csv::new(table, &mut head)]).finish(false).unwrap();
        let row = manual.lines().find(|it| it.starts_with(&format!("| `{}` |", table.name())));
        for name in str::from_utf8(&head).unwrap().trim().split(',').skip(2) {
            let name = name.trim_start_matches("down_").trim_start_matches("up_");
            assert!(row.unwrap().contains(&format!("`{name}`")), "{name}");
        }
    }
}

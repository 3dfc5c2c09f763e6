//! The writers, on events of every kind with extreme values among ordinary ones.

mod jsonl;
#[path = "../../../capture/tests/it/random.rs"]
mod random;
mod tables;

use std::io::{self, Write};

use tickscope_export::{Csv, JsonLines, Parquet, Perfetto, Table, Tables};
use tickscope_model::{Event, Sink};

fn fed<S: Sink>(mut sink: S, events: &[Event]) -> S {
    events.iter().for_each(|event| sink.event(event));
    sink
}

/// A disk with this many bytes left.
struct Disk(usize);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn every_writer_fails_when_the_disk_is_full_and_only_then() {
    let events = random::recording(1, 500);
    for (room, fits) in [(200, false), (usize::MAX, true)] {
        let csv = Tables::new("", "", vec![Csv::new(Table::Packets, Disk(room))]);
        let parquet = Tables::new("", "", vec![Parquet::new(Table::Spans, Disk(room)).unwrap()]);
        assert_eq!(fed(JsonLines::new(Disk(room)), &events).finish(false).is_ok(), fits);
        assert_eq!(fed(Perfetto::new(Disk(room)), &events).finish().is_ok(), fits);
        assert_eq!(fed(csv, &events).finish(false).is_ok(), fits);
        assert_eq!(fed(parquet, &events).finish(false).is_ok(), fits);
    }
}

//! Reads a large file on another thread, so that its parsing overlaps the work of its sink.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{mem, panic, thread};

use tickscope_import::Options;
use tickscope_model::{Event, ReadReport, Sink};

use crate::error::Result;
use crate::file::{self, Progress};
use crate::{parallel, stream};

/// A smaller file is read in less time than anyone notices.
const SMALLEST_FILE_BYTES: u64 = 4 << 20;
/// A batch of this many events stays in a core's own cache.
const BATCH_EVENTS: usize = 512;
const BATCHES_AHEAD: usize = 16;

/// The file's length, if reading it ahead would gain anything. Span trees cost more to copy than that.
pub fn length_if_worth_it(path: &Path, sink: &dyn Sink) -> Option<u64> {
    let is_possible = !sink.wants_spans() && file::can_be_reread(path) && parallel::cores() > 1;
    let length = is_possible.then(|| path.metadata())?.ok()?.len();
    (length >= SMALLEST_FILE_BYTES).then_some(length)
}

pub fn read(
    (path, length): (&Path, u64),
    options: &Options,
    progress: Progress<'_>,
    sink: &mut dyn Sink,
) -> Result<ReadReport> {
    let (full, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    let (give_back, used) = mpsc::channel();
    let wants_contents = sink.wants_contents();
    let position = &AtomicU64::new(0);
    thread::scope(|threads| {
        let reader = thread::Builder::new().spawn_scoped(threads, move || {
            let mut batcher =
                Batcher { batch: Vec::new(), full, used, wants_contents, is_done: false };
            let mut note = |at, _| position.store(at, Relaxed);
            let report = stream::read(file::open(path, &mut note)?, options, &mut batcher);
            batcher.send();
            report
        })?;
        for batch in batches {
            batch.iter().for_each(|event| sink.event(event));
            progress(position.load(Relaxed), Some(length));
            if sink.is_done() {
                break;
            }
            // Memory is freed soonest by the thread that took it.
            give_back.send(batch).ok();
        }
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

struct Batcher {
    batch: Vec<Event>,
    full: SyncSender<Vec<Event>>,
    used: Receiver<Vec<Event>>,
    wants_contents: bool,
    is_done: bool,
}

impl Batcher {
    fn send(&mut self) {
        let next = self.used.try_recv().unwrap_or_default();
        self.is_done = self.full.send(mem::replace(&mut self.batch, next)).is_err();
        self.batch.clear();
    }
}

impl Sink for Batcher {
    fn event(&mut self, event: &Event) {
        self.batch.push(event.clone());
        if self.batch.len() == BATCH_EVENTS {
            self.send();
        }
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        self.wants_contents
    }
}

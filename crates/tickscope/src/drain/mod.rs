mod decode;
mod tree;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tickscope_model::{Event, EventKind, Gap, Micros, Sink};

use crate::output::Output;
use crate::ring::{Body, RingReader};
use crate::scope::{Arrivals, Shared, lock};
use decode::Decoder;

/// Takes what a scope's recorders hold, merges it by time, and gives it to the scope's sinks.
///
/// Get one from [`ScopeBuilder::manual`](crate::ScopeBuilder::manual). Dropping it finishes the
/// recording.
pub struct Drain {
    shared: Arc<Shared>,
    outputs: Vec<Box<dyn Output>>,
    feeds: Vec<Feed>,
    decoder: Decoder,
    /// For a record whose words wrap round the end of their ring.
    unwrapped: Vec<u64>,
    newest: Micros,
    last_fill: f32,
}

/// One recorder's ring.
struct Feed {
    ring: RingReader,
    /// The records to take in this run.
    due: usize,
    /// Its recorder was gone before `due` was counted, so nothing follows those.
    ended: bool,
    drops_reported: u64,
    newest: Micros,
}

/// The scope's outputs and a caller's sink, as one.
struct Fanout<'a> {
    outputs: &'a mut [Box<dyn Output>],
    extra: Option<&'a mut dyn Sink>,
}

impl Sink for Fanout<'_> {
    fn event(&mut self, event: &Event) {
        self.outputs.iter_mut().for_each(|output| output.event(event));
        if let Some(extra) = &mut self.extra {
            extra.event(event);
        }
    }
}

impl Drain {
    pub(crate) fn new(shared: Arc<Shared>, outputs: Vec<Box<dyn Output>>) -> Self {
        Self {
            shared,
            outputs,
            feeds: Vec::new(),
            decoder: Decoder::default(),
            unwrapped: Vec::new(),
            newest: Micros::ZERO,
            last_fill: 0.0,
        }
    }

    /// Passes on all that has been recorded so far.
    pub fn run(&mut self) {
        self.pass(None, false);
    }

    /// As [`Self::run`], and gives the events to `sink` too. Each label and connection is defined
    /// only once, so pass the same sink to every run.
    pub fn run_with(&mut self, sink: &mut dyn Sink) {
        self.pass(Some(sink), false);
    }

    /// Runs a last time, completes the scope's files, and gives the first error in writing them.
    pub fn finish(mut self) -> io::Result<()> {
        self.close()
    }

    /// How full the fullest buffer was at the last run, from 0 to 1.
    #[cfg(feature = "background")]
    pub(crate) fn last_fill(&self) -> f32 {
        self.last_fill
    }

    fn close(&mut self) -> io::Result<()> {
        self.pass(None, true);
        *lock(&self.shared.arrivals) = Arrivals { closed: true, ..Arrivals::default() };
        let results: Vec<_> = self.outputs.drain(..).map(|mut output| output.finish()).collect();
        results.into_iter().collect()
    }

    fn pass(&mut self, extra: Option<&mut dyn Sink>, last: bool) {
        let rings = std::mem::take(&mut lock(&self.shared.arrivals).rings);
        self.feeds.extend(rings.into_iter().map(Feed::new));
        self.last_fill = self.feeds.iter_mut().map(Feed::count_due).fold(0.0, f32::max);
        // Taken after the count, so that each counted record's connection has been opened.
        let definitions = std::mem::take(&mut lock(&self.shared.arrivals).definitions);

        let extra = extra.map(|sink| sink as &mut dyn Sink);
        let mut sink = Fanout { outputs: &mut self.outputs, extra };
        definitions.iter().for_each(|event| self.decoder.definition(event, &mut sink));
        while let Some(feed) = earliest(&mut self.feeds) {
            feed.pass_one(&mut self.decoder, &mut self.unwrapped, &mut sink);
            self.newest = self.newest.max(feed.newest);
        }
        for feed in self.feeds.iter_mut().filter(|feed| feed.ended || last) {
            feed.report_last_drops(self.newest, &mut sink);
        }
        self.feeds.retain(|feed| !feed.ended);
        self.outputs.iter_mut().for_each(|output| output.poll());
    }
}

impl Drop for Drain {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // A sink may be what panicked, and a second panic would abort the game.
            lock(&self.shared.arrivals).closed = true;
        } else {
            // Whoever wants the error calls `finish`.
            let _ = self.close();
        }
    }
}

impl std::fmt::Debug for Drain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Drain").field("recorders", &self.feeds.len()).finish_non_exhaustive()
    }
}

fn earliest(feeds: &mut [Feed]) -> Option<&mut Feed> {
    let due = feeds.iter_mut().filter(|feed| feed.due > 0);
    due.min_by_key(|feed| feed.ring.records.peek().map_or(Micros::MAX, |record| record.time))
}

impl Feed {
    fn new(ring: RingReader) -> Self {
        Self { ring, due: 0, ended: false, drops_reported: 0, newest: Micros::ZERO }
    }

    /// Fixes what this run takes, so that a busy recorder cannot keep it going. Gives the fill.
    fn count_due(&mut self) -> f32 {
        let RingReader { records, words, .. } = &self.ring;
        self.ended = records.is_abandoned();
        // Pairs with the recorder's letting go, so that its last records are counted.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        self.due = records.slots();
        let record_fill = self.due as f32 / records.buffer().capacity() as f32;
        record_fill.max(words.slots() as f32 / words.buffer().capacity() as f32)
    }

    fn pass_one(&mut self, decoder: &mut Decoder, unwrapped: &mut Vec<u64>, sink: &mut dyn Sink) {
        self.due -= 1;
        let Ok(record) = self.ring.records.pop() else { return };
        let Ok(chunk) = self.ring.words.read_chunk(record.words as usize) else { return };
        self.newest = record.time;
        if let Body::Gap(gap) = &record.body {
            self.drops_reported += gap.records.unwrap_or(0);
        }
        match chunk.as_slices() {
            (words, []) => decoder.record(record, words, sink),
            (first, second) => {
                unwrapped.clear();
                unwrapped.extend_from_slice(first);
                unwrapped.extend_from_slice(second);
                decoder.record(record, unwrapped, sink);
            }
        }
        chunk.commit_all();
    }

    /// Drops that no later record came to report.
    fn report_last_drops(&mut self, time: Micros, sink: &mut dyn Sink) {
        let unreported = self.ring.dropped.load(Relaxed).saturating_sub(self.drops_reported);
        if unreported > 0 {
            self.drops_reported += unreported;
            let gap = Gap { since: self.newest, records: Some(unreported) };
            sink.event(&Event::global(time, EventKind::Gap(gap)));
        }
    }
}

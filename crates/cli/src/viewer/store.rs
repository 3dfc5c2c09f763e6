//! A recording as a capture on disk, any part of which can be read again.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result};
use tickscope_analysis::Selection;
use tickscope_capture::random_access::{Block, BlockReader, Ending};
use tickscope_capture::{Encoder, Writer};
use tickscope_model::{Event, Gap, Micros, ReadReport, Sink};

use super::lock;
use super::shelf::Shelf;
use crate::input::Input;

pub const NO_SCRATCH: &str = "cannot write a temporary file";
const COPIED_AT_ONCE: u64 = 1 << 18;

pub struct Store {
    file: Mutex<File>,
    shelf: Mutex<Shelf>,
    report: Mutex<ReadReport>,
    /// The block that a running game is filling.
    growing: Option<Mutex<Encoder>>,
    has_messages: AtomicBool,
}

impl Store {
    /// A plain capture is used where it lies. Anything else is converted into a temporary one.
    pub fn open(path: &Path, input: &Input) -> Result<Self> {
        // Opening a pipe only to look at it would cost its writer the reader.
        if input.selection() == Selection::default()
            && path.is_file()
            && let Ok(Some(store)) = File::open(path).and_then(Self::in_place)
        {
            return Ok(store);
        }
        Self::converted(|sink| input.read_quietly(path, sink))
    }

    /// As [`Self::open`], for a file that has no path.
    pub fn adopt(mut file: File) -> Result<Self> {
        if let Some(store) = Self::in_place(file.try_clone()?)? {
            return Ok(store);
        }
        file.rewind()?;
        Self::converted(|sink| Input::default().read_stream(file, sink))
    }

    /// An empty store for [`Self::push`]. At every moment `file` is a whole capture.
    pub fn growing(file: File) -> io::Result<Self> {
        let store = Self::new(file, Shelf::default(), ReadReport::default());
        let mut opening = Vec::new();
        Encoder::opening(&mut opening);
        store.append(opening)?;
        Ok(Self { growing: Some(Mutex::default()), ..store })
    }

    fn new(file: File, shelf: Shelf, report: ReadReport) -> Self {
        let (file, shelf, report) = (file.into(), shelf.into(), report.into());
        Self { file, shelf, report, growing: None, has_messages: false.into() }
    }

    fn in_place(file: File) -> io::Result<Option<Self>> {
        let (mut shelf, mut report) = (Shelf::default(), ReadReport::default());
        match shelf.update(&file)? {
            Ending::Cut => report.truncate("the capture is cut short"),
            Ending::Closed => {}
            _ => return Ok(None),
        }
        Ok(Some(Self::new(file, shelf, report)))
    }

    fn converted(read: impl FnOnce(&mut dyn Sink) -> Result<ReadReport>) -> Result<Self> {
        let (file, mut shelf) = (tempfile::tempfile().context(NO_SCRATCH)?, Shelf::default());
        let mut writer = Writer::new(BufWriter::new(&file)).context(NO_SCRATCH)?;
        let report = read(&mut writer)?;
        writer.finish().context(NO_SCRATCH)?;
        shelf.update(&file)?;
        Ok(Self::new(file, shelf, report))
    }

    /// Adds an event to a growing store. It can be read after the next [`Self::flush`].
    pub fn push(&self, event: &Event) {
        let Some(mut encoder) = self.growing.as_ref().map(lock) else { return };
        if encoder.is_due(event.time, Micros::SECOND) {
            self.end_block(&mut encoder);
        }
        if let Err(error) = encoder.push(event) {
            self.warn(error.to_string());
        }
    }

    pub fn flush(&self) {
        if let Some(encoder) = &self.growing {
            self.end_block(&mut lock(encoder));
        }
    }

    /// Marks what was missed up to `until`. The events after it are a stream of their own.
    pub fn resume(&self, until: Micros) {
        let Some(mut encoder) = self.growing.as_ref().map(lock) else { return };
        self.end_block(&mut encoder);
        *encoder = Encoder::default();
        if let Some((_, since)) = self.extent() {
            let mut bytes = Vec::new();
            Encoder::missing(&mut bytes, Gap { since, records: None }, until.max(since));
            self.keep(Ok(bytes));
        }
    }

    fn end_block(&self, encoder: &mut Encoder) {
        if encoder.events() > 0 {
            let mut bytes = Vec::new();
            self.keep(encoder.end_block(&mut bytes).map(|()| bytes));
        }
    }

    fn keep(&self, bytes: io::Result<Vec<u8>>) {
        if let Err(error) = bytes.and_then(|bytes| self.append(bytes)) {
            self.warn(format!("cannot keep what the game sent: {error}"));
        }
    }

    fn append(&self, mut bytes: Vec<u8>) -> io::Result<()> {
        Encoder::closing(&mut bytes);
        let (mut shelf, mut file) = (lock(&self.shelf), lock(&self.file));
        // This writes over the last closing, and over what a full disk left of a block.
        file.seek(SeekFrom::Start(shelf.listed_bytes()))?;
        file.write_all(&bytes)?;
        shelf.update(&file).map(drop)
    }

    pub fn is_growing(&self) -> bool {
        self.growing.is_some()
    }

    /// Whether a packet has been met that carries messages, whose trees lie in other blocks.
    pub fn has_messages(&self) -> bool {
        self.has_messages.load(Relaxed)
    }

    pub fn note_messages(&self) {
        self.has_messages.store(true, Relaxed);
    }

    pub fn report(&self) -> ReadReport {
        lock(&self.report).clone()
    }

    pub fn warn(&self, warning: String) {
        let mut report = lock(&self.report);
        if !report.warnings.contains(&warning) {
            report.warn(warning);
        }
    }

    /// Do not hold this while reading.
    pub fn shelf(&self) -> MutexGuard<'_, Shelf> {
        lock(&self.shelf)
    }

    pub fn block_count(&self) -> usize {
        self.shelf().blocks().len()
    }

    fn block(&self, number: usize) -> Option<Block> {
        self.shelf().blocks().get(number).cloned()
    }

    pub fn extent(&self) -> Option<(Micros, Micros)> {
        self.shelf().extent()
    }

    pub fn blocks_between(&self, from: Micros, to: Micros) -> Range<usize> {
        self.shelf().between(from, to)
    }

    pub fn events_in(&self, blocks: Range<usize>) -> u64 {
        self.shelf().events_in(blocks)
    }

    /// Gives `sink` the events of `blocks`, as a stream of their own.
    pub fn replay(&self, blocks: Range<usize>, sink: &mut dyn Sink) -> Result<()> {
        let mut reader = BlockReader::default();
        blocks.into_iter().try_for_each(|number| self.read_block(&mut reader, number, sink))
    }

    pub fn read_block(
        &self,
        reader: &mut BlockReader,
        number: usize,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let block = self.block(number).context("the recording has no such block")?;
        let packed = self.bytes(block.place.clone()).context("cannot read the file again")?;
        if let Some(warning) = reader.read(&block, &packed, sink)? {
            self.warn(warning);
        }
        Ok(())
    }

    /// The recording so far as the bytes of a capture, a piece at a time.
    pub fn copy(self: Arc<Self>) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        self.flush();
        let (end, mut closing) = (self.shelf().listed_bytes(), Vec::new());
        if !self.report().truncated {
            Encoder::closing(&mut closing);
        }
        let piece = move |start: u64| self.bytes(start..end.min(start + COPIED_AT_ONCE));
        (0..end).step_by(COPIED_AT_ONCE as usize).map(piece).chain([Ok(closing)])
    }

    fn bytes(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

//! Sums a capture's ledger on every core.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};
use tickscope_analysis::Selection;
use tickscope_analysis::ledger::{Ledger, Stretch};
use tickscope_capture::random_access::{Block, BlockReader, Contents, Ending};
use tickscope_model::ReadReport;

use super::progress::Meter;
use super::{Input, name_of, warn_of};

/// About how much is unpacked for each stretch.
const STRETCH_BYTES: usize = 512 << 10;
/// The recorder makes no block so large, and the messages of one would take much memory.
const HUGE_BLOCK_BYTES: usize = 4 << 20;

impl Input {
    /// As [`Self::read`], and on every core where the file allows it.
    pub fn read_ledger(&self, path: &Path, ledger: &mut Ledger) -> Result<ReadReport> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let wants_all = self.selection() == Selection::default();
        let Some(contents) = (cores > 1 && wants_all).then(|| whole_capture(path)).flatten() else {
            return self.read(path, ledger);
        };
        let report = sum(path, &contents, cores, ledger);
        let report = report.with_context(|| name_of(path))?;
        warn_of(path, &report.warnings);
        Ok(report)
    }
}

/// Whatever else the file is, or is wrong with it, is left to the reader of streams.
fn whole_capture(path: &Path) -> Option<Contents> {
    // A pipe must not even be opened: its writer would take that for the reader.
    let file = (path != Path::new("-") && path.is_file()).then(|| File::open(path))?.ok()?;
    let mut contents = Contents::default();
    let is_whole = contents.update(file).ok()? == Ending::Closed;
    let is_huge = |block: &Block| block.unpacked_bytes() > HUGE_BLOCK_BYTES;
    (is_whole && !contents.blocks().iter().any(is_huge)).then_some(contents)
}

fn runs(blocks: &[Block]) -> Vec<&[Block]> {
    let mut bytes = 0;
    let ends_a_run = |block: &Block| {
        bytes = if bytes >= STRETCH_BYTES { 0 } else { bytes } + block.unpacked_bytes();
        bytes >= STRETCH_BYTES
    };
    blocks.split_inclusive(ends_a_run).collect()
}

fn sum(path: &Path, contents: &Contents, cores: usize, ledger: &mut Ledger) -> Result<ReadReport> {
    let runs = &runs(contents.blocks());
    let (mut report, mut meter) =
        (ReadReport::default(), Meter::new(Some(contents.listed_bytes())));
    thread::scope(|threads| {
        let mut workers = Vec::new();
        for first in 0..cores.min(runs.len()) {
            let (mut file, (done, worker)) = (File::open(path)?, mpsc::sync_channel(2));
            thread::Builder::new().spawn_scoped(threads, move || {
                let mut own = runs[first..].iter().step_by(cores);
                own.try_for_each(|run| done.send(read(&mut file, run)).ok())
            })?;
            workers.push(worker);
        }
        for (run, worker) in runs.iter().zip(workers.iter().cycle()) {
            let (stretch, warnings) = worker.recv()??;
            ledger.append(stretch);
            warnings.into_iter().for_each(|warning| report.warn(warning));
            meter.show(run[0].place.start);
        }
        Ok(report)
    })
}

fn read(file: &mut File, run: &[Block]) -> Result<(Stretch, Vec<String>)> {
    let mut stretch = Stretch::default();
    let (mut reader, mut packed, mut warnings) = (BlockReader::default(), Vec::new(), Vec::new());
    for block in run {
        packed.resize((block.place.end - block.place.start) as usize, 0);
        file.seek(SeekFrom::Start(block.place.start))?;
        file.read_exact(&mut packed)?;
        warnings.extend(reader.read(block, &packed, &mut stretch)?);
    }
    Ok((stretch, warnings))
}

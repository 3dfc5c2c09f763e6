//! The flags that choose a part of a recording, and the reading of that part with a progress bar.

mod ends;
mod game_only;
mod import_flags;
mod progress;
mod replay;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use game_only::GameOnly;
use import_flags::ImportFlags;
pub use progress::meter;
use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::{Select, Selection};
use tickscope_model::{Micros, ReadReport, Sink, units};
use tickscope_source::{Error, Source, Store};

use crate::output;

/// The flags of every command that reads a recording.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Only this connection, by its name, its number or its peer's address
    #[arg(long, value_name = "NAME")]
    pub connection: Option<String>,
    /// Only from this time on
    #[arg(long, value_name = "SECONDS", value_parser = units::moment)]
    pub from: Option<Micros>,
    /// Only up to this time
    #[arg(long, value_name = "SECONDS", value_parser = units::moment)]
    pub to: Option<Micros>,
    #[command(flatten)]
    import: ImportFlags,
    #[arg(skip)]
    keeps_background: bool,
}

impl Input {
    /// For a command that lists or copies all there is: keeps a capture's video streams and downloads.
    pub fn with_background(self) -> Self {
        Self { keeps_background: true, ..self }
    }

    /// The part of a recording that the flags choose.
    pub fn selection(&self) -> Selection {
        Selection::default()
            .with_connection(self.connection.clone())
            .with_from(self.from)
            .with_to(self.to)
    }

    /// Streams the chosen part of `source` into `sink`, with a progress bar, and prints its warnings.
    /// An error names the file.
    pub fn read(&self, source: &Source, sink: &mut dyn Sink) -> Result<ReadReport> {
        let report = self.read_quietly(source, sink)?;
        warn_of(source, &report.warnings);
        Ok(report)
    }

    /// As [`Self::read`], and leaves the warnings to the caller.
    pub fn read_quietly(&self, source: &Source, sink: &mut dyn Sink) -> Result<ReadReport> {
        if let (Some(from), Some(to)) = (self.from, self.to)
            && from > to
        {
            bail!("--from is later than --to");
        }
        let source = source.clone().with_options(self.import.options());
        let read = |sink: &mut dyn Sink| source.read_with(&mut meter(), sink);
        self.select(read, sink).with_context(|| source.to_string())
    }

    /// As [`Self::read`], and on every core where the file allows it.
    pub fn read_ledger(&self, source: &Source, ledger: &mut Ledger) -> Result<ReadReport> {
        let Some(store) = self.whole_capture(source).filter(Store::suits_parallel_reading) else {
            return self.read(source, ledger);
        };
        let read = store.read_in_parallel(&mut meter(), |stretch| ledger.append(stretch));
        read.with_context(|| source.to_string())?;
        warn_of(source, &store.report().warnings);
        Ok(store.report())
    }

    /// Streams the chosen part of what `bytes` holds into `sink`.
    pub fn read_stream(&self, bytes: impl Read, sink: &mut dyn Sink) -> Result<ReadReport> {
        self.select(|sink| tickscope_source::read(bytes, &self.import.options(), sink), sink)
    }

    /// The chosen part of `source` as a capture, which is a temporary one unless the file will do.
    /// Prints its warnings.
    pub fn store(&self, source: &Source) -> Result<Store> {
        let store = match self.whole_capture(source) {
            Some(store) => store,
            None => Store::converted(|sink| self.read_quietly(source, sink))?,
        };
        warn_of(source, &store.report().warnings);
        Ok(store)
    }

    fn whole_capture(&self, source: &Source) -> Option<Store> {
        (self.selection() == Selection::default()).then(|| Store::of_capture(source))?
    }

    /// Gives `sink` the chosen part of what `read` gives.
    fn select(
        &self,
        read: impl FnOnce(&mut dyn Sink) -> Result<ReadReport, Error>,
        sink: &mut dyn Sink,
    ) -> Result<ReadReport> {
        let mut select = Select::new(self.selection(), sink);
        let mut report = if self.keeps_background || self.connection.is_some() {
            read(&mut select)?
        } else {
            let mut game = GameOnly::new(&mut select);
            let mut report = read(&mut game)?;
            report.warnings.extend(game.warning());
            report
        };
        if let Some(complaint) = select.no_match() {
            bail!(complaint);
        }
        for warning in select.empty_range().into_iter().chain(select.impossible_samples()) {
            report.warn(warning);
        }
        Ok(report)
    }
}

/// The one recording that `files` hold.
pub fn one(files: &[PathBuf]) -> Result<Source> {
    match &Source::gather(files)[..] {
        [source] => Ok(source.clone()),
        all => bail!("this command takes one recording, and was given {}", all.len()),
    }
}

/// The recording that `files` hold, and that of its other end if they hold two.
pub fn ends(files: &[PathBuf]) -> Result<(Source, Option<Source>)> {
    match &Source::gather(files)[..] {
        [source] => Ok((source.clone(), None)),
        [source, other_end] => Ok((source.clone(), Some(other_end.clone()))),
        all => bail!("this command takes one recording or two ends, and was given {}", all.len()),
    }
}

/// Prints the warnings of `source`, each under its name.
pub fn warn_of(source: &Source, warnings: &[String]) {
    for warning in warnings {
        output::warn(format_args!("{source}: {warning}"));
    }
}

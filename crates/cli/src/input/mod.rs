//! Reads any supported file into a sink.

mod ends;
mod import_flags;
mod panics;
mod parallel;
mod progress;
mod replay;
mod unpack;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use import_flags::ImportFlags;
pub use panics::guarded;
use progress::Progress;
use tickscope_analysis::{Select, Selection};
use tickscope_import::Format;
use tickscope_model::{Micros, ReadReport, Sink};
use unpack::Unpacked;

use crate::output;

/// The flags of every command that reads a recording.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Only this connection, by its name, its number or its peer's address
    #[arg(long, value_name = "NAME")]
    pub connection: Option<String>,
    /// Only from this time on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub from: Option<Micros>,
    /// Only up to this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub to: Option<Micros>,
    #[command(flatten)]
    import: ImportFlags,
}

/// Parses a time in a recording: seconds, or as the debugger's axis shows it.
pub fn seconds(text: &str) -> Result<Micros, String> {
    let time = to_seconds(text.trim()).filter(|it| it.is_finite()).map(Micros::from_secs_f64);
    time.ok_or_else(|| "expected seconds, such as 12.5, or a time such as 5:00".to_owned())
}

fn to_seconds(text: &str) -> Option<f64> {
    let whole = |text: &str| text.parse::<u32>().ok().map(f64::from);
    let sixtieths = |text: &str| text.parse::<f64>().ok().filter(|it| (0.0..60.0).contains(it));
    match text.split(':').collect::<Vec<_>>()[..] {
        [seconds] => seconds.trim_end_matches('s').parse().ok(),
        [minutes, seconds] => Some(whole(minutes)? * 60.0 + sixtieths(seconds)?),
        [hours, minutes, seconds] => {
            Some((whole(hours)? * 60.0 + sixtieths(minutes)?) * 60.0 + sixtieths(seconds)?)
        }
        _ => None,
    }
}

impl Input {
    /// The part of a recording that the flags choose.
    pub fn selection(&self) -> Selection {
        Selection::default()
            .with_connection(self.connection.clone())
            .with_from(self.from)
            .with_to(self.to)
    }

    /// Streams the chosen part of the file at `path` into `sink`, with a progress bar, and prints
    /// its warnings. An error names the file.
    pub fn read(&self, path: &Path, sink: &mut dyn Sink) -> Result<ReadReport> {
        let report = self.read_quietly(path, sink)?;
        warn_of(path, &report.warnings);
        Ok(report)
    }

    /// As [`Self::read`], and leaves the warnings to the caller.
    pub fn read_quietly(&self, path: &Path, sink: &mut dyn Sink) -> Result<ReadReport> {
        if let (Some(from), Some(to)) = (self.from, self.to)
            && from > to
        {
            bail!("--from is later than --to");
        }
        let read = |file: Progress| self.read_stream(file, sink);
        open(path).and_then(read).with_context(|| name_of(path))
    }

    /// Streams the chosen part of what `bytes` holds into `sink`.
    pub fn read_stream(&self, bytes: impl Read, sink: &mut dyn Sink) -> Result<ReadReport> {
        let mut file = Unpacked::new(bytes)?;
        let sink = &mut Select::new(self.selection(), sink);
        let report = if tickscope_capture::is_capture(file.head()) {
            tickscope_capture::read(&mut file, sink).map_err(Into::into)
        } else if let Some(format) = Format::detect(file.head()) {
            let options = self.import.options();
            panics::quietly(|| tickscope_import::read(format, &mut file, &options, sink))
                .map_err(Into::into)
        } else {
            Err(anyhow!(file.why_unknown()))
        };
        // The reader saw only that the content ended.
        file.check_limits()?;
        let mut report = report?;
        if let Some(fault) = file.fault() {
            report.truncate(fault);
        }
        if let Some(complaint) = sink.no_match() {
            bail!(complaint);
        }
        if let Some(warning) = sink.empty_range() {
            report.warn(warning);
        }
        Ok(report)
    }
}

/// Prints the warnings of the file at `path`, each under its name.
pub fn warn_of(path: &Path, warnings: &[String]) {
    for warning in warnings {
        output::warn(format_args!("{}: {warning}", name_of(path)));
    }
}

/// What to call the file at `path` in a message.
pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// The bytes of the file at `path`. An error does not name it.
pub fn open(path: &Path) -> Result<Progress> {
    if path == Path::new("-") {
        if io::stdin().is_terminal() {
            bail!("it is a terminal: pipe a recording in, or name a file");
        }
        return Ok(Progress::new(io::stdin(), None));
    }
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!("no such file"),
        other => other?,
    };
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        bail!("this is a folder: name a file in it");
    }
    Ok(Progress::new(file, metadata.is_file().then_some(metadata.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_seconds_or_has_minutes_and_hours() {
        let read = |text| seconds(text).ok().map(Micros::as_secs_f64);
        let good = ["12.5s", "-2", "5:00", "0:07.5", "1:02:03"].map(read);
        assert_eq!(good, [12.5, -2.0, 300.0, 7.5, 3723.0].map(Some));
        assert_eq!(["5:", "5:60", "-1:30", "1:-5", "1:2:3:4", "inf"].map(read), [None; 6]);
    }
}

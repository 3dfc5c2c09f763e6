//! Results go to standard output or to whole files; all else goes to standard error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tickscope_model::text::printable;

const STDOUT: &str = "to standard output";

static ON_SCREEN: AtomicBool = AtomicBool::new(false);

/// Whether results are going to the terminal, where a progress bar would tear them.
pub fn has_begun() -> bool {
    ON_SCREEN.load(Relaxed)
}

/// Standard output, buffered. Flush it, to hear of an error. Unlike `println!`, writing to it does
/// not panic on a closed pipe.
pub fn stdout() -> BufWriter<impl Write> {
    ON_SCREEN.store(io::stdout().is_terminal(), Relaxed);
    BufWriter::new(Named { out: io::stdout().lock(), name: STDOUT.to_owned() })
}

/// A writer whose errors say what could not be written.
struct Named<W> {
    out: W,
    /// What follows `cannot write`.
    name: String,
}

impl<W> Named<W> {
    fn blame(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl<W: Write> Write for Named<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).map_err(|error| self.blame(&error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.blame(&error))
    }
}

/// Prints `value` as JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Prints one line of warning.
pub fn warn(warning: impl Display) {
    complain("warning", &warning.to_string());
}

/// Prints an error with its causes, on one line.
pub fn error(error: &anyhow::Error) {
    complain("error", &format!("{error:#}"));
}

fn complain(kind: &str, text: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(text));
}

/// Has `write` fill the file at `path`, which appears whole or not at all, and is never one of
/// `inputs`. `-` is standard output. An error in writing names the file.
pub fn write_file<T>(
    path: &Path,
    inputs: &[PathBuf],
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let failed = || format!("cannot write {}", path.display());
    if path == Path::new("-") {
        return fill(io::stdout(), STDOUT, write);
    }
    // Through a link, its target is what is replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if inputs.iter().any(|input| behind(input).as_ref() == Some(&target)) {
        bail!("{} is the input: write to another file", path.display());
    }
    if fs::metadata(&target).is_ok_and(|existing| !existing.is_file()) {
        // A pipe or a device is written to, not replaced.
        return fill(File::create(&target).with_context(failed)?, path.display(), write);
    }
    let folder = target.parent().filter(|folder| *folder != Path::new(""));
    let make = || {
        let folder = folder.unwrap_or(Path::new("."));
        tempfile::Builder::new().prefix(".tickscope-").make_in(folder, |it| File::create_new(it))
    };
    let (_pending, draft) = crate::interrupt::draft(make)
        // The draft's name would only confuse.
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(failed)?;
    let result = fill(draft.as_file(), path.display(), write)?;
    draft.persist(&target).map_err(|error| error.error).with_context(failed)?;
    Ok(result)
}

/// The file that `input` reads. Standard input may be redirected from one, and Linux says which.
fn behind(input: &Path) -> Option<PathBuf> {
    let path = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    fs::canonicalize(path).ok()
}

fn fill<T>(
    out: impl Write + Send,
    name: impl Display,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let mut out = BufWriter::new(Named { out, name: name.to_string() });
    let result = write(&mut out)?;
    out.flush()?;
    Ok(result)
}

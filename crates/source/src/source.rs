use std::fmt;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use tickscope_import::Options;
use tickscope_model::{ReadReport, Sink};

use crate::error::{Error, Result};
use crate::unpack::Unpacked;
use crate::{ring, stream};

/// Hears how many bytes have been read, and of how many if that is known.
pub(crate) type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>);

/// Where one recording lies. It prints as the name to use in a message.
#[derive(Clone, Debug)]
pub struct Source {
    /// The files of the recording, of which there is at least one.
    paths: Vec<PathBuf>,
    options: Options,
}

impl Source {
    /// The recording in the file at `path`. `-` is standard input. Nothing is opened yet.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { paths: vec![path.as_ref().to_owned()], options: Options::default() }
    }

    /// The recordings in the files at `paths`, in the order in which they are first named. Packet
    /// captures that follow each other in time, such as the files of a ring, are one recording.
    pub fn gather(paths: &[impl AsRef<Path>]) -> Vec<Self> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let source = |paths| Self { paths, options: Options::default() };
        ring::gather(&paths).into_iter().map(source).collect()
    }

    /// Tells the importers what the file does not say, such as which end of a pcap is the server.
    #[must_use]
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Gives `sink` every event, in one pass and in bounded memory.
    ///
    /// A file that is cut short gives what it holds, and the report says so. After an error the sink
    /// may have had some events, which should be thrown away.
    pub fn read(&self, sink: &mut dyn Sink) -> Result<ReadReport> {
        self.read_with(&mut |_, _| {}, sink)
    }
}

/// What the program needs besides.
#[doc(hidden)]
impl Source {
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn is_standard_input(&self) -> bool {
        self.paths[0] == Path::new("-")
    }

    /// Whether it lies in ordinary files. A pipe can be read only once, and must not even be opened
    /// to be looked at, since its writer would take that for its reader.
    pub fn can_be_reread(&self) -> bool {
        !self.is_standard_input() && self.paths.iter().all(|path| path.is_file())
    }

    /// Whether to write over it could destroy a recording. A file that cannot be read could be one.
    pub fn may_be_recording(&self) -> bool {
        let look = || Unpacked::new(File::open(&self.paths[0])?);
        self.can_be_reread() && look().ok().is_none_or(|content| content.may_be_recording())
    }

    pub fn read_with(&self, progress: Progress<'_>, sink: &mut dyn Sink) -> Result<ReadReport> {
        match self.paths.len() {
            1 => stream::read(self.bytes(progress)?, &self.options, sink),
            _ => ring::read(&self.paths, &self.options, progress, sink),
        }
    }

    /// The bytes of its first file, as they are stored.
    pub fn bytes<'a>(&self, progress: Progress<'a>) -> Result<impl Read + use<'a>> {
        let refuse = |why: &str| Err(Error::NotARecording(why.to_owned()));
        if self.is_standard_input() {
            if io::stdin().is_terminal() {
                return refuse("it is a terminal: pipe a recording in, or name a file");
            }
            return Ok(Metered {
                file: Box::new(io::stdin()),
                position: 0,
                length: None,
                progress,
            });
        }
        let file = match File::open(&self.paths[0]) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NotFound),
            other => other?,
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return refuse("this is a folder: name a file in it");
        }
        let length = metadata.is_file().then_some(metadata.len());
        Ok(Metered { file: Box::new(file), position: 0, length, progress })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_standard_input() {
            true => f.write_str("standard input"),
            false if self.paths.len() > 1 => {
                write!(f, "{} and {} more", self.paths[0].display(), self.paths.len() - 1)
            }
            false => self.paths[0].display().fmt(f),
        }
    }
}

/// A file that reports how far it has been read.
struct Metered<'a> {
    file: Box<dyn Read>,
    position: u64,
    length: Option<u64>,
    progress: Progress<'a>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        (self.progress)(self.position, self.length);
        Ok(count)
    }
}

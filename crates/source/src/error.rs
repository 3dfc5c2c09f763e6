use std::io;

use tickscope_capture::ReadError;
use tickscope_import::ImportError;

/// Why a recording could not be read. Each prints as one line, which does not name the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing is at the path.
    #[error("no such file")]
    NotFound,
    /// The content is in no known format, or the path leads to no content. The text says what it is.
    #[error("{0}")]
    NotARecording(String),
    /// The selection names a connection that the recording lacks. The text lists those that it has.
    #[error("{0}")]
    NoSuchConnection(String),
    /// Reading it would cost more than a limit allows. The text names the limit.
    #[error("{0}")]
    OverLimit(String),
    /// It is a capture, and could not be read.
    #[error(transparent)]
    Capture(#[from] ReadError),
    /// It is in another known format, and could not be read.
    #[error(transparent)]
    Import(#[from] ImportError),
    /// The file or its device failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There was no room for a converted copy.
    #[error("cannot write a temporary file: {0}")]
    TemporaryFile(io::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

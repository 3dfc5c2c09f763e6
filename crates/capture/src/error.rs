use std::{fmt, io};

use crate::FORMAT_VERSION;

/// Why a capture could not be read. Damage and truncation are no errors: they cost only their block.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadError {
    /// The input does not begin as a capture does.
    NotACapture,
    /// The input ends inside the capture's header.
    CutInHeader,
    /// The capture is of a later format.
    NewerFormat(u8),
    /// A block goes past a limit.
    OverLimit {
        /// Where the block starts.
        offset: u64,
        /// The limit, in words.
        limit: &'static str,
    },
    /// Reading failed.
    Io(io::Error),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotACapture => f.write_str("not a tickscope capture, or its header is damaged"),
            Self::CutInHeader => f.write_str("the capture is cut short inside its header"),
            Self::NewerFormat(version) => write!(
                f,
                "the capture is of format {version}, and this tickscope reads up to {FORMAT_VERSION}: upgrade it"
            ),
            Self::OverLimit { offset, limit } => {
                write!(f, "the block at byte {offset} goes past the limit of {limit}")
            }
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ReadError {}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// What is wrong with a block or an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Malformed(&'static str),
    OverLimit(&'static str),
}

impl Fault {
    pub const CHECKSUM: Self = Self::Malformed("it fails its checksum");
    pub const BLOCK_SIZE: Self = Self::OverLimit("64 MiB in a block");
    pub const PACKET_SIZE: Self = Self::OverLimit("16 MiB in a packet");
    pub const SPAN_DEPTH: Self = Self::OverLimit("64 levels of spans");
    pub const SPAN_COUNT: Self = Self::OverLimit("1,048,576 spans in a packet");
    pub const VALUE_COUNT: Self = Self::OverLimit("4,194,304 series of values in a block");
    pub const LABEL_SIZE: Self = Self::OverLimit("256 bytes in a label");
    pub const LABEL_COUNT: Self = Self::OverLimit("65,535 labels");
    pub const CONNECTION_COUNT: Self = Self::OverLimit("65,536 connections open at once");
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let message = match fault {
            Fault::Malformed(what) => format!("an event cannot be stored: {what}"),
            Fault::OverLimit(limit) => format!("an event goes past the limit of {limit}"),
        };
        Self::new(io::ErrorKind::InvalidData, message)
    }
}

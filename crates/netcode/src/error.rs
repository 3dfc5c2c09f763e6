use std::fmt;

use tickscope::model::text::printable;

use crate::wire::WireError;

/// Why a datagram was refused. It has changed nothing, and the connection goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReceiveError {
    /// Its bits do not parse.
    Malformed(WireError),
    /// It parses, but says something that cannot be.
    Invalid(&'static str),
    /// It belongs to no open connection. That is normal just before and after one.
    NoConnection,
    /// The game has left too many messages unread.
    InboxFull,
}

impl From<WireError> for ReceiveError {
    fn from(error: WireError) -> Self {
        Self::Malformed(error)
    }
}

impl fmt::Display for ReceiveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(error) => write!(f, "malformed packet: {error}"),
            Self::Invalid(what) => write!(f, "invalid packet: {what}"),
            Self::NoConnection => f.write_str("the packet belongs to no open connection"),
            Self::InboxFull => f.write_str("too many messages are unread"),
        }
    }
}

impl std::error::Error for ReceiveError {}

/// Why a message was not queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendError {
    /// One of its fields is out of its range, or too long.
    Unwritable(WireError),
    /// It is larger than [`MAX_MESSAGE_BYTES`](crate::MAX_MESSAGE_BYTES).
    #[non_exhaustive]
    TooLarge {
        /// Its size, in bytes.
        bytes: usize,
    },
    /// Too many messages are waiting to be sent or acknowledged.
    QueueFull,
    /// The connection is not open.
    NoConnection,
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unwritable(error) => write!(f, "the message cannot be written: {error}"),
            Self::TooLarge { bytes } => write!(
                f,
                "a message of {bytes} bytes is over the limit of {}",
                crate::MAX_MESSAGE_BYTES
            ),
            Self::QueueFull => f.write_str("the queue of messages is full"),
            Self::NoConnection => f.write_str("the connection is not open"),
        }
    }
}

impl std::error::Error for SendError {}

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disconnect {
    /// Nothing came for `net_timeout`.
    TimedOut,
    /// The other end ended or refused it, for this reason.
    ByPeer(String),
    /// This end ended it, for this reason.
    Local(String),
}

impl fmt::Display for Disconnect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("timed out"),
            Self::ByPeer(reason) => write!(f, "closed by the peer: {}", printable(reason)),
            Self::Local(reason) => f.write_str(&printable(reason)),
        }
    }
}

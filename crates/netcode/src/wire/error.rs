use std::fmt;

/// Why something could not be written or read. Each `at` is a position in bits.
///
/// A hand-written [`Wire`](super::Wire) may give any of these but `BufferFull`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WireError {
    /// The bytes end before the message does.
    Truncated {
        /// Where the value that is cut short begins.
        at: u32,
    },
    /// A number is outside its range.
    OutOfRange {
        /// Where.
        at: u32,
    },
    /// A text or a list is longer than its limit.
    TooLong {
        /// Where.
        at: u32,
        /// The limit.
        max: u32,
    },
    /// A text is not UTF-8.
    NotText {
        /// Where.
        at: u32,
    },
    /// Padding is not zero, or bytes follow the end.
    Excess {
        /// Where.
        at: u32,
    },
    /// What was written does not fit in the buffer.
    #[non_exhaustive]
    BufferFull {
        /// The bytes that it needs.
        needed: usize,
    },
}

impl fmt::Display for WireError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated { at } => write!(f, "the value at bit {at} is cut short"),
            Self::OutOfRange { at } => write!(f, "the number at bit {at} is out of its range"),
            Self::TooLong { at, max } => write!(f, "the length at bit {at} is over {max}"),
            Self::NotText { at } => write!(f, "the text at bit {at} is not UTF-8"),
            Self::Excess { at } => write!(f, "unexpected data at bit {at}"),
            Self::BufferFull { needed } => write!(f, "the buffer is smaller than {needed} bytes"),
        }
    }
}

impl std::error::Error for WireError {}

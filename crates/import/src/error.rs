use tickscope_model::LabelsFull;
pub(crate) use tickscope_model::panics::caught;
use tickscope_model::text::printable;

use crate::Format;

/// Why a file gave nothing. Each prints as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The input failed.
    #[error("cannot read: {}", printable(&.0.to_string()))]
    Io(std::io::Error),
    /// The file is of another format altogether.
    #[error("not a {0}")]
    WrongFormat(Format),
    /// The file ends before its header does.
    #[error("this {format} is cut inside its header, after {bytes} B")]
    CutInHeader {
        /// The format that it starts like.
        format: Format,
        /// The file's length.
        bytes: u64,
    },
    /// The file is sound, but of a kind that cannot be read. The text says what it is.
    #[error("{}", printable(.0))]
    Unsupported(String),
    /// The file stops making sense before anything of use.
    #[error("this {format} is damaged at byte {offset}: {}", printable(.cause))]
    Damaged {
        /// Its format.
        format: Format,
        /// Where the record that makes no sense begins.
        offset: u64,
        /// What is wrong there.
        cause: String,
    },
    /// A line of a text file is wrong.
    #[error("line {line}: {}", printable(.cause))]
    BadLine {
        /// Its number, from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },
    /// The file names too many things.
    #[error(transparent)]
    Labels(#[from] LabelsFull),
    /// The format's cargo feature is off.
    #[error("this build cannot read a {0}: it lacks the feature `{feature}`", feature = .0.name())]
    NotBuilt(Format),
}

/// Runs a dependency's parser on the record at `offset`, and turns its panic into an error.
///
/// Keep the sink out of `parse`, so that the file is not blamed for the sink's bugs.
#[inline]
pub(crate) fn guarded<T>(
    format: Format,
    offset: u64,
    parse: impl FnOnce() -> T,
) -> Result<T, ImportError> {
    caught(parse).map_err(|cause| ImportError::Damaged { format, offset, cause })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parsers_panic_is_an_error_of_one_line() {
        let error = guarded(Format::SourceDemo, 12, || panic!("left\nright {}", 1)).unwrap_err();
        assert_eq!(
            error.to_string(),
            r"this Source demo is damaged at byte 12: its parser gave up (left\nright 1)"
        );
    }
}

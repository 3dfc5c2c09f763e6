#[cfg(feature = "bincode1")]
pub(crate) mod bincode1;
#[cfg(feature = "bincode2")]
pub(crate) mod bincode2;
#[cfg(feature = "postcard")]
pub(crate) mod postcard;

use std::cell::Cell;
use std::io;

use serde::{Deserialize, Serialize};

/// A serde format that writes each value when it meets it, and never goes back.
///
/// Sizes are exact for any such format. They are wrong for one that buffers, reorders or
/// compresses. Any method that a later release adds will have a default.
pub trait Format: Copy {
    /// Why a value could not be written.
    type EncodeError;
    /// Why bytes could not be read.
    type DecodeError;

    /// Writes `value`, with no buffer between the serialiser and `output`.
    fn encode<T: Serialize + ?Sized>(
        self,
        value: &T,
        output: Output<'_>,
    ) -> Result<(), Self::EncodeError>;

    /// Reads a value from the start of `bytes`.
    fn decode<'de, T: Deserialize<'de>>(self, bytes: &'de [u8]) -> Result<T, Self::DecodeError>;
}

/// Where a [`Format`] writes. It tells the codec how far the format has come.
#[derive(Debug)]
pub struct Output<'a> {
    pub(crate) bytes: &'a mut Vec<u8>,
    pub(crate) length: &'a Cell<usize>,
}

impl Output<'_> {
    /// Appends `bytes`.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.length.set(self.bytes.len());
    }
}

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.extend(bytes);
        Ok(bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.extend(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

use bincode2::config::Config;
use bincode2::error::{DecodeError, EncodeError};
use serde::{Deserialize, Serialize};

use crate::{Format, Output};

/// The format of bincode 2's `serde` module.
#[derive(Clone, Copy, Debug)]
pub struct Bincode2<C>(C);

impl<C> Bincode2<C> {
    /// The format with this configuration, such as `bincode::config::standard()`.
    pub const fn new(config: C) -> Self {
        Self(config)
    }
}

impl<C: Config> Format for Bincode2<C> {
    type EncodeError = EncodeError;
    type DecodeError = DecodeError;

    fn encode<T: Serialize + ?Sized>(
        self,
        value: &T,
        mut output: Output<'_>,
    ) -> Result<(), EncodeError> {
        bincode2::serde::encode_into_std_write(value, &mut output, self.0).map(drop)
    }

    fn decode<'de, T: Deserialize<'de>>(self, bytes: &'de [u8]) -> Result<T, DecodeError> {
        bincode2::serde::borrow_decode_from_slice(bytes, self.0).map(|(value, _)| value)
    }
}

use bincode1::{DefaultOptions, Options};
use serde::{Deserialize, Serialize};

use crate::{Format, Output};

/// The format of bincode 1.
#[derive(Clone, Copy, Debug)]
pub struct Bincode1<O>(O);

impl<O> Bincode1<O> {
    /// The format with these options, such as `bincode::options()`.
    pub const fn new(options: O) -> Self {
        Self(options)
    }
}

impl Bincode1<DefaultOptions> {
    /// The format of `bincode::serialize` and `bincode::deserialize`. Its integers have a fixed
    /// width, unlike those of `bincode::options()`.
    pub fn fixed() -> Bincode1<impl Options + Copy> {
        Bincode1(DefaultOptions::new().with_fixint_encoding().allow_trailing_bytes())
    }
}

impl<O: Options + Copy> Format for Bincode1<O> {
    type EncodeError = bincode1::Error;
    type DecodeError = bincode1::Error;

    fn encode<T: Serialize + ?Sized>(self, value: &T, output: Output<'_>) -> bincode1::Result<()> {
        self.0.serialize_into(output, value)
    }

    fn decode<'de, T: Deserialize<'de>>(self, bytes: &'de [u8]) -> bincode1::Result<T> {
        self.0.deserialize(bytes)
    }
}

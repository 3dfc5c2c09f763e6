use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use crate::{Format, Output};

/// The format of `postcard::to_allocvec` and `postcard::from_bytes`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postcard;

impl Format for Postcard {
    type EncodeError = postcard::Error;
    type DecodeError = postcard::Error;

    fn encode<T: Serialize + ?Sized>(self, value: &T, output: Output<'_>) -> postcard::Result<()> {
        postcard::serialize_with_flavor(value, output)
    }

    fn decode<'de, T: Deserialize<'de>>(self, bytes: &'de [u8]) -> postcard::Result<T> {
        postcard::from_bytes(bytes)
    }
}

impl Flavor for Output<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.extend(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

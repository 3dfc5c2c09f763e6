use std::any::TypeId;

use bevy_replicon::postcard;
use serde::{Serialize, de::DeserializeOwned};
use tickscope::{Label, Marks};
use tickscope_serde::{Codec, Postcard};

use crate::wire::bits;

/// How to read one type out of postcard's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Fields {
    pub type_id: TypeId,
    pub type_name: &'static str,
    /// The length of the value with which the bytes begin.
    pub length: fn(&[u8]) -> Option<usize>,
    /// Marks bytes that are one value.
    pub mark: fn(&[u8], &Label, &mut Codec, &mut Marks),
}

impl Fields {
    pub fn of<T: Serialize + DeserializeOwned + 'static>() -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            type_name: std::any::type_name::<T>(),
            length: |bytes| {
                let (_, rest) = postcard::take_from_bytes::<T>(bytes).ok()?;
                Some(bytes.len() - rest.len())
            },
            mark: |bytes, label, codec, marks| match postcard::take_from_bytes::<T>(bytes) {
                Ok((value, [])) => codec.describe(Postcard, &value, label, bytes, marks),
                _ => marks.field(label, bits(bytes.len())),
            },
        }
    }
}

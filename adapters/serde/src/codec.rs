use std::cell::{Cell, RefCell};

use serde::{Deserialize, Serialize};
use tickscope::{Label, Marks};

use crate::names::Names;
use crate::serializer::{Root, Traced};
use crate::tracer::{Place, Tracer, bits};
use crate::{Format, Output};

/// Writes and reads serde values, and marks each of their fields.
///
/// Keep one and reuse it: it holds the labels. While `marks` records no spans, each method is the
/// format's own call and one branch.
#[derive(Debug, Default)]
pub struct Codec {
    names: Names,
    scratch: Vec<u8>,
}

impl Codec {
    /// A codec that has met no names yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes of `value`. Adds one span to `marks`, named after the type, with the fields in it.
    pub fn encode<F: Format, T: Serialize + ?Sized>(
        &mut self,
        format: F,
        value: &T,
        marks: &mut Marks,
    ) -> Result<Vec<u8>, F::EncodeError> {
        let mut bytes = Vec::new();
        self.encode_into(format, value, &mut bytes, marks).map(|()| bytes)
    }

    /// As [`Self::encode`], at the end of `bytes`. An error leaves `bytes` and `marks` as they were.
    pub fn encode_into<F: Format, T: Serialize + ?Sized>(
        &mut self,
        format: F,
        value: &T,
        bytes: &mut Vec<u8>,
        marks: &mut Marks,
    ) -> Result<(), F::EncodeError> {
        let start = bytes.len();
        let result = if marks.records_spans() {
            let root = self.names.of_type::<T>();
            trace(format, value, &root, bytes, marks, &mut self.names)
        } else {
            format.encode(value, Output { bytes, length: &Cell::new(start) })
        };
        result.inspect_err(|_| bytes.truncate(start))
    }

    /// The value in `bytes`, with the same spans as its sender made: see [`Self::describe`]. Bytes
    /// that cannot be read are one span, with no fields.
    pub fn decode<'de, F: Format, T: Deserialize<'de> + Serialize>(
        &mut self,
        format: F,
        bytes: &'de [u8],
        marks: &mut Marks,
    ) -> Result<T, F::DecodeError> {
        let result = format.decode(bytes);
        if marks.records_spans() {
            let root = self.names.of_type::<T>();
            match &result {
                Ok(value) => self.describe(format, value, &root, bytes, marks),
                Err(_) => marks.field(&root, bits(bytes.len())),
            }
        }
        result
    }

    /// Marks all of `bytes`, which something else has written or read as `value`, under `label`.
    ///
    /// The value is written once more to find its fields. If that does not give the size or the
    /// start of `bytes`, the span has no fields, since theirs would be a guess.
    pub fn describe<F: Format, T: Serialize + ?Sized>(
        &mut self,
        format: F,
        value: &T,
        label: &Label,
        bytes: &[u8],
        marks: &mut Marks,
    ) {
        if !marks.records_spans() {
            return;
        }
        let (again, start) = (&mut self.scratch, marks.checkpoint());
        again.clear();
        let written = trace(format, value, label, again, marks, &mut self.names).is_ok();
        // A hash map comes out in another order each time, so equal bytes are too much to ask.
        if written && (again.len() == bytes.len() || bytes.starts_with(again)) {
            marks.skip(bits(bytes.len() - again.len()));
        } else {
            marks.rewind(start);
            marks.field(label, bits(bytes.len()));
        }
    }
}

fn trace<F: Format, T: Serialize + ?Sized>(
    format: F,
    value: &T,
    root: &Label,
    bytes: &mut Vec<u8>,
    marks: &mut Marks,
    names: &mut Names,
) -> Result<(), F::EncodeError> {
    let length = Cell::new(bytes.len());
    let tracer = RefCell::new(Tracer::new(marks, names, root, &length));
    let traced = Root(Traced::new(value, &tracer, Place::Root));
    let result = format.encode(&traced, Output { bytes, length: &length });
    result.inspect_err(|_| tracer.borrow_mut().restart())
}

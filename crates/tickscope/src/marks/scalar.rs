use tickscope_model::{Value, text};

use super::word;

/// A value as the game's thread hands it over. Numbers, flags and `&str` convert to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    /// A flag.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    Uint(u64),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// Three floats that are encoded as one.
    Vector([f32; 3]),
    /// Text, of which the first 64 KiB are kept.
    Text(&'a str),
}

pub(crate) const MAX_TEXT_BYTES: usize = 64 << 10;

pub(crate) const NO_VALUE: u8 = 0;
const BOOL: u8 = 1;
const INT: u8 = 2;
const UINT: u8 = 3;
const F32: u8 = 4;
const F64: u8 = 5;
const VECTOR: u8 = 6;
const TEXT: u8 = 7;

impl Scalar<'_> {
    /// Appends a mark that carries this value.
    #[inline(always)]
    pub(crate) fn push(self, operation: u8, label: u16, number: u32, words: &mut Vec<u64>) {
        let mark = |value_type| word::pack(operation, value_type, label, number);
        match self {
            Self::Bool(value) => words.extend_from_slice(&[mark(BOOL), value.into()]),
            Self::Int(value) => words.extend_from_slice(&[mark(INT), value as u64]),
            Self::Uint(value) => words.extend_from_slice(&[mark(UINT), value]),
            Self::F32(value) => words.extend_from_slice(&[mark(F32), value.to_bits().into()]),
            Self::F64(value) => words.extend_from_slice(&[mark(F64), value.to_bits()]),
            Self::Vector(vector) => {
                let [x, y, z] = vector.map(|part| u64::from(part.to_bits()));
                words.extend_from_slice(&[mark(VECTOR), x | y << 32, z]);
            }
            Self::Text(text) => push_text(mark(TEXT), text, words),
        }
    }
}

fn push_text(mark: u64, text: &str, words: &mut Vec<u64>) {
    let text = text::truncate(text, MAX_TEXT_BYTES);
    words.extend_from_slice(&[mark, text.len() as u64]);
    words.extend(word::words_of(text.as_bytes()));
}

/// Takes the value that follows a mark.
#[inline]
pub(crate) fn take_value(value_type: u8, words: &mut impl Iterator<Item = u64>) -> Option<Value> {
    if value_type == NO_VALUE {
        return None;
    }
    let float = |bits: u64| f32::from_bits(bits as u32);
    let first = words.next()?;
    Some(match value_type {
        BOOL => Value::Bool(first != 0),
        INT => Value::Int(first as i64),
        UINT => Value::Uint(first),
        F32 => Value::F32(float(first)),
        F64 => Value::F64(f64::from_bits(first)),
        VECTOR => Value::Vector([float(first), float(first >> 32), float(words.next()?)]),
        _ => Value::Text(String::from_utf8(word::take_bytes(words, first as usize)).ok()?.into()),
    })
}

macro_rules! scalar_from {
    ($($variant:ident: $($type:ty),+;)*) => {$($(
        impl<'a> From<$type> for Scalar<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)*};
}
scalar_from! {
    Bool: bool;
    Int: i8, i16, i32, i64;
    Uint: u8, u16, u32, u64;
    F32: f32;
    F64: f64;
    Vector: [f32; 3];
    Text: &'a str;
}

impl From<usize> for Scalar<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        Self::Uint(value as u64)
    }
}

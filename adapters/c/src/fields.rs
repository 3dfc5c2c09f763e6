//! Marks a field, with or without its value.

use std::ffi::c_char;

use tickscope::Scalar;

use crate::label::TickscopeLabel;
use crate::marks::{TickscopeMarks, labelled};
use crate::pointers::{need, text};
use crate::status::{TickscopeStatus, guard};

/// The next `bits` are a field.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_field(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, None))
}

/// The next `bits` are a signed integer. An annotation is any such value with 0 bits.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_int(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: i64,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::Int(value))))
}

/// The next `bits` are an unsigned integer.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_uint(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: u64,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::Uint(value))))
}

/// The next `bits` are a flag.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_bool(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: bool,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::Bool(value))))
}

/// The next `bits` are a float.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_float(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: f32,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::F32(value))))
}

/// The next `bits` are a double.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_double(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: f64,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::F64(value))))
}

/// The next `bits` are three floats that are encoded as one.
#[unsafe(no_mangle)]
pub extern "C" fn tickscope_marks_vector(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    x: f32,
    y: f32,
    z: f32,
) -> TickscopeStatus {
    labelled(marks, label, |marks, label| marks.leaf(label, bits, Some(Scalar::Vector([x, y, z]))))
}

/// The next `bits` are a text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickscope_marks_text(
    marks: Option<&mut TickscopeMarks>,
    label: Option<&TickscopeLabel>,
    bits: u32,
    value: *const c_char,
) -> TickscopeStatus {
    guard(|| {
        let (marks, label) = (need(marks)?, need(label)?);
        // SAFETY: the header's rule for pointers.
        let value = marks.marks.records_values().then(|| unsafe { text(value) }).transpose();
        // The bits are marked even without their text, so that later spans keep their places.
        let known = value.as_ref().ok().and_then(Option::as_deref);
        if known.is_some() || bits > 0 {
            marks.leaf(label, bits, known.map(Scalar::Text));
        }
        value.map(drop)
    })
}

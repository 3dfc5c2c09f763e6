//! A whole tree of spans in one call, for hosts where each call costs more than in C.

use tickscope::Scalar;
use tickscope::model::limits::SPAN_DEPTH;

use crate::label::TickscopeLabel;
use crate::marks::TickscopeMarks;
use crate::pointers::{array, need};
use crate::status::{Failure, Outcome, TickscopeStatus, guard};

/// Which member of a span's value is set.
#[repr(u8)]
pub enum TickscopeValueType {
    /// None is.
    None = 0,
    /// `int_value`.
    Int = 1,
    /// `uint_value`.
    Uint = 2,
    /// `uint_value`, as a flag.
    Bool = 3,
    /// `double_value`, to be shown with a float's digits.
    Float = 4,
    /// `double_value`.
    Double = 5,
}

/// What a span decodes to.
#[repr(C)]
#[derive(Clone, Copy)]
pub union TickscopeValue {
    pub int_value: i64,
    pub uint_value: u64,
    pub double_value: f64,
}

/// A named run of bits. A tree is an array in which each span is followed by its children.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TickscopeSpan {
    /// Which one it is, such as an entity's id, if `has_instance` is not 0.
    pub instance: u64,
    /// What it decodes to.
    pub value: TickscopeValue,
    /// Its width, its children included. What they leave over is unattributed.
    pub bits: u32,
    /// 0 at the top of the array; at most one more than the span before it, and below 64.
    pub depth: u8,
    /// A TickscopeValueType.
    pub value_type: u8,
    /// Whether `instance` is set.
    pub has_instance: u8,
    /// What it is.
    pub label: Option<&'static TickscopeLabel>,
}

impl TickscopeSpan {
    #[inline]
    fn scalar(&self) -> Outcome<Option<Scalar<'static>>> {
        let is = |value_type: TickscopeValueType| self.value_type == value_type as u8;
        if is(TickscopeValueType::None) {
            return Ok(None);
        }
        // SAFETY: the caller has set a member, and each fills the union with bits that fit a `u64`.
        let bits = unsafe { self.value.uint_value };
        Ok(Some(match () {
            _ if is(TickscopeValueType::Int) => Scalar::Int(bits.cast_signed()),
            _ if is(TickscopeValueType::Uint) => Scalar::Uint(bits),
            _ if is(TickscopeValueType::Bool) => Scalar::Bool(bits != 0),
            _ if is(TickscopeValueType::Float) => Scalar::F32(f64::from_bits(bits) as f32),
            _ if is(TickscopeValueType::Double) => Scalar::F64(f64::from_bits(bits)),
            _ => return Err(Failure::invalid(c"a span's `value_type` is no TickscopeValueType")),
        }))
    }
}

fn check(spans: &[TickscopeSpan]) -> Outcome {
    // The bits that are left for the spans of each depth.
    let (mut room, mut deepest) = ([u32::MAX; SPAN_DEPTH + 1], 0);
    for span in spans {
        need(span.label)?;
        span.scalar()?;
        let depth = usize::from(span.depth);
        if depth > deepest {
            return Err(Failure::unbalanced(c"a span is more than one level below the one before"));
        } else if depth >= SPAN_DEPTH {
            return Err(Failure::invalid(c"the spans are deeper than the limit of 64"));
        }
        let left = room[depth].checked_sub(span.bits);
        room[depth] =
            left.ok_or_else(|| Failure::unbalanced(c"spans are wider than their parent"))?;
        deepest = depth + 1;
        room[deepest] = span.bits;
    }
    Ok(())
}

fn mark(marks: &mut TickscopeMarks, spans: &[TickscopeSpan]) -> Outcome {
    // Where each open group ends.
    let (mut ends, mut open) = ([0; SPAN_DEPTH], 0);
    for (index, span) in spans.iter().enumerate() {
        let (label, value) = (need(span.label)?, span.scalar()?);
        let next_depth = spans.get(index + 1).map_or(0, |next| usize::from(next.depth));
        if next_depth > open || span.has_instance != 0 {
            ends[open] = marks.position.saturating_add(span.bits);
            open += 1;
            marks.enter(label, (span.has_instance != 0).then_some(span.instance), None);
            if let Some(value) = value {
                marks.marks.set_value(value);
            }
        } else {
            marks.leaf(label, span.bits, value);
        }
        while open > next_depth {
            open -= 1;
            marks.leave(Some(ends[open]))?;
        }
    }
    Ok(())
}

/// The next bits are those of `count` spans. An array with a mistake marks nothing. While the marks
/// record no spans it is not looked at.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickscope_marks_spans(
    marks: Option<&mut TickscopeMarks>,
    spans: *const TickscopeSpan,
    count: usize,
) -> TickscopeStatus {
    guard(|| {
        let marks = need(marks)?;
        if !marks.marks.records_spans() {
            return Ok(());
        }
        // SAFETY: the header's rule for pointers.
        let spans = unsafe { array(spans, count) }?;
        check(spans)?;
        mark(marks, spans)
    })
}

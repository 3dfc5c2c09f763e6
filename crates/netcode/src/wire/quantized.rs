use std::ops::RangeInclusive;

use tickscope::{Label, LabelKind};

/// The name and precision of a float that travels as a whole number of steps. Keep it in a `static`.
#[derive(Debug)]
pub struct Quantized {
    pub(super) label: Label,
    step: f64,
    /// The first and the last step. Without them, steps are packed.
    pub(super) range: Option<(i32, i32)>,
}

impl Quantized {
    /// Any value, packed, so that those near zero are cheap. Panics unless `step` is above zero.
    pub const fn new(name: &'static str, step: f64) -> Self {
        assert!(step > 0.0, "a step must be above zero");
        Self { label: Label::new(LabelKind::Field, name).with_scale(step), step, range: None }
    }

    /// Values clamped to `range`, at a fixed width. Panics if the range is empty.
    pub const fn within(mut self, range: RangeInclusive<f32>) -> Self {
        assert!(*range.start() <= *range.end(), "the range is empty");
        self.range = Some((self.steps(*range.start()), self.steps(*range.end())));
        self
    }

    /// NaN counts as zero.
    #[inline]
    pub(super) const fn steps(&self, value: f32) -> i32 {
        nearest(value as f64 / self.step)
    }

    #[inline]
    pub(super) fn value(&self, steps: i32) -> f32 {
        (f64::from(steps) * self.step) as f32
    }
}

/// Rounds half away from zero and saturates, without the library call that `round` is on x86-64.
#[inline]
pub(crate) const fn nearest(value: f64) -> i32 {
    (value + 0.5f64.copysign(value)) as i32
}

/// A float, or a vector of them.
pub trait Floats {
    /// Its components.
    fn floats(&mut self) -> &mut [f32];
}

impl Floats for f32 {
    #[inline]
    fn floats(&mut self) -> &mut [f32] {
        std::slice::from_mut(self)
    }
}

impl<const N: usize> Floats for [f32; N] {
    #[inline]
    fn floats(&mut self) -> &mut [f32] {
        self
    }
}

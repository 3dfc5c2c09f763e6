use std::ops::RangeInclusive;

use tickscope::{Label, Marks, Scalar, label};

use super::packed::{unzigzag, zigzag};
use super::sealed::Sealed;
use super::{Floats, Quantized, WireError};

type Outcome = Result<(), WireError>;

/// An integer of at most 32 bits. It is sealed.
pub trait Integer: Sealed + Copy + Into<i64> + TryFrom<i64> + Into<Scalar<'static>> {
    /// Whether it can be negative.
    #[doc(hidden)]
    const SIGNED: bool;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Sealed for $int {}

        impl Integer for $int {
            const SIGNED: bool = <$int>::MIN != 0;
        }
    )*};
}
integers!(u8, u16, u32, i8, i16, i32);

/// A [`Writer`](super::Writer) or a [`Reader`](super::Reader). Each method writes its value or reads
/// into it, and marks the bits with the label. It is sealed.
pub trait Stream: Sealed + Sized {
    /// Whether values are read.
    const READS: bool;
    /// False where it is known in advance that no span is recorded.
    #[doc(hidden)]
    const SPANS: bool;

    /// The bits so far.
    fn position(&self) -> u32;

    /// The bits left to read. A writer has no end.
    fn remaining(&self) -> u32;

    /// Where the bits are accounted for.
    fn marks(&mut self) -> &mut Marks;

    /// `width` bits, at most 32, with no mark. A written value must fit in them.
    /// Otherwise a debug build may panic, and any other gives wrong bits; [`Self::bits`] checks.
    fn raw(&mut self, value: &mut u32, width: u32) -> Outcome;

    /// A packed number with no mark.
    fn raw_packed(&mut self, value: &mut u32) -> Outcome;

    /// Marks the bits since `start` as a field.
    #[inline(always)]
    fn mark<'a>(&mut self, label: &Label, start: u32, value: impl Into<Scalar<'a>>) {
        if Self::SPANS {
            let width = self.position() - start;
            self.marks().value(label, width, value);
        }
    }

    /// Begins a group of fields.
    #[inline(always)]
    fn open(&mut self, label: &Label) {
        if Self::SPANS {
            self.marks().open(label);
        }
    }

    /// Ends the innermost group.
    #[inline(always)]
    fn close(&mut self) {
        if Self::SPANS {
            self.marks().close();
        }
    }

    /// A group of the fields that `parts` puts through.
    #[inline]
    fn group(&mut self, label: &Label, parts: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.open(label);
        parts(self)?;
        self.close();
        Ok(())
    }

    /// One bit.
    #[inline(always)]
    fn flag(&mut self, label: &Label, value: &mut bool) -> Outcome {
        let (start, mut bit) = (self.position(), u32::from(*value));
        self.raw(&mut bit, 1)?;
        if Self::READS {
            *value = bit != 0;
        }
        self.mark(label, start, *value);
        Ok(())
    }

    /// An integer from 0 that fits in `width` bits, at most 32.
    #[inline(always)]
    fn bits<T: Integer>(&mut self, label: &Label, value: &mut T, width: u32) -> Outcome {
        let (start, width) = (self.position(), width.min(32));
        let number = offset(self, (*value).into(), (1 << width) - 1, width)?;
        finish(self, label, start, value, number)
    }

    /// An integer in `range`, in as few bits as that takes.
    #[inline(always)]
    fn ranged<T: Integer>(
        &mut self,
        label: &Label,
        value: &mut T,
        range: RangeInclusive<T>,
    ) -> Outcome {
        let start = self.position();
        let number = within(self, (*value).into(), (*range.start()).into(), (*range.end()).into())?;
        finish(self, label, start, value, number)
    }

    /// Any integer, in 2 bits for zero and up to 38 for the largest.
    #[inline(always)]
    fn packed<T: Integer>(&mut self, label: &Label, value: &mut T) -> Outcome {
        let (start, number): (_, i64) = (self.position(), (*value).into());
        let mut code = if T::SIGNED { zigzag(number as i32) } else { number as u32 };
        self.raw_packed(&mut code)?;
        let number = if T::SIGNED { unzigzag(code).into() } else { code.into() };
        finish(self, label, start, value, number)
    }

    /// An integer as its packed distance from a `reference` that both ends know.
    #[inline(always)]
    fn delta<T: Integer>(&mut self, label: &Label, value: &mut T, reference: T) -> Outcome {
        let start = self.position();
        let [reference, number] =
            [reference, *value].map(|number| Into::<i64>::into(number) as i32);
        let mut code = zigzag(reference.wrapping_sub(number));
        self.raw_packed(&mut code)?;
        let number = reference.wrapping_sub(unzigzag(code));
        let number = if T::SIGNED { number.into() } else { (number as u32).into() };
        finish(self, label, start, value, number)
    }

    /// All 64 bits.
    #[inline]
    fn long(&mut self, label: &Label, value: &mut u64) -> Outcome {
        let (start, mut low, mut high) = (self.position(), *value as u32, (*value >> 32) as u32);
        self.raw(&mut low, 32)?;
        self.raw(&mut high, 32)?;
        *value = u64::from(high) << 32 | u64::from(low);
        self.mark(label, start, *value);
        Ok(())
    }

    /// All 32 bits of a float.
    #[inline]
    fn float(&mut self, label: &Label, value: &mut f32) -> Outcome {
        let (start, mut bits) = (self.position(), value.to_bits());
        self.raw(&mut bits, 32)?;
        *value = f32::from_bits(bits);
        self.mark(label, start, *value);
        Ok(())
    }

    /// A float, or each component of a vector, rounded to the nearest step.
    #[inline]
    fn quantized(&mut self, format: &Quantized, value: &mut impl Floats) -> Outcome {
        for float in value.floats() {
            let (start, steps) = (self.position(), format.steps(*float));
            let steps = match format.range {
                Some((min, max)) => {
                    within(self, steps.clamp(min, max).into(), min.into(), max.into())? as i32
                }
                None => {
                    let mut code = zigzag(steps);
                    self.raw_packed(&mut code)?;
                    unzigzag(code)
                }
            };
            if Self::READS {
                *float = format.value(steps);
            }
            self.mark(&format.label, start, steps);
        }
        Ok(())
    }

    /// UTF-8 text of at most `max` bytes.
    fn string(&mut self, label: &Label, value: &mut String, max: u32) -> Outcome {
        let at = self.position();
        if Self::READS {
            let mut bytes = std::mem::take(value).into_bytes();
            byte_run(self, &mut bytes, max)?;
            *value = String::from_utf8(bytes).map_err(|_| WireError::NotText { at })?;
        } else {
            self.length(value.len(), max, 8)?;
            value.bytes().try_for_each(|byte| self.raw(&mut byte.into(), 8))?;
        }
        self.mark(label, at, value.as_str());
        Ok(())
    }

    /// At most `max` bytes, marked as one field with no value.
    fn bytes(&mut self, label: &Label, value: &mut Vec<u8>, max: u32) -> Outcome {
        let start = self.position();
        byte_run(self, value, max)?;
        let width = self.position() - start;
        self.marks().field(label, width);
        Ok(())
    }

    /// The length of a list, with no mark. A reader refuses one whose items, of at least `item_bits`
    /// each, cannot all be there, so what it gives is safe to allocate for.
    fn length(&mut self, length: usize, max: u32, item_bits: u32) -> Result<usize, WireError> {
        let at = self.position();
        let mut length = u32::try_from(length).unwrap_or(u32::MAX);
        self.raw_packed(&mut length)?;
        if length > max {
            Err(WireError::TooLong { at, max })
        } else if length.saturating_mul(item_bits) > self.remaining() {
            Err(WireError::Truncated { at })
        } else {
            Ok(length as usize)
        }
    }

    /// Zeros up to the next byte, with no mark. Gives how many.
    #[doc(hidden)]
    #[inline]
    fn raw_align(&mut self) -> Result<u32, WireError> {
        let (at, mut zeros) = (self.position(), 0);
        let width = at.wrapping_neg() % 8;
        self.raw(&mut zeros, width)?;
        if zeros == 0 { Ok(width) } else { Err(WireError::Excess { at }) }
    }

    /// Zeros up to the next byte, marked as padding.
    #[inline]
    fn align(&mut self) -> Outcome {
        let width = self.raw_align()?;
        self.marks().padding(width);
        Ok(())
    }

    /// Which variant, from 0 to `last`, an enum has. Follow it with [`Self::open_variant`].
    #[doc(hidden)]
    #[inline]
    fn variant(&mut self, number: &mut u32, last: u32) -> Outcome {
        *number = within(self, (*number).into(), 0, last.into())? as u32;
        Ok(())
    }

    /// Begins the group of a variant, with the bits of [`Self::variant`] in it.
    #[doc(hidden)]
    #[inline]
    fn open_variant(&mut self, label: &Label, number: u32, last: u32) {
        if Self::SPANS {
            self.marks().open(label);
            self.marks().value(label!(Overhead, "type"), width_of(last.into()), number);
        }
    }
}

#[inline(always)]
fn width_of(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

/// Puts through a number from 0 to `largest`.
#[inline(always)]
fn offset<S: Stream>(s: &mut S, number: i64, largest: u64, width: u32) -> Result<i64, WireError> {
    let (at, mut bits) = (s.position(), number as u32);
    if !S::READS && number as u64 > largest {
        return Err(WireError::OutOfRange { at });
    }
    s.raw(&mut bits, width)?;
    if S::READS && u64::from(bits) > largest {
        return Err(WireError::OutOfRange { at });
    }
    Ok(bits.into())
}

#[inline(always)]
fn within<S: Stream>(s: &mut S, number: i64, min: i64, max: i64) -> Result<i64, WireError> {
    let largest =
        u64::try_from(max - min).map_err(|_| WireError::OutOfRange { at: s.position() })?;
    Ok(offset(s, number - min, largest, width_of(largest))? + min)
}

/// Stores a `number` that was read, and marks the field.
#[inline(always)]
fn finish<S: Stream, T: Integer>(
    stream: &mut S,
    label: &Label,
    at: u32,
    value: &mut T,
    number: i64,
) -> Outcome {
    if S::READS {
        *value = T::try_from(number).map_err(|_| WireError::OutOfRange { at })?;
    }
    stream.mark(label, at, *value);
    Ok(())
}

fn byte_run<S: Stream>(stream: &mut S, bytes: &mut Vec<u8>, max: u32) -> Outcome {
    let length = stream.length(bytes.len(), max, 8)?;
    bytes.resize(length, 0);
    for byte in bytes {
        let mut bits = u32::from(*byte);
        stream.raw(&mut bits, 8)?;
        *byte = bits as u8;
    }
    Ok(())
}

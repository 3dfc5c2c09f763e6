use tickscope::{Label, LabelKind, Scalar};

use crate::wire::packed::{unzigzag, zigzag};
use crate::wire::quantized::nearest;

/// How a field's number is to be understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// 0 or 1.
    Flag,
    /// A signed integer, sent as a packed delta.
    Signed,
    /// The bits of an unsigned integer, sent as a packed delta.
    Unsigned,
    /// The bits of a float, sent whole when they change.
    Float,
}

/// A type that a [`State`](super::State)'s field can have. Implement it for an enum of your own:
///
/// ```
/// use tickscope_netcode::state::{Codec, FieldValue, State};
///
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// enum Team {
///     Red,
///     Blue,
/// }
///
/// impl FieldValue for Team {
///     const CODEC: Codec = Codec::Unsigned;
///
///     fn to_wire(self) -> i32 {
///         self as i32
///     }
///
///     fn from_wire(number: i32) -> Self {
///         if number == 1 { Self::Blue } else { Self::Red }
///     }
/// }
///
/// #[derive(State)]
/// struct Banner {
///     team: Team,
/// }
///
/// assert_eq!(Banner { team: Team::Blue }.quantized().team, Team::Blue);
/// ```
pub trait FieldValue: Copy {
    /// How its number is to be understood.
    const CODEC: Codec;

    /// Its number.
    fn to_wire(self) -> i32;

    /// The value for a number, which may be any number, since a peer chose it.
    fn from_wire(number: i32) -> Self;
}

macro_rules! field_values {
    ($($type:ty: $codec:ident, $to:expr, $from:expr;)*) => {$(
        impl FieldValue for $type {
            const CODEC: Codec = Codec::$codec;

            #[inline]
            fn to_wire(self) -> i32 {
                $to(self)
            }

            #[inline]
            fn from_wire(number: i32) -> Self {
                $from(number)
            }
        }
    )*};
}

field_values! {
    bool: Flag, i32::from, |number| number != 0;
    u8: Unsigned, i32::from, |number| number as u8;
    u16: Unsigned, i32::from, |number| number as u16;
    u32: Unsigned, u32::cast_signed, i32::cast_unsigned;
    i8: Signed, i32::from, |number| number as i8;
    i16: Signed, i32::from, |number| number as i16;
    i32: Signed, i32::from, i32::from;
    f32: Float, |value: f32| value.to_bits() as i32, |number| f32::from_bits(number as u32);
}

/// Describes one value of a [`State`](super::State).
#[doc(hidden)]
#[derive(Debug)]
pub struct Field {
    pub(crate) label: Label,
    pub(crate) codec: Codec,
    step: Option<f64>,
    /// The steps in a full turn of an angle.
    turn: Option<i32>,
    pub(crate) predicted: bool,
    pub(crate) teleport: bool,
}

impl Field {
    /// A field that is sent exactly.
    pub const fn new<T: FieldValue>(name: &'static str) -> Self {
        let label = Label::new(LabelKind::Field, name);
        Self { label, codec: T::CODEC, step: None, turn: None, predicted: false, teleport: false }
    }

    /// A float that is rounded to `step`. Panics unless that is above zero.
    pub const fn quantized(name: &'static str, step: f64) -> Self {
        assert!(step > 0.0, "a step must be above zero");
        let label = Label::new(LabelKind::Field, name).with_scale(step);
        Self { label, step: Some(step), ..Self::new::<i32>(name) }
    }

    /// Makes a quantized field an angle from 0 up to `turn`. Panics unless that is two steps or more.
    pub const fn wrap(mut self, turn: f64) -> Self {
        let steps = nearest(turn / self.scale());
        assert!(self.step.is_some() && steps >= 2, "a turn must be at least two steps");
        self.turn = Some(steps);
        self
    }

    /// Has the client predict it.
    pub const fn predicted(mut self) -> Self {
        self.predicted = true;
        self
    }

    /// Makes a change in it a jump of the whole entity.
    pub const fn teleport(mut self) -> Self {
        self.teleport = true;
        self
    }

    /// The numbers that decide what its steps mean.
    pub(crate) fn fingerprint(&self) -> [u64; 2] {
        [self.scale().to_bits(), self.turn.map_or(0, |turn| turn as u64)]
    }

    /// The nearest step to `value`. NaN counts as zero.
    #[inline]
    pub fn quantize(&self, value: f32) -> i32 {
        self.wrapped(nearest(f64::from(value) / self.scale()))
    }

    /// The value of so many steps.
    #[inline]
    pub fn dequantize(&self, steps: i32) -> f32 {
        (f64::from(steps) * self.scale()) as f32
    }

    #[inline]
    const fn scale(&self) -> f64 {
        match self.step {
            Some(step) => step,
            None => 1.0,
        }
    }

    #[inline]
    fn wrapped(&self, steps: i32) -> i32 {
        self.turn.map_or(steps, |turn| steps.rem_euclid(turn))
    }

    /// `to − from`; for an angle, by the shorter way round.
    #[inline]
    pub(crate) fn distance(&self, from: i32, to: i32) -> i32 {
        let distance = self.wrapped(to.wrapping_sub(from));
        match self.turn {
            Some(turn) if distance > turn / 2 => distance - turn,
            _ => distance,
        }
    }

    /// The number `distance` on from `from`.
    #[inline]
    pub(crate) fn moved(&self, from: i32, distance: i32) -> i32 {
        self.wrapped(from.wrapping_add(distance))
    }

    /// The delta that is packed: `reference − value`, zig-zagged.
    #[inline]
    pub(crate) fn delta(&self, reference: i32, value: i32) -> u32 {
        zigzag(self.distance(value, reference))
    }

    #[inline]
    pub(crate) fn undo_delta(&self, reference: i32, delta: u32) -> i32 {
        self.moved(reference, unzigzag(delta).wrapping_neg())
    }

    /// The value `fraction` of the way from `from` to `to`. Only floats take values in between.
    pub(crate) fn blend(&self, from: i32, to: i32, fraction: f64) -> i32 {
        if self.step.is_some() {
            self.moved(from, nearest(f64::from(self.distance(from, to)) * fraction))
        } else if self.codec == Codec::Float && from != to {
            let (from, to) = (f32::from_wire(from), f32::from_wire(to));
            (from + (to - from) * fraction as f32).to_wire()
        } else if fraction < 1.0 {
            from
        } else {
            to
        }
    }

    /// How far apart two values are, in the game's units.
    pub(crate) fn error(&self, one: i32, other: i32) -> f32 {
        match self.codec {
            Codec::Float => (f32::from_wire(one) - f32::from_wire(other)).abs(),
            _ => self.dequantize(self.distance(one, other)).abs(),
        }
    }

    /// The value for a recording.
    #[inline]
    pub(crate) fn scalar(&self, number: i32) -> Scalar<'static> {
        match self.codec {
            Codec::Flag => bool::from_wire(number).into(),
            Codec::Signed => number.into(),
            Codec::Unsigned => u32::from_wire(number).into(),
            Codec::Float => f32::from_wire(number).into(),
        }
    }
}

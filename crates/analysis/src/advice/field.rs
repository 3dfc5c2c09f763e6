//! What the values of one field say about its encoding.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use tickscope_model::Value;

use super::Remedy;
use crate::flat::Entry;

/// Fewer values than this say little about a field's range.
const FEWEST_VALUES: u64 = 20;
/// A float that is on no grid is given the finest power of ten that needs no more steps than this.
const MOST_STEPS: f64 = 65_535.0;
/// An integer that rose this often and never fell is a counter, whose range is only that of so far.
const COUNTER_RISES: u64 = 10;

/// The least and the most that the index of a Source demo's property takes.
const INDEX_BITS: [i64; 2] = [7, 15];

#[derive(Debug, Default)]
pub(super) struct Field {
    /// Its spans hold an index as well as the value, which no other encoding of the value saves.
    pub has_index: bool,
    /// Every time that it was sent with a value.
    pub all: Amount,
    pub unchanged: Amount,
    pub rises: u64,
    pub falls: u64,
    scale: Option<f64>,
    integers: Option<(Amount, i128, i128)>,
    floats: Option<Floats>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    pub count: u64,
    pub bits: i64,
}

#[derive(Debug)]
struct Floats {
    amount: Amount,
    components: u64,
    min: f64,
    max: f64,
    /// Every value is a multiple of two to this power.
    grid: i32,
}

impl Amount {
    pub fn add(&mut self, bits: i64) {
        (self.count, self.bits) = (self.count + 1, self.bits.saturating_add(bits));
    }
}

impl Field {
    pub fn add(&mut self, entry: &Entry, value: &Value) {
        self.all.add(entry.bits);
        self.scale = entry.scale;
        match *value {
            Value::F32(float) => self.add_floats(entry.bits, &[float.into()]),
            Value::F64(float) => self.add_floats(entry.bits, &[float]),
            Value::Vector(floats) => self.add_floats(entry.bits, &floats.map(f64::from)),
            _ => {}
        }
        if let Some(number) = integer(value) {
            let (amount, min, max) =
                self.integers.get_or_insert((Amount::default(), number, number));
            amount.add(entry.bits);
            (*min, *max) = (number.min(*min), number.max(*max));
        }
    }

    fn add_floats(&mut self, bits: i64, components: &[f64]) {
        let floats = self.floats.get_or_insert(Floats {
            amount: Amount::default(),
            components: 0,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            grid: i32::MAX,
        });
        floats.amount.add(bits);
        for &float in components {
            // No range holds a NaN.
            let float = if float.is_nan() { f64::INFINITY } else { float };
            (floats.min, floats.max) = (floats.min.min(float), floats.max.max(float));
            floats.components += 1;
            floats.grid = floats.grid.min(lowest_bit(float));
        }
    }

    /// Each remedy that applies, with the bits that it saves, which may be none.
    pub fn remedies(&self) -> impl Iterator<Item = (Remedy, i64)> {
        let remedies = [self.narrow(), self.quantize(), self.skip_unchanged()];
        remedies.into_iter().flatten().filter(|_| self.all.count >= FEWEST_VALUES)
    }

    /// The least and the most of `amount` that went on values.
    fn value_bits(&self, amount: Amount) -> [i64; 2] {
        let [least, most] = if self.has_index { INDEX_BITS } else { [0, 0] };
        [most, least].map(|index| amount.bits - index * amount.count as i64)
    }

    fn narrow(&self) -> Option<(Remedy, i64)> {
        let (amount, min, max) = self.integers?;
        if self.falls == 0 && self.rises >= COUNTER_RISES {
            return None;
        }
        // Counting from zero is the simpler change, and is worth one bit.
        let from_zero = min >= 0 && (min == max || width(max) <= width(max - min) + 1);
        let to_bits = if from_zero { width(max) } else { width(max - min) };
        let in_units = |steps: i128| {
            let value = i64::try_from(steps).map_or(Value::Uint(steps as u64), Value::Int);
            value.number(self.scale)
        };
        let (min, max) = (in_units(min)?, in_units(max)?);
        let remedy = Remedy::Narrow { min, max, from_zero, to_bits };
        Some((remedy, self.value_bits(amount)[0] - amount.count as i64 * i64::from(to_bits)))
    }

    fn quantize(&self) -> Option<(Remedy, i64)> {
        let Floats { amount, components, min, max, grid } = *self.floats.as_ref()?;
        let range = Some(max - min).filter(|range| range.is_normal())?;
        let lossless = range / 2f64.powi(grid) <= MOST_STEPS;
        let step = if lossless {
            2f64.powi(grid)
        } else if self.value_bits(amount)[1] >= components as i64 * 32 {
            // Parsing gives the double nearest to the power, which `powi` does not.
            format!("1e{}", (range / MOST_STEPS).log10().ceil()).parse().ok()?
        } else {
            // The game has chosen a precision already.
            return None;
        };
        let to_bits = width((range / step).ceil() as i128);
        let remedy = Remedy::Quantize { min, max, step, lossless, to_bits };
        Some((remedy, self.value_bits(amount)[0] - components as i64 * i64::from(to_bits)))
    }

    fn skip_unchanged(&self) -> Option<(Remedy, i64)> {
        // A value that has an index can be left out as it is.
        let flags = if self.has_index { 0 } else { self.all.count as i64 };
        let remedy = Remedy::SkipUnchanged { unchanged: self.unchanged.count };
        Some((remedy, self.unchanged.bits - flags))
    }
}

/// The bits that hold every number from 0 to `most`.
fn width(most: i128) -> u32 {
    (i128::BITS - most.leading_zeros()).max(1)
}

/// The power of two of a float's lowest bit that is set.
fn lowest_bit(float: f64) -> i32 {
    let bits = float.to_bits();
    let (exponent, fraction) = ((bits >> 52 & 0x7ff) as i32, bits | 1 << 52);
    if float == 0.0 { i32::MAX } else { exponent - 1075 + fraction.trailing_zeros() as i32 }
}

pub(super) fn integer(value: &Value) -> Option<i128> {
    match *value {
        Value::Bool(flag) => Some(flag.into()),
        Value::Int(number) => Some(number.into()),
        Value::Uint(number) => Some(number.into()),
        _ => None,
    }
}

/// A number that differs when the value does, and for integers keeps their order.
pub(super) fn fingerprint(value: &Value) -> i128 {
    fn hash(value: impl Hash) -> i128 {
        FxBuildHasher.hash_one(value).into()
    }
    match value {
        Value::F32(float) => float.to_bits().into(),
        Value::F64(float) => float.to_bits().into(),
        Value::Vector(floats) => hash(floats.map(f32::to_bits)),
        Value::Text(text) => hash(text),
        other => integer(other).unwrap_or_default(),
    }
}

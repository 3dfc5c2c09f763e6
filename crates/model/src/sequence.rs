use crate::Micros;

/// A counter that wraps at a width of 1 to 64 bits: a packet's sequence number, or a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sequence {
    value: u64,
    bits: u8,
}

impl Sequence {
    /// The low `bits` bits of `value`. The width is clamped to 1..=64.
    #[inline]
    pub fn new(value: u64, bits: u8) -> Self {
        let bits = bits.clamp(1, 64);
        Self { value: value & (u64::MAX >> (64 - bits)), bits }
    }

    /// The number as it is on the wire.
    #[inline]
    pub const fn value(self) -> u64 {
        self.value
    }

    /// The counter's width.
    #[inline]
    pub const fn bits(self) -> u8 {
        self.bits
    }

    /// The counter `steps` later, or earlier if negative.
    pub fn advanced(self, steps: i64) -> Self {
        Self::new(self.value.wrapping_add_signed(steps), self.bits)
    }

    /// Steps from `earlier` to this, by the shorter way round.
    ///
    /// ```
    /// # use tickscope_model::Sequence;
    /// assert_eq!(Sequence::new(1, 16).since(Sequence::new(65_535, 16)), 2);
    /// ```
    #[inline]
    pub fn since(self, earlier: Self) -> i64 {
        let unused = 64 - u32::from(self.bits);
        ((self.value.wrapping_sub(earlier.value) << unused) as i64) >> unused
    }

    /// Steps from `earlier` to this, for a counter that steps once an `interval` and has been out of
    /// sight for `elapsed`. After a long silence the shorter way round may be the wrong one, so the
    /// answer is the one nearest to what the clock expects.
    pub fn since_timed(self, earlier: Self, elapsed: Micros, interval: Micros) -> i64 {
        let expected = elapsed.0.checked_div(interval.0).unwrap_or(0);
        expected.saturating_add(self.since(earlier.advanced(expected)))
    }
}

macro_rules! sequence_from {
    ($($int:ty),*) => {$(
        impl From<$int> for Sequence {
            #[inline]
            fn from(value: $int) -> Self {
                Self { value: value.into(), bits: <$int>::BITS as u8 }
            }
        }
    )*};
}
sequence_from!(u8, u16, u32, u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_wraps() {
        for bits in 3..=64 {
            let last = Sequence::new(u64::MAX, bits);
            let after = last.advanced(3);
            assert_eq!(after.value(), 2, "{bits} bits");
            assert_eq!(after.since(last), 3, "{bits} bits");
            assert_eq!(last.since(after), -3, "{bits} bits");
        }
    }

    #[test]
    fn elapsed_time_settles_a_wrap_after_silence() {
        let (before, after) = (Sequence::from(0u16), Sequence::from(40_000u16));
        assert_eq!(after.since(before), -25_536);
        assert_eq!(after.since_timed(before, Micros::from_secs(625), Micros(15_625)), 40_000);
    }

    #[test]
    fn an_unknown_interval_takes_the_shorter_way() {
        let (before, after) = (Sequence::from(250u8), Sequence::from(4u8));
        assert_eq!(after.since_timed(before, Micros::SECOND, Micros::ZERO), 10);
    }
}

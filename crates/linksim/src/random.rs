/// SplitMix64. It is our own because users keep seeds in their tests: no platform and no update of a
/// dependency may change what a seed gives.
#[derive(Clone, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// True for `share` of the calls. It draws even for a share of zero.
    pub fn chance(&mut self, share: f64) -> bool {
        ((self.next() >> 11) as f64 / (1u64 << 53) as f64) < share
    }

    /// Evenly from `-reach` to `reach`.
    pub fn around_zero(&mut self, reach: i64) -> i64 {
        let reach = reach.max(0);
        let choices = 2 * reach as u128 + 1;
        (((u128::from(self.next()) * choices) >> 64) as i128 - i128::from(reach)) as i64
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_gives_the_reference_sequence() {
        let mut random = super::Random::new(1_234_567);
        assert_eq!(random.next(), 6_457_827_717_110_365_317);
        assert_eq!(random.next(), 3_203_168_211_198_807_973);
    }
}

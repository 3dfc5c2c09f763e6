//! What a field is expected to be, given up to three earlier states that both ends have.

use crate::state::{Codec, Field, MAX_FIELDS, Values};

/// Which states an entity is coded against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Baselines {
    pub count: u8,
    /// Ticks from the snapshot to the newest, and from each to the next; each less one.
    pub gaps: [u32; 3],
}

impl Baselines {
    pub fn gaps(&self) -> &[u32] {
        &self.gaps[..self.count.into()]
    }

    /// How many ticks before the snapshot each lies, newest first.
    pub fn ages(&self) -> impl Iterator<Item = i64> {
        self.gaps().iter().scan(0, |age, &gap| {
            *age += i64::from(gap) + 1;
            Some(*age)
        })
    }

    /// The expected values. `states` are those of the baselines, newest first.
    ///
    /// A field is extrapolated from the newest two if doing so from the older two would have been
    /// better than standing still.
    #[inline]
    pub fn references(&self, fields: &[Field], states: [Option<&Values>; 3]) -> Values {
        let mut references = states[0].copied().unwrap_or([0; MAX_FIELDS]);
        let [Some(newest), Some(middle), Some(oldest)] = states else { return references };
        let [ahead, recent, earlier] = self.gaps.map(|gap| i64::from(gap) + 1);
        let (to_now, to_newest) = ((ahead << 16) / recent, (recent << 16) / earlier);
        let scaled = |distance: i32, ratio: i64| {
            (i64::from(distance).wrapping_mul(ratio).wrapping_add(1 << 15) >> 16) as i32
        };
        for (index, field) in fields.iter().enumerate() {
            if newest[index] == middle[index] || matches!(field.codec, Codec::Flag | Codec::Float) {
                continue;
            }
            let moved = field.distance(middle[index], newest[index]);
            let foreseen = scaled(field.distance(oldest[index], middle[index]), to_newest);
            if moved.abs_diff(foreseen) < moved.unsigned_abs() {
                references[index] = field.moved(newest[index], scaled(moved, to_now));
            }
        }
        references
    }
}

//! Finds a byte that counts through two runs of datagrams, in any protocol. It shows whether the second
//! run goes on from the first, and is never used for a figure.

/// The datagrams of each run that are looked at.
pub(super) const HEADS: usize = 12;
/// Random bytes make a chain this long less than once in a million tries.
const SHORTEST_CHAIN: usize = 6;
/// A chain may begin among so many of a run's first datagrams, since others may be acks or pings.
const STARTS: usize = 3;
/// A counter's step between two datagrams, with room for a lost one.
const STEPS: std::ops::RangeInclusive<u8> = 1..=2;

/// The first bytes of a payload, padded with zeros.
#[derive(Clone, Copy)]
pub(super) struct Head([u8; Self::BYTES]);

impl Head {
    const BYTES: usize = 24;

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn of(payload: &[u8]) -> Self {
        let mut bytes = [0; Self::BYTES];
        bytes.iter_mut().zip(payload).for_each(|(byte, &value)| *byte = value);
        Self(bytes)
    }
}

/// How a byte that counts in both runs gets from the one to the other.
pub(super) struct Seam {
    /// From its last value in the first run to its first in the second, modulo 256.
    pub step: u8,
    /// The bytes beside it and the header's constants go on as they were.
    pub is_same_sender: bool,
}

/// Both runs are in the order of time.
pub(super) fn seams(first: &[Head], second: &[Head]) -> impl Iterator<Item = Seam> {
    (0..Head::BYTES).filter_map(move |at| {
        let backwards = chain(first.iter().rev(), |head| head.0[at].wrapping_neg())?;
        let forwards = chain(second.iter(), |head| head.0[at])?;
        let (old, new) = (backwards[0].0, forwards[0].0);
        // A byte above the counter may take a carry, and is otherwise constant.
        let is_steady = |byte: usize| {
            let holds = |chain: &[Head]| {
                chain.iter().all(|head| head.0[byte].abs_diff(chain[0].0[byte]) <= 1)
            };
            byte != at && holds(&backwards) && holds(&forwards)
        };
        let steady: Vec<_> = (0..Head::BYTES).filter(|&byte| is_steady(byte)).collect();
        let beside: Vec<_> = steady.iter().copied().filter(|byte| byte.abs_diff(at) == 1).collect();
        let is_carried = |byte: usize| {
            new[byte] == old[byte] || new[at] < old[at] && new[byte] == old[byte].wrapping_add(1)
        };
        let changed = steady.iter().filter(|&&byte| new[byte].wrapping_sub(old[byte]) > 1).count();
        let is_same_sender =
            !beside.is_empty() && beside.iter().all(|&byte| is_carried(byte)) && changed == 0;
        Some(Seam { step: new[at].wrapping_sub(old[at]), is_same_sender })
    })
}

/// The heads in which `value` counts up, from one of the first few.
fn chain<'h>(
    heads: impl Iterator<Item = &'h Head> + Clone,
    value: impl Fn(&Head) -> u8,
) -> Option<Vec<Head>> {
    (0..STARTS).find_map(|start| {
        let mut chain: Vec<Head> = Vec::new();
        for head in heads.clone().skip(start) {
            if chain
                .last()
                .is_none_or(|last| STEPS.contains(&value(head).wrapping_sub(value(last))))
            {
                chain.push(*head);
            }
        }
        (chain.len() >= SHORTEST_CHAIN).then_some(chain)
    })
}

//! A mark is one 64-bit word, and some are followed by more.
//!
//! ```text
//! bits 0..8  operation   8..16  type of the value that follows   16..32  label   32..64  number
//! ```

/// A span with no children, `number` bits wide.
pub(crate) const LEAF: u8 = 0;
pub(crate) const OPEN: u8 = 1;
/// Followed by the instance.
pub(crate) const OPEN_INSTANCE: u8 = 2;
pub(crate) const CLOSE: u8 = 3;
/// The writer stands at bit `number`; what no span has claimed up to there is unattributed.
pub(crate) const AT: u8 = 4;
/// Closes a group that ends at bit `number`.
pub(crate) const CLOSE_AT: u8 = 5;
/// Gives the innermost open group its value.
pub(crate) const GROUP_VALUE: u8 = 6;
/// `number` bits of a message. Followed by its id, then by offset × 2 + 1 if resent.
pub(crate) const MESSAGE_PART: u8 = 7;
/// Positions count from here, until the matching `POP_ORIGIN`.
pub(crate) const PUSH_ORIGIN: u8 = 8;
pub(crate) const POP_ORIGIN: u8 = 9;

#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub operation: u8,
    pub value_type: u8,
    pub label: u16,
    pub number: u32,
}

#[inline]
pub(crate) const fn pack(operation: u8, value_type: u8, label: u16, number: u32) -> u64 {
    operation as u64 | (value_type as u64) << 8 | (label as u64) << 16 | (number as u64) << 32
}

#[inline]
pub(crate) const fn unpack(word: u64) -> Word {
    Word {
        operation: word as u8,
        value_type: (word >> 8) as u8,
        label: (word >> 16) as u16,
        number: (word >> 32) as u32,
    }
}

/// `bytes` in little-endian words, the last filled with zeros.
#[inline]
pub(crate) fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bytes.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain((!rest.is_empty()).then_some(last)).map(u64::from_le_bytes)
}

/// Takes `length` bytes that [`words_of`] packed.
pub(crate) fn take_bytes(words: &mut impl Iterator<Item = u64>, length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length.next_multiple_of(8));
    words.take(length.div_ceil(8)).for_each(|word| bytes.extend(word.to_le_bytes()));
    bytes.truncate(length);
    bytes
}

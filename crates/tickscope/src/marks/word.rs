//! A mark is one 32-bit word, and some are followed by more.
//!
//! ```text
//! bits 0..5  operation    5..16  a leaf's width    16..32  label
//!                         5..32  or a number
//! ```

/// Begins a group.
pub(crate) const OPEN: u32 = 0;
/// Followed by the instance.
pub(crate) const OPEN_INSTANCE: u32 = 1;
/// Followed by an instance of two words.
pub(crate) const OPEN_LONG_INSTANCE: u32 = 2;
pub(crate) const CLOSE: u32 = 3;
/// The writer stands at bit `number`; what no span has claimed up to there is unattributed.
pub(crate) const AT: u32 = 4;
/// Closes a group that ends at bit `number`.
pub(crate) const CLOSE_AT: u32 = 5;
/// The leaf that follows is no span, but the value of the innermost open group.
pub(crate) const GROUP_VALUE: u32 = 6;
/// Followed by its width, its offset, and the message's id in two words. `number` is 1 if resent.
pub(crate) const MESSAGE_PART: u32 = 7;
/// Positions count from here, until the matching `POP_ORIGIN`.
pub(crate) const PUSH_ORIGIN: u32 = 8;
pub(crate) const POP_ORIGIN: u32 = 9;
/// The leaf that follows is too wide for its word, and `number` has the rest.
pub(crate) const WIDE: u32 = 10;
/// A span with no children and no value. Each higher operation is one with a type of value.
pub(crate) const LEAF: u32 = 11;

const OPERATION_BITS: u32 = 5;
pub(crate) const WIDTH_BITS: u32 = 11;
const WIDTH_MASK: u32 = (1 << WIDTH_BITS) - 1;

/// A label as it lies in a word.
#[inline]
pub(crate) const fn label_part(label: u16) -> u32 {
    (label as u32) << 16
}

/// A word with a number, which stops at the bits of the largest packet.
#[inline]
pub(crate) fn numbered(operation: u32, number: u32) -> u32 {
    operation | number.min(u32::MAX >> OPERATION_BITS) << OPERATION_BITS
}

#[inline]
pub(crate) const fn operation(word: u32) -> u32 {
    word & ((1 << OPERATION_BITS) - 1)
}

#[inline]
pub(crate) const fn number(word: u32) -> u32 {
    word >> OPERATION_BITS
}

#[inline]
pub(crate) const fn width(word: u32) -> u32 {
    number(word) & WIDTH_MASK
}

#[inline]
pub(crate) const fn label(word: u32) -> u16 {
    (word >> 16) as u16
}

/// The low word, then the high one.
#[inline]
pub(crate) const fn halves(long: u64) -> [u32; 2] {
    [long as u32, (long >> 32) as u32]
}

#[inline]
pub(crate) const fn whole([low, high]: [u32; 2]) -> u64 {
    low as u64 | (high as u64) << 32
}

/// Takes `N` words off the front.
#[inline]
pub(crate) fn take<const N: usize>(words: &mut &[u32]) -> Option<[u32; N]> {
    let (first, rest) = words.split_first_chunk()?;
    *words = rest;
    Some(*first)
}

/// `bytes` in little-endian words, the last filled with zeros.
#[inline]
pub(crate) fn words_of(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let (whole, rest) = bytes.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain((!rest.is_empty()).then_some(last)).map(u32::from_le_bytes)
}

/// Takes `length` bytes that [`words_of`] packed.
pub(crate) fn take_bytes(words: &mut &[u32], length: u32) -> Option<Vec<u8>> {
    let packed = words.split_off(..length.div_ceil(4) as usize)?;
    let mut bytes: Vec<u8> = packed.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes.truncate(length as usize);
    Some(bytes)
}

/// A list of words that only grows its room.
///
/// `Vec::push` hands the vector's address to its slow path, after which the compiler must reload
/// every field of the `Marks` around it for each mark. Here the slow path gets values alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Words {
    room: Box<[u32]>,
    length: u32,
}

impl Words {
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, words: [u32; N]) {
        let start = self.length as usize;
        match self.room.get_mut(start..start + N) {
            Some(room) => room.copy_from_slice(&words),
            // A copy, so that only the slow path puts the words in memory.
            None => self.room = grown(std::mem::take(&mut self.room), start, &{ words }),
        }
        self.length = self.length.wrapping_add(N as u32);
    }

    #[inline]
    pub fn extend(&mut self, words: &[u32]) {
        let start = self.length as usize;
        match self.room.get_mut(start..start + words.len()) {
            Some(room) => room.copy_from_slice(words),
            None => self.room = grown(std::mem::take(&mut self.room), start, words),
        }
        self.length = self.length.wrapping_add(words.len() as u32);
    }

    /// Readies a leaf, and gives its word but for the operation.
    #[inline(always)]
    pub fn leaf(&mut self, label_part: u32, bits: u32) -> u32 {
        if bits > WIDTH_MASK {
            self.push([numbered(WIDE, bits >> WIDTH_BITS)]);
        }
        label_part | (bits & WIDTH_MASK) << OPERATION_BITS
    }

    #[inline]
    pub fn length(&self) -> u32 {
        self.length
    }

    #[inline]
    pub fn truncate(&mut self, length: u32) {
        self.length = self.length.min(length);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline]
    pub fn as_slice(&self) -> &[u32] {
        self.room.get(..self.length as usize).unwrap_or_default()
    }
}

/// A larger room, with `words` at `start`.
#[cold]
#[inline(never)]
fn grown(room: Box<[u32]>, start: usize, words: &[u32]) -> Box<[u32]> {
    let (mut room, end) = (room.into_vec(), start + words.len());
    room.resize(end.next_power_of_two().max(64), 0);
    room[start..end].copy_from_slice(words);
    room.into()
}

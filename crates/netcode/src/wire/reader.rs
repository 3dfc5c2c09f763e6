use tickscope::Marks;

use super::sealed::Sealed;
use super::{Stream, Wire, WireError, packed};

/// Reads bits, and makes the same marks as the writer made. A read that fails keeps those so far.
#[derive(Debug)]
pub struct Reader<'a, 'm> {
    bytes: &'a [u8],
    position: u32,
    end: u32,
    marks: &'m mut Marks,
}

impl<'a, 'm> Reader<'a, 'm> {
    /// A reader at the start of `bytes`. Start `marks` first, or no span is recorded.
    #[inline]
    pub fn new(bytes: &'a [u8], marks: &'m mut Marks) -> Self {
        let end = bytes.len().min(u32::MAX as usize / 8) as u32 * 8;
        Self { bytes, position: 0, end, marks }
    }

    /// Reads a message.
    #[inline]
    pub fn read<T: Wire + Default>(&mut self) -> Result<T, WireError> {
        let mut message = T::default();
        message.wire(self)?;
        Ok(message)
    }

    /// Checks that only padding is left.
    pub fn finish(mut self) -> Result<(), WireError> {
        self.align()?;
        if self.remaining() == 0 { Ok(()) } else { Err(WireError::Excess { at: self.position }) }
    }

    /// The next `width` bits, with no mark.
    #[inline]
    pub(crate) fn take(&mut self, width: u32) -> Result<u32, WireError> {
        let mut bits = 0;
        self.raw(&mut bits, width).map(|()| bits)
    }

    /// The next packed number, with no mark.
    #[inline]
    pub(crate) fn take_packed(&mut self) -> Result<u32, WireError> {
        let mut number = 0;
        self.raw_packed(&mut number).map(|()| number)
    }

    /// Moves on by `width` bits, with no mark.
    #[inline(always)]
    pub(crate) fn advance(&mut self, width: u32) -> Result<(), WireError> {
        if width > self.remaining() {
            return Err(WireError::Truncated { at: self.position });
        }
        self.position += width;
        Ok(())
    }

    /// At least the next 57 bits, with zeros past the end.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position as usize / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }
}

impl Sealed for Reader<'_, '_> {}

impl Stream for Reader<'_, '_> {
    const READS: bool = true;
    const SPANS: bool = tickscope::FIELDS_COMPILED;

    #[inline(always)]
    fn position(&self) -> u32 {
        self.position
    }

    #[inline(always)]
    fn remaining(&self) -> u32 {
        self.end - self.position
    }

    #[inline(always)]
    fn marks(&mut self) -> &mut Marks {
        self.marks
    }

    #[inline(always)]
    fn raw(&mut self, value: &mut u32, width: u32) -> Result<(), WireError> {
        let bits = self.peek() & ((1 << width) - 1);
        self.advance(width)?;
        *value = bits as u32;
        Ok(())
    }

    #[inline(always)]
    fn raw_packed(&mut self, value: &mut u32) -> Result<(), WireError> {
        let (at, (number, width)) = (self.position, packed::decode(self.peek()));
        self.advance(width)?;
        *value = u32::try_from(number).map_err(|_| WireError::OutOfRange { at })?;
        Ok(())
    }
}

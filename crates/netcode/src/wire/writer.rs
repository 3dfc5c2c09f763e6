use tickscope::Marks;

use super::sealed::Sealed;
use super::{Stream, Wire, WireError, packed};

/// Writes bits into a buffer that the caller lends. It never allocates.
///
/// Past the end of the buffer it only counts, and [`Self::finish`] then fails. So no field pays for
/// that check, and an empty buffer measures. Leave `SPANS` at its default.
#[derive(Debug)]
pub struct Writer<'a, 'm, const SPANS: bool = true> {
    buffer: &'a mut [u8],
    cursor: Cursor,
    marks: &'m mut Marks,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    position: u32,
    /// The bits of the byte that is not yet full.
    partial: u64,
}

/// A place in a [`Writer`] to rewind to.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    cursor: Cursor,
    marks: tickscope::Checkpoint,
}

impl<'a, 'm> Writer<'a, 'm> {
    /// A writer at the start of `buffer`. Start `marks` first, or no span is recorded.
    #[inline]
    pub fn new(buffer: &'a mut [u8], marks: &'m mut Marks) -> Self {
        Self { buffer, cursor: Cursor::default(), marks }
    }

    /// Writes a message. Whether spans are recorded is asked once, and not for each field.
    #[inline]
    pub fn write<T: Wire + ?Sized>(&mut self, message: &mut T) -> Result<(), WireError> {
        let (buffer, cursor) = (&mut *self.buffer, self.cursor);
        let outcome;
        (self.cursor, outcome) = if self.marks.records_spans() {
            self.marks.specialize(
                #[inline(always)]
                move |marks| Writer::<true> { buffer, cursor, marks }.run(message),
            )
        } else {
            Writer::<false> { buffer, cursor, marks: self.marks }.run(message)
        };
        outcome
    }

    /// The present place, for when what is written next may not fit.
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { cursor: self.cursor, marks: self.marks.checkpoint() }
    }

    /// Forgets the bits and the marks since `checkpoint`.
    #[inline]
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.cursor = checkpoint.cursor;
        self.marks.rewind(checkpoint.marks);
    }

    /// Pads to a byte, and gives what was written.
    #[inline]
    pub fn finish(mut self) -> Result<&'a [u8], WireError> {
        self.align()?;
        let needed = self.cursor.position as usize / 8;
        self.buffer.get(..needed).ok_or(WireError::BufferFull { needed })
    }
}

impl<const SPANS: bool> Writer<'_, '_, SPANS> {
    /// The writer is a local here, so that its cursor stays in registers.
    #[inline(always)]
    fn run<T: Wire + ?Sized>(mut self, message: &mut T) -> (Cursor, Result<(), WireError>) {
        let outcome = message.wire(&mut self);
        (self.cursor, outcome)
    }

    /// Appends up to 56 bits.
    #[inline(always)]
    pub(crate) fn put(&mut self, bits: u64, width: u32) {
        let Cursor { position, partial } = self.cursor;
        let (byte, used) = (position as usize / 8, position % 8);
        let word = partial | bits << used;
        match self.buffer.get_mut(byte..byte + 8) {
            Some(target) => target.copy_from_slice(&word.to_le_bytes()),
            None => put_tail(self.buffer, byte, word),
        }
        self.cursor = Cursor { position: position + width, partial: word >> ((used + width) & 56) };
    }

    #[inline(always)]
    pub(crate) fn put_packed(&mut self, value: u32) {
        let (bits, width) = packed::encode(value);
        self.put(bits, width);
    }
}

#[cold]
fn put_tail(buffer: &mut [u8], byte: usize, word: u64) {
    for (target, bits) in buffer.iter_mut().skip(byte).zip(word.to_le_bytes()) {
        *target = bits;
    }
}

impl<const SPANS: bool> Sealed for Writer<'_, '_, SPANS> {}

impl<const SPANS: bool> Stream for Writer<'_, '_, SPANS> {
    const READS: bool = false;
    const SPANS: bool = SPANS && tickscope::FIELDS_COMPILED;

    #[inline(always)]
    fn position(&self) -> u32 {
        self.cursor.position
    }

    #[inline(always)]
    fn remaining(&self) -> u32 {
        u32::MAX
    }

    #[inline(always)]
    fn marks(&mut self) -> &mut Marks {
        self.marks
    }

    #[inline(always)]
    fn raw(&mut self, value: &mut u32, width: u32) -> Result<(), WireError> {
        debug_assert!(width <= 32 && u64::from(*value) >> width == 0);
        self.put((*value).into(), width);
        Ok(())
    }

    #[inline(always)]
    fn raw_packed(&mut self, value: &mut u32) -> Result<(), WireError> {
        self.put_packed(*value);
        Ok(())
    }
}

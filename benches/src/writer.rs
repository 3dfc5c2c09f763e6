//! A studio's own fast bit writer, bare and with marks.

use tickscope::{Connection, Label, Marks};

use crate::snapshot::{Out, Snapshot};

pub type Buffer = [u8; 2048];

struct Bare<'a> {
    buffer: &'a mut Buffer,
    position: u32,
    partial: u64,
}

impl<'a> Bare<'a> {
    #[inline(always)]
    fn new(buffer: &'a mut Buffer) -> Self {
        Self { buffer, position: 0, partial: 0 }
    }

    #[inline(always)]
    fn bytes(&self) -> usize {
        self.position.div_ceil(8) as usize
    }
}

impl Out for Bare<'_> {
    fn open(&mut self, _: &Label) {}
    fn open_entity(&mut self, _: &Label, _: u64) {}
    fn close(&mut self) {}

    #[inline(always)]
    fn field(&mut self, _: &Label, bits: u32, value: u32) {
        let (byte, used) = (self.position as usize / 8, self.position % 8);
        let word = self.partial | u64::from(value) << used;
        self.buffer[byte..byte + 8].copy_from_slice(&word.to_le_bytes());
        self.position += bits;
        self.partial = word >> ((used + bits) & 56);
    }
}

struct Marked<'a>(Bare<'a>, &'a mut Marks);

impl Out for Marked<'_> {
    #[inline(always)]
    fn open(&mut self, label: &Label) {
        self.1.open(label);
    }

    #[inline(always)]
    fn open_entity(&mut self, label: &Label, id: u64) {
        self.1.open_instance(label, id);
    }

    #[inline(always)]
    fn close(&mut self) {
        self.1.close();
    }

    #[inline(always)]
    fn field(&mut self, label: &'static Label, bits: u32, value: u32) {
        self.0.field(label, bits, value);
        self.1.value(label, bits, value);
    }
}

/// Writes a snapshot with no word of tickscope, and gives its bytes.
#[inline(never)]
pub fn bare(snapshot: &Snapshot, buffer: &mut Buffer) -> usize {
    let mut out = Bare::new(buffer);
    snapshot.write(&mut out);
    out.bytes()
}

#[inline(always)]
fn write_marked(snapshot: &Snapshot, buffer: &mut Buffer, marks: &mut Marks) -> usize {
    let mut out = Marked(Bare::new(buffer), marks);
    snapshot.write(&mut out);
    out.0.bytes()
}

/// As [`bare`], with a mark for each span, each of which asks whether it is wanted.
#[inline(never)]
pub fn marked_plainly(
    snapshot: &Snapshot,
    buffer: &mut Buffer,
    marks: &mut Marks,
    connection: &Connection,
) -> usize {
    marks.start(connection);
    write_marked(snapshot, buffer, marks)
}

/// As [`marked_plainly`], asking once for the packet.
#[inline(never)]
pub fn marked(
    snapshot: &Snapshot,
    buffer: &mut Buffer,
    marks: &mut Marks,
    connection: &Connection,
) -> usize {
    marks.start(connection);
    marks.specialize(
        #[inline(always)]
        move |marks| write_marked(snapshot, buffer, marks),
    )
}

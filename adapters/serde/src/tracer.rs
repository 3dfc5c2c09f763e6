//! Turns the steps of a serialiser into spans.

use std::cell::Cell;

use tickscope::{Label, LabelKind, Marks, Scalar, label};

use crate::names::Names;

/// Where a value stands, which decides the span that it gets.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// The whole value.
    Root,
    /// It has a name of its own.
    Field(&'static str),
    /// The content of an option or a variant. Its parts join the span around it.
    Content,
    /// One of a sequence. Plain values side by side share one span, so that a `Vec<u8>` is cheap.
    Element,
}

pub(crate) struct Tracer<'a> {
    marks: &'a mut Marks,
    names: &'a mut Names,
    root: &'a Label,
    written: &'a Cell<usize>,
    /// The bytes that spans have claimed.
    claimed: usize,
    start: tickscope::Checkpoint,
}

impl<'a> Tracer<'a> {
    pub fn new(
        marks: &'a mut Marks,
        names: &'a mut Names,
        root: &'a Label,
        written: &'a Cell<usize>,
    ) -> Self {
        let (claimed, start) = (written.get(), marks.checkpoint());
        Self { marks, names, root, written, claimed, start }
    }

    /// Forgets an earlier walk, which some formats make to learn the size.
    pub fn restart(&mut self) {
        self.marks.rewind(self.start);
    }

    fn claim(&mut self) -> u32 {
        let written = self.written.get();
        bits(written - std::mem::replace(&mut self.claimed, written))
    }

    /// Gives the plain elements since the last span a span of their own.
    pub fn end_elements(&mut self) {
        let bits = self.claim();
        if bits > 0 {
            self.marks.field(label!("items"), bits);
        }
    }

    /// A value with no parts has been written.
    pub fn plain(&mut self, place: Place, value: Option<Scalar<'_>>) {
        if matches!(place, Place::Element) {
            return;
        }
        let bits = self.claim();
        let label = match place {
            Place::Root => self.root,
            Place::Field(name) => self.names.label(LabelKind::Field, name),
            Place::Content | Place::Element => label!("value"),
        };
        match value {
            Some(value) => self.marks.value(label, bits, value),
            None => self.marks.field(label, bits),
        }
    }

    /// A value with parts is about to be written. Gives the number of spans opened.
    pub fn open(&mut self, place: Place, type_name: &'static str) -> u8 {
        self.end_elements();
        match place {
            Place::Root => self.marks.open(self.root),
            Place::Field(name) => self.marks.open(self.names.label(LabelKind::Field, name)),
            Place::Element => self.marks.open(self.names.label(LabelKind::Group, type_name)),
            Place::Content => return 0,
        }
        1
    }

    /// As [`Self::open`], for a variant of an enum.
    pub fn open_variant(&mut self, place: Place, name: &'static str, variant: &'static str) -> u8 {
        self.open(place, name) + self.open(Place::Element, variant)
    }

    /// A variant with no content has been written: its tag is all of it.
    pub fn unit_variant(&mut self, variant: &'static str) {
        let bits = self.claim();
        self.marks.field(self.names.label(LabelKind::Group, variant), bits);
    }

    /// What was just written is the format's own.
    pub fn overhead(&mut self, label: &Label) {
        let bits = self.claim();
        if bits > 0 {
            self.marks.field(label, bits);
        }
    }

    pub fn close(&mut self, spans: u8) {
        self.overhead(label!(Overhead, "delimiter"));
        (0..spans).for_each(|_| self.marks.close());
    }
}

pub(crate) fn bits(bytes: usize) -> u32 {
    u32::try_from(bytes).unwrap_or(u32::MAX).saturating_mul(8)
}

//! Each block has its own table of the labels that it uses, numbered in the order of first use.

use tickscope_model::{LabelId, LabelInfo, LabelKind, Labels, Sink, limits};

use crate::bytes::{Cursor, Put};
use crate::error::Fault;

#[derive(Default)]
pub(super) struct LabelsOut {
    pub stream: Labels,
    /// By the stream's id.
    numbers: Vec<Option<u16>>,
    used: Vec<LabelId>,
    table: Vec<u8>,
}

impl LabelsOut {
    /// The block's number for `id`.
    #[inline]
    pub fn number(&mut self, id: LabelId) -> Result<u16, Fault> {
        match self.numbers.get(usize::from(id.0)) {
            Some(&Some(number)) => Ok(number),
            _ => self.add(id),
        }
    }

    fn add(&mut self, id: LabelId) -> Result<u16, Fault> {
        let label =
            self.stream.get(id).ok_or(Fault::Malformed("it uses a label that is not defined"))?;
        if label.name.len() > limits::LABEL_BYTES {
            return Err(Fault::LABEL_SIZE);
        }
        self.table.text(&label.name);
        self.table.choice(label.kind, LabelKind::ALL);
        self.table.optional(label.scale, Put::f64);
        self.table.flag(label.estimated);

        let (index, number) = (usize::from(id.0), self.used.len() as u16);
        if self.numbers.len() <= index {
            self.numbers.resize(index + 1, None);
        }
        self.numbers[index] = Some(number);
        self.used.push(id);
        Ok(number)
    }

    pub fn bytes(&self) -> usize {
        self.table.len()
    }

    pub fn end_block(&mut self, column: &mut Vec<u8>) {
        column.append(&mut self.table);
        self.used.drain(..).for_each(|id| self.numbers[usize::from(id.0)] = None);
    }
}

#[derive(Default)]
pub(super) struct LabelsIn {
    stream: Labels,
    /// By the block's number.
    ids: Vec<LabelId>,
}

impl LabelsIn {
    pub fn begin_block(&mut self, mut table: Cursor<'_>, sink: &mut dyn Sink) -> Result<(), Fault> {
        self.ids.clear();
        while !table.is_empty() {
            let name = table.text()?;
            if name.len() > limits::LABEL_BYTES {
                return Err(Fault::LABEL_SIZE);
            }
            if self.ids.len() == limits::LABELS {
                return Err(Fault::LABEL_COUNT);
            }
            let kind = table.open_choice(LabelKind::ALL)?.unwrap_or(LabelKind::Group);
            let label = LabelInfo::new(name, kind)
                .with_scale(table.optional(Cursor::f64)?)
                .with_estimated(table.flag()?);
            self.ids.push(self.stream.intern(label, sink).map_err(|_| Fault::LABEL_COUNT)?);
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, number: u16) -> Result<LabelId, Fault> {
        self.ids
            .get(usize::from(number))
            .copied()
            .ok_or(Fault::Malformed("a label is not in its table"))
    }
}

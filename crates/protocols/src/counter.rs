//! A datagram's number that the user points at, in a protocol that has no dissector.

use tickscope_model::Sequence;

use crate::bytes::Stop;
use crate::dissector::{Dissector, counts_by_one};
use crate::reading::Reading;
use crate::{Datagram, Recognition};

/// A counter of whole bytes in the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterField {
    /// The bytes before it.
    pub offset: u16,
    /// Its width: 1, 2 or 4.
    pub bytes: u8,
    /// Its highest byte comes first.
    pub big_endian: bool,
}

impl CounterField {
    fn read(self, payload: &[u8]) -> Option<u32> {
        let bytes = payload.get(usize::from(self.offset)..)?.get(..usize::from(self.bytes))?;
        let push = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
        Some(if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) })
    }
}

#[derive(Clone)]
struct Counter {
    field: CounterField,
    /// Whether the field counts in each side's datagrams.
    counts: [bool; 2],
}

pub(crate) fn fit(field: CounterField, sample: &[Datagram]) -> Recognition {
    let counts = [0, 1].map(|side| {
        let sent = sample.iter().filter(|datagram| datagram.side == side).take(200);
        counts_by_one(sent.filter_map(|datagram| field.read(datagram.payload)))
    });
    Recognition {
        remark: (counts == [false; 2]).then(|| "has no counter where --sequence points".to_owned()),
        dissector: Some(Box::new(Counter { field, counts })),
        ..Recognition::default()
    }
}

impl Dissector for Counter {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        if let Some(value) =
            self.field.read(datagram.payload).filter(|_| self.counts[datagram.side])
        {
            reading.datagram_number(Sequence::new(value.into(), self.field.bytes * 8));
        }
        Ok(())
    }
}

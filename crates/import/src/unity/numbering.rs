//! Numbers the received packets of tickscope's own dumps. A dump does not say at which width its
//! numbers wrap, and may be filtered, but it says how each packet stood to those before it.

use tickscope_model::{Fragment, Packet, Sequence};

use super::words::{after, number_after};

#[derive(Default)]
pub(super) struct Numbering {
    /// The newest number as it is printed, and as one that does not wrap.
    newest: Option<(u64, Sequence)>,
    largest: u64,
}

impl Numbering {
    /// Gives `packet` the number that the first line of its record stands for.
    pub fn number(&mut self, line: &str, packet: &mut Packet) {
        let Some(printed) = number_after::<u64>(line, ", seq ") else { return };
        packet.fragment = after(line, ", fragment ").and_then(|text| {
            let index = number_after::<u16>(text, "")?.checked_sub(1)?;
            Some(Fragment { index, count: number_after(text.split(',').next()?, " of ") })
        });
        self.largest = self.largest.max(printed);
        let (newest, unwrapped) = *self.newest.get_or_insert((printed, printed.into()));
        // A counter that has wrapped has shown its width.
        let width = (u64::BITS - self.largest.leading_zeros()) as u8;
        let behind = Sequence::new(newest.wrapping_sub(printed), width).value().cast_signed();
        let missing = number_after::<u32>(line, ", after ");
        let is_next = Sequence::new(newest, width).advanced(1).value() == printed;
        let is_old = line.contains(", out of order")
            || line.contains(", duplicate")
            || printed == newest
            || packet.fragment.is_some() && missing.is_none() && !is_next;
        let step = if is_old { behind.wrapping_neg() } else { 1 + i64::from(missing.unwrap_or(0)) };
        packet.sequence = Some(unwrapped.advanced(step));
        if !is_old {
            self.newest = Some((printed, unwrapped.advanced(step)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_on_across_a_wrap_and_a_filter() {
        let mut numbering = Numbering::default();
        let lines = ["4094", "1, after 2 missing", "4095, out of order", "1, duplicate", "2", "90"];
        let numbers = lines.map(|line| {
            let mut packet = Packet::default();
            numbering.number(&format!("received up: 9 bytes, seq {line}"), &mut packet);
            packet.sequence.unwrap().value()
        });
        assert_eq!(numbers, [4094, 4097, 4095, 4097, 4098, 4099]);
    }
}

//! Counters in protocols that are not known.

use tickscope_model::Sequence;

use super::{FEWEST_PACKETS, share};
use crate::SequenceField;
use crate::pcap::lookahead::Held;

/// Loss and reordering move a counter by up to this from one packet to the next, as a rule.
const SMALL_STEP: i64 = 16;
/// Enough packets for a low byte to wrap twice.
const SEARCHED_PACKETS: usize = 600;
const SEARCHED_BYTES: u16 = 28;

fn steps(values: &[Sequence]) -> impl Iterator<Item = i64> {
    values.windows(2).map(|pair| pair[1].since(pair[0]))
}

/// Whether the user's field could be a counter in this side's packets. Many protocols number only
/// one direction, and the same bytes of the other would give loss that never was.
pub(super) fn counts(field: SequenceField, packets: &[&Held], side: u8) -> bool {
    let sent = packets.iter().filter(|held| held.side == side);
    let values = sent.clone().filter_map(|held| held.counter);
    let values: Vec<_> = values.map(|value| field.sequence(value)).collect();
    if values.is_empty() {
        // The field lies past the end of every packet, if there are any.
        return sent.count() < FEWEST_PACKETS;
    }
    values.len() < FEWEST_PACKETS
        || share(steps(&values), |step| step != 0 && step.abs() <= SMALL_STEP) >= 0.4
}

/// The field of this side's packets that most looks like their sequence number.
pub(in crate::pcap) fn suggest(packets: &[&Held], side: u8) -> Option<SequenceField> {
    let heads = packets.iter().filter(|held| held.side == side).map(|held| held.head.bytes());
    let heads: Vec<_> = heads.take(SEARCHED_PACKETS).collect();
    let fields = (0..SEARCHED_BYTES).flat_map(|offset| {
        SequenceField::TYPES.map(|(_, bytes, big_endian)| SequenceField {
            offset,
            bytes,
            big_endian,
        })
    });
    let scored = fields.filter_map(|field| {
        let values = heads.iter().filter_map(|head| field.read(head));
        let values: Vec<_> = values.map(|value| field.sequence(value)).collect();
        let by_one = steps(&values).filter(|&step| step == 1).count();
        // A constant beside a counter is no part of it, unless it is zero.
        let upper_half = |value: &Sequence| value.value() >> (field.bytes * 4);
        let first = upper_half(values.first()?);
        let all_used = first == 0 || values.iter().any(|value| upper_half(value) != first);
        let fits = by_one * 10 >= heads.len() * 6 && (all_used || field.bytes == 1);
        fits.then_some(((by_one, field.bytes, u16::MAX - field.offset), field))
    });
    scored.max_by_key(|&(score, _)| score).map(|(_, field)| field)
}

//! Follows values and small packets from one packet to the next.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, LabelInfo, LabelKind, Micros};

use super::field::{self, Field};
use crate::flat::{Entry, FlatPacket};
use crate::link::Connections;

/// The values that are remembered. Past this they are forgotten, which only lowers the estimate.
const MAX_REMEMBERED: usize = 2_000_000;
/// Packets further apart than this are not worth making one wait for the other.
const LONGEST_WAIT: Micros = Micros::from_millis(50);

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// For each direction of each, the time of the last packet, if it was small and is not yet in a pair.
    pub links: Connections<[Option<Micros>; 2]>,
    /// By the number of their path.
    pub fields: FxHashMap<u32, Field>,
    pub flows: [Flow; 2],
    pub compressed: bool,
    pub is_source_demo: bool,
    sent: FxHashMap<(Slot, u32), Sent>,
    /// How often each slot has been in the current packet, which tells apart the items of a list.
    turns: FxHashMap<Slot, u32>,
}

/// A connection, a path and an instance.
type Slot = (Option<ConnectionId>, u32, Option<u64>);

#[derive(Debug)]
struct Sent {
    fingerprint: i128,
    first: Micros,
    last: Micros,
}

/// The packets of one direction.
#[derive(Debug, Default)]
pub(super) struct Flow {
    pub packets: u64,
    pub bits: i64,
    pub carrier_bits: i64,
    pub small: u64,
    pub pairs: u64,
    pub saved_bits: i64,
    pub waited: Micros,
}

impl Tally {
    pub fn packet(&mut self, flat: &FlatPacket<'_>) {
        self.compressed |= flat.packet.content_bytes() != flat.packet.bytes;
        self.headers(flat);
        let rtt = flat.connection.and_then(|id| self.links.get(id)?.link.latest_rtt());
        let rtt = rtt.map_or(Micros::ZERO, |rtt| Micros::from_millis_f64(rtt.smoothed_ms));
        self.turns.clear();
        if self.sent.len() > MAX_REMEMBERED {
            self.sent.clear();
        }
        for (index, entry) in flat.entries.iter().enumerate() {
            let path = flat.paths.get(entry.path);
            let next = flat.entries.get(index + 1).map(|next| flat.paths.get(next.path));
            let is_innermost = next.is_none_or(|next| next.depth <= path.depth);
            if path.kind == Some(LabelKind::Field) && is_innermost && entry.whole {
                self.value(flat, entry, rtt);
            }
        }
    }

    fn value(&mut self, flat: &FlatPacket<'_>, entry: &Entry, rtt: Micros) {
        let Some(value) = &entry.value else { return };
        let field = self.fields.entry(entry.path).or_insert_with(|| {
            let mut field = Field::default();
            let above = flat.paths.get(flat.paths.get(entry.path).parent).kind;
            field.has_index = self.is_source_demo && above == Some(LabelKind::Component);
            field
        });
        field.add(entry, value);
        if entry.resent {
            return;
        }
        let slot = (flat.connection, entry.path, entry.instance);
        let turn = self.turns.entry(slot).and_modify(|turn| *turn += 1).or_default();
        let fingerprint = field::fingerprint(value);
        let fresh = Sent { fingerprint, first: flat.time, last: flat.time };
        match self.sent.get_mut(&(slot, *turn)) {
            Some(sent) if sent.fingerprint == fingerprint => {
                // Until an ack can have come, a repeat is what carries the value through loss.
                if sent.last - sent.first >= rtt {
                    field.unchanged.add(entry.bits);
                }
                sent.last = flat.time;
            }
            Some(sent) => {
                field.rises += u64::from(fingerprint > sent.fingerprint);
                field.falls += u64::from(fingerprint < sent.fingerprint);
                *sent = fresh;
            }
            None => drop(self.sent.insert((slot, *turn), fresh)),
        }
    }

    fn headers(&mut self, flat: &FlatPacket<'_>) {
        let (way, bits) = (flat.packet.direction.index(), i64::from(flat.packet.bytes) * 8);
        let flow = &mut self.flows[way];
        (flow.packets, flow.bits) = (flow.packets + 1, flow.bits + bits);
        let link = flat.connection.and_then(|id| self.links.get_mut(id));
        let Some(link) = link.filter(|link| !link.info.messages_only) else { return };
        let carrier_bits =
            link.info.carrier.map_or(0, |carrier| i64::from(carrier.header_bytes()) * 8);
        flow.carrier_bits += carrier_bits;

        let own_header = flat.entries.iter().filter(|entry| {
            let path = flat.paths.get(entry.path);
            let not_header = [LabelInfo::UNATTRIBUTED, LabelInfo::PADDING, LabelInfo::COMPRESSION];
            path.depth == 1
                && path.kind == Some(LabelKind::Overhead)
                && !not_header.contains(&flat.paths.name(entry.path))
        });
        let header = carrier_bits + own_header.map(|entry| entry.bits).sum::<i64>().min(bits);
        let before = link.state[way].take();
        if flat.packet.setup || header * 2 <= carrier_bits + bits {
            return;
        }
        flow.small += 1;
        match before.map(|before| flat.time - before) {
            Some(wait) if (Micros::ZERO..=LONGEST_WAIT).contains(&wait) => {
                (flow.pairs, flow.saved_bits) = (flow.pairs + 1, flow.saved_bits + header);
                flow.waited += wait;
            }
            _ => link.state[way] = Some(flat.time),
        }
    }
}

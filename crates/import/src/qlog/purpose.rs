//! What the packets of one direction are for, by their frames.

use std::collections::BTreeMap;

use serde_json::Value;
use tickscope_model::{Packet, Purpose};

use super::frames;
use super::record::{Record, integer};

/// Every path must carry datagrams of this size, so no probe for the MTU is so small (RFC 9000, 14).
const LEAST_MTU_BYTES: u32 = 1200;
/// The streams whose progress is remembered. Those with the lowest ids, which are the oldest, go first.
const MAX_STREAMS: usize = 1024;

#[derive(Default)]
pub(super) struct Purposes {
    /// A game that sends datagrams keeps its streams for what it says only now and then.
    has_datagrams: bool,
    /// For each stream, the end of the furthest data so far.
    stream_ends: BTreeMap<u64, u64>,
    newest_number: Option<u64>,
    /// The largest packet so far that was no probe.
    largest_bytes: u32,
}

impl Purposes {
    /// Gives `packet` its purpose, if the log has its frames, and says whether it probes the MTU.
    pub fn state(&mut self, record: &Record<'_>, packet: &mut Packet) -> bool {
        let number = packet.sequence.map(|sequence| sequence.value());
        let is_newest = number > self.newest_number;
        self.newest_number = self.newest_number.max(number);
        let mut is_padded = false;
        for frame in record.frames() {
            let purpose = match frames::name(frame).as_str() {
                "padding" => {
                    is_padded = true;
                    continue;
                }
                "datagram" => {
                    self.has_datagrams = true;
                    Purpose::Update
                }
                "stream" => self.of_stream(frame, is_newest),
                "crypto" | "handshake_done" | "connection_close" | "application_close" => {
                    Purpose::Handshake
                }
                "ping" | "immediate_ack" | "path_challenge" | "path_response" => Purpose::Ping,
                "ack" | "ack_ecn" => Purpose::Ack,
                // Flow control, new connection ids and the like.
                _ => Purpose::Message,
            };
            packet.resent |= purpose == Purpose::Resend;
            packet.purpose = Some(packet.purpose.map_or(purpose, |other| other.min(purpose)));
        }
        if packet.setup {
            packet.purpose = Some(Purpose::Handshake);
            return false;
        }
        packet.purpose = packet.purpose.or(is_padded.then_some(Purpose::Ping));
        // Few stacks mark their probes, which are a ping padded past the size known to pass (14.4).
        let is_larger = packet.bytes > self.largest_bytes.max(LEAST_MTU_BYTES);
        let looks_it = packet.purpose == Some(Purpose::Ping) && is_padded && is_larger;
        let is_probe = record.is_mtu_probe() || looks_it;
        if is_probe {
            packet.purpose.get_or_insert(Purpose::Ping);
        } else {
            self.largest_bytes = self.largest_bytes.max(packet.bytes);
        }
        is_probe
    }

    /// Data below a stream's furthest is a resend, unless its packet was merely overtaken.
    fn of_stream(&mut self, frame: &Value, is_newest: bool) -> Purpose {
        let new = if self.has_datagrams { Purpose::Message } else { Purpose::Update };
        let place = (frames::stream_id(frame), integer(&frame["offset"]), frames::carried(frame));
        let (Some(id), Some(offset), Some(bytes @ 1..)) = place else { return new };
        if self.stream_ends.len() > MAX_STREAMS {
            self.stream_ends.pop_first();
        }
        let (end, furthest) =
            (offset.saturating_add(bytes), self.stream_ends.entry(id).or_default());
        let is_old = end <= *furthest;
        *furthest = end.max(*furthest);
        if is_old && is_newest { Purpose::Resend } else { new }
    }
}

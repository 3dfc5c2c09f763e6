//! Infers choke. renet says nothing when its budget runs out: it drops unreliable messages before
//! they get a sequence number, and lets reliable ones wait. Both show in a channel's free memory.

use renet::ClientId;
use tickscope::{HoldReason, Micros, Recorder};

use super::channel::{self, Channel};
use super::peer::Peer;
use super::{Endpoint, bits};
use crate::wire::{Body, Packet, SLICE_BYTES};

/// A sender that never gets a whole update out still reports its choke this often.
const REPORT_INTERVAL: Micros = Micros::from_millis(500);

impl Peer {
    /// Takes renet's packets, and finds out what it has left behind.
    pub fn flush(
        &mut self,
        now: Micros,
        (renet, id): (&mut impl Endpoint, ClientId),
        (channels, budget): (&[Channel], u64),
        recorder: &mut Recorder,
    ) -> Vec<Vec<u8>> {
        for (channel, queue) in channels.iter().zip(&mut self.queues) {
            queue.flushed = 0;
            if !channel.reliable {
                queue.free_before = renet.free_bytes(id, channel.id);
            }
        }
        let packets = renet.packets(id);
        let (carries_messages, spent) = self.count_flushed(&packets, channels);
        // With room for one more slice, no reliable message can have been passed over.
        let room_left = budget.saturating_sub(spent) >= SLICE_BYTES as u64;

        let mut choked = false;
        for (channel, queue) in channels.iter().zip(&self.queues) {
            let used = |free| channel.memory_bytes.saturating_sub(free);
            let offered = match channel.reliable {
                true if room_left => continue,
                true => used(renet.free_bytes(id, channel.id)).saturating_sub(queue.unacked),
                false => used(queue.free_before),
            };
            if offered > queue.flushed && renet.is_open(id) {
                choked = true;
                let (label, size) = (&channel.label, Some(bits(offered - queue.flushed)));
                recorder.held(
                    now,
                    &self.connection,
                    HoldReason::Budget,
                    label,
                    channel.id.into(),
                    size,
                );
            }
        }

        let choke = &mut self.choke;
        if choke.flushes == 0 {
            choke.since = now;
        }
        choke.flushes = choke.flushes.saturating_add(choked.into());
        choke.due = if choked { now - choke.since >= REPORT_INTERVAL } else { carries_messages };
        packets
    }

    fn count_flushed(&mut self, packets: &[Vec<u8>], channels: &[Channel]) -> (bool, u64) {
        let (mut carries_messages, mut spent) = (false, 0);
        for packet in packets.iter().filter_map(|packet| Packet::parse(packet)) {
            let Body::Messages(messages) = packet.body else { continue };
            carries_messages = true;
            let Some(place) = channel::position(channels, messages.channel) else { continue };
            let reliable = messages.reliable;
            for piece in messages {
                spent += piece.bytes.len() as u64;
                if !(reliable && self.sent[place].has(&piece)) {
                    self.queues[place].flushed += piece.bytes.len();
                }
            }
        }
        (carries_messages, spent)
    }

    /// Hands renet a packet of acks, and learns from its memory which bytes they have freed.
    #[inline]
    pub fn process_acks(
        &mut self,
        (renet, id): (&mut impl Endpoint, ClientId),
        channels: &[Channel],
        packet: &[u8],
    ) {
        for (channel, queue) in channels.iter().zip(&mut self.queues) {
            if queue.unacked > 0 {
                queue.free_before = renet.free_bytes(id, channel.id);
            }
        }
        renet.process(id, packet);
        for (channel, queue) in channels.iter().zip(&mut self.queues) {
            if queue.unacked > 0 {
                let freed = renet.free_bytes(id, channel.id).saturating_sub(queue.free_before);
                queue.unacked = queue.unacked.saturating_sub(freed);
            }
        }
    }
}

//! Learns a live conversation's protocol late. A file is judged by its first minute, and live traffic
//! by its first moments, which may hold only a handshake.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Direction, Discard, Event, EventKind, Micros, Packet, Role};
use tickscope_protocols::{Conversation, Datagram, Output};

use super::importer::Importer;
use super::lookahead::Held;
use super::table::{Reader, State};

/// It tries again each time that the datagrams have doubled, within these counts: from a second of
/// play to the minute that a file is given.
const TRIED: std::ops::RangeInclusive<usize> = 64..=8_192;
/// For all conversations together, as in the lookahead.
const MAX_BYTES: usize = 16 << 20;

/// The datagrams so far of the connections whose headers are not read.
#[derive(Default)]
pub(super) struct Lessons {
    of: FxHashMap<ConnectionId, Lesson>,
    bytes: usize,
}

#[derive(Default)]
struct Lesson {
    datagrams: Vec<(Held, Vec<u8>)>,
    bytes: usize,
    last_time: Micros,
    is_over: bool,
}

impl Lessons {
    pub fn forget_before(&mut self, time: Micros) {
        self.of.retain(|_, lesson| lesson.last_time >= time);
        self.bytes = self.of.values().map(|lesson| lesson.bytes).sum();
    }
}

impl Importer<'_> {
    /// Call it before `held`, the oldest in the lookahead, is released.
    #[inline]
    pub(super) fn learn(&mut self, lessons: &mut Lessons, held: &Held) {
        let conversation = &self.table[held.slot];
        let State::Open(id, Reader::Udp(reader)) = &conversation.state else { return };
        if reader.is_dissected() || held.complaint.is_some() || conversation.copies.is_copy(held) {
            return;
        }
        let (id, server) = (*id, usize::from(reader.direction(1) == Direction::Down));
        let lesson = lessons.of.entry(id).or_default();
        lesson.last_time = held.time;
        if lesson.is_over {
            return;
        }
        let count = lesson.datagrams.len();
        let is_last = count == *TRIED.end() || lessons.bytes > MAX_BYTES;
        let is_due = is_last || count.is_power_of_two();
        if (is_due && TRIED.contains(&count) && self.try_again(held, id, server, lesson)) || is_last
        {
            lessons.bytes -= lesson.bytes;
            *lesson = Lesson { is_over: true, last_time: held.time, ..Lesson::default() };
        } else if let Some((_, Datagram { payload, .. })) = self.lookahead.all().next() {
            let bytes = size_of::<(Held, Vec<u8>)>() + payload.len();
            lesson.datagrams.push((*held, payload.to_vec()));
            lesson.bytes += bytes;
            lessons.bytes += bytes;
        }
    }

    /// Says whether the protocol is now known.
    #[cold]
    fn try_again(&mut self, next: &Held, id: ConnectionId, server: usize, lesson: &Lesson) -> bool {
        let sample = Vec::from_iter(lesson.datagrams.iter().map(|(held, payload)| Datagram {
            time: held.time,
            side: held.side.into(),
            bytes: held.bytes as usize,
            payload,
        }));
        let recognition = tickscope_protocols::recognise(&sample, &self.choice);
        let conversation = &mut self.table[next.slot];
        let is_named = self.options.server.is_some();
        let swaps_ends = !is_named && recognition.server.is_some_and(|side| side != server);
        if swaps_ends || recognition.gaps_may_be_choke() && conversation.role == Role::Client {
            // Its opening said otherwise, and cannot be taken back, so it is judged as a new one.
            let close = EventKind::Close { reason: "its protocol has become known".to_owned() };
            self.output.sink.event(&Event::new(next.time, id, close));
            conversation.state = State::Unjudged;
            self.open -= 1;
            return true;
        }
        let (mut reader, _) = Conversation::new(recognition, &sample, server);
        if !reader.is_dissected() {
            return false;
        }
        reader.begin(next.time, id, conversation.role, &mut self.output);
        // It is made to read from the sample's start, whose events have been written already.
        let mut discard = Discard;
        let mut unheard = Output::new(&mut discard);
        for (index, datagram) in sample.iter().enumerate() {
            let packet = Packet::new(reader.direction(datagram.side), datagram.bytes as u32);
            let later = &mut sample[index + 1..].iter().copied();
            reader.read(id, datagram, later, packet, &mut unheard);
        }
        conversation.state = State::Open(id, Reader::Udp(reader));
        true
    }
}

//! Snapshots that reached a client and were never decoded. Only a line such as
//! `[SSId:7, ST:351] Detected duplicated …` tells of them, and without it they would pass for lost.

use tickscope_model::{Direction, Packet, Sequence};

use super::words::{first_line, number, number_after};

const MAX_STALE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Accepted,
    /// It is accepted, after this many that did not come.
    AfterDrops(u8),
    /// It is accepted, and replaces one that came in the same frame.
    Clobbering,
    /// It is a duplicate, or older than the newest.
    Stale,
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    id: u8,
    tick: Option<u32>,
    verdict: Verdict,
}

impl Arrival {
    /// Reads the line that `text` starts with, and gives what follows it.
    pub fn read(text: &str) -> Option<(Self, &str)> {
        let (id, rest) = number(text.strip_prefix("[SSId:")?)?;
        let line = first_line(&rest[..rest.floor_char_boundary(100)]).0;
        let (tick, words) = line.split_once("] ")?;
        let verdict = match words.split([' ', '!', '[']).next()? {
            "Accepted" => Verdict::Accepted,
            "Inferred" => Verdict::AfterDrops(number_after(words, " ").unwrap_or(0)),
            "Clobbering" => Verdict::Clobbering,
            "Detected" | "Culled" | "Arrived" => Verdict::Stale,
            _ => return None,
        };
        let end = line.find(['!', '.']).map_or(line.len(), |at| at + 1);
        Some((Self { id, tick: number_after(tick, "ST:"), verdict }, &rest[end..]))
    }

    fn packet(self) -> Packet {
        let sequence = Some(Sequence::from(self.id));
        Packet::new(Direction::Down, 0).with_sequence(sequence).with_tick(self.tick)
    }
}

#[derive(Default)]
pub(super) struct Arrivals {
    /// The snapshot that the client will decode next.
    queued: Option<Arrival>,
    /// Those that came after it, and so must be told after it.
    stale: Vec<Arrival>,
    /// The release prints no ids in its snapshot records, so those in these lines would stand alone.
    unnumbered: bool,
    newest: Option<u8>,
}

impl Arrivals {
    /// Gives the snapshots that are now known never to be decoded.
    pub fn add(&mut self, arrival: Arrival) -> Vec<Packet> {
        if self.unnumbered {
            return Vec::new();
        } else if arrival.verdict == Verdict::Stale {
            self.stale.push(arrival);
            let is_old = |newest: u8| newest.wrapping_sub(arrival.id) < 128;
            let waits = self.queued.is_some() || !self.newest.is_some_and(is_old);
            return if waits && self.stale.len() < MAX_STALE { Vec::new() } else { self.finish() };
        }
        let same = self.queued.take_if(|queued| queued.id == arrival.id);
        let mut packets = if self.queued.is_some() { self.finish() } else { Vec::new() };
        // Before 1.5 no line tells of a snapshot that is simply accepted.
        if arrival.verdict == Verdict::Clobbering {
            let dropped = match same.map(|same| same.verdict) {
                Some(Verdict::AfterDrops(dropped)) => dropped,
                _ => 0,
            };
            let id = arrival.id.wrapping_sub(dropped).wrapping_sub(1);
            if self.newest.replace(id) != Some(id) {
                packets.push(Arrival { id, tick: None, ..arrival }.packet());
            }
        }
        self.queued = Some(arrival);
        packets
    }

    /// A snapshot was decoded. Gives those to tell before it, and those after.
    pub fn decoded(&mut self, packet: &Packet) -> [Vec<Packet>; 2] {
        let id = packet.sequence.map(|sequence| sequence.value() as u8);
        let passed = self.queued.take().filter(|queued| id.is_some_and(|id| id != queued.id));
        (self.newest, self.unnumbered) = (id, id.is_none());
        let stale = self.stale.drain(..).filter(|_| id.is_some());
        [passed.map(Arrival::packet).into_iter().collect(), stale.map(Arrival::packet).collect()]
    }

    /// Gives all that still wait.
    pub fn finish(&mut self) -> Vec<Packet> {
        self.newest = self.queued.map(|queued| queued.id).or(self.newest);
        self.queued.take().into_iter().chain(self.stale.drain(..)).map(Arrival::packet).collect()
    }
}

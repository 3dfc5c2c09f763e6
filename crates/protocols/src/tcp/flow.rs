//! One direction of a connection: what each of its segments is, and what the acks of them show.

use std::ops::Range;

use tickscope_model::{
    Delivery, Direction, EventKind, Figure, Micros, Packet, Purpose, Sample, Sequence,
};

use super::flight::{Covered, Flight, Settled};
use super::framing::{Describer, Framing, Layer};
use super::holes::{Hole, Holes, MAX_HOLES, pass_over};
use super::nagle::{Nagle, Path};
use super::segment::{FIN, RST, SYN, Segment, place};
use crate::reading::Later;

/// A network's duplicate follows its original sooner than this, and no sender repeats itself so soon.
const SOONEST_RESEND: Micros = Micros::from_millis(1);
/// More than a sender has in flight, and few enough for a tracker to believe.
const MOST_LOST_AT_ONCE: i64 = 1_000;
/// Some seconds of play, after which the large segments of a login say nothing of what was lost.
const SIZE_RUN: u32 = 64;

/// What a segment showed besides its packet.
#[derive(Default)]
pub(super) struct Findings {
    /// The capture lacks segments from this time on.
    pub gap_since: Option<Micros>,
    pub events: Vec<EventKind>,
    pub settled: Settled,
}

impl Findings {
    fn sample(&mut self, figure: Figure, time: Micros) {
        self.events.push(EventKind::Sample(Sample { figure, value: time.as_millis_f64() }));
    }
}

pub(super) struct Flow {
    direction: Direction,
    /// The capturing host sends it.
    pub is_own: bool,
    /// The place in the stream after all that has been seen. Its low 32 bits are TCP's number.
    next: Option<i64>,
    acked: i64,
    /// Segments that take up sequence numbers are counted, so that loss is in packets as it is for UDP.
    next_number: u32,
    last: Option<Last>,
    /// The size of its largest segment in this run of [`SIZE_RUN`] numbers, and in the run before.
    largest: [usize; 2],
    pub flight: Flight,
    holes: Holes,
    nagle: Nagle,
    framing: Framing,
    blocked_until: Micros,
    window_closed_since: Option<Micros>,
}

struct Last {
    bytes: Range<i64>,
    time: Micros,
    sequence: Option<Sequence>,
    purpose: Purpose,
}

impl Flow {
    pub fn new(direction: Direction, layer: Layer) -> Self {
        Self {
            direction,
            is_own: false,
            next: None,
            acked: i64::MIN,
            next_number: 0,
            last: None,
            largest: [1; 2],
            flight: Flight::default(),
            holes: Holes::default(),
            nagle: Nagle::default(),
            framing: Framing::new(layer),
            blocked_until: Micros::MIN,
            window_closed_since: None,
        }
    }

    /// Takes one of its own segments. `to_sender` is the least round trip of the other direction.
    #[inline]
    pub fn send(
        &mut self,
        segment: &Segment,
        to_sender: Option<Micros>,
        later: Later,
        describer: &mut Describer,
        packet: &mut Packet,
        findings: &mut Findings,
    ) {
        let next = *self.next.get_or_insert(segment.sequence.into());
        let start = place(segment.sequence, next);
        let bytes = start..start + segment.length();
        if segment.has(RST) || self.is_probe(segment, start, next) {
            describer.repeated(segment.bytes);
            packet.purpose =
                Some(if segment.has(RST) { Purpose::Handshake } else { Purpose::Ping });
            return;
        }
        if start > next {
            self.open_hole(next..start, segment, later, findings);
        }
        if bytes.is_empty() {
            packet.purpose = Some(Purpose::Ack);
            return;
        }
        let is_duplicate =
            |last: &&Last| last.bytes == bytes && segment.time - last.time < SOONEST_RESEND;
        if let Some(last) = self.last.as_ref().filter(is_duplicate) {
            describer.repeated(segment.bytes);
            (packet.sequence, packet.purpose) = (last.sequence, Some(last.purpose));
            return;
        }

        let number = if start >= next {
            Some(self.add_new(segment, bytes.clone(), to_sender, findings))
        } else {
            self.add_old(segment, bytes.clone(), to_sender, packet)
        };
        let first_hole = self.holes.first().map(|hole| (hole.bytes.end, hole.opened));
        let has_news = self.describe(segment, &bytes, describer);
        self.next = self.next.max(Some(bytes.end));
        if let Some((end, opened)) = first_hole
            && self.holes.first().is_none_or(|hole| hole.bytes.start >= end)
        {
            self.block(opened..segment.time, findings);
        }
        if has_news && !self.is_own {
            let delivery =
                |blocked| findings.events.push(EventKind::Delivery(Delivery::new(0, blocked)));
            self.holes.deliver(bytes.end, segment.time, delivery);
        }
        let purpose = match describer.purpose {
            _ if segment.bytes == 0 => Purpose::Handshake,
            Some(purpose) if !packet.resent => purpose,
            _ => Purpose::Resend,
        };
        (packet.sequence, packet.purpose) = (number.map(Sequence::from), Some(purpose));
        self.last = Some(Last { bytes, time: segment.time, sequence: packet.sequence, purpose });
    }

    /// A keep-alive repeats the last byte's number. A probe of a closed window may offer one new byte.
    fn is_probe(&self, segment: &Segment, start: i64, next: i64) -> bool {
        let keeps_alive = start == next - 1 && (segment.bytes == 0 || self.acked >= next);
        let probes_window =
            start == next && segment.bytes == 1 && self.window_closed_since.is_some();
        segment.bytes <= 1 && !segment.has(SYN | FIN) && (keeps_alive || probes_window)
    }

    fn take_numbers(&mut self, count: u32) -> Range<u32> {
        let first = self.next_number;
        self.next_number = first.wrapping_add(count);
        first..self.next_number
    }

    #[inline]
    fn add_new(
        &mut self,
        segment: &Segment,
        bytes: Range<i64>,
        to_sender: Option<Micros>,
        findings: &mut Findings,
    ) -> u32 {
        let number = self.take_numbers(1).start;
        if number.is_multiple_of(SIZE_RUN) {
            self.largest = [1, self.largest[0]];
        }
        self.largest[0] = self.largest[0].max(segment.bytes);
        if self.flight.is_recovering() || self.holes.count() > 0 || segment.has(SYN | FIN) {
            self.nagle.interrupt();
        } else {
            let to_sender = if self.is_own { Some(Micros::ZERO) } else { to_sender };
            let path = Path { to_sender, to_receiver: self.flight.least_round_trip };
            let figure = self.pick(Figure::NagleDown, Figure::NagleUp);
            for hold in self.nagle.send(segment, bytes.end, path) {
                findings.sample(figure, hold.wait);
                hold.ack_delay
                    .into_iter()
                    .for_each(|delay| findings.sample(Figure::DelayedAck, delay));
            }
        }
        self.flight.add(bytes, number, segment.time);
        number
    }

    /// A segment that begins before the newest: it was overtaken, or it is a resend.
    fn add_old(
        &mut self,
        segment: &Segment,
        bytes: Range<i64>,
        to_sender: Option<Micros>,
        packet: &mut Packet,
    ) -> Option<u32> {
        self.nagle.interrupt();
        let round_trip =
            to_sender.map(|time| time + self.flight.least_round_trip.unwrap_or_default());
        if let Some(hole) =
            self.holes.find(&bytes).filter(|hole| hole.was_overtaken(segment, round_trip))
        {
            return hole.numbers.next();
        }
        packet.resent = true;
        let is_awaited = self.flight.add_resend(bytes, self.next_number, segment);
        // A sent packet has a number only if it will get a fate.
        (is_awaited || !self.is_own).then(|| self.take_numbers(1).start)
    }

    /// Describes the data, and fills the holes that it lies in. Gives whether any of it is new.
    #[inline]
    fn describe(
        &mut self,
        segment: &Segment,
        bytes: &Range<i64>,
        describer: &mut Describer,
    ) -> bool {
        let next = self.next.unwrap_or(bytes.start);
        let data_start = bytes.start + i64::from(segment.has(SYN));
        let offset = |place: i64| (place - data_start).clamp(0, segment.bytes as i64) as usize;
        let (mut at, mut has_news) = (bytes.start, false);
        while at < bytes.end {
            let hole = self.holes.find(&(at..bytes.end));
            let fresh = match &hole {
                Some(hole) => hole.bytes.start.max(at)..hole.bytes.end.min(bytes.end),
                None => next.clamp(at, bytes.end)..bytes.end,
            };
            describer.repeated(offset(fresh.start) - offset(at));
            let (from, to) = (offset(fresh.start), offset(fresh.end));
            let data = &segment.data[from.min(segment.data.len())..to.min(segment.data.len())];
            let place = data_start + from as i64;
            if let Some(hole) = hole {
                let mut framing = if fresh.start == hole.bytes.start {
                    hole.framing
                } else {
                    hole.framing.lost()
                };
                describer.fresh(&mut framing, place, data, to - from);
                self.holes.fill(fresh.clone(), framing);
            } else {
                describer.fresh(&mut self.framing, place, data, to - from);
            }
            (at, has_news) = (fresh.end, has_news || to > from);
        }
        has_news
    }

    #[cold]
    fn open_hole(
        &mut self,
        bytes: Range<i64>,
        segment: &Segment,
        later: Later,
        findings: &mut Findings,
    ) {
        let framing = self.framing;
        pass_over(&mut self.framing, &bytes, segment.side, later);
        self.next = Some(bytes.end);
        if self.acked > bytes.start || self.holes.count() >= MAX_HOLES {
            return self.miss(self.last.as_ref().map_or(segment.time, |last| last.time), findings);
        }
        // About the fewest segments that can have held the bytes. The resends do not tell, since a
        // sender joins lost segments when it resends them.
        let largest = self.largest.into_iter().fold(segment.bytes, usize::max) as i64;
        let count = ((bytes.end - bytes.start + largest / 2) / largest).clamp(1, MOST_LOST_AT_ONCE);
        let numbers = self.take_numbers(if self.is_own { 0 } else { count as u32 });
        let (opened, timestamp) = (segment.time, segment.timestamp);
        self.holes.open(Hole { bytes, opened, timestamp, numbers, framing });
    }

    /// The receiver has bytes that the capture lacks, so the capture dropped frames.
    fn miss(&mut self, since: Micros, findings: &mut Findings) {
        let since = self.holes.first().map_or(since, |hole| hole.opened.min(since));
        findings.gap_since = Some(since - Micros(1));
        self.holes.forget();
        self.flight.forget();
        self.nagle.interrupt();
    }

    /// Takes a segment of the other direction that has an ack.
    #[inline]
    pub fn acknowledge(&mut self, ack: &Segment, findings: &mut Findings) {
        let Some(next) = self.next else { return };
        let acked = place(ack.ack, next);
        // An ack that was overtaken has an outdated window too.
        if acked >= self.acked && !ack.has(SYN) {
            if ack.window == 0 {
                self.window_closed_since.get_or_insert(ack.time);
            } else {
                self.open_window(ack.time, findings);
            }
        }
        self.acked = self.acked.max(acked);
        if self.holes.first().is_some_and(|hole| acked > hole.bytes.start) {
            self.miss(ack.time, findings);
        }
        self.nagle.hear(ack, acked);

        let sacks = || ack.sacks().map(|[start, end]| place(start, next)..place(end, next));
        // A first block that the ack or the second block covers too reports a duplicate.
        let duplicate = sacks().next().filter(|first| {
            first.end <= acked
                || sacks()
                    .nth(1)
                    .is_some_and(|second| second.start <= first.start && first.end <= second.end)
        });
        let ranges =
            [(i64::MIN..acked, true)].into_iter().chain(sacks().map(|block| (block, false)));
        for (bytes, is_cumulative) in ranges {
            let covered = Covered {
                ack,
                bytes,
                is_cumulative,
                is_after_gap: acked > next,
                duplicate: duplicate.clone(),
            };
            self.flight.settle(&covered, &mut findings.settled);
        }
        if self.is_own {
            findings.events.extend(findings.settled.fates.drain(..).map(EventKind::Fate));
        } else {
            // These were captured, and then dropped before TCP had them, as by a firewall or a full queue.
            self.take_numbers(findings.settled.delays.len() as u32);
            findings.settled.fates.clear();
        }
        let delays = findings.settled.delays.drain(..);
        if let Some(delay) = delays.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) {
            self.block(delay, findings);
        }
    }

    /// Reports the part of `time` that no earlier hole has blocked already.
    fn block(&mut self, time: Range<Micros>, findings: &mut Findings) {
        let length = time.end - time.start.max(self.blocked_until);
        if length > Micros::ZERO {
            self.blocked_until = time.end;
            findings.sample(self.pick(Figure::BlockedDown, Figure::BlockedUp), length);
        }
    }

    /// Ends the time for which the receiver's window has been closed, if it is.
    pub fn open_window(&mut self, now: Micros, findings: &mut Findings) {
        if let Some(since) = self.window_closed_since.take() {
            self.nagle.interrupt();
            let figure = self.pick(Figure::WindowClosedDown, Figure::WindowClosedUp);
            findings.sample(figure, (now - since).max(Micros::ZERO));
        }
    }

    fn pick(&self, down: Figure, up: Figure) -> Figure {
        if self.direction == Direction::Down { down } else { up }
    }
}

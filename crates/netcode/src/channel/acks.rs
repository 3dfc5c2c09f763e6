//! Which packets have come, and what became of those that were sent. Sequence numbers are 16 bits on
//! the wire, and do not wrap in here.

use tickscope::{AckTiming, Connection, Micros, Recorder};

use super::header::{Ack, MAX_ACK_WORDS};
use super::port::Arrival;
use crate::ReceiveError;

/// The packets that each end remembers.
const WINDOW: i64 = 512;
/// A packet is given up once one this much later is acked. A late ack takes that back.
const LOSS_DISTANCE: i64 = 3;
/// Acks reach this far behind what the peer is known to have seen, for packets that come late.
const STRAGGLERS: i64 = 8;

fn slot(sequence: i64) -> usize {
    sequence.rem_euclid(WINDOW) as usize
}

fn unwrap(sequence: u16, near: i64) -> i64 {
    near + i64::from(sequence.wrapping_sub(near as u16) as i16)
}

/// Where a packet stands among those that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Newest,
    Late,
    /// It has come before, or is too old to tell.
    Repeat,
}

#[derive(Debug)]
pub struct Received {
    newest: i64,
    newest_at: Micros,
    came: [Option<Order>; WINDOW as usize],
}

impl Received {
    pub fn new() -> Self {
        Self { newest: -1, newest_at: Micros::ZERO, came: [None; WINDOW as usize] }
    }

    pub fn order(&self, sequence: u16) -> Order {
        let sequence = unwrap(sequence, self.newest);
        if sequence > self.newest {
            Order::Newest
        } else if sequence >= 0.max(self.newest - WINDOW + 1) && self.came[slot(sequence)].is_none()
        {
            Order::Late
        } else {
            Order::Repeat
        }
    }

    pub fn add(&mut self, sequence: u16, order: Order, at: Micros) {
        let sequence = unwrap(sequence, self.newest);
        if order == Order::Newest {
            let skipped = (self.newest + 1).max(sequence - WINDOW)..sequence;
            skipped.for_each(|missing| self.came[slot(missing)] = None);
            (self.newest, self.newest_at) = (sequence, at);
        }
        self.came[slot(sequence)] = Some(order);
    }

    pub fn newest(&self) -> i64 {
        self.newest
    }

    /// An ack of everything since `seen`, the newest that the peer is known to have had acked. So an
    /// outage in one direction does not look like loss in the other.
    pub fn ack(&self, now: Micros, seen: i64) -> Option<Ack> {
        if self.newest < 0 {
            return None;
        }
        let reach = (self.newest - seen + STRAGGLERS) as usize;
        let mut ack = Ack {
            newest: self.newest as u16,
            hold: now - self.newest_at,
            in_order: true,
            words: [u32::MAX; MAX_ACK_WORDS],
            word_count: reach.div_ceil(32).min(MAX_ACK_WORDS),
        };
        for (bit, sequence) in (0..self.newest).rev().take(ack.word_count * 32).enumerate() {
            match self.came[slot(sequence)] {
                None => ack.words[bit / 32] &= !(1 << (bit % 32)),
                Some(order) => ack.in_order &= order == Order::Newest,
            }
        }
        Some(ack)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Fate {
    #[default]
    InFlight,
    Lost,
    /// It came, perhaps after a later one.
    Acked,
    /// It was the newest when it came, so its snapshot was applied.
    Applied,
}

#[derive(Clone, Copy, Debug, Default)]
struct SentPacket {
    at: Micros,
    /// The newest packet of the peer's that it acked.
    acks: i64,
    fate: Fate,
}

/// One of our packets, as the peer's answer describes it.
#[derive(Clone, Copy, Debug)]
pub struct Echo {
    pub sent: Micros,
    pub hold: Micros,
}

#[derive(Debug)]
pub struct Sent {
    pub next: i64,
    packets: Box<[SentPacket]>,
    /// All before this one are acked or given up.
    unsettled: i64,
    pub newest_applied: Option<i64>,
    /// The newest of the peer's packets that the peer knows to be acked.
    pub seen_by_peer: i64,
    /// The network's share of the round trip, smoothed.
    pub rtt: Option<Micros>,
    /// The mean and the mean deviation of the whole wait for an ack.
    ack_wait: Option<(Micros, Micros)>,
}

impl Sent {
    pub fn new() -> Self {
        Self {
            next: 0,
            packets: vec![SentPacket::default(); WINDOW as usize].into(),
            unsettled: 0,
            newest_applied: None,
            seen_by_peer: -1,
            rtt: None,
            ack_wait: None,
        }
    }

    pub fn add(&mut self, recorder: &mut Recorder, now: Micros, of: &Connection, acks: i64) {
        self.give_up(recorder, now, of, self.next - WINDOW);
        self.packets[slot(self.next)] = SentPacket { at: now, acks, fate: Fate::InFlight };
        self.next += 1;
    }

    fn fate(&self, sequence: i64) -> Option<Fate> {
        let remembered = (self.next - WINDOW).max(0)..self.next;
        remembered.contains(&sequence).then(|| self.packets[slot(sequence)].fate)
    }

    pub fn is_acked(&self, sequence: i64) -> bool {
        matches!(self.fate(sequence), Some(Fate::Acked | Fate::Applied))
    }

    #[inline]
    pub fn is_applied(&self, sequence: i64) -> bool {
        self.fate(sequence) == Some(Fate::Applied)
    }

    /// How long to wait for an ack before sending a message again.
    pub fn resend_after(&self) -> Micros {
        // Only the newest packet of each answer is timed, and those before it waited longer.
        let margin = Micros::from_millis(50);
        self.ack_wait.map_or(margin * 5, |(mean, deviation)| mean + deviation * 4 + margin)
    }

    pub fn check(&self, ack: &Ack) -> Result<(), ReceiveError> {
        let was_sent = (0..self.next).contains(&unwrap(ack.newest, self.next));
        if was_sent { Ok(()) } else { Err(ReceiveError::Invalid("it acks an unsent packet")) }
    }

    /// Takes an ack that has passed [`Self::check`]. Gives its newest packet, if that is news.
    pub fn take(
        &mut self,
        recorder: &mut Recorder,
        arrival: Arrival,
        of: &Connection,
        ack: &Ack,
    ) -> Option<Echo> {
        let newest = unwrap(ack.newest, self.next);
        for bit in (0..ack.word_count * 32).rev() {
            let sequence = newest - 1 - bit as i64;
            if ack.words[bit / 32] >> (bit % 32) & 1 == 1 && self.settle(sequence, ack.in_order) {
                recorder.acked(arrival.now, of, sequence as u16, None);
            }
        }
        let is_news = self.settle(newest, true);
        if is_news {
            let timing = AckTiming { peer_hold: Some(ack.hold), socket_wait: arrival.socket_wait };
            recorder.acked(arrival.now, of, ack.newest, Some(timing));
        }
        self.give_up(recorder, arrival.now, of, newest - LOSS_DISTANCE);

        let echo = Echo { sent: self.packets[slot(newest)].at, hold: ack.hold };
        let waited = arrival.at_socket() - echo.sent;
        (is_news && echo.hold <= waited).then(|| {
            self.time(waited, echo.hold);
            echo
        })
    }

    /// Whether this is the packet's first ack.
    fn settle(&mut self, sequence: i64, applied: bool) -> bool {
        if !matches!(self.fate(sequence), Some(Fate::InFlight | Fate::Lost)) {
            return false;
        }
        let packet = &mut self.packets[slot(sequence)];
        packet.fate = if applied { Fate::Applied } else { Fate::Acked };
        self.seen_by_peer = self.seen_by_peer.max(packet.acks);
        self.newest_applied = self.newest_applied.max(applied.then_some(sequence));
        true
    }

    fn give_up(&mut self, recorder: &mut Recorder, now: Micros, of: &Connection, last: i64) {
        while self.unsettled <= last {
            let packet = &mut self.packets[slot(self.unsettled)];
            if packet.fate == Fate::InFlight {
                packet.fate = Fate::Lost;
                recorder.lost(now, of, self.unsettled as u16);
            }
            self.unsettled += 1;
        }
    }

    fn time(&mut self, waited: Micros, hold: Micros) {
        let rtt = self.rtt.get_or_insert(waited - hold);
        *rtt += (waited - hold - *rtt) / 8;
        let (mean, deviation) = self.ack_wait.get_or_insert((waited, waited / 4));
        *deviation += ((waited - *mean).abs() - *deviation) / 4;
        *mean += (waited - *mean) / 8;
    }
}

//! What became of each packet.

use tickscope_model::{Direction, Micros, Sequence};

use super::align::Alignment;
use super::end::Side;
use super::matcher::{CONFUSABLE, Flow, Matcher, Sent};

/// A missing packet may have come in a gap of the recording that is this near to when it was due.
const GAP_MARGIN: Micros = Micros::from_millis(250);
/// After this many arrivals in a row that the sender's recording lacks, the two are out of step, as
/// when a clock jumps by more than the matcher's reach.
const OUT_OF_STEP: usize = 8;

/// One packet, from the end that sent it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Journey {
    /// Where it is in the sender's recording.
    pub origin: Place,
    /// When it left, on the client's clock.
    pub sent: Micros,
    /// Its sequence number.
    pub sequence: Option<Sequence>,
    /// Its UDP payload.
    pub bytes: u32,
    /// It is part of connecting or loading.
    pub setup: bool,
    /// What became of it.
    pub fate: PacketFate,
}

/// Finds a packet in one end's recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The time of its event, on that end's own clock.
    pub time: Micros,
    /// How many packets of its connection and direction come before it.
    pub index: u32,
}

/// What the receiver's recording says of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PacketFate {
    /// It came.
    #[non_exhaustive]
    Arrived {
        /// From leaving to reaching the receiver's socket, for its first copy.
        delay: Micros,
        /// Where that copy is in the receiver's recording.
        place: Place,
        /// How many copies came.
        copies: u16,
        /// A packet that left after it came before it.
        overtaken: bool,
    },
    /// It never came, though the receiver was recording.
    Lost,
    /// The receiver was not recording when it would have come, or it has nothing to be known by.
    Unknown,
}

impl Journey {
    /// How long it took, if it arrived.
    pub fn delay(&self) -> Option<Micros> {
        if let PacketFate::Arrived { delay, .. } = self.fate { Some(delay) } else { None }
    }
}

/// The journeys of one direction of a pair, in the order in which the packets left.
pub(super) struct Journeys<'a> {
    flow: Flow<'a>,
    matcher: Matcher<'a>,
    alignment: Alignment,
    /// From leaving to being read, across the clocks, for the last packet that arrived.
    read_after: Option<Micros>,
}

impl<'a> Journeys<'a> {
    pub fn new(sides: [Side<'a>; 2], direction: Direction, alignment: Alignment) -> Self {
        let flow = Flow::new(sides, direction, alignment.keys);
        let clock = Some(alignment.clock).filter(|_| alignment.has_true_floor);
        let matcher = Matcher::new(flow, alignment.first_transits[direction.index()], clock);
        Self { flow, matcher, alignment, read_after: None }
    }

    /// Whether the receiver would have recorded a packet that it does not have.
    fn is_lost(&mut self, sent: &Sent) -> bool {
        let Flow { receiver, direction, .. } = self.flow;
        let transit = self.read_after.unwrap_or(self.alignment.first_transits[direction.index()]);
        let due = sent.packet.wire_time + transit;
        // The client receives down, so the receiver's place in a pair is its direction's.
        let until = self.alignment.listened_until[direction.index()];
        let clock = self.alignment.clock;
        let until_recording = clock.delay(direction, sent.packet.wire_time, receiver.track.first);
        // If packets came and cannot be timed, the first of them may be any that was sent.
        let least_rtt =
            clock.least_rtt().or((receiver.count(direction) == 0).then_some(Micros::ZERO));
        let had_begun = self.read_after.is_some()
            || least_rtt.is_some_and(|rtt| until_recording <= rtt / 2)
                && self.matcher.strays.unexplained == 0;
        // Behind the last arrival of a link that was alive to the end, a queue may still hold it.
        let may_be_queued =
            self.matcher.is_past_arrivals() && receiver.last_in(direction) + CONFUSABLE >= until;
        let was_awaited = self.matcher.newest_arrived > Some(sent.packet.index)
            || due <= until && !may_be_queued && self.matcher.strays.in_a_row < OUT_OF_STEP;
        let is_findable = sent.key.is_some() && !sent.is_crowded_out;
        let is_unseen = receiver.count(direction) == 0 && receiver.track.sees_one_way
            || receiver.track.is_blind(due - GAP_MARGIN, due + GAP_MARGIN);
        is_findable && had_begun && was_awaited && !is_unseen
    }
}

impl Iterator for Journeys<'_> {
    type Item = Journey;

    fn next(&mut self) -> Option<Journey> {
        let sent = self.matcher.next()?;
        let (packet, direction, clock) = (sent.packet, self.flow.direction, self.alignment.clock);
        let fate = match sent.first_copy {
            Some(copy) => {
                self.read_after = Some(copy.time - packet.wire_time);
                let delay = clock.delay(direction, packet.wire_time, copy.wire_time);
                PacketFate::Arrived {
                    // Less than nothing is the noise of the stamps, unless a clock jumped.
                    delay: if clock.is_timed() { delay.max(Micros::ZERO) } else { delay },
                    place: Place { time: copy.time, index: copy.index as u32 },
                    copies: sent.copies,
                    overtaken: sent.overtaken,
                }
            }
            None if self.is_lost(&sent) => PacketFate::Lost,
            None => PacketFate::Unknown,
        };
        let left = packet.wire_time;
        Some(Journey {
            origin: Place { time: packet.time, index: packet.index as u32 },
            sent: if direction == Direction::Down { clock.to_client(left) } else { left },
            sequence: packet.sequence,
            bytes: packet.bytes,
            setup: packet.setup,
            fate,
        })
    }
}

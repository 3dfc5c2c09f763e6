//! What a dissector can say of one datagram.

use tickscope_model::{Choke, Direction, Fragment, Micros, Packet, Purpose, Sequence};

use crate::Datagram;
use crate::matcher::{Ack, Flow, Number, Numbering, Space, Statements};
use crate::spans::Spans;

/// A range of a few bytes can name millions of numbers. Real acks come every few milliseconds, and name few.
const MAX_ACKS: usize = 256;

/// The conversation's datagrams that follow the one being read: up to a minute of them in a file, and
/// few or none at its end.
pub(crate) type Later<'r, 'd> = &'r mut dyn Iterator<Item = Datagram<'d>>;

pub(crate) struct Reading<'r, 'd> {
    /// Where the datagram's bits went. Describe them in their order on the wire.
    pub spans: Spans<'r>,
    /// For the rare hole that only what follows can explain.
    pub later: Later<'r, 'd>,
    pub(crate) time: Micros,
    pub(crate) packet: &'r mut Packet,
    pub(crate) said: &'r mut Statements,
    pub(crate) flow: &'r mut Flow,
}

impl Reading<'_, '_> {
    pub fn direction(&self) -> Direction {
        self.packet.direction
    }

    /// Whether the capturing host sent the datagram, so that the path cannot have harmed it.
    pub fn is_own(&self) -> bool {
        self.flow.is_own
    }

    /// The datagram's own number, in a protocol that gives each datagram the next. Acks name it in
    /// [`Space::DATAGRAMS`].
    pub fn datagram_number(&mut self, number: Sequence) {
        self.said.datagram_number = Some(number);
    }

    /// A number that is sent once and never again, so that a hole among them is loss.
    pub fn unreliable(&mut self, space: Space, number: impl Into<Number>) {
        self.said.numbers.push((space, number.into(), Numbering::Unreliable));
    }

    /// A number that is sent until it is acked. Tells whether this is such a resend. State the sender's
    /// clock first, since that tells a resend from a first copy that was overtaken.
    pub fn reliable(&mut self, space: Space, number: Sequence) -> bool {
        let is_resend = self.flow.is_resend(space, number, self.time, self.packet.sender_time);
        self.said.numbers.push((space, number.into(), Numbering::Reliable));
        self.said.resends += usize::from(is_resend);
        self.packet.resent |= is_resend;
        is_resend
    }

    /// A number that the peer will answer, and whose holes mean nothing, such as an input's tick.
    pub fn question(&mut self, space: Space, number: Sequence) {
        self.said.numbers.push((space, number.into(), Numbering::Question));
    }

    /// An answer to a number of the other direction.
    pub fn ack(&mut self, ack: Ack) {
        self.said.acks.push(ack);
    }

    /// Answers to a range of numbers.
    pub fn acks(&mut self, acks: impl IntoIterator<Item = Ack>) {
        let room = MAX_ACKS.saturating_sub(self.said.acks.len());
        self.said.acks.extend(acks.into_iter().take(room));
    }

    /// The share of the other direction's recent packets, from 0 to 1, that the sender says it missed.
    pub fn reports_loss(&mut self, share: f64) {
        self.said.reported_losses.push(share);
    }

    /// The datagram's place among those that share its number.
    pub fn fragment(&mut self, fragment: Fragment) {
        self.packet.fragment = Some(fragment);
    }

    /// Something that the datagram is for. Of several, the foremost stands.
    pub fn purpose(&mut self, purpose: Purpose) {
        self.packet.purpose = Some(self.packet.purpose.map_or(purpose, |old| old.min(purpose)));
        self.packet.resent |= purpose == Purpose::Resend;
    }

    /// New data of the game's, in a library that does not know what its channels mean. The busiest
    /// stream of each direction is taken to hold the updates, and the others to hold messages.
    pub fn data(&mut self, stream: Space, reliable: bool) {
        self.said.streams.push((stream, reliable));
    }

    /// The sender's clock, which counts `per_second` and may wrap. An [`Ack`] can echo it.
    pub fn clock(&mut self, reading: Sequence, per_second: u32) {
        self.said.stamp = Some(reading.value());
        self.packet.sender_time = Some(self.flow.clock.read(self.time, reading, per_second));
    }

    /// The sender's clock, where it does not wrap.
    pub fn sender_time(&mut self, time: Micros) {
        self.packet.sender_time = Some(time);
    }

    pub fn tick(&mut self, tick: u32) {
        self.packet.tick = Some(tick);
    }

    /// The updates that the sender held back just before this one. State it on each update, also as 0.
    pub fn choke(&mut self, times: u32) {
        self.packet.choke = Some(Choke::times(times));
    }

    /// The client asks to connect: loading begins, and all numbers may start again.
    pub fn connects(&mut self) {
        self.said.connects = true;
        self.purpose(Purpose::Handshake);
    }

    /// The datagram is no sample of steady play, as a full state or a server browser's query is not.
    pub fn outside_play(&mut self) {
        self.packet.setup = true;
    }

    /// The datagram holds a part that cannot be read, and may hide numbers and acks there. Holes that
    /// it could explain are then not counted as loss.
    pub fn hides_more(&mut self) {
        self.said.hides_more = true;
    }
}

//! Follows the messages in one direction's stream of bytes, and describes each segment's share of them.

use tickscope_model::{ConnectionId, Event, Micros, Purpose};

use super::frame::{Frame, Header};
use super::{tls, websocket};
use crate::Output;
use crate::spans::{Name, Part, Spans};

const UPGRADE: Name = Name::overhead("HTTP upgrade");
const NOT_CAPTURED: Name = Name::overhead("(not captured)");
const END_OF_HTTP: &[u8] = b"\r\n\r\n";

/// What lies above TCP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Unknown,
    WebSocket { from_client: bool },
    Tls,
}

/// Where in a message a place in the stream is.
#[derive(Clone, Copy)]
pub(super) struct Framing {
    layer: Layer,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// Not known, until a segment begins with a frame.
    Lost,
    /// In the request or the answer that opens a WebSocket, after so much of the empty line that ends it.
    Http {
        matched: usize,
    },
    /// Between frames, or after the first bytes of a header.
    Header {
        bytes: [u8; websocket::LONGEST_HEADER],
        length: usize,
    },
    Body {
        frame: Frame,
        done: usize,
    },
}

const BETWEEN_FRAMES: State = State::Header { bytes: [0; websocket::LONGEST_HEADER], length: 0 };

/// A run of a segment's bytes.
pub(super) enum Piece {
    /// Bytes that are all there is to say of them.
    Plain { name: Name, part: Part, purpose: Purpose },
    /// The bytes of a frame from this one of its own on.
    Frame { frame: Frame, from: usize },
}

const DATA: Piece =
    Piece::Plain { name: Name::DATA, part: Part::Reliable, purpose: Purpose::Update };

impl Framing {
    pub fn new(layer: Layer) -> Self {
        Self { layer, state: State::Lost }
    }

    pub fn is_known(&self) -> bool {
        self.layer != Layer::Unknown
    }

    pub fn lost(self) -> Self {
        Self::new(self.layer)
    }

    /// Moves on by `bytes`, of which `data` is the captured start, and gives each piece with its size.
    #[inline]
    pub fn advance(&mut self, data: &[u8], bytes: usize, mut take: impl FnMut(Piece, usize)) {
        if matches!(self.state, State::Lost) {
            self.state = self.find_place(data, bytes);
        }
        let mut at = 0;
        while at < bytes {
            let (piece, length) = self.next_piece(data.get(at..).unwrap_or_default(), bytes - at);
            take(piece, length);
            at += length;
        }
    }

    fn find_place(&self, data: &[u8], bytes: usize) -> State {
        match self.layer {
            Layer::WebSocket { .. }
                if data.starts_with(b"GET ") || data.starts_with(b"HTTP/1.1 ") =>
            {
                State::Http { matched: 0 }
            }
            Layer::WebSocket { from_client }
                if websocket::begins_frame(data, bytes, from_client) =>
            {
                BETWEEN_FRAMES
            }
            Layer::Tls if tls::begins_record(data) => BETWEEN_FRAMES,
            _ => State::Lost,
        }
    }

    /// The piece is at least one byte long, and at most `bytes`.
    #[inline]
    fn next_piece(&mut self, data: &[u8], bytes: usize) -> (Piece, usize) {
        let is_cut = data.len() < bytes;
        match self.state {
            State::Lost => (DATA, bytes),
            State::Http { mut matched } => {
                let end = data.iter().position(|&byte| {
                    matched = if byte == END_OF_HTTP[matched] {
                        matched + 1
                    } else {
                        usize::from(byte == b'\r')
                    };
                    matched == END_OF_HTTP.len()
                });
                self.state = match end {
                    Some(_) => BETWEEN_FRAMES,
                    None if is_cut => State::Lost,
                    None => State::Http { matched },
                };
                let piece = Piece::Plain {
                    name: UPGRADE,
                    part: Part::Control,
                    purpose: Purpose::Handshake,
                };
                (piece, end.map_or(bytes, |last| last + 1))
            }
            State::Header { bytes: mut header, length: earlier } => {
                let length = header.len().min(earlier + data.len());
                header[earlier..length].copy_from_slice(&data[..length - earlier]);
                let parsed = match self.layer {
                    Layer::WebSocket { from_client } => {
                        websocket::header(&header[..length], from_client)
                    }
                    _ => tls::header(&header[..length]),
                };
                let overhead = |name, part| Piece::Plain { name, part, purpose: Purpose::Update };
                let piece;
                (self.state, piece) = match parsed {
                    // Its first bytes were described with the segment before.
                    Header::Whole(frame) => {
                        return self.in_frame(
                            Frame { header: frame.header - earlier, ..frame },
                            0,
                            bytes,
                        );
                    }
                    Header::Incomplete if is_cut => {
                        (State::Lost, overhead(NOT_CAPTURED, Part::Reliable))
                    }
                    Header::Incomplete => (
                        State::Header { bytes: header, length },
                        overhead(Name::HEADER, Part::Header),
                    ),
                    Header::Invalid => (State::Lost, DATA),
                };
                (piece, bytes)
            }
            State::Body { frame, done } => self.in_frame(frame, done, bytes),
        }
    }

    fn in_frame(&mut self, frame: Frame, from: usize, bytes: usize) -> (Piece, usize) {
        let rest = frame.header + frame.body - from;
        self.state =
            if rest <= bytes { BETWEEN_FRAMES } else { State::Body { frame, done: from + bytes } };
        (Piece::Frame { frame, from }, rest.min(bytes))
    }
}

/// Describes the pieces of one segment.
pub(super) struct Describer<'o, 's> {
    pub output: &'o mut Output<'s>,
    pub time: Micros,
    pub connection: ConnectionId,
    pub side: usize,
    /// The first in [`Purpose`]'s order among the pieces so far.
    pub purpose: Option<Purpose>,
}

/// The bits of a message's id that hold its place: room for a terabyte of each stream.
const PLACE_BITS: u32 = 40;

impl Describer<'_, '_> {
    /// `place` is where in the stream the `bytes` begin.
    #[inline]
    pub fn fresh(&mut self, framing: &mut Framing, mut place: i64, data: &[u8], bytes: usize) {
        framing.advance(data, bytes, |piece, length| {
            self.piece(piece, place, length);
            place += length as i64;
        });
    }

    pub fn repeated(&mut self, bytes: usize) {
        Spans(&mut self.output.description).bytes(Name::RESENDS, bytes, Part::Resend);
    }

    fn piece(&mut self, piece: Piece, place: i64, length: usize) {
        let purpose = match piece {
            Piece::Plain { name, part, purpose } => {
                Spans(&mut self.output.description).bytes(name, length, part);
                purpose
            }
            Piece::Frame { frame, .. } if length == frame.header + frame.body => {
                frame.describe(&mut Spans(&mut self.output.description));
                frame.purpose
            }
            Piece::Frame { frame, from } => {
                // Its place in the stream is the same in whatever order its parts come.
                let stream = u64::from(self.connection.0) << 1 | self.side as u64;
                let id =
                    stream << PLACE_BITS | (place - from as i64) as u64 & ((1 << PLACE_BITS) - 1);
                if from == 0 {
                    let event = |kind| Event::new(self.time, self.connection, kind);
                    self.output.message(event, id, |spans| frame.describe(spans));
                }
                let name = Name::message(frame.name);
                Spans(&mut self.output.description).part_of(
                    id,
                    name,
                    from..from + length,
                    frame.part(),
                );
                frame.purpose
            }
        };
        self.purpose = Some(self.purpose.map_or(purpose, |before| before.min(purpose)));
    }
}

impl Frame {
    fn part(&self) -> Part {
        if self.purpose == Purpose::Update { Part::Reliable } else { Part::Control }
    }

    fn describe(&self, spans: &mut Spans) {
        spans.open(Name::message(self.name));
        spans.bytes(Name::HEADER, self.header, Part::Header);
        spans.bytes(Name::DATA, self.body, self.part());
        spans.close();
    }
}

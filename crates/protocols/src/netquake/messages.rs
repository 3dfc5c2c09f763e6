//! The messages in an unreliable datagram, which are little-endian.
//!
//! A message has no length, so reading ends at the first whose layout depends on the game. In
//! DarkPlaces that is late enough to find the two answers that give round trips: the server names the
//! newest move that it has run, and the client the frames that it has got.

use tickscope_model::{Direction, Micros, Purpose, Sequence, Value};

use crate::bytes::{Bytes, Stop};
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

const NOP: u8 = 1;
pub(super) const SERVER_TIME: u8 = 7;
const SERVER_CLIENT_DATA: u8 = 15;
const SERVER_ENTITIES: u8 = 57;
pub(super) const CLIENT_MOVE: u8 = 3;
const CLIENT_ACK_FRAME: u8 = 50;
/// A move of DarkPlaces' protocol 7, after its first byte and its number.
const MOVE_BYTES: usize = 51;
const MOVES: Space = Space(1);
const FRAMES: Space = Space(2);

/// One message: its name, and any number that it asks to have answered or that it answers.
struct Message {
    name: &'static str,
    question: Option<(Space, u32)>,
    answer: Option<(Space, u32)>,
}

impl Message {
    fn plain(name: &'static str) -> Self {
        Self { name, question: None, answer: None }
    }
}

/// Whether the body reads to its end as DarkPlaces' moves, or as far as DarkPlaces' entities.
pub(super) fn is_darkplaces(body: Bytes) -> bool {
    let (mut by_client, mut by_server) = (body, body);
    let moves = std::iter::from_fn(|| client_message(&mut by_client).ok().flatten());
    let has_move = moves.filter(|message| message.name == "move").count() > 0;
    let mut messages = std::iter::from_fn(|| server_message(&mut by_server).ok().flatten());
    // A snap length may end the body early, at the start of a message or within one.
    let reads_to_end = by_client.captured().is_empty() && body.left() > MOVE_BYTES;
    (has_move && reads_to_end) || messages.any(|message| message.question.is_some())
}

pub(super) fn read(mut bytes: Bytes, is_darkplaces: bool, reading: &mut Reading) {
    let by_server = reading.direction() == Direction::Down;
    let is_keepalive = bytes.left() == 1 && bytes.captured() == [NOP];
    reading.purpose(if is_keepalive { Purpose::Ping } else { Purpose::Update });
    reading.spans.open(Name::new("unreliable", tickscope_model::LabelKind::Channel));
    if let (true, Some(([SERVER_TIME, time @ ..], _))) =
        (by_server, bytes.captured().split_first_chunk::<5>())
    {
        let seconds = f32::from_le_bytes(*time);
        if seconds.is_finite() {
            reading.sender_time(Micros::from_millis_f64(f64::from(seconds) * 1e3));
        }
        reading.spans.leaf(Name::message("time"), 40, Part::Data, Some(Value::F32(seconds)));
        let _ = bytes.take(5);
    }
    let next = if by_server { server_message } else { client_message };
    let (mut rest, mut newest_move) = (bytes, None);
    while is_darkplaces && let Ok(Some(message)) = next(&mut rest) {
        reading.spans.bytes(Name::message(message.name), bytes.left() - rest.left(), Part::Data);
        bytes = rest;
        // A client that does not predict numbers every move 0.
        if let Some((space, number)) = message.answer.filter(|&(_, number)| number != 0) {
            reading.ack(Ack::new(space, number.into(), Proof::Newest));
        }
        newest_move = message.question.or(newest_move);
    }
    // Each datagram repeats the moves before its newest, and the server's answer is to the first copy.
    let may_hide_a_move = !by_server && bytes.captured().len() < 5 && bytes.left() > MOVE_BYTES;
    if let Some((space, number)) =
        newest_move.filter(|&(_, number)| number != 0 && !may_hide_a_move)
    {
        reading.question(space, Sequence::from(number));
    }
    let name = if is_keepalive { "keepalive" } else { "other messages" };
    reading.spans.bytes(Name::message(name), bytes.left(), Part::Data);
}

/// Gives nothing at the end, and at a message that is not known, which it leaves unread.
fn client_message(bytes: &mut Bytes) -> Result<Option<Message>, Stop> {
    let Some(&kind @ (CLIENT_MOVE | CLIENT_ACK_FRAME)) = bytes.captured().first() else {
        return Ok(None);
    };
    let mut fields = bytes.take(if kind == CLIENT_MOVE { 5 + MOVE_BYTES } else { 5 })?;
    let (_, number) = (fields.u8()?, fields.u32_le()?);
    Ok(Some(match kind {
        CLIENT_MOVE => Message { question: Some((MOVES, number)), ..Message::plain("move") },
        _ => Message { answer: Some((FRAMES, number)), ..Message::plain("frame ack") },
    }))
}

fn server_message(bytes: &mut Bytes) -> Result<Option<Message>, Stop> {
    let Some(&kind) = bytes.captured().first() else { return Ok(None) };
    let mut rest = *bytes;
    rest.u8()?;
    let (name, size) = match kind {
        3 => ("stat", 5),
        51 => ("stat", 2),
        6 => ("sound", sound_bytes(rest.u8()?)),
        SERVER_TIME => ("time", 4),
        10 => ("view angle", 6),
        SERVER_CLIENT_DATA => ("player state", player_state_bytes(&mut rest)?),
        16 => ("sound", 2),
        18 => ("effect", 17),
        19 => ("damage", 14),
        52 => ("effect", 16),
        53 => ("effect", 18),
        60 => ("effect", 28),
        61 => ("effect", 28),
        62 => ("effect", 14),
        SERVER_ENTITIES => {
            let (frame, newest_move) = (rest.u32_le()?, rest.u32_le()?);
            bytes.take(bytes.left())?;
            let (question, answer) = (Some((FRAMES, frame)), Some((MOVES, newest_move)));
            return Ok(Some(Message { name: "entities", question, answer }));
        }
        _ => return Ok(None),
    };
    rest.take(size)?;
    *bytes = rest;
    Ok(Some(Message::plain(name)))
}

/// After its flags: an entity and channel, a sound and a place, and what each flag adds.
fn sound_bytes(flags: u8) -> usize {
    let added = [(0x01, 1), (0x02, 1), (0x08, 1), (0x10, 1), (0x20, 2)];
    15 + added.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, bytes)| bytes).sum::<usize>()
}

/// Reads its flags, and gives the bytes that they announce.
fn player_state_bytes(bytes: &mut Bytes) -> Result<usize, Stop> {
    let mut flags = u32::from(bytes.u16_le()?);
    for (more, shift) in [(1 << 15, 16), (1 << 23, 24)] {
        if flags & more != 0 {
            flags |= u32::from(bytes.u8()?) << shift;
        }
    }
    // Height and pitch; punch angles and zoom; velocity, items and punch vector.
    let sizes = [(0x0000_0003, 1), (0x0008_001c, 2), (0x0007_02e0, 4)];
    Ok(sizes.iter().map(|(mask, bytes)| (flags & mask).count_ones() as usize * bytes).sum())
}

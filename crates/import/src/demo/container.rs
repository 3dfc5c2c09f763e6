//! The demo file around the messages. All numbers are little-endian.
//!
//! ```text
//! header  magic[8] demo_protocol:u32 network_protocol:u32 server[260] client[260] map[260] game[260]
//!         seconds:f32 ticks:u32 frames:u32 signon_bytes:u32
//! frame   type:u8 tick:i32, and then by type:
//!   1, 2  view[76] sequence:u32 ack:u32 length:u32 messages    (sign-on, play)
//!   3     nothing                                              (the clock starts)
//!   5     number:u32 length:u32 command                        (user command)
//!   4,6,8 length:u32 data                                      (console, send tables, string tables)
//!   7     the end; its tick has only three bytes
//! ```

use tickscope_model::limits;

use crate::format::{OTHER_DEMOS, SOURCE_DEMO_MAGIC, starts_like};
use crate::input::{Window, bytes_at};
use crate::{Format, ImportError};

const HEADER_BYTES: usize = 1072;
const DEMO_PROTOCOL: u32 = 3;
const STOP: u8 = 7;

pub(super) struct Header {
    pub network_protocol: u32,
    pub server: String,
    pub client: String,
    pub map: String,
    pub game: String,
    /// Seconds. An unfinished recording does not say.
    pub tick_interval: Option<f64>,
}

impl Header {
    pub fn read(window: &mut Window) -> Result<Self, ImportError> {
        let bytes = window.peek(HEADER_BYTES)?;
        if let Some((_, what)) = OTHER_DEMOS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
            return Err(ImportError::Unsupported(format!(
                "this is {what}; only Source 1 demos of demo protocol {DEMO_PROTOCOL} can be read"
            )));
        }
        if !bytes.is_empty() && Format::detect(bytes) != Some(Format::SourceDemo) {
            return Err(ImportError::WrongFormat(Format::SourceDemo));
        }
        if bytes.len() < HEADER_BYTES || !starts_like(bytes, SOURCE_DEMO_MAGIC) {
            let bytes = bytes.len() as u64;
            return Err(ImportError::CutInHeader { format: Format::SourceDemo, bytes });
        }
        let bytes = window.take(HEADER_BYTES);
        let [server, client, map, game] = [0, 1, 2, 3].map(|n| text(&bytes[16 + 260 * n..][..260]));
        let protocol = number(bytes, 8);
        if protocol != DEMO_PROTOCOL {
            return Err(ImportError::Unsupported(format!(
                "this is a Source demo of demo protocol {protocol} (game `{game}`); \
                 only demo protocol {DEMO_PROTOCOL} can be read"
            )));
        }
        let seconds = f64::from(f32::from_bits(number(bytes, 1056)));
        let tick_interval = plausible_interval(seconds / f64::from(number(bytes, 1060)));
        Ok(Self { network_protocol: number(bytes, 12), server, client, map, game, tick_interval })
    }
}

/// `seconds`, if a tick can be that long.
pub(super) fn plausible_interval(seconds: f64) -> Option<f64> {
    (0.000_1..=1.0).contains(&seconds).then_some(seconds)
}

pub(super) enum Frame<'a> {
    Packet {
        sign_on: bool,
        sequence: u32,
        messages: &'a [u8],
    },
    Console(String),
    UserCommand(&'a [u8]),
    SendTables(&'a [u8]),
    /// The demo's own bookkeeping, which never crossed the network.
    Other,
}

pub(super) enum Step<'a> {
    Frame { tick: i32, frame: Frame<'a> },
    Stop { more_follows: bool },
    Cut,
    Damaged(String),
}

pub(super) fn next_frame<'a>(window: &'a mut Window) -> Result<Step<'a>, ImportError> {
    let Some(&kind) = window.peek(1)?.first() else { return Ok(Step::Cut) };
    let head_bytes = match kind {
        1 | 2 => 93,
        3 => 5,
        5 => 13,
        4 | 6 | 8 => 9,
        STOP => {
            let left = window.peek(16)?.len();
            return Ok(if left < 4 { Step::Cut } else { Step::Stop { more_follows: left == 16 } });
        }
        _ => return Ok(Step::Damaged(format!("{kind} is no type of frame"))),
    };
    let head = window.peek(head_bytes)?;
    if head.len() < head_bytes {
        return Ok(Step::Cut);
    }
    let length = if kind == 3 { 0 } else { number(head, head_bytes - 4) };
    if length > limits::PACKET_BYTES {
        let limit = limits::PACKET_BYTES >> 20;
        return Ok(Step::Damaged(format!(
            "a frame of {length} B is past the limit of {limit} MiB"
        )));
    }
    let whole = head_bytes + length as usize;
    if window.peek(whole)?.len() < whole {
        return Ok(Step::Cut);
    }
    let (head, body) = window.take(whole).split_at(head_bytes);
    let frame = match kind {
        1 | 2 => Frame::Packet { sign_on: kind == 1, sequence: number(head, 81), messages: body },
        4 => Frame::Console(text(body)),
        5 => Frame::UserCommand(body),
        6 => Frame::SendTables(body),
        _ => Frame::Other,
    };
    Ok(Step::Frame { tick: number(head, 1).cast_signed(), frame })
}

fn number(bytes: &[u8], offset: usize) -> u32 {
    bytes_at(bytes, offset).map_or(0, u32::from_le_bytes)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}

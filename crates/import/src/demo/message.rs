//! Where each network message ends, and the little that we need from inside it.
//!
//! The parser's own messages give their contents the meanings of Team Fortress 2, and fail on text
//! that is not UTF-8. Reading only the framing works for every game.

use tf_demo_parser::demo::sendprop::read_bit_coord;
use tickscope_model::Category;

use super::bits::{Bits, Fault, width_for};

/// The type of the message that says nothing. Six bits of padding read as one.
pub(super) const EMPTY: u32 = 0;

pub(super) struct Message<'a> {
    pub name: &'static str,
    pub category: Option<Category>,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Opaque,
    /// The server's frame time and its deviation are in units of 10 µs.
    Tick {
        tick: u32,
        frame_time: Option<(u32, u32)>,
    },
    ConVars(Vec<(String, String)>),
    ServerInfo(ServerInfo),
    CreateStringTable(String),
    UpdateStringTable(u32),
    User(u32),
    GameEvent(Bits<'a>),
    GameEventList {
        count: u32,
        data: Bits<'a>,
    },
    Entities {
        count: u32,
        is_delta: bool,
        data: Bits<'a>,
    },
    TempEntities {
        count: u32,
        data: Bits<'a>,
    },
}

#[derive(Clone, Copy)]
pub(super) struct ServerInfo {
    pub source_tv: bool,
    /// The entity of whoever recorded the demo.
    pub own_entity: u32,
    /// Entities from 1 to this are players.
    pub max_players: u32,
    pub tick_interval: f32,
}

pub(super) fn type_width(protocol: u32) -> u32 {
    if protocol > 14 { 6 } else { 5 }
}

/// Reads the message that follows its type, `kind`.
pub(super) fn read<'a>(
    kind: u32,
    bits: &mut Bits<'a>,
    protocol: u32,
) -> Result<Message<'a>, Fault> {
    let (name, category) = match kind {
        1 => ("Disconnect", None),
        2 => ("File", None),
        3 => ("NetTick", None),
        4 => ("StringCmd", Some(Category::STRING_COMMANDS)),
        5 => ("SetConVar", Some(Category::STRING_COMMANDS)),
        6 => ("SignOnState", None),
        7 => ("Print", None),
        8 => ("ServerInfo", None),
        9 => ("SendTable", None),
        10 => ("ClassInfo", None),
        11 => ("SetPause", None),
        12 => ("CreateStringTable", Some(Category::STRING_TABLES)),
        13 => ("UpdateStringTable", Some(Category::STRING_TABLES)),
        14 => ("VoiceInit", Some(Category::VOICE)),
        15 => ("VoiceData", Some(Category::VOICE)),
        17 => ("ParseSounds", Some(Category::SOUNDS)),
        18 => ("SetView", None),
        19 => ("FixAngle", None),
        20 => ("CrosshairAngle", None),
        21 => ("BspDecal", None),
        23 => ("UserMessage", Some(Category::USER_MESSAGES)),
        24 => ("EntityMessage", Some(Category::ENTITY_MESSAGES)),
        25 => ("GameEvent", Some(Category::EVENTS)),
        26 => ("PacketEntities", Some(Category::ENTITIES)),
        27 => ("TempEntities", Some(Category::EVENTS)),
        28 => ("PreFetch", Some(Category::SOUNDS)),
        29 => ("Menu", None),
        30 => ("GameEventList", None),
        31 => ("GetCvarValue", None),
        32 => ("CmdKeyValues", None),
        _ => return Err(Fault::Other(format!("message type {kind} is unknown"))),
    };
    let body = body(kind, bits, protocol)
        .map_err(|_| Fault::Other(format!("a {name} message runs past the end of its packet")))?;
    Ok(Message { name, category, body })
}

fn body<'a>(kind: u32, bits: &mut Bits<'a>, protocol: u32) -> Result<Body<'a>, Fault> {
    Ok(match kind {
        3 => Body::Tick {
            tick: bits.uint(32)?,
            frame_time: if protocol > 10 { Some((bits.uint(16)?, bits.uint(16)?)) } else { None },
        },
        5 => {
            let pairs = (0..bits.uint(8)?).map(|_| Ok((bits.text()?, bits.text()?)));
            Body::ConVars(pairs.collect::<Result<_, Fault>>()?)
        }
        8 => Body::ServerInfo(server_info(bits, protocol)?),
        12 => Body::CreateStringTable(create_string_table(bits, protocol)?),
        13 => {
            let table = bits.uint(5)?;
            if bits.flag()? {
                bits.skip(16)?;
            }
            bits.counted(20)?;
            Body::UpdateStringTable(table)
        }
        23 => {
            let kind = bits.uint(8)?;
            bits.counted(11)?;
            Body::User(kind)
        }
        25 => Body::GameEvent(bits.counted(11)?),
        26 => {
            bits.skip(11)?;
            let is_delta = bits.flag()?;
            bits.skip(if is_delta { 33 } else { 1 })?;
            let (count, length) = (bits.uint(11)?, bits.uint(20)?);
            bits.skip(1)?;
            Body::Entities { count, is_delta, data: bits.take(length)? }
        }
        27 => {
            // A count of zero stands for one that is sent reliably.
            let count = bits.uint(8)?.max(1);
            let length = if protocol > 23 { bits.varint()? } else { bits.uint(17)? };
            Body::TempEntities { count, data: bits.take(length)? }
        }
        30 => Body::GameEventList { count: bits.uint(9)?, data: bits.counted(20)? },
        _ => {
            skip(kind, bits, protocol)?;
            Body::Opaque
        }
    })
}

fn skip(kind: u32, bits: &mut Bits, protocol: u32) -> Result<(), Fault> {
    let rest = match kind {
        1 | 4 | 7 => bits.text().map(|_| 0)?,
        2 => bits.skip(32).and_then(|()| bits.text()).map(|_| 1)?,
        6 => 40,
        9 => bits.skip(1).and_then(|()| bits.uint(16))?,
        10 => class_info(bits).map(|()| 0)?,
        11 => 1,
        14 => {
            bits.text()?;
            // This quality means that a sample rate follows.
            if bits.uint(8)? == 255 { 16 } else { 0 }
        }
        15 => bits.skip(16).and_then(|()| bits.uint(16))?,
        17 if bits.flag()? => bits.uint(8)?,
        17 => bits.skip(8).and_then(|()| bits.uint(16))?,
        18 => 11,
        19 => 49,
        20 => 48,
        21 => {
            for _ in 0..bits.uint(3)?.count_ones() {
                read_bit_coord(&mut bits.0).map_err(|_| Fault::Overrun)?;
            }
            bits.skip(9)?;
            if bits.flag()? { 11 + 13 + 1 } else { 1 }
        }
        24 => bits.skip(20).and_then(|()| bits.uint(11))?,
        28 if protocol > 22 => 14,
        28 => 13,
        29 => bits.skip(16).and_then(|()| bits.uint(16))? * 8,
        31 => bits.skip(32).and_then(|()| bits.text()).map(|_| 0)?,
        32 => bits.uint(32)?.saturating_mul(8),
        _ => 0,
    };
    bits.skip(rest)
}

fn server_info(bits: &mut Bits, protocol: u32) -> Result<ServerInfo, Fault> {
    bits.skip(16 + 32)?;
    let source_tv = bits.flag()?;
    let map_hash = if protocol > 17 { 128 } else { 32 };
    bits.skip(1 + 32 + 16 + map_hash)?;
    let (own_entity, max_players) = (bits.uint(8)? + 1, bits.uint(8)?);
    let tick_interval = f32::from_bits(bits.uint(32)?);
    bits.skip(8)?;
    for _game_map_sky_and_host in 0..4 {
        bits.text()?;
    }
    bits.skip(u32::from(protocol > 15))?;
    Ok(ServerInfo { source_tv, own_entity, max_players, tick_interval })
}

fn class_info(bits: &mut Bits) -> Result<(), Fault> {
    let count = bits.uint(16)?;
    if !bits.flag()? {
        for _ in 0..count {
            bits.skip(width_for(count))?;
            bits.text()?;
            bits.text()?;
        }
    }
    Ok(())
}

fn create_string_table(bits: &mut Bits, protocol: u32) -> Result<String, Fault> {
    let name = bits.text()?;
    let capacity = bits.uint(16)?;
    bits.skip(width_for(capacity))?;
    let length = if protocol > 23 { bits.varint()? } else { bits.uint(20)? };
    if bits.flag()? {
        bits.skip(12 + 4)?;
    }
    bits.skip(u32::from(protocol > 14))?;
    bits.skip(length)?;
    Ok(name)
}

/// The id and name of each game event in a `GameEventList`.
pub(super) fn game_events(count: u32, bits: &mut Bits) -> Result<Vec<(u32, String)>, Fault> {
    let event = |_| {
        let id_and_name = (bits.uint(9)?, bits.text()?);
        while bits.uint(3)? != 0 {
            bits.text()?;
        }
        Ok(id_and_name)
    };
    (0..count).map(event).collect()
}

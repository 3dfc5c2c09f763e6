//! The channel of QuakeWorld, Quake 2 and GoldSrc. All is little-endian.
//!
//! ```text
//! u32  sequence; the top bit marks reliable data, and in GoldSrc the next marks fragments of it
//! u32  the newest sequence received; the top bit flips with each reliable message received
//! u16  qport, from a client of QuakeWorld or Quake 2
//! ```
//!
//! Reliable data comes first, so only a packet without any shows its first unreliable message.

use tickscope_model::{Direction, Micros, Purpose, Sequence};

use crate::Datagram;
use crate::bytes::{Bytes, Stop};
use crate::connectionless::{self, in_channel};
use crate::dissector::{Candidate, Dissector, counts_by_one, share};
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

/// Leaves out the flags, and the bit that some ports set so that a packet cannot pass for STUN.
const NUMBER: u32 = (1 << 30) - 1;
const GOLDSRC_SPLIT: [u8; 4] = (-2i32).to_le_bytes();
/// How far an ack may be from the newest number seen the other way: some seconds of play.
const ACK_REACH: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    QuakeWorld,
    Quake2,
    GoldSrc,
}

#[derive(Clone)]
struct Netchan {
    engine: Engine,
    /// The server numbers each answer as the packet that it answers, as QuakeWorld's does. A hole is then
    /// a packet lost in either direction, or choked.
    echoes: bool,
    /// The updates begin as the engine's own do, so a match is no chance.
    reads_updates: bool,
}

#[derive(Clone, Copy)]
struct Header<'a> {
    sequence: u32,
    ack: u32,
    body: Bytes<'a>,
}

/// What the start of a server's update says.
struct Update {
    tick: Option<u32>,
    time: Option<Micros>,
    choked: u32,
}

impl<'a> Header<'a> {
    fn read(mut body: Bytes<'a>) -> Result<Self, Stop> {
        Ok(Self { sequence: body.u32_le()?, ack: body.u32_le()?, body })
    }

    fn is_reliable(&self) -> bool {
        self.sequence >> 31 == 1
    }

    fn qport(&self) -> Option<u16> {
        { self.body }.u16_le().ok()
    }

    fn update(&self, engine: Engine) -> Option<Update> {
        match engine {
            _ if self.is_reliable() => None,
            Engine::Quake2 => self.quake2_update(),
            Engine::GoldSrc => self.goldsrc_update(),
            Engine::QuakeWorld => None,
        }
    }

    /// Quake 2 begins with message 20: the frame, the frame that it is a delta of, and the frames choked.
    fn quake2_update(&self) -> Option<Update> {
        let mut body = self.body;
        let (kind, frame, base) = (body.u8().ok()?, body.u32_le().ok()?, body.u32_le().ok()?);
        let fits = kind == 20 && (base == u32::MAX || (1..=64).contains(&frame.wrapping_sub(base)));
        fits.then_some(Update { tick: Some(frame), time: None, choked: body.u8().ok()?.into() })
    }

    /// GoldSrc begins with message 7, the time; then 42 if it choked, though not how often, or else 15.
    fn goldsrc_update(&self) -> Option<Update> {
        let [7, a, b, c, d, next @ (15 | 42), ..] = self.unscrambled()? else { return None };
        let seconds =
            Some(f32::from_le_bytes([a, b, c, d])).filter(|seconds| seconds.is_finite())?;
        let time = Micros::from_millis_f64(f64::from(seconds) * 1e3);
        Some(Update { tick: None, time: Some(time), choked: (next == 42).into() })
    }

    /// GoldSrc turns each four bytes of the body round, and masks them with the sequence and a fixed key.
    fn unscrambled(&self) -> Option<[u8; 8]> {
        const KEYS: [[u8; 4]; 2] = [[0xa5, 0xe7, 0xff, 0xff], [0xe5, 0xff, 0xef, 0xbf]];
        let (mut body, sequence) = (self.body, self.sequence & 0xff);
        let mut word = |key| {
            let masked = body.u32_le().ok()? ^ sequence ^ u32::from_le_bytes(key);
            Some(u64::from(masked.swap_bytes() ^ !sequence))
        };
        Some((word(KEYS[0])? | word(KEYS[1])? << 32).to_le_bytes())
    }
}

pub(crate) fn recognise_quakeworld(sample: &[Datagram]) -> Candidate {
    recognise(sample, Engine::QuakeWorld)
}

pub(crate) fn recognise_quake2(sample: &[Datagram]) -> Candidate {
    recognise(sample, Engine::Quake2)
}

pub(crate) fn recognise_goldsrc(sample: &[Datagram]) -> Candidate {
    recognise(sample, Engine::GoldSrc)
}

fn recognise(sample: &[Datagram], engine: Engine) -> Candidate {
    let sides = [0, 1].map(|side| {
        let unsplit =
            in_channel(sample, side).filter(|each| !each.payload.starts_with(&GOLDSRC_SPLIT));
        unsplit.filter_map(|each| Header::read(Bytes::of(each)).ok()).collect::<Vec<_>>()
    });
    let counts = |sent: &Vec<Header>| {
        let acks = || sent.iter().map(|header| header.ack & NUMBER);
        counts_by_one(sent.iter().map(|header| header.sequence & NUMBER))
            && acks().min() != acks().max()
            && share(acks().zip(acks().skip(1)), |(a, b)| a.abs_diff(b) <= ACK_REACH) >= 0.9
    };
    let is_channel = sides.iter().all(|sent| sent.is_empty() || counts(sent))
        && (sides.iter().any(Vec::is_empty) || acks_follow(sample));
    let found = is_channel.then(|| engine_of(&sides)).flatten().filter(|found| found.0 == engine);
    let server = found.and_then(|(_, server)| server);
    let echoes =
        engine == Engine::QuakeWorld && server.is_some_and(|server| is_echo(&sides[server]));
    // Just under 1, so that a protocol which shares this header and shows more of its own is preferred.
    let reads_updates = server.is_some_and(|server| {
        share(&sides[server], |header| header.update(engine).is_some()) >= 0.3
    });
    Candidate::new(Netchan { engine, echoes, reads_updates }, found.map_or(0.0, |_| 0.9), server)
}

fn acks_follow(sample: &[Datagram]) -> bool {
    let mut newest = [None; 2];
    let acks = sample.iter().filter_map(|datagram| {
        let header = Header::read(Bytes::of(datagram))
            .ok()
            .filter(|header| header.sequence < u32::MAX - 1)?;
        newest[datagram.side] = Some(header.sequence & NUMBER);
        Some((header.ack & NUMBER, newest[1 - datagram.side]?))
    });
    share(acks, |(ack, other): (u32, u32)| ack.abs_diff(other) <= ACK_REACH) >= 0.8
}

fn is_echo(sent: &[Header]) -> bool {
    share(sent, |header| header.sequence & NUMBER == header.ack & NUMBER) >= 0.8
}

/// The engine, and the server's side where that shows. Each engine is known by how its updates or its
/// moves begin; failing that, by who has a qport.
fn engine_of(sides: &[Vec<Header>; 2]) -> Option<(Engine, Option<usize>)> {
    let most = |side: usize, holds: &dyn Fn(&Header) -> bool| {
        share(sides[side].iter().filter(|header| !header.is_reliable()), holds) >= 0.6
    };
    let has_qport = |side: usize| {
        share(sides[side].windows(2), |pair| pair[0].qport() == pair[1].qport()) >= 0.95
    };
    let moves = |side, kind| {
        has_qport(side) && most(side, &|header| header.body.captured().get(2) == Some(&kind))
    };
    let by_body = |server: usize| {
        let goldsrc_move = |header: &Header| header.unscrambled().is_some_and(|body| body[0] == 2);
        let engine = if most(server, &|header| header.goldsrc_update().is_some())
            || most(1 - server, &goldsrc_move)
        {
            Engine::GoldSrc
        } else if most(server, &|header| header.quake2_update().is_some()) || moves(1 - server, 2) {
            Engine::Quake2
        } else {
            // Message 42 is a player's state.
            let updates = is_echo(&sides[server])
                && most(server, &|header| header.body.captured().first() == Some(&42));
            (updates || moves(1 - server, 3)).then_some(Engine::QuakeWorld)?
        };
        Some((engine, Some(server)))
    };
    // A bare pair of counters could be anyone's, but for the bit that marks reliable data.
    let marks_reliable = sides.iter().flatten().any(Header::is_reliable);
    let by_header = match (has_qport(0), has_qport(1)) {
        (false, false) => Some((Engine::GoldSrc, None)),
        (first, second) => {
            (first != second).then_some((Engine::QuakeWorld, Some(usize::from(first))))
        }
    };
    let is_two_way = !sides.iter().any(Vec::is_empty);
    (0..2).find_map(by_body).or(by_header.filter(|_| marks_reliable && is_two_way))
}

impl Dissector for Netchan {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        if connectionless::read(datagram, &[b"getchallenge", b"connect"], reading) {
            return Ok(());
        }
        let mut bytes = Bytes::of(datagram);
        if datagram.payload.starts_with(&GOLDSRC_SPLIT) {
            // The mark, an id, and the part's index in the high half of a byte.
            let [.., place] = bytes.array::<9>()?;
            reading.spans.bytes(Name::overhead("split header"), 9, Part::Header);
            if place >> 4 > 0 {
                reading.purpose(Purpose::Message);
                reading.spans.bytes(Name::message("split part"), bytes.left(), Part::Data);
                return Ok(());
            }
        }
        let mut header = Header::read(bytes)?;
        reading.purpose(Purpose::Update);
        reading.datagram_number(Sequence::from(header.sequence & NUMBER));
        reading.ack(Ack::new(Space::DATAGRAMS, (header.ack & NUMBER).into(), Proof::Newest));
        let by_server = reading.direction() == Direction::Down;
        let update = header.update(self.engine).filter(|_| by_server && self.reads_updates);
        if let Some(Update { tick, time, choked }) = update {
            tick.inspect(|&tick| reading.tick(tick));
            time.inspect(|&time| reading.sender_time(time));
            reading.choke(choked);
        }
        let spans = &mut reading.spans;
        spans.open(Name::HEADER);
        spans.field("sequence", 31, header.sequence & NUMBER);
        spans.field("has reliable", 1, header.is_reliable());
        spans.field("ack", 31, header.ack & NUMBER);
        spans.field("reliable ack", 1, header.ack >> 31);
        if !by_server && self.engine != Engine::GoldSrc {
            spans.field("qport", 16, header.body.u16_le()?);
        }
        spans.close();
        match header.is_reliable() {
            true => spans.bytes(
                Name::message("messages, some reliable"),
                header.body.left(),
                Part::Reliable,
            ),
            false => spans.bytes(Name::message("messages"), header.body.left(), Part::Data),
        }
        Ok(())
    }

    fn gaps_may_be_choke(&self) -> bool {
        self.echoes
    }
}

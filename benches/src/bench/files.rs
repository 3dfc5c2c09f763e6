//! The recordings that commands are measured on.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use tickscope::{
    AckTiming, Category, Connection, ConnectionInfo, Drain, Marks, Micros, Recorder, Role, Scope,
    ScopeBuilder,
};
use tickscope_benches::snapshot::Snapshot;
use tickscope_benches::writer;

pub const TICK: Micros = Micros(16_667);

/// A server that sends each tick's snapshot to its players, and is drained by hand.
pub struct Server {
    pub drain: Drain,
    recorder: Recorder,
    players: Vec<Connection>,
    marks: Marks,
    tick: u32,
    pub wire_bytes: u64,
}

impl Server {
    pub fn new(builder: ScopeBuilder, players: usize) -> Result<Self> {
        let (scope, drain) = builder.set("disk_limit_mb", 0).manual()?;
        let info = |number| ConnectionInfo::new(Role::Server, format!("player {number}"));
        let players = (0..players).map(|it| scope.connect(Micros::ZERO, info(it))).collect();
        let (recorder, marks) = (scope.recorder(), Marks::new());
        Ok(Self { drain, recorder, players, marks, tick: 0, wire_bytes: 0 })
    }

    /// Records a tick for each snapshot. Every player is sent the same one.
    pub fn play(&mut self, snapshots: &[Snapshot]) -> Result<()> {
        let mut buffer = [0; _];
        for snapshot in snapshots {
            let now = Micros(TICK.0 * i64::from(self.tick));
            for player in &self.players {
                let bytes = writer::marked(snapshot, &mut buffer, &mut self.marks, player);
                self.marks.category(Category::OTHER_PLAYERS, 8 * bytes as u32);
                let packet = self.recorder.sent(now, player, bytes).sequence(self.tick as u16);
                packet.tick(self.tick).marks(&self.marks).record();
                self.wire_bytes += bytes as u64;
                if let Some(acked) = self.tick.checked_sub(3) {
                    self.recorder.acked(now, player, acked as u16, Some(AckTiming::default()));
                }
            }
            self.tick += 1;
        }
        ensure!(self.recorder.records_dropped() == 0, "records were dropped");
        Ok(())
    }
}

/// Writes a capture of `ticks` with one player, and gives the bytes that its packets had.
pub fn capture(path: &Path, game: &[Snapshot], ticks: usize, values: bool) -> Result<u64> {
    let mut server = Server::new(Scope::builder().capture(path).values(values), 1)?;
    for snapshots in game.chunks(16).cycle().take(ticks.div_ceil(16)) {
        server.play(snapshots)?;
        server.drain.run();
    }
    server.drain.finish()?;
    Ok(server.wire_bytes)
}

const SERVER: ([u8; 4], u16) = ([192, 0, 2, 1], 28_555);

/// What the datagrams of a pcap begin with.
#[derive(Clone, Copy)]
pub enum Header {
    Quake3,
    Enet,
    /// A game's own, which has to be searched for.
    Unknown,
}

impl Header {
    /// Overwrites the start of a payload. Each end answers what the other sent three ticks before.
    fn write(self, payload: &mut [u8], tick: u32, is_up: bool) {
        let (number, answered) = (tick as u16, tick.wrapping_sub(3) as u16);
        let header = match self {
            Self::Quake3 if is_up => [tick.to_le_bytes(), [7; 4]].concat(),
            Self::Quake3 => tick.to_le_bytes().to_vec(),
            Self::Unknown => [0x5a17, number, answered].map(u16::to_be_bytes).concat(),
            Self::Enet => {
                // Every eighth datagram has a ping, which the other end acks.
                let clock = |tick: u32| (i64::from(tick) * TICK.0 / 1_000) as u16;
                let ping = (tick / 8) as u16;
                let mut words = match tick % 8 {
                    0 => vec![0x8000, clock(tick), 0x85ff, ping],
                    3 => vec![0, 0x01ff, ping, ping, clock(tick - 3)],
                    _ => vec![0],
                };
                let data_bytes = payload.len() - 2 * words.len() - 8;
                words.extend([0x0700, 0, number, data_bytes as u16]);
                words.into_iter().flat_map(u16::to_be_bytes).collect()
            }
        };
        payload[..header.len()].copy_from_slice(&header);
    }
}

fn create_pcap(path: &Path) -> Result<BufWriter<File>> {
    let mut out = BufWriter::new(File::create(path)?);
    let header = [0xa1b2_c3d4_u32, 4 << 16 | 2, 0, 0, 65_535, 1].map(u32::to_le_bytes);
    out.write_all(header.as_flattened())?;
    Ok(out)
}

fn record(micros: u64, frame: &[u8]) -> Vec<u8> {
    let (seconds, length) = (1_700_000_000 + (micros / 1_000_000) as u32, frame.len() as u32);
    let head = [seconds, (micros % 1_000_000) as u32, length, length].map(u32::to_le_bytes);
    [head.as_flattened(), frame].concat()
}

/// Writes a pcap of so many conversations of one datagram each way, as under a scan.
pub fn scan(path: &Path, conversations: usize) -> Result<()> {
    let mut out = create_pcap(path)?;
    for number in 0..conversations as u32 {
        let [_, a, b, c] = number.to_be_bytes();
        let (peer, micros) = (([10, a, b, c], 50_000), u64::from(number) * 100);
        out.write_all(&record(micros, &frame(peer, SERVER, b"status")))?;
        out.write_all(&record(micros + 50, &frame(SERVER, peer, b"no players")))?;
    }
    Ok(out.flush()?)
}

/// Writes a server's pcap of 16 players, with 60 packets a second each way and 1% lost on the way up.
pub fn pcap(path: &Path, bytes: usize, header: Header) -> Result<()> {
    players_pcap(path, 16, header, |_, written| written >= bytes).map(drop)
}

/// The same of any number of `players`, for so many `ticks`. Gives its packets.
pub fn crowded_pcap(path: &Path, players: u16, ticks: usize, header: Header) -> Result<usize> {
    players_pcap(path, players, header, |tick, _| tick as usize >= ticks)
}

/// `is_enough` is asked after each tick, with its number and the bytes so far.
fn players_pcap(
    path: &Path,
    players: u16,
    header: Header,
    is_enough: impl Fn(u32, usize) -> bool,
) -> Result<usize> {
    let (mut out, mut random) = (create_pcap(path)?, fastrand::Rng::with_seed(1));
    let (mut written, mut packets) = (0, 0);
    let spacing = 6_400 / u64::from(players);
    for tick in 1u32.. {
        for slot in 0..2 * players {
            let player = ([198, 51, 100, (slot / 2 % 250) as u8 + 1], 50_000 + slot / 2);
            let is_up = slot % 2 == 1;
            let mut payload =
                vec![0; if is_up { random.usize(30..50) } else { random.usize(60..300) }];
            random.fill(&mut payload);
            header.write(&mut payload, tick, is_up);
            let frame = if is_up {
                frame(player, SERVER, &payload)
            } else {
                frame(SERVER, player, &payload)
            };
            let micros = u64::from(tick) * TICK.0 as u64
                + u64::from(slot) * spacing
                + random.u64(..spacing * 3 / 4);
            if !is_up || random.u8(..100) > 0 {
                out.write_all(&record(micros, &frame))?;
                (written, packets) = (written + 16 + frame.len(), packets + 1);
            }
        }
        if is_enough(tick, written) {
            break;
        }
    }
    out.flush()?;
    Ok(packets)
}

/// Writes a player's pcap and the server's: 60 packets a second each way, which take 5 ms, and of
/// which one in a hundred is lost.
pub fn pair(client: &Path, server: &Path, ticks: usize) -> Result<()> {
    const PLAYER: ([u8; 4], u16) = ([198, 51, 100, 1], 50_000);
    let (mut ends, mut random) =
        ([create_pcap(client)?, create_pcap(server)?], fastrand::Rng::with_seed(1));
    for tick in 0..ticks as u64 {
        for (sender, (from, to, sizes)) in
            [(PLAYER, SERVER, 30..50), (SERVER, PLAYER, 60..300)].into_iter().enumerate()
        {
            let mut payload = vec![0; random.usize(sizes)];
            random.fill(&mut payload);
            let (frame, sent) =
                (frame(from, to, &payload), tick * TICK.0 as u64 + sender as u64 * 8_000);
            ends[sender].write_all(&record(sent, &frame))?;
            if random.u8(..100) > 0 {
                ends[1 - sender].write_all(&record(sent + 5_000, &frame))?;
            }
        }
    }
    Ok(ends.iter_mut().try_for_each(Write::flush)?)
}

fn frame(from: ([u8; 4], u16), to: ([u8; 4], u16), payload: &[u8]) -> Vec<u8> {
    let udp_bytes = 8 + payload.len() as u16;
    let ethernet = [2, 0, 0, 0, 0, to.0[3], 2, 0, 0, 0, 0, from.0[3], 8, 0];
    let ip = [0x4500, 20 + udp_bytes, 0, 0x4000, 64 << 8 | 17, 0].map(u16::to_be_bytes);
    let udp = [from.1, to.1, udp_bytes, 0].map(u16::to_be_bytes);
    [&ethernet[..], ip.as_flattened(), &from.0, &to.0, udp.as_flattened(), payload].concat()
}

//! What the join keeps of one recording.

use std::collections::BTreeMap;

use tickscope_model::{
    ConnectionId, Direction, Event, EventKind, Input, InputStage, Micros, Packet, Role, Sequence,
    Sink, Tier,
};

use super::spool::{Rows, Spool};
use crate::extent::Extent;
use crate::meaning;

/// One recording, reduced to what recognises each packet and input: some 20 B for each.
#[derive(Debug, Default)]
pub struct End {
    spool: Spool,
    is_unlimited: bool,
    is_pcap: bool,
    pub(super) origin: Option<Micros>,
    pub(super) tracks: BTreeMap<ConnectionId, Track>,
    pub(super) records: usize,
    /// The time in which it is known to have been recording.
    extent: Extent,
}

/// One connection at one end.
#[derive(Debug)]
pub(super) struct Track {
    pub id: ConnectionId,
    pub role: Role,
    /// Its times are the wire's, and its role is a guess.
    pub is_passive: bool,
    pub has_socket_waits: bool,
    pub sees_one_way: bool,
    pub clues: Clues,
    packets: [Rows<9>; 2],
    inputs: Rows<5>,
    /// The times of its first packet, and of its last.
    pub first: Micros,
    pub last: Micros,
    /// The time of the last packet in each direction.
    last_in: [Micros; 2],
    closed: Option<Micros>,
    /// When packets may have gone unrecorded, in order and apart.
    blind: Vec<(Micros, Micros)>,
    stats_since: Option<Micros>,
}

/// What a connection's packets can be recognised by.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clues {
    pub has_numbers: bool,
    pub has_heads: bool,
    /// The size of the largest packet that has a content hash, and of the smallest that has none.
    pub largest_hashed: Option<u32>,
    pub smallest_unhashed: Option<u32>,
    /// The size of the smallest packet that has no hash of its first bytes.
    pub smallest_headless: Option<u32>,
}

/// One packet at one end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trace {
    /// When the end handled it.
    pub time: Micros,
    /// When it crossed the end's socket.
    pub wire_time: Micros,
    /// Half of its content hash, which is plenty among the packets of some seconds.
    pub content: Option<u32>,
    pub head: Option<u32>,
    pub sequence: Option<Sequence>,
    pub bytes: u32,
    pub fragment: u16,
    pub setup: bool,
    /// How many packets of its connection and direction come before it.
    pub index: usize,
}

impl Trace {
    /// A hash that is absent is stored as -1, and so is the width of an absent sequence number.
    fn row(time: Micros, packet: &Packet) -> [i64; 9] {
        [
            time.0,
            packet.socket_wait.map_or(0, |wait| wait.0.max(0)),
            packet.content_hash.map_or(-1, |hash| ((hash ^ (hash >> 32)) as u32).into()),
            packet.head_hash.map_or(-1, i64::from),
            packet.sequence.map_or(0, |sequence| sequence.value() as i64),
            packet.sequence.map_or(-1, |sequence| sequence.bits().into()),
            packet.bytes.into(),
            packet.fragment.map_or(0, |fragment| fragment.index.into()),
            packet.setup.into(),
        ]
    }

    fn from_row(index: usize, row: [i64; 9]) -> Self {
        let [time, wait, content, head, number, bits, bytes, fragment, setup] = row;
        Self {
            time: Micros(time),
            wire_time: Micros(time) - Micros(wait),
            content: content.try_into().ok(),
            head: head.try_into().ok(),
            sequence: bits.try_into().ok().map(|bits| Sequence::new(number as u64, bits)),
            bytes: bytes as u32,
            fragment: fragment as u16,
            setup: setup != 0,
            index,
        }
    }
}

/// The stages of an input, in the order of the numbers that they are stored as.
const fn stages(margin: i32) -> [InputStage; 6] {
    use InputStage::*;
    [Sampled, Sent, Arrived { margin }, Executed, Missed, Seen]
}

impl Track {
    pub fn len(&self) -> usize {
        self.packets[0].len + self.packets[1].len
    }

    fn add_packet(&mut self, time: Micros, packet: &Packet, spool: &Spool) {
        self.packets[packet.direction.index()].push(Trace::row(time, packet), spool);
        (self.first, self.last) = (self.first.min(time), self.last.max(time));
        self.last_in[packet.direction.index()] = time;
        self.stats_since = None;
        self.has_socket_waits |= packet.socket_wait.is_some();
        let clues = &mut self.clues;
        clues.has_numbers |= packet.sequence.is_some();
        clues.has_heads |= packet.head_hash.is_some();
        let smaller =
            |size: Option<u32>| Some(size.map_or(packet.bytes, |size| size.min(packet.bytes)));
        match packet.content_hash {
            Some(_) => clues.largest_hashed = clues.largest_hashed.max(Some(packet.bytes)),
            None => clues.smallest_unhashed = smaller(clues.smallest_unhashed),
        }
        if packet.head_hash.is_none() {
            clues.smallest_headless = smaller(clues.smallest_headless);
        }
    }

    fn add_input(&mut self, time: Micros, input: &Input, spool: &Spool) {
        let margin = if let InputStage::Arrived { margin } = input.stage { margin } else { 0 };
        if let Some(stage) = stages(margin).iter().position(|&stage| stage == input.stage) {
            let row = [time.0, input.tick.into(), input.stream.into(), stage as i64, margin.into()];
            self.inputs.push(row, spool);
        }
    }

    fn add_blind(&mut self, mut from: Micros, mut to: Micros) {
        while let Some((start, end)) = self.blind.pop_if(|(_, end)| *end >= from) {
            (from, to) = (from.min(start), to.max(end));
        }
        self.blind.push((from, to));
    }

    /// Whether a packet between the two moments may have gone unrecorded.
    pub fn is_blind(&self, from: Micros, to: Micros) -> bool {
        let next = self.blind.get(self.blind.partition_point(|&(_, end)| end < from));
        next.is_some_and(|&(start, _)| start <= to)
    }

    /// Whether it has every packet from the one moment to the other.
    pub fn has_all(&self, from: Micros, to: Micros) -> bool {
        self.first <= from && to <= self.last && !self.is_blind(from, to)
    }
}

/// A track as one side of a pair.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side<'a> {
    /// The place of its recording among those that are joined.
    pub file: usize,
    pub end: &'a End,
    pub track: &'a Track,
    /// What its recording calls up is the pair's down, as when two peers are both clients.
    pub is_mirrored: bool,
}

impl<'a> Side<'a> {
    fn own(self, direction: Direction) -> usize {
        direction.index() ^ usize::from(self.is_mirrored)
    }

    pub fn count(self, direction: Direction) -> usize {
        self.track.packets[self.own(direction)].len
    }

    pub fn last_in(self, direction: Direction) -> Micros {
        self.track.last_in[self.own(direction)]
    }

    pub fn packets(self, direction: Direction) -> impl Iterator<Item = Trace> + 'a {
        let rows = self.track.packets[self.own(direction)].read(&self.end.spool);
        rows.enumerate().map(|(index, row)| Trace::from_row(index, row))
    }

    pub fn inputs(self) -> impl Iterator<Item = (Micros, Input)> + 'a {
        self.track.inputs.read(&self.end.spool).filter_map(|[time, tick, stream, stage, margin]| {
            let stage = *stages(margin as i32).get(stage as usize)?;
            Some((Micros(time), Input::new(tick as u32, stage).with_stream(stream as u32)))
        })
    }

    /// Until when it would have recorded a packet, had one come. A game records none once it has
    /// closed the connection, while a tap on the wire sees them for as long as it runs.
    pub fn listened_until(self) -> Micros {
        let closed = self.track.closed.filter(|_| !self.track.is_passive);
        let until = self.track.stats_since.or(closed).or(self.end.extent.end());
        until.unwrap_or(Micros::MIN).max(self.track.last)
    }
}

impl End {
    /// The packets, inputs and connections that it keeps. It leaves out whatever comes after them.
    pub const MAX_RECORDS: usize = 8_000_000;

    /// An end that has had no events yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// An end that keeps any number of packets, in `spool`.
    #[doc(hidden)]
    pub fn spooled(spool: &Spool) -> Self {
        Self { spool: spool.clone(), is_unlimited: true, ..Self::default() }
    }

    /// Whether it has reached [`Self::MAX_RECORDS`].
    pub fn is_full(&self) -> bool {
        !self.is_unlimited && self.records >= Self::MAX_RECORDS
    }

    /// Its connections that have packets.
    pub(super) fn sides(&self, file: usize) -> impl Iterator<Item = Side<'_>> {
        let tracks = self.tracks.values().filter(|track| track.len() > 0);
        tracks.map(move |track| Side { file, end: self, track, is_mirrored: false })
    }
}

impl Sink for End {
    fn event(&mut self, event: &Event) {
        if self.is_full() {
            return;
        }
        self.extent.add(event);
        let track = event.connection.and_then(|id| self.tracks.get_mut(&id));
        match (&event.kind, track) {
            (EventKind::Recording(recording), _) => {
                (self.is_pcap, self.origin) = (meaning::is_pcap(recording), recording.origin);
            }
            (EventKind::Open(info), None) => {
                let Some(id) = event.connection else { return };
                let track = Track {
                    id,
                    role: info.role,
                    is_passive: info.passive || self.is_pcap,
                    has_socket_waits: false,
                    sees_one_way: info.only_direction.is_some(),
                    clues: Clues::default(),
                    packets: [Rows::new(), Rows::new()],
                    inputs: Rows::new(),
                    first: Micros::MAX,
                    last: Micros::MIN,
                    last_in: [Micros::MIN; 2],
                    closed: None,
                    blind: Vec::new(),
                    stats_since: None,
                };
                self.tracks.insert(id, track);
                // A connection takes the room of several packets.
                self.records += 8;
            }
            (EventKind::Packet(packet), Some(track)) => {
                track.add_packet(event.time, packet, &self.spool);
                self.records += 1;
            }
            (EventKind::Input(input), Some(track)) => {
                track.add_input(event.time, input, &self.spool);
                self.records += 1;
            }
            (EventKind::Close { .. }, Some(track)) => {
                track.closed = Some(event.time);
                track.packets.iter_mut().for_each(|rows| rows.write_out(&self.spool));
                track.inputs.write_out(&self.spool);
            }
            (EventKind::Tier(tier), Some(track)) => {
                if let Some(since) = track.stats_since {
                    track.add_blind(since, event.time);
                }
                track.stats_since = (*tier == Tier::Stats).then_some(event.time);
            }
            (EventKind::Gap(gap), Some(track)) => track.add_blind(gap.since, event.time),
            (EventKind::Gap(gap), None) => {
                let open = self.tracks.values_mut().filter(|track| track.closed.is_none());
                open.for_each(|track| track.add_blind(gap.since, event.time));
            }
            _ => {}
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }
}

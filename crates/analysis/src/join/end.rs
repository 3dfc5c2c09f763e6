//! What the join keeps of one recording.

use std::collections::BTreeMap;

use tickscope_model::{
    ConnectionId, Direction, Event, EventKind, Input, Micros, Role, Sequence, Sink, Tier,
};

use crate::meaning;

/// One recording, reduced to what recognises each packet and input: some 60 B for each.
#[derive(Debug, Default)]
pub struct End {
    is_pcap: bool,
    origin: Option<Micros>,
    pub(super) tracks: BTreeMap<ConnectionId, Track>,
    records: usize,
}

/// One connection at one end.
#[derive(Debug)]
pub(super) struct Track {
    pub id: ConnectionId,
    pub role: Role,
    pub role_is_guessed: bool,
    pub packets: [Vec<Trace>; 2],
    pub inputs: Vec<(Micros, Input)>,
    /// The times of its first and last packet.
    extent: Option<(Micros, Micros)>,
    /// When packets may have gone unrecorded, in order and apart.
    blind: Vec<(Micros, Micros)>,
    stats_since: Option<Micros>,
}

/// One packet at one end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trace {
    /// When the end handled it.
    pub time: Micros,
    pub hash: Option<u64>,
    pub sequence: Option<Sequence>,
    pub bytes: u32,
    socket_wait: u32,
    pub fragment: u16,
    pub setup: bool,
}

impl Trace {
    /// When it crossed the end's socket.
    pub fn wire_time(&self) -> Micros {
        self.time - Micros(self.socket_wait.into())
    }
}

impl Track {
    pub fn packets(&self, direction: Direction) -> &[Trace] {
        &self.packets[direction.index()]
    }

    pub fn len(&self) -> usize {
        self.packets[0].len() + self.packets[1].len()
    }

    /// Whether the recording runs from before the one moment to after the other.
    pub fn spans(&self, from: Micros, to: Micros) -> bool {
        self.extent.is_some_and(|(first, last)| first <= from && to <= last)
    }

    /// Whether a packet between the two moments may have gone unrecorded.
    pub fn is_blind(&self, from: Micros, to: Micros) -> bool {
        let next = self.blind.get(self.blind.partition_point(|&(_, end)| end < from));
        next.is_some_and(|&(start, _)| start <= to)
    }

    fn add_blind(&mut self, mut from: Micros, mut to: Micros) {
        while let Some((start, end)) = self.blind.pop_if(|(_, end)| *end >= from) {
            (from, to) = (from.min(start), to.max(end));
        }
        self.blind.push((from, to));
    }
}

impl End {
    /// The packets, inputs and connections that it keeps. It leaves out whatever comes after them.
    pub const MAX_RECORDS: usize = 8_000_000;

    /// An end that has had no events yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it has reached [`Self::MAX_RECORDS`].
    pub fn is_full(&self) -> bool {
        self.records >= Self::MAX_RECORDS
    }

    pub(super) fn origin(&self) -> Option<Micros> {
        self.origin
    }

    pub(super) fn len(&self) -> usize {
        self.records
    }

    pub(super) fn is_recognisable(&self) -> bool {
        let mut packets = self.tracks.values().flat_map(|track| track.packets.iter().flatten());
        packets.any(|packet| packet.hash.is_some() || packet.sequence.is_some())
    }

    /// The role of its busiest connection.
    pub(super) fn main_role(&self) -> Option<Role> {
        self.tracks.values().max_by_key(|track| track.len()).map(|track| track.role)
    }
}

impl Sink for End {
    fn event(&mut self, event: &Event) {
        if self.is_full() {
            return;
        }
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
                    role_is_guessed: self.is_pcap,
                    packets: Default::default(),
                    inputs: Vec::new(),
                    extent: None,
                    blind: Vec::new(),
                    stats_since: None,
                };
                self.tracks.insert(id, track);
                // A connection takes the room of several packets.
                self.records += 8;
            }
            (EventKind::Packet(packet), Some(track)) => {
                let wait = packet.socket_wait.map_or(0, |wait| wait.0.clamp(0, u32::MAX.into()));
                track.packets[packet.direction.index()].push(Trace {
                    time: event.time,
                    hash: packet.content_hash,
                    sequence: packet.sequence,
                    bytes: packet.bytes,
                    socket_wait: wait as u32,
                    fragment: packet.fragment.map_or(0, |fragment| fragment.index),
                    setup: packet.setup,
                });
                let (first, last) = track.extent.unwrap_or((event.time, event.time));
                track.extent = Some((first.min(event.time), last.max(event.time)));
                track.stats_since = None;
                self.records += 1;
            }
            (EventKind::Input(input), Some(track)) => {
                track.inputs.push((event.time, *input));
                self.records += 1;
            }
            (EventKind::Tier(tier), Some(track)) => {
                if let Some(since) = track.stats_since {
                    track.add_blind(since, event.time);
                }
                track.stats_since = (*tier == Tier::Stats).then_some(event.time);
            }
            (EventKind::Gap(gap), Some(track)) => track.add_blind(gap.since, event.time),
            (EventKind::Gap(gap), None) => {
                self.tracks.values_mut().for_each(|track| track.add_blind(gap.since, event.time));
            }
            _ => {}
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }
}

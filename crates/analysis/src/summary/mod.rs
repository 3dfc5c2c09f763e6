//! The link figures of each connection in a recording.

mod connection;
mod game;
mod report;

use std::cmp::Reverse;
use std::collections::VecDeque;

pub use report::{
    ConnectionReport, DirectionReport, FramesReport, InputsReport, Report, ServerReport,
};
use rustc_hash::FxHashMap;
use tickscope_model::{
    ConnectionId, Direction, Event, EventKind, Figure, Packet, RecordingInfo, Sink, limits,
};

use crate::extent::Extent;
use connection::Connection;
use game::Server;

/// Gathers a [`Report`].
#[derive(Debug, Default)]
pub struct Summary {
    recording: RecordingInfo,
    /// Boxed, so that growing the table does not hold two copies of them all.
    live: FxHashMap<ConnectionId, Box<Connection>>,
    /// The connections in `live` that have closed, oldest first. Packets may still trickle in.
    closed: VecDeque<ConnectionId>,
    finished: Vec<ConnectionReport>,
    other: Other,
    server: Server,
    os_drops: Option<u64>,
    gaps: u64,
    records_dropped: u64,
}

/// The connections that have no line of their own.
#[derive(Clone, Debug, Default)]
struct Other {
    connections: u64,
    /// Packets and bytes in each direction.
    traffic: [(u64, u64); 2],
    extent: Extent,
}

const OTHER: &str = "(other)";
const MAX_CLOSED: usize = 256;

impl Summary {
    /// The connections that a report lists. The least busy of any more are summed as `(other)`.
    pub const MAX_CONNECTIONS: usize = 10_000;

    /// A summary of nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The figures so far.
    pub fn report(&self) -> Report {
        let (mut connections, mut other) = (self.finished.clone(), self.other.clone());
        for (&id, connection) in &self.live {
            other.keep_busiest(&mut connections, connection.report(id));
        }
        other.absorb_excess(&mut connections);
        connections.extend(other.report());
        Report {
            truncated: false,
            records_dropped: self.records_dropped,
            gaps: self.gaps,
            source: Some(self.recording.source.clone()).filter(|source| !source.is_empty()),
            tags: self.recording.tags.iter().cloned().collect(),
            server: self.server.report(),
            os_drops: self.os_drops,
            connections,
        }
    }

    fn finish(&mut self, id: ConnectionId) {
        if let Some(connection) = self.live.remove(&id) {
            self.other.keep_busiest(&mut self.finished, connection.report(id));
        }
    }

    /// For a source that never closes its connections.
    fn finish_idlest(&mut self) {
        let mut by_age: Vec<_> = self.live.iter().map(|(&id, it)| (it.extent.end(), id)).collect();
        by_age.sort_unstable();
        by_age[..by_age.len() / 4].iter().for_each(|&(_, id)| self.finish(id));
    }

    fn global(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Recording(recording) => self.recording = recording.clone(),
            EventKind::ServerTick(tick) => self.server.tick(event.time, tick),
            EventKind::Gap(_) | EventKind::Tier(_) => {
                self.server.interrupt();
                self.live.values_mut().for_each(|connection| connection.observe(event));
            }
            EventKind::Sample(sample) if sample.figure == Figure::OsDrops => {
                let drops = self.os_drops.get_or_insert(0);
                *drops = drops.saturating_add(sample.value as u64);
            }
            EventKind::Packet(packet) => self.other.packet(event, packet),
            _ => {}
        }
    }
}

impl Sink for Summary {
    fn event(&mut self, event: &Event) {
        if let EventKind::Gap(gap) = &event.kind {
            self.gaps += 1;
            self.records_dropped = self.records_dropped.saturating_add(gap.records.unwrap_or(0));
        }
        let Some(id) = event.connection else { return self.global(event) };
        match (self.live.get_mut(&id), &event.kind) {
            (Some(_), EventKind::ServerTick(_)) => self.global(event),
            (Some(connection), kind) => {
                let closes = matches!(kind, EventKind::Close { .. }) && !connection.is_closed();
                connection.observe(event);
                if closes {
                    self.closed.push_back(id);
                    if self.closed.len() > MAX_CLOSED
                        && let Some(oldest) = self.closed.pop_front()
                    {
                        self.finish(oldest);
                    }
                }
            }
            // A source may have had to fold connections too.
            (None, EventKind::Open(info)) if info.name != OTHER => {
                if self.live.len() > limits::OPEN_CONNECTIONS + MAX_CLOSED {
                    self.finish_idlest();
                }
                self.live.insert(id, Box::new(Connection::new(info.clone())));
            }
            (None, EventKind::Packet(packet)) => self.other.packet(event, packet),
            (None, _) => {}
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

impl Other {
    fn packet(&mut self, event: &Event, packet: &Packet) {
        self.extent.add(event);
        self.add(packet.direction, 1, packet.bytes.into());
    }

    fn add(&mut self, direction: Direction, packets: u64, bytes: u64) {
        let sum = &mut self.traffic[direction.index()];
        *sum = (sum.0 + packets, sum.1 + bytes);
    }

    /// Adds `report` to `list`, and keeps that from growing without end.
    fn keep_busiest(&mut self, list: &mut Vec<ConnectionReport>, report: ConnectionReport) {
        list.push(report);
        if list.len() >= Summary::MAX_CONNECTIONS * 3 / 2 {
            self.absorb_excess(list);
        }
    }

    /// Sorts `list`, busiest first, and takes in what does not fit in a report.
    fn absorb_excess(&mut self, list: &mut Vec<ConnectionReport>) {
        list.sort_by_cached_key(|it| (Reverse(it.busyness()), it.id));
        for report in list.drain(Summary::MAX_CONNECTIONS.min(list.len())..) {
            self.connections += 1;
            self.extent.merge(report.extent);
            for direction in Direction::BOTH {
                let DirectionReport { packets, bytes, .. } = *report.direction(direction);
                self.add(direction, packets.unwrap_or(0), bytes.unwrap_or(0));
            }
        }
    }

    fn report(&self) -> Option<ConnectionReport> {
        let [down, up] = self.traffic.map(|(packets, bytes)| DirectionReport {
            packets: Some(packets),
            bytes: Some(bytes),
            ..DirectionReport::default()
        });
        (self.connections > 0 || self.extent.start().is_some()).then(|| ConnectionReport {
            folded: Some(self.connections),
            down,
            up,
            ..ConnectionReport::new(OTHER.to_owned(), self.extent)
        })
    }
}

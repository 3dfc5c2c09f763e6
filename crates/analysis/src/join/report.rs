//! The summary of two ends together.

use rustc_hash::FxHashMap;
use tickscope_model::{ConnectionId, Direction, Event, EventKind, Micros, Role, Sink};

use super::{InputLife, Joined, Journey, PacketFate, Pair};
use crate::link::RttKind;
use crate::meaning;
use crate::summary::{ConnectionReport, DirectionReport, InputsReport, Report, Summary};
use crate::{Distribution, Percentiles, ratio};

/// What only both ends of a connection together can tell.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Figures {
    /// What the server's recording calls the connection.
    pub server_name: String,
    /// Its number there.
    pub server_id: u32,
    /// `content` or `sequence`.
    pub matched_by: &'static str,
    /// How the two clocks relate.
    pub clock: ClockFigures,
    /// Server to client.
    pub down: PathFigures,
    /// Client to server.
    pub up: PathFigures,
    /// Where an input's time goes, if both ends recorded its steps.
    pub key_to_result: Option<KeyToResult>,
}

/// The figures of a [`Clock`](super::Clock).
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ClockFigures {
    /// A moment's time in the server's recording, less its time in the client's.
    pub offset_s: f64,
    /// How far the server's wall clock is ahead of the client's.
    pub wall_clock_offset_ms: Option<f64>,
    /// How much faster the server's clock runs.
    pub drift_ppm: Option<f64>,
    /// A clock jumped, so that no line fits them, and no delay is known.
    pub stepped: bool,
}

/// The fates of the packets that one end's recording shows it sending.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct PathFigures {
    /// Those that came.
    pub arrived: u64,
    /// Those that did not. Each fragment counts.
    pub lost: u64,
    /// Those that would have come while the receiver was not recording.
    pub unknown: u64,
    /// From leaving to reaching the receiver's socket.
    pub delay_ms: Option<Percentiles>,
    /// The times between packets as they left.
    pub send_interval_ms: Option<Percentiles>,
}

/// The stages of the inputs that were executed and seen. Their means sum to the total's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct KeyToResult {
    /// Sampled, until its first copy left.
    pub client_wait_ms: Percentiles,
    /// From there until a copy reached the server, so with the wait for another if that was lost.
    pub uplink_ms: Percentiles,
    /// From there until the server ran its tick.
    pub server_buffer_ms: Percentiles,
    /// From there until a snapshot left that did arrive.
    pub snapshot_wait_ms: Percentiles,
    /// From there until the client read it.
    pub downlink_ms: Percentiles,
    /// Sampled, until seen.
    pub total_ms: Percentiles,
}

/// The [`Summary`] of a recording that is to be joined. It keeps that of a pcap for both roles, since
/// only the join settles which end it is.
#[derive(Debug, Default)]
pub struct EndSummary {
    as_recorded: Summary,
    as_other_end: Option<Summary>,
}

impl EndSummary {
    /// A summary of nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn reports(&self) -> (Report, FxHashMap<(u32, &'static str), ConnectionReport>) {
        let mut report = self.as_recorded.report();
        let swapped = self.as_other_end.iter().flat_map(|summary| summary.report().connections);
        let all = std::mem::take(&mut report.connections).into_iter().chain(swapped);
        (report, all.filter_map(|it| Some(((it.id?, it.role?), it))).collect())
    }
}

impl Sink for EndSummary {
    fn event(&mut self, event: &Event) {
        self.as_recorded.event(event);
        match (&event.kind, &mut self.as_other_end) {
            (EventKind::Recording(it), None) if meaning::is_pcap(it) => {
                self.as_other_end = Some(Summary::new());
            }
            (EventKind::Open(info), Some(swapped)) => {
                let mut info = info.clone();
                info.role = info.role.peer();
                swapped.event(&Event { kind: EventKind::Open(info), ..*event });
            }
            (_, Some(swapped)) => swapped.event(event),
            (_, None) => {}
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

impl Joined {
    /// One summary of the connections that both recordings hold, from their summaries in the order in
    /// which they were joined. Each figure is from the end that knows it best.
    pub fn summary(&self, ends: [&EndSummary; 2]) -> Report {
        let mut ends = ends.map(EndSummary::reports);
        let connections = self.pairs.iter().filter_map(|pair| {
            let mut take = |is_first: bool, id: ConnectionId, role: Role| {
                ends[usize::from(!is_first)].1.remove(&(id.0, role.name()))
            };
            let client = take(pair.client_is_first, pair.client, Role::Client)?;
            Some(pair.summary(client, take(!pair.client_is_first, pair.server, Role::Server)?))
        });
        let connections = connections.collect();
        if self.pairs.first().is_some_and(|pair| !pair.client_is_first) {
            ends.reverse();
        }
        let [(client, _), (server, _)] = ends;
        Report {
            records_dropped: client.records_dropped.saturating_add(server.records_dropped),
            gaps: client.gaps + server.gaps,
            tags: server.tags.into_iter().chain(client.tags).collect(),
            server: server.server,
            os_drops: sum(client.os_drops, server.os_drops),
            connections,
            ..client
        }
    }
}

/// Two ends' stamps of one packet on a loopback may be out of order by this much.
const STAMP_NOISE: Micros = Micros::from_millis(5);

impl Pair {
    /// Whether its delays mean anything: both directions were seen, and neither clock jumped.
    pub fn is_timed(&self) -> bool {
        self.clock.least_rtt().is_some_and(|rtt| rtt >= -STAMP_NOISE)
    }

    fn summary(&self, mut client: ConnectionReport, server: ConnectionReport) -> ConnectionReport {
        let timed = self.is_timed();
        let stepped = !timed && self.clock.least_rtt().is_some();
        let [down, up] = Direction::BOTH.map(|direction| self.journeys(direction));
        let offset = self.clock.offset();
        client.joined = Some(Figures {
            server_name: server.name,
            server_id: self.server.0,
            matched_by: if self.by_content { "content" } else { "sequence" },
            clock: ClockFigures {
                offset_s: offset.as_secs_f64(),
                wall_clock_offset_ms: self
                    .origins
                    .map(|(client, server)| (server - client + offset).as_millis_f64()),
                drift_ppm: self.clock.drift_ppm().filter(|_| !stepped),
                stepped,
            },
            down: path(down, &server.down, timed),
            up: path(up, &client.up, timed),
            key_to_result: key_to_result(&self.inputs).filter(|_| timed),
        });
        (client.down, client.up) =
            (merged(client.down, server.down, down), merged(server.up, client.up, up));
        let InputsReport { sampled, sent, .. } = client.inputs;
        if server.inputs != InputsReport::default() {
            client.inputs = InputsReport { sampled, sent, ..server.inputs };
        }
        if client.rtt_kind != Some(RttKind::Network)
            && let Some(rtt) = round_trips(up, down).filter(|_| timed)
        {
            (client.rtt_ms, client.rtt_kind) = (Some(rtt), Some(RttKind::Network));
            client.rtt_jitter_ms = None;
        }
        client.os_drops = sum(client.os_drops, server.os_drops);
        client.send_queue_drops = sum(client.send_queue_drops, server.send_queue_drops);
        client.settings = server.settings.into_iter().chain(client.settings).collect();
        client
    }
}

fn sum(client: Option<u64>, server: Option<u64>) -> Option<u64> {
    client.into_iter().chain(server).reduce(u64::saturating_add)
}

fn count(journeys: &[Journey], fate: PacketFate) -> u64 {
    journeys.iter().filter(|journey| journey.fate == fate).count() as u64
}

fn path(journeys: &[Journey], sender: &DirectionReport, timed: bool) -> PathFigures {
    let mut delays = Distribution::default();
    journeys.iter().filter_map(Journey::delay).for_each(|delay| delays.add_time(delay));
    PathFigures {
        arrived: delays.count(),
        lost: count(journeys, PacketFate::Lost),
        unknown: count(journeys, PacketFate::Unknown),
        delay_ms: delays.millis().filter(|_| timed),
        send_interval_ms: sender.interval_ms,
    }
}

/// The receiver's figures, with the sender's choke, and the journeys' where the receiver has none.
fn merged(receiver: DirectionReport, sender: DirectionReport, all: &[Journey]) -> DirectionReport {
    let (mut arrived, mut reordered, mut duplicated) = (0, 0, 0);
    let (mut previous, mut changes) = (None, Micros::ZERO);
    for journey in all {
        if let PacketFate::Arrived { delay, copies, overtaken, .. } = journey.fate {
            arrived += 1;
            reordered += u64::from(overtaken);
            duplicated += u64::from(copies - 1);
            changes += (delay - previous.replace(delay).unwrap_or(delay)).abs();
        }
    }
    let mut figures = DirectionReport {
        choked: sender.choked.or(receiver.choked),
        choke_percent: sender.choke_percent.or(receiver.choke_percent),
        late_acks: sender.late_acks,
        jitter_ms: receiver.jitter_ms.or(ratio(changes.as_millis_f64(), arrived as f64 - 1.0)),
        ..receiver
    };
    if receiver.lost.is_none() && arrived > 0 {
        let lost = count(all, PacketFate::Lost);
        figures.lost = Some(lost);
        figures.loss_percent = ratio(lost as f64 * 100.0, (lost + arrived) as f64);
        (figures.reordered, figures.duplicated) = (Some(reordered), Some(duplicated));
        if duplicated > 0 {
            figures.interval_ms = arrival_intervals(all);
        }
    }
    figures
}

/// The times between first copies, which a receiver without numbers cannot tell from the others.
fn arrival_intervals(journeys: &[Journey]) -> Option<Percentiles> {
    let play = journeys.iter().filter(|journey| !journey.setup);
    let mut arrivals: Vec<_> = play.filter_map(|it| Some(it.sent + it.delay()?)).collect();
    arrivals.sort_unstable();
    let mut intervals = Distribution::default();
    arrivals.windows(2).for_each(|pair| intervals.add_time(pair[1] - pair[0]));
    intervals.millis()
}

/// Each trip up with the next trip down. The sum needs no assumption about the clocks' offset.
fn round_trips(up: &[Journey], down: &[Journey]) -> Option<Percentiles> {
    let timed = |journey: &Journey| Some((journey.sent, journey.delay()?));
    let (down, mut trips): (Vec<_>, _) =
        (down.iter().filter_map(timed).collect(), Distribution::default());
    for (sent, delay) in up.iter().filter_map(timed) {
        if let Some(&(_, back)) = down.get(down.partition_point(|&(left, _)| left < sent + delay)) {
            trips.add_time((delay + back).max(Micros::ZERO));
        }
    }
    trips.millis()
}

fn key_to_result(inputs: &[InputLife]) -> Option<KeyToResult> {
    let mut stages: [Distribution; 6] = Default::default();
    let steps = |it: &InputLife| {
        Some([it.sampled?, it.sent?, it.arrived?, it.executed?, it.answered?, it.seen?])
    };
    for times in inputs.iter().filter_map(steps) {
        let lengths = times.windows(2).map(|pair| pair[1] - pair[0]).chain([times[5] - times[0]]);
        stages.iter_mut().zip(lengths).for_each(|(stage, length)| stage.add_time(length));
    }
    let [client_wait, uplink, server_buffer, snapshot_wait, downlink, total] =
        stages.map(|it| it.millis());
    Some(KeyToResult {
        client_wait_ms: client_wait?,
        uplink_ms: uplink?,
        server_buffer_ms: server_buffer?,
        snapshot_wait_ms: snapshot_wait?,
        downlink_ms: downlink?,
        total_ms: total?,
    })
}

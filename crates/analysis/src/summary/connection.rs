//! Gathers the figures of one connection.

use std::collections::BTreeMap;

use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Figure, Micros, Packet, Tier,
};

use super::game::Game;
use super::{ConnectionReport, DirectionReport};
use crate::extent::Extent;
use crate::link::{Arrival, LinkTracker, Observation, RttKind, Unarrived, Verdict};
use crate::{Distribution, ratio};

const MAX_SETTINGS: usize = 256;

#[derive(Debug)]
pub(super) struct Connection {
    info: ConnectionInfo,
    pub extent: Extent,
    link: LinkTracker,
    flows: [Flow; 2],
    /// These two are boxed because most conversations in a pcap have neither.
    round_trips: Option<Box<RoundTrips>>,
    game: Option<Box<Game>>,
    /// Since when no packets have been stored, and for how long none were before that.
    unrecorded: (Option<Micros>, Micros),
    settings: BTreeMap<String, String>,
    close_reason: Option<String>,
}

#[derive(Debug, Default)]
struct Flow {
    sizes: Distribution,
    intervals: Distribution,
    previous: Option<Micros>,
}

#[derive(Debug, Default)]
struct RoundTrips {
    /// In the order of [`RttKind`].
    kinds: [Samples; 3],
    application: Distribution,
}

#[derive(Debug, Default)]
struct Samples {
    values: Distribution,
    previous: Option<Micros>,
    changes: Micros,
}

impl Connection {
    pub fn new(info: ConnectionInfo) -> Self {
        Self {
            link: LinkTracker::new(&info),
            info,
            extent: Extent::default(),
            flows: Default::default(),
            round_trips: None,
            game: None,
            unrecorded: (None, Micros::ZERO),
            settings: BTreeMap::new(),
            close_reason: None,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.close_reason.is_some()
    }

    #[inline]
    pub fn observe(&mut self, event: &Event) {
        if event.connection.is_some() {
            self.extent.add(event);
        }
        let observation = self.link.observe(event);
        if let Some((rtt, kind)) = observation.rtt() {
            self.round_trips.get_or_insert_default().add(rtt, kind, &observation);
        }
        if let Observation::Interrupted { .. } = observation {
            self.flows.iter_mut().for_each(|flow| flow.previous = None);
        }
        match &event.kind {
            EventKind::Packet(packet) => {
                self.unrecorded.0 = None;
                self.flows[packet.direction.index()].add(event.time, packet, &observation);
            }
            EventKind::Tier(tier) => {
                let before = self.unrecorded_until(event.time);
                self.unrecorded = ((*tier == Tier::Stats).then_some(event.time), before);
            }
            EventKind::Setting { name, value }
                if self.settings.len() < MAX_SETTINGS || self.settings.contains_key(name) =>
            {
                self.settings.insert(name.clone(), value.clone());
            }
            EventKind::Close { reason } => self.close_reason = Some(reason.clone()),
            EventKind::Input(_)
            | EventKind::Frame(_)
            | EventKind::Correction(_)
            | EventKind::Sample(_) => self.game.get_or_insert_default().observe(&event.kind),
            _ => {}
        }
    }

    /// How much of the connection's time up to `end` has no packets stored.
    fn unrecorded_until(&self, end: Micros) -> Micros {
        let since = self.unrecorded.0.zip(self.extent.start());
        let spell = since.map_or(Micros::ZERO, |(since, start)| end - since.max(start));
        self.unrecorded.1 + spell.max(Micros::ZERO)
    }

    pub fn report(&self, id: ConnectionId) -> ConnectionReport {
        let (game, round_trips) = (self.game.as_deref(), self.round_trips.as_deref());
        let best = round_trips.and_then(RoundTrips::best);
        let measured = best.filter(|&(kind, _)| kind != RttKind::Reported);
        ConnectionReport {
            id: Some(id.0),
            role: Some(self.info.role.name()),
            peer: self.info.peer.clone(),
            messages_only: self.info.messages_only,
            close_reason: self.close_reason.clone(),
            rtt_ms: best.and_then(|(_, samples)| samples.values.millis()),
            rtt_kind: best.map(|(kind, _)| kind),
            rtt_jitter_ms: measured.and_then(|(_, samples)| {
                ratio(samples.changes.as_millis_f64(), samples.values.count() as f64 - 1.0)
            }),
            application_rtt_ms: round_trips.and_then(|it| it.application.millis()),
            down: self.direction(Direction::Down),
            up: self.direction(Direction::Up),
            inputs: game.map(Game::inputs).unwrap_or_default(),
            frames: game.and_then(Game::frames),
            server_frame_ms: game.and_then(Game::server_frame_ms),
            os_drops: game.and_then(|game| game.reported_total(Figure::OsDrops)),
            send_queue_drops: game.and_then(|game| game.reported_total(Figure::SendQueueDrops)),
            settings: self.settings.clone(),
            ..ConnectionReport::new(self.info.name.clone(), self.extent)
        }
    }

    fn direction(&self, direction: Direction) -> DirectionReport {
        let reported = |figure| self.game.as_ref()?.reported_share(figure);
        let (reported_loss, reported_choke) = match direction {
            Direction::Down => (reported(Figure::LossDown), reported(Figure::ChokeDown)),
            Direction::Up => (reported(Figure::LossUp), None),
        };
        let percent = |share: Option<f64>| share.map(|share| share * 100.0);
        let never_stored =
            self.unrecorded.0.is_some() && self.flows.iter().all(|flow| flow.sizes.count() == 0);
        let traffic = self.link.totals(direction);
        let Some(traffic) = traffic.filter(|_| !never_stored) else {
            let (loss_percent, choke_percent) = (percent(reported_loss), percent(reported_choke));
            return DirectionReport { loss_percent, choke_percent, ..DirectionReport::default() };
        };
        let recorded = self.extent.length().zip(self.extent.end());
        let recorded = recorded.map(|(length, end)| length - self.unrecorded_until(end));
        let rate = |amount: u64| ratio(amount as f64, recorded?.as_secs_f64());
        let headers = self.info.carrier.filter(|_| !self.info.messages_only);
        let headers = headers.map(|carrier| traffic.packets * u64::from(carrier.header_bytes()));
        let exact_percent = |it: Unarrived| ratio(it.count as f64 * 100.0, it.out_of as f64);
        // Some sources count packets and do not know their sizes.
        let bytes = Some(traffic.bytes).filter(|&bytes| bytes > 0 || traffic.packets == 0);
        let flow = &self.flows[direction.index()];
        DirectionReport {
            packets: Some(traffic.packets),
            bytes,
            lost: traffic.lost.map(|lost| lost.count),
            skipped: traffic.skipped.map(|skipped| skipped.count),
            reordered: traffic.reordered,
            duplicated: traffic.duplicated,
            choked: traffic.choked,
            late_acks: traffic.late_acks,
            unresolved: traffic.unresolved,
            loss_percent: traffic.lost.and_then(exact_percent).or(percent(reported_loss)),
            skipped_percent: traffic.skipped.and_then(exact_percent),
            choke_percent: percent(traffic.choke_share().or(reported_choke)),
            packets_per_s: rate(traffic.packets),
            bytes_per_s: bytes.and_then(rate),
            wire_bytes_per_s: headers.and_then(|headers| rate(bytes? + headers)),
            jitter_ms: traffic.jitter().map(Micros::as_millis_f64),
            packet_bytes: bytes.and(flow.sizes.percentiles()),
            interval_ms: flow.intervals.millis(),
        }
    }
}

impl Flow {
    #[inline]
    fn add(&mut self, time: Micros, packet: &Packet, observation: &Observation) {
        self.sizes.add(packet.bytes.into());
        let repeats =
            matches!(observation, Observation::Received { arrival: Arrival::Duplicate { .. }, .. });
        if packet.setup {
            self.previous = None;
        } else if !repeats && packet.fragment.is_none_or(|fragment| fragment.index == 0) {
            let time = time - packet.socket_wait.unwrap_or_default();
            if let Some(previous) = self.previous.replace(time).filter(|&then| then <= time) {
                self.intervals.add_time(time - previous);
            }
        }
    }
}

impl RoundTrips {
    fn add(&mut self, rtt: Micros, kind: RttKind, observation: &Observation) {
        let samples = &mut self.kinds[kind as usize];
        samples.values.add_time(rtt);
        samples.changes += (rtt - samples.previous.replace(rtt).unwrap_or(rtt)).abs();
        if let Observation::Fate(Verdict { round_trip: Some(round_trip), .. }) = observation {
            self.application.add_time(round_trip.application);
        }
    }

    fn best(&self) -> Option<(RttKind, &Samples)> {
        let kinds = [RttKind::Network, RttKind::UpperBound, RttKind::Reported];
        kinds.into_iter().zip(&self.kinds).find(|(_, samples)| samples.values.count() > 0)
    }
}

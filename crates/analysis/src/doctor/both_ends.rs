//! Examines a client's recording together with a server's. Each packet's fate and delay are then
//! known in both directions, in any protocol, and so is what each end was doing at the time.

use tickscope_model::{ConnectionId, Direction, Event, EventKind, Micros, Role, Sink};

use super::case::{Case, End};
use super::casebook::Casebook;
use super::spans::Span;
use super::stats::between;
use super::trace::{Stream, Trace, Trip, Update};
use super::ward::{Patient, Ward};
use super::{MOST_EVENTS, OVERLAP, Report, STRETCH, rules};
use crate::join::{Joined, Journey, PacketFate, Pair};
use crate::link::RttKind;

/// One end's recording, kept whole for [`diagnose_both`]: some 50 B for each event, up to a limit
/// beyond that of a [`join::End`](crate::join::End).
#[derive(Clone, Debug, Default)]
pub struct Chart {
    ward: Ward,
    events: usize,
}

impl Chart {
    /// A chart that has had no events yet.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Sink for Chart {
    fn event(&mut self, event: &Event) {
        self.events += 1;
        if self.events <= 3 * MOST_EVENTS && !matches!(event.kind, EventKind::Close { .. }) {
            self.ward.take(event);
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

/// The report on the connections that two recordings share. `charts` are in the order in which they
/// were joined. Times, names and ids are those of the client's recording.
///
/// The server's other players are not reported. They tell one player's trouble from everyone's.
pub fn diagnose_both(joined: &Joined, charts: [&Chart; 2]) -> Report {
    let mut casebook = Casebook::default();
    let wards = |pair: &Pair| match pair.client_is_first {
        true => [&charts[0].ward, &charts[1].ward],
        false => [&charts[1].ward, &charts[0].ward],
    };
    let Some(busiest) = joined.pairs.first() else { return casebook.report() };
    // Ids of the two recordings would clash if each held both clients and servers.
    let pairs = || joined.pairs.iter().filter(|it| it.client_is_first == busiest.client_is_first);
    for pair in pairs() {
        examine_pair(pair, wards(pair), &mut casebook);
        casebook.too_short += u64::from(!casebook.knows(pair.client));
    }

    let [_, server] = wards(busiest);
    let shared = on_clients_clock(&server.shared, busiest);
    let others = server.patients.iter().filter(|&(&id, patient)| {
        patient.info.role == Role::Server && pairs().all(|pair| pair.server != id)
    });
    for ((_, patient), id) in others.zip((0..=u32::MAX).rev().map(ConnectionId)) {
        let trace = on_clients_clock(&patient.trace, busiest);
        for span in stretches(&trace) {
            let [trace, shared] = [&trace, &shared].map(|trace| trace.part(span));
            let end = server.end(patient, [&trace, &shared]);
            if let Some(case) = Case::new(&patient.info, end, None, &server.labels) {
                casebook.add_bystander(id, &case, rules::apply(&case));
            }
        }
    }
    casebook.report()
}

fn examine_pair(pair: &Pair, wards: [&Ward; 2], casebook: &mut Casebook) -> Option<()> {
    let patients: [&Patient; 2] =
        [wards[0].patients.get(&pair.client)?, wards[1].patients.get(&pair.server)?];
    let mut client = patients[0].trace.clone();
    let server = on_clients_clock(&patients[1].trace, pair);
    let servers_shared = on_clients_clock(&wards[1].shared, pair);
    let is_followed = pair.is_timed();
    if is_followed {
        let down = follow(pair.journeys(Direction::Down), &server, &client);
        let up = follow(pair.journeys(Direction::Up), &client, &server);
        (client.received, client.sent) = (down, up);
    }
    // A packet capture's guess of its own end may have been wrong.
    let mut info = patients[0].info.clone();
    info.role = Role::Client;

    for span in stretches(&client) {
        let mut traces =
            [&client, &wards[0].shared, &server, &servers_shared].map(|it| it.part(span));
        let on_the_wire = wards.map(|ward| ward.on_the_wire);
        if is_followed && traces[0].trips.iter().all(|trip| trip.held.is_none()) {
            let is_exact =
                |end: usize| on_the_wire[end] || !traces[2 * end].socket_waits.is_empty();
            let kind =
                if is_exact(0) && is_exact(1) { RttKind::Network } else { RttKind::UpperBound };
            traces[0].trips = round_trips(&traces[0], kind);
        }
        let ends = [0, 1]
            .map(|end| wards[end].end(patients[end], [&traces[2 * end], &traces[2 * end + 1]]));
        let joined = [End { role: Role::Client, ..ends[0] }, End { role: Role::Server, ..ends[1] }];
        let cases = match is_followed {
            true => [Case::new(&info, joined[0], Some(joined[1]), &wards[0].labels), None],
            false => [0, 1]
                .map(|end| Case::new(&patients[end].info, ends[end], None, &wards[end].labels)),
        };
        for case in cases.iter().flatten() {
            casebook.add(pair.client, case, rules::apply(case));
        }
    }
    Some(())
}

fn on_clients_clock(trace: &Trace, pair: &Pair) -> Trace {
    trace.retimed(|time| pair.clock.to_client(Micros::from_secs_f64(time)).as_secs_f64())
}

/// Overlapping stretches that cover the packets of `trace`. Times without any are passed over.
fn stretches(trace: &Trace) -> Vec<Span> {
    let updates = trace.received.updates.iter().chain(&trace.sent.updates);
    let Some(first) = trace.extent().map(|extent| extent.from) else { return Vec::new() };
    let length = STRETCH.as_secs_f64();
    let mut places: Vec<_> = updates.map(|update| ((update.at - first) / length) as i64).collect();
    places.sort_unstable();
    places.dedup();
    let starts = places.into_iter().map(|place| first + place as f64 * length);
    starts.map(|start| Span::new(start - OVERLAP, start + length)).collect()
}

/// The updates of one direction, over the time in which both ends were recording.
fn follow(journeys: &[Journey], sender: &Trace, receiver: &Trace) -> Stream {
    let is_numbered = journeys.iter().any(|journey| journey.sequence.is_some());
    let is_known = |journey: &Journey| journey.fate != PacketFate::Unknown;
    let first = journeys.iter().position(is_known).unwrap_or(0);
    let end = journeys.iter().rposition(is_known).map_or(0, |last| last + 1);
    let journeys = journeys[first..end].iter().filter(|it| it.sequence.is_some() == is_numbered);
    let journeys: Vec<_> = journeys.collect();

    let mut stream = Stream { numbered: true, followed: true, ..Stream::default() };
    let (mut number, mut previous) = (0, None);
    for parts in journeys.chunk_by(|a, b| is_numbered && a.sequence == b.sequence) {
        let step = parts[0].sequence.zip(previous).map_or(1, |(now, before)| now.since(before));
        (number, previous) = (step.max(1).saturating_add(number), parts[0].sequence);
        let at = parts[0].sent.as_secs_f64();
        let mut update = Update { at, number, setup: parts[0].setup, ..Update::default() };
        for part in parts {
            update.bytes = update.bytes.saturating_add(part.bytes);
            update.largest_datagram = update.largest_datagram.max(part.bytes);
            update.datagrams = update.datagrams.saturating_add(1);
            update.lost |= part.fate == PacketFate::Lost;
            if let PacketFate::Arrived { delay, copies, .. } = part.fate {
                let arrived = (part.sent + delay).as_secs_f64();
                update.far = Some(update.far.map_or(arrived, |other| other.max(arrived)));
                stream.duplicates.extend((1..copies).map(|_| (at, f64::from(part.bytes))));
            }
        }
        // Fragments that pass each other do no harm.
        update.late = !update.lost
            && parts
                .iter()
                .all(|it| matches!(it.fate, PacketFate::Arrived { overtaken: true, .. }));
        update.parts = Some(update.datagrams);
        update.far = update.far.filter(|_| !update.lost);
        update.choke =
            choke_at(&sender.sent, at).or_else(|| choke_at(&receiver.received, update.far?));
        stream.updates.push(update);
    }
    stream
}

/// What an end recorded of choke, with the update that crossed its socket at `time`.
fn choke_at(stream: &Stream, time: f64) -> Option<f32> {
    const ROUNDING: f64 = 5e-6;
    between(&stream.updates, |update| update.at, time - ROUNDING, time + ROUNDING).first()?.choke
}

/// Each delay down, with that of the last packet up before it. The clocks' offset cancels out.
fn round_trips(trace: &Trace, kind: RttKind) -> Vec<Trip> {
    let trips = trace.received.updates.iter().filter_map(|down| {
        let arrived = down.far?;
        let before = between(&trace.sent.updates, |up| up.at, down.at - 1.0, down.at);
        let up = before.iter().rev().find_map(|up| Some(up.far? - up.at))?;
        let network = (up + arrived - down.at).max(0.0);
        Some(Trip { at: arrived, arrived, network, held: None, kind })
    });
    trips.collect()
}

//! A trace: its clock, its point of view, and the connections among its events.

use std::collections::HashMap;

use serde_json::Value;
use tickscope_model::text::{printable, truncate};
use tickscope_model::{
    ConnectionId, ConnectionInfo, Event, EventKind, Gap, Micros, RecordingInfo, Role, limits,
};

use super::connection::{Connection, Moment};
use super::output::Output;
use super::record::{Columns, Record, Space};
use super::scanner::{Place, Stop};
use super::writer::{AckDelayUnit, FarEnd, Reference, wall_clock};
use crate::Format;

/// The parts of a trace's description that decide what its events mean.
#[derive(Clone, Copy, Default, PartialEq)]
struct Reading {
    role: Option<Role>,
    columns: Columns,
    microseconds: bool,
    delta_times: bool,
}

#[derive(Default)]
pub(super) struct Trace {
    reading: Reading,
    name: Option<String>,
    reference: Option<Reference>,
    ack_delay: AckDelayUnit,
    /// The latest event's time as the trace counts it, and what turns that into the recording's.
    clock: Option<(Micros, Micros)>,
    /// Where the next connection goes.
    far_end: Option<FarEnd>,
    connections: Vec<Connection>,
    groups: HashMap<String, usize>,
    /// A client that may be about to change its group.
    renaming: Option<usize>,
}

impl Trace {
    pub fn describe(&mut self, key: &str, value: &Value, output: &mut Output<'_>) {
        let (before, reading) = (self.reading, &mut self.reading);
        let text = |value: &Value| value.as_str().map(str::to_ascii_lowercase).unwrap_or_default();
        match key {
            "vantage_point" => {
                let sides = [text(&value["type"]), text(&value["flow"])];
                let role = |side: &String| {
                    [Role::Client, Role::Server].into_iter().find(|role| role.name() == side)
                };
                reading.role = sides.iter().find_map(role);
                self.ack_delay.learn_name(&value["name"]);
            }
            "event_fields" => reading.columns = Columns::new(value).unwrap_or_default(),
            "configuration" => reading.microseconds = text(&value["time_units"]) == "us",
            "common_fields" => {
                let format = text(&value["time_format"]);
                reading.delta_times = matches!(&*format, "delta" | "relative_to_previous_event");
                self.reference = Reference::new(&value["reference_time"]);
                let id = ["ODCID", "group_id"].into_iter().find_map(|key| value[key].as_str());
                self.name = id.map(str::to_owned).or(self.name.take());
            }
            "title" => {
                self.name = self.name.take().or(value.as_str().map(str::to_owned));
                self.ack_delay.learn_name(value);
            }
            _ => {}
        }
        // A role that was inferred rightly changes nothing.
        let inferred =
            self.connections.first().map(Connection::role).filter(|_| self.reading.role.is_some());
        if self.clock.is_some()
            && self.reading != (Reading { role: before.role.or(inferred), ..before })
        {
            let why = "too long after its events to be heeded, so their figures may be wrong";
            output.report.warn(format!("a trace has its `{key}` {why}"));
        }
    }

    pub fn event(
        &mut self,
        place: Place,
        event: &Value,
        output: &mut Output<'_>,
    ) -> Result<(), Stop> {
        let record = match Record::new(event, self.reading.columns) {
            Ok(Some(record)) => record,
            Ok(None) => return Ok(()),
            Err(cause) => {
                self.skip(place, cause, output);
                return Ok(());
            }
        };
        let unit = if self.reading.microseconds { 1.0 } else { 1e3 };
        let time = self.advance(Micros((record.time * unit).round() as i64), output);
        match record.name.as_str() {
            "connection_started" => self.far_end = FarEnd::new(record.data),
            "parameters_set" => self.ack_delay.learn_parameters(record.data),
            _ => {}
        }
        if record.packet_bytes() > Some(limits::PACKET_BYTES.into())
            && record.name.starts_with("packet_")
        {
            self.skip(place, "its packet is larger than the limit of 16 MiB", output);
        } else if let Some(index) = self.connection(place, time, &record, output)? {
            let connection = &mut self.connections[index];
            let moment = Moment { time, unit, ack_delay_millis: self.ack_delay.millis() };
            if connection.event(moment, &record, output)? {
                self.renaming = Some(index).filter(|_| self.reading.role.is_none());
            }
        }
        Ok(())
    }

    /// Leaves out an event. The gap keeps its absence from counting as loss.
    pub fn skip(&mut self, place: Place, cause: &str, output: &mut Output<'_>) {
        output.report.warn(format!("skipped the event at {place}: {}", printable(cause)));
        if let Some((latest, shift)) = self.clock {
            let gap = Gap { since: latest + shift, records: Some(1) };
            output.sink.event(&Event::global(gap.since, EventKind::Gap(gap)));
        }
    }

    pub fn end(self, output: &mut Output<'_>) {
        self.connections.into_iter().for_each(|connection| connection.end(output));
    }

    /// Gives an event's time in the recording, which begins with the file's first event.
    fn advance(&mut self, written: Micros, output: &mut Output<'_>) -> Micros {
        let (latest, shift) = self.clock.get_or_insert_with(|| {
            let absolute = wall_clock(written.0 as f64).filter(|&time| time == written);
            let began = absolute.or(self.reference.map(|reference| reference.began(written)));
            let origin = *output.origin.get_or_insert_with(|| {
                let source = Format::Qlog.name().to_owned();
                let info = RecordingInfo::new(source).with_origin(began);
                output.sink.event(&Event::global(Micros::ZERO, EventKind::Recording(info)));
                began
            });
            let start = began.zip(origin).map_or(Micros::ZERO, |(began, origin)| began - origin);
            (Micros::ZERO, start - written)
        });
        let is_delta = self.reading.delta_times || self.reading.columns.delta_times;
        *latest = if is_delta { *latest + written } else { written };
        *latest + *shift
    }

    /// The connection of an event. Only a packet opens one.
    fn connection(
        &mut self,
        place: Place,
        time: Micros,
        record: &Record<'_>,
        output: &mut Output<'_>,
    ) -> Result<Option<usize>, Stop> {
        let group = truncate(record.group.unwrap_or_default(), limits::LABEL_BYTES);
        if let Some(&index) = self.groups.get(group) {
            return Ok(Some(index));
        }
        if self.groups.len() >= limits::OPEN_CONNECTIONS {
            let limit = limits::OPEN_CONNECTIONS;
            return Err(Stop::Damaged(
                place,
                format!("more connections than the limit of {limit}"),
            ));
        }
        // A client sends the first packet.
        let inferred = match record.name.as_str() {
            "packet_sent" => Some(Role::Client),
            "packet_received" => Some(Role::Server),
            _ => None,
        };
        // quinn's group is the peer's connection id, which changes at a client's first reply.
        let is_first = inferred.is_some()
            && record.space() == Space::Initial
            && record.packet_number() == Some(0);
        let index = match (self.renaming.take_if(|_| !is_first), inferred) {
            (Some(index), _) => index,
            (None, None) => return Ok(None),
            (None, Some(inferred)) => {
                let role = self.reading.role.unwrap_or(inferred);
                let id = ConnectionId(output.connections);
                output.connections = output.connections.saturating_add(1);
                let name = record.group.or(self.name.as_deref()).filter(|name| !name.is_empty());
                let name = name.map_or(format!("connection {}", id.0 + 1), |name| {
                    truncate(name, limits::LABEL_BYTES).to_owned()
                });
                // A QUIC sender may skip numbers at will, so a gap at the receiver proves no loss.
                let mut info = ConnectionInfo::new(role, name).with_gaps_may_be_choke(true);
                if let Some(FarEnd { address, is_remote }) = self.far_end.take() {
                    info = info.udp(address);
                    info.peer.take_if(|_| role == Role::Server && !is_remote);
                }
                output.sink.event(&Event::new(time, id, EventKind::Open(info)));
                self.connections.push(Connection::new(id, role, time, self.reading.role.is_none()));
                self.connections.len() - 1
            }
        };
        self.groups.insert(group.to_owned(), index);
        Ok(Some(index))
    }
}

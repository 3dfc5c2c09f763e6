//! One connection's events.

use std::ops::RangeInclusive;

use serde_json::Value;
use tickscope_model::{
    AckTiming, ConnectionId, Direction, Event, EventKind, Fate, Figure, Micros, Outcome, Packet,
    Role, Sample,
};

use super::frames;
use super::output::Output;
use super::purpose::Purposes;
use super::record::{Record, Space, integer, number};
use super::sent::Sent;
use crate::ImportError;

/// An event's time, and the units of its trace.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub time: Micros,
    /// The microseconds in a unit of time.
    pub unit: f64,
    /// The milliseconds in a unit of `ack_delay`.
    pub ack_delay_millis: f64,
}

pub(super) struct Connection {
    id: ConnectionId,
    role: Role,
    now: Micros,
    sent: Sent,
    /// By direction.
    purposes: [Purposes; 2],
    first_sent: Option<Micros>,
    /// A packet has come since one left, so a round trip can have been measured.
    answered: bool,
    logs_acks: bool,
    /// The trace may be quinn's, which names no point of view and logs round trips in seconds.
    rtt_unit_in_doubt: bool,
    rtt_in_seconds: bool,
    smoothed_rtt: Micros,
    logs_latest_rtt: bool,
    close_reason: Option<String>,
}

impl Connection {
    pub fn new(id: ConnectionId, role: Role, now: Micros, rtt_unit_in_doubt: bool) -> Self {
        Self {
            id,
            role,
            now,
            sent: Sent::default(),
            purposes: Default::default(),
            first_sent: None,
            answered: false,
            logs_acks: false,
            rtt_unit_in_doubt,
            rtt_in_seconds: false,
            smoothed_rtt: Micros::ZERO,
            logs_latest_rtt: false,
            close_reason: None,
        }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Gives whether the event is the first reply that a client has had.
    pub fn event(
        &mut self,
        moment: Moment,
        record: &Record<'_>,
        output: &mut Output<'_>,
    ) -> Result<bool, ImportError> {
        // Stacks stamp a packet with its arrival, and may log it after later ones have left.
        self.now = self.now.max(moment.time);
        let answered = self.answered;
        let number = record.packet_number().filter(|_| record.space() == Space::Application);
        match record.name.as_str() {
            "packet_sent" => {
                let is_probe = self.packet(self.role.sends(), number, record, output)?;
                self.first_sent.get_or_insert(self.now);
                match number {
                    _ if is_probe => {}
                    Some(number) => self.sent.add(number, self.now),
                    None => self.sample(Figure::PacketsSent, 1.0, output),
                }
            }
            "packet_received" => {
                self.packet(self.role.receives(), number, record, output)?;
                self.answered = self.first_sent.is_some();
                if record.space() == Space::Application {
                    record
                        .frames()
                        .iter()
                        .for_each(|frame| self.ack_frame(frame, record.old, moment, output));
                }
            }
            "packet_lost" if record.is_mtu_probe() => {}
            "packet_lost" => match number {
                Some(number) if self.sent.lose(number) => self.fate(number, Outcome::Lost, output),
                Some(_) => {}
                None => self.sample(Figure::PacketsLost, 1.0, output),
            },
            "packets_acked" if record.space() == Space::Application => {
                let numbers = record.data["packet_numbers"].as_array().into_iter().flatten();
                numbers.filter_map(integer).for_each(|it| self.acked(it..=it, None, output));
            }
            "metrics_updated" | "metric_update" | "recovery_metrics_updated" if answered => {
                self.metrics(record.data, moment.unit, output);
            }
            "connection_closed" => self.close_reason = Some(close_reason(record.data)),
            _ => {}
        }
        Ok(self.role == Role::Client && self.answered && !answered)
    }

    /// Packets go on after the event that closes a connection, so it is closed only here.
    pub fn end(mut self, output: &mut Output<'_>) {
        if let Some(reason) = self.close_reason.take() {
            self.emit(EventKind::Close { reason }, output);
        }
    }

    /// Gives whether the packet probes the MTU.
    fn packet(
        &mut self,
        direction: Direction,
        number: Option<u64>,
        record: &Record<'_>,
        output: &mut Output<'_>,
    ) -> Result<bool, ImportError> {
        let bytes = record.packet_bytes();
        output.unsized_packets += u64::from(bytes.is_none());
        let mut packet = Packet::new(direction, bytes.unwrap_or(0) as u32);
        packet.sequence = number.map(Into::into);
        packet.setup = record.space() != Space::Application;
        if !packet.setup {
            packet.ack = record.frames().iter().flat_map(frames::acked).map(|it| *it.end()).max();
        }
        let is_probe = self.purposes[direction.index()].state(record, &mut packet);
        // A probe is meant to be lost if it is too large, so it gets no number, and hence no fate.
        packet.sequence.take_if(|_| is_probe && direction == self.role.sends());
        if bytes.is_some() {
            frames::describe(record.frames(), &mut packet, output)?;
        }
        self.emit(EventKind::Packet(packet), output);
        Ok(is_probe)
    }

    fn ack_frame(&mut self, frame: &Value, old: bool, moment: Moment, output: &mut Output<'_>) {
        // Writers of the old drafts disagree on the delay's unit: some give it as on the wire.
        let delay = number(&frame["ack_delay"]).filter(|_| !old);
        let peer_hold = delay.map(|delay| Micros::from_millis_f64(delay * moment.ack_delay_millis));
        let timing = AckTiming { peer_hold, socket_wait: None };
        let largest = frames::acked(frame).map(|range| *range.end()).max();
        for range in frames::acked(frame) {
            self.acked(range, largest.map(|largest| (largest, timing)), output);
        }
    }

    fn acked(
        &mut self,
        range: RangeInclusive<u64>,
        timed: Option<(u64, AckTiming)>,
        output: &mut Output<'_>,
    ) {
        self.logs_acks = true;
        for number in self.sent.ack(range) {
            let timing = timed.filter(|&(largest, _)| largest == number).map(|(_, timing)| timing);
            let fate = Fate { sequence: number.into(), outcome: Outcome::Acked(timing) };
            output.sink.event(&Event::new(self.now, self.id, EventKind::Fate(fate)));
        }
    }

    fn metrics(&mut self, data: &Value, unit: f64, output: &mut Output<'_>) {
        let [latest, smoothed] =
            ["latest_rtt", "smoothed_rtt"].map(|key| number(&data[key]).filter(|&rtt| rtt > 0.0));
        self.logs_latest_rtt |= latest.is_some();
        let Some(rtt) = latest.or(smoothed.filter(|_| !self.logs_latest_rtt)) else { return };
        if std::mem::take(&mut self.rtt_unit_in_doubt) {
            // The first round trip is no longer than the connection is old, nor a thousandth of that.
            let age = self.now - self.first_sent.unwrap_or(self.now);
            self.rtt_in_seconds = rtt <= age.as_secs_f64() * 2.0;
        }
        let unit = if self.rtt_in_seconds { 1e6 } else { unit };
        self.sample(Figure::Rtt, rtt * unit / 1e3, output);

        // A new round trip means an ack, at which a stack declares the loss of all that is much
        // older. So where acks are not logged, what is old and not lost has arrived.
        self.smoothed_rtt = smoothed.map_or(self.smoothed_rtt, |rtt| Micros((rtt * unit) as i64));
        let patience =
            self.smoothed_rtt.max(Micros((rtt * unit) as i64)) * 2 + Micros::from_millis(50);
        while !self.logs_acks
            && let Some(number) = self.sent.take_older(self.now - patience)
        {
            self.fate(number, Outcome::Acked(None), output);
        }
    }

    fn fate(&self, number: u64, outcome: Outcome, output: &mut Output<'_>) {
        self.emit(EventKind::Fate(Fate { sequence: number.into(), outcome }), output);
    }

    fn sample(&self, figure: Figure, value: f64, output: &mut Output<'_>) {
        if value.is_finite() {
            self.emit(EventKind::Sample(Sample { figure, value }), output);
        }
    }

    fn emit(&self, kind: EventKind, output: &mut Output<'_>) {
        output.sink.event(&Event::new(self.now, self.id, kind));
    }
}

fn close_reason(data: &Value) -> String {
    let words = ["reason", "trigger", "connection_code", "connection_error", "application_error"]
        .map(|key| data[key].as_str());
    words.into_iter().flatten().find(|words| !words.is_empty()).unwrap_or("closed").to_owned()
}

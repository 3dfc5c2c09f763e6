//! Turns events into the values of the timeline's series.

use std::collections::BTreeMap;

use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::link::{CLOSED_KEPT, Connections, ServerTicks, is_possible};
use tickscope_model::Direction::{self, Down, Up};
use tickscope_model::{
    CategoryStyle, ConnectionId, Event, EventKind, Figure, Input, InputStage, Micros, Packet,
    Sample, Sink,
};

use super::index::{Gauge, Incident, Index, Series};
use super::link::{self, Known};

const MOST_GAPS: usize = 10_000;

/// What an index is of.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// With none, all of them.
    pub connection: Option<ConnectionId>,
    /// With any, the index has only the sizes of packets, and these paths of the ledger as their
    /// layers. With none, it has every series, and the layers are categories.
    pub paths: Vec<Vec<String>>,
}

pub struct Marker {
    pub subject: Subject,
    pub index: Index,
    /// The names and colours that the game gave to categories.
    pub categories: BTreeMap<usize, CategoryStyle>,
    /// The stretches whose records are missing.
    pub gaps: Vec<(Micros, Micros)>,
    links: Connections<Known>,
    ticks: ServerTicks,
    ledger: Ledger,
    /// The bits of each path that have been marked.
    marked: Vec<i64>,
    last_packet: [Micros; 2],
}

impl Marker {
    pub fn new(subject: Subject, index: Index) -> Self {
        let marked = vec![0; subject.paths.len()];
        let (categories, gaps, ticks, ledger, last_packet) = Default::default();
        let links = Connections::keeping_closed(CLOSED_KEPT);
        Self { subject, index, categories, gaps, links, ticks, ledger, marked, last_packet }
    }

    fn costs(&mut self, event: &Event) {
        self.ledger.event(event);
        let changed = match &event.kind {
            EventKind::Packet(packet) => {
                self.index.add(Series::Bytes(packet.direction), event.time, packet.bytes.into());
                self.last_packet[packet.direction.index()] = event.time;
                Some(packet.direction)
            }
            // Its tree may be that of a packet that has come.
            EventKind::Message(_) => None,
            _ => return,
        };
        for ((path, marked), number) in self.subject.paths.iter().zip(&mut self.marked).zip(0..) {
            let direction = if path.first().is_some_and(|it| it == Up.name()) { Up } else { Down };
            if changed.is_none_or(|changed| changed == direction) {
                let bits = self.ledger.running_bits(path);
                let bytes = (bits - std::mem::replace(marked, bits)) as f64 / 8.0;
                if bytes != 0.0 {
                    let time = self.last_packet[direction.index()];
                    self.index.add(Series::Layer(direction, number), time, bytes);
                }
            }
        }
    }

    fn follow_links(&mut self, event: &Event) {
        let mut sample = match event.kind {
            EventKind::Sample(sample) if event.connection.is_none() => {
                Some(sample).filter(is_possible)
            }
            _ => None,
        };
        self.links.follow(
            event,
            |_| Known::default(),
            |connection, facts| {
                link::mark(connection, event, facts, &mut self.index);
                sample = facts.sample;
            },
        );
        if let Some(sample) = sample {
            self.sample(event.time, &sample);
        }
    }

    fn mark(&mut self, event: &Event) {
        let time = event.time;
        let mut gauge = |gauge, value| self.index.add(Series::Gauge(None, gauge), time, value);
        if let Some(interval) = self.ticks.interval(event) {
            gauge(Gauge::ServerFrame, interval.as_millis_f64());
        }
        match &event.kind {
            EventKind::Packet(packet) => self.packet(time, packet),
            EventKind::Input(Input { stage: InputStage::Arrived { margin }, .. }) => {
                gauge(Gauge::Margin, (*margin).into());
            }
            EventKind::Frame(frame) => {
                gauge(Gauge::ClientFrame, frame.duration.as_millis_f64());
                if let Some(fraction) = frame.interpolation {
                    gauge(Gauge::Interpolation, fraction.into());
                }
            }
            EventKind::ServerTick(tick) => {
                if let Some(work) = tick.work {
                    gauge(Gauge::ServerWork, work.as_millis_f64());
                }
            }
            EventKind::Correction(_) => self.incident(Incident::Correction, time, 1.0),
            EventKind::Note(_) => self.incident(Incident::Note, time, 1.0),
            EventKind::Category(style) => {
                self.categories.insert(style.category.index(), style.clone());
            }
            EventKind::Gap(gap) if self.gaps.len() < MOST_GAPS => self.gaps.push((gap.since, time)),
            _ => {}
        }
    }

    fn packet(&mut self, time: Micros, packet: &Packet) {
        self.index.add(Series::Bytes(packet.direction), time, packet.bytes.into());
        // Categories describe a packet before compression, and share its size after.
        let bytes_a_bit = f64::from(packet.bytes) / f64::from(packet.content_bytes()) / 8.0;
        for &(category, bits) in &packet.categories {
            let series = Series::Layer(packet.direction, category.index() as u8);
            self.index.add(series, time, f64::from(bits) * bytes_a_bit);
        }
    }

    fn sample(&mut self, time: Micros, &Sample { figure, value }: &Sample) {
        let share = |direction: Direction, gauge| (Some(direction), gauge, value * 100.0);
        let (direction, gauge, value) = match figure {
            Figure::LossDown => share(Down, Gauge::ReportedLoss),
            Figure::LossUp => share(Up, Gauge::ReportedLoss),
            Figure::ChokeDown => share(Down, Gauge::ReportedChoke),
            Figure::ServerFrameTime => (None, Gauge::ServerFrame, value),
            Figure::ServerWork => (None, Gauge::ServerWork, value),
            Figure::InputMargin => (None, Gauge::Margin, value),
            Figure::OsDrops | Figure::SendQueueDrops => {
                return self.incident(Incident::Dropped, time, value);
            }
            _ => return,
        };
        self.index.add(Series::Gauge(direction, gauge), time, value);
    }

    fn incident(&mut self, incident: Incident, time: Micros, count: f64) {
        if count > 0.0 {
            self.index.add(Series::Incident(None, incident), time, count);
        }
    }
}

impl Sink for Marker {
    fn event(&mut self, event: &Event) {
        if event.connection.zip(self.subject.connection).is_some_and(|(its, ours)| its != ours) {
            return;
        }
        if self.subject.paths.is_empty() {
            self.follow_links(event);
            self.mark(event);
        } else {
            self.costs(event);
        }
    }

    fn wants_spans(&self) -> bool {
        !self.subject.paths.is_empty()
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

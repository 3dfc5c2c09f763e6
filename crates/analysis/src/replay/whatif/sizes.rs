//! How large a packet would be that left at another time than the recorded ones.
//!
//! Events pile up until a packet takes them. State is sent as it stands, and its deltas grow slowly
//! with the time that a packet spans.

use tickscope_model::Micros;

use crate::replay::link::Departure;
use crate::stats::quantile;

/// State grows with this power of the time since the packet before.
const GROWTH: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
struct Recorded {
    time: Micros,
    /// The time since the packet before, which may have been lost.
    span: f64,
    state_bytes: f64,
    /// The bytes of events that have happened up to now.
    event_total: f64,
}

#[derive(Debug)]
pub(super) struct Sizes {
    packets: Vec<Recorded>,
    header_bytes: f64,
    growth: f64,
}

impl Sizes {
    pub fn new(departures: &[Departure<'_>], header_bytes: u32) -> Self {
        let (header_bytes, mut event_total) = (f64::from(header_bytes), 0.0);
        let packets = departures.windows(2).map(|pair| {
            let (update, packets) = (pair[1], pair[1].number as f64 - pair[0].number as f64);
            let (events, packets) = (f64::from(update.event_bytes), packets.max(1.0));
            event_total += events * packets;
            Recorded {
                time: pair[1].time,
                span: (pair[1].time - pair[0].time).0 as f64 / packets,
                state_bytes: f64::from(update.wire_bytes) - header_bytes - events,
                event_total,
            }
        });
        let packets: Vec<Recorded> = packets.collect();
        // State that is always of one size is not sent as deltas.
        let size = |share: f64| quantile(packets.iter().map(|packet| packet.state_bytes), share);
        let growth = if size(0.05) == size(0.95) { 0.0 } else { GROWTH };
        Self { packets, header_bytes, growth }
    }

    pub fn assumption(&self) -> String {
        let state = if self.growth > 0.0 {
            format!("grows by {:.0}% when the interval doubles", (self.growth.exp2() - 1.0) * 100.0)
        } else {
            "keeps its size".to_owned()
        };
        match self.packets.last().is_some_and(|last| last.event_total > 0.0) {
            true => format!("Events keep their bytes a second, and a snapshot's state {state}."),
            false => format!("A snapshot {state}."),
        }
    }

    /// The size, with headers, of a packet that leaves at `now`, after one that left at `previous`.
    pub fn wire_bytes(&self, previous: Option<Micros>, now: Micros) -> u32 {
        let next = self.packets.partition_point(|packet| packet.time < now);
        let neighbours = &self.packets[next.saturating_sub(1)..self.packets.len().min(next + 1)];
        let Some(like) = neighbours.iter().min_by_key(|packet| (packet.time - now).abs()) else {
            return self.header_bytes as u32;
        };
        let previous = previous.unwrap_or(now - Micros(like.span as i64));
        let stretch = crate::ratio((now - previous).0 as f64, like.span).unwrap_or(1.0);
        let state = like.state_bytes * stretch.clamp(1.0 / 32.0, 32.0).powf(self.growth);
        (self.header_bytes + state + self.events_by(now) - self.events_by(previous)).round() as u32
    }

    fn events_by(&self, time: Micros) -> f64 {
        let next = self.packets.partition_point(|packet| packet.time < time);
        match (next.checked_sub(1).map(|index| &self.packets[index]), self.packets.get(next)) {
            (Some(a), Some(b)) => {
                let share = (time - a.time).0 as f64 / (b.time - a.time).0 as f64;
                // Events come in lumps, which is what chokes a stream whose mean would fit.
                let packets = ((b.time - a.time).0 as f64 / b.span).round();
                let share = (share * packets).round() / packets;
                a.event_total + (b.event_total - a.event_total) * share
            }
            (a, b) => a.or(b).map_or(0.0, |packet| packet.event_total),
        }
    }
}

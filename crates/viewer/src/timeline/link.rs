//! Marks a connection's facts on the timeline, so that the marks add up to the summary's figures.

use tickscope_analysis::link::{Arrival, Facts, Followed, LossBasis, Observation, RttKind};
use tickscope_model::{Direction, Event, EventKind};

use super::index::{Gauge, Incident, Index, Series};

/// The first few acks pass over nothing, whether or not they could show a loss.
const FATES_TO_TELL: u64 = 16;

/// Which of a connection's counts have a series. One that is known has it even while it is zero.
#[derive(Default)]
pub struct Known {
    holes: bool,
    fates: bool,
    choke: [bool; 2],
}

pub fn mark(connection: &mut Followed<Known>, event: &Event, facts: &Facts, index: &mut Index) {
    let (time, known, role) = (event.time, &mut connection.state, connection.info.role);
    let hole = if connection.info.gaps_may_be_choke { Incident::Skipped } else { Incident::Lost };
    let mut count = |direction: Direction, incident, time, count: f64| {
        index.add(Series::Incident(Some(direction), incident), time, count);
    };
    for loss in connection.link.losses() {
        let incident = if loss.basis == LossBasis::Hole { hole } else { Incident::Lost };
        count(loss.direction, incident, loss.time, loss.count as f64);
    }
    match facts.observation {
        Observation::Received { arrival: Arrival::Late { .. }, .. } => {
            count(role.receives(), Incident::Reordered, time, 1.0);
        }
        Observation::Received { arrival: Arrival::Duplicate { .. }, .. } => {
            count(role.receives(), Incident::Duplicated, time, 1.0);
        }
        Observation::Received { arrival: Arrival::New { .. }, .. } if !known.holes => {
            known.holes = true;
            for incident in [hole, Incident::Reordered, Incident::Duplicated] {
                count(role.receives(), incident, time, 0.0);
            }
        }
        _ if !known.fates && matches!(event.kind, EventKind::Fate(_) | EventKind::Sample(_)) => {
            known.fates = connection.link.totals(role.sends()).is_some_and(|sent| {
                sent.lost.is_some() && sent.fates.is_none_or(|fates| fates >= FATES_TO_TELL)
            });
            if known.fates {
                count(role.sends(), Incident::Lost, time, 0.0);
            }
        }
        _ => {}
    }
    if let (EventKind::Packet(packet), Some(about)) = (&event.kind, facts.packet) {
        if let Some(choke) = about.choke {
            let was_known = std::mem::replace(&mut known.choke[packet.direction.index()], true);
            if choke.times > 0 || !was_known {
                count(packet.direction, Incident::Choked, time, choke.times.into());
            }
        }
        if let Some(interval) = about.interval {
            let series = Series::Gauge(Some(packet.direction), Gauge::Interval);
            index.add(series, about.time, interval.as_millis_f64());
        }
        if let Some(jitter) = about.jitter {
            index.add(Series::Gauge(None, Gauge::Jitter), time, jitter.as_millis_f64());
        }
    }
    if let Some((rtt, kind)) = facts.rtt() {
        let gauge = match kind {
            RttKind::Network => Gauge::RttNetwork,
            RttKind::UpperBound => Gauge::RttUpperBound,
            RttKind::Reported => Gauge::RttReported,
        };
        index.add(Series::Gauge(None, gauge), time, rtt.as_millis_f64());
    }
    if let Some(missed @ 1..) = facts.inputs.missed {
        index.add(Series::Incident(None, Incident::Missed), time, missed as f64);
    }
}

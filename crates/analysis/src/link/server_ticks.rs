//! The time from one of a server's updates to the next.

use tickscope_model::{Event, EventKind, Micros};

/// Times a server's updates by their starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerTicks {
    previous: Option<Micros>,
}

impl ServerTicks {
    /// Takes every event, and gives the time since the last update if this one starts another. The
    /// time across missing records, or across a step back of the clock, is not one update's.
    #[inline]
    pub fn interval(&mut self, event: &Event) -> Option<Micros> {
        let previous = match (&event.kind, event.connection) {
            (EventKind::ServerTick(_), _) => self.previous.replace(event.time)?,
            (EventKind::Gap(_) | EventKind::Tier(_), None) => {
                self.previous = None;
                return None;
            }
            _ => return None,
        };
        (previous <= event.time).then(|| event.time - previous)
    }
}

#[cfg(test)]
mod tests {
    use tickscope_model::{Gap, ServerTick};

    use super::*;

    #[test]
    fn no_interval_spans_a_gap_or_a_step_back() {
        let tick = |millis| {
            Event::global(Micros::from_millis(millis), EventKind::ServerTick(ServerTick::new(0)))
        };
        let gap = Gap { since: Micros::from_millis(20), records: None };
        let gap = Event::global(Micros::SECOND, EventKind::Gap(gap));
        let mut ticks = ServerTicks::default();
        let intervals = [tick(0), tick(15), gap, tick(1_000), tick(1_016), tick(500), tick(517)]
            .map(|event| ticks.interval(&event).map(|time| time.0 / 1_000));
        assert_eq!(intervals, [None, Some(15), None, None, Some(16), None, Some(17)]);
    }
}

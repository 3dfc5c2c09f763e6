//! Adds one connection's figures to the series of its end.

use metrics::Counter;
use tickscope::analysis::link::{Facts, LinkTracker};
use tickscope::model::{Direction, Event, EventKind, Micros, Packet};

use crate::series::{End, Lazy};

/// A round trip that is older than this is no longer a figure of the link.
const STALE_RTT: Micros = Micros::from_secs(3);

#[derive(Default)]
pub struct Link {
    /// The last time that the tracker's totals were published.
    settled: Option<Micros>,
    published: [Published; 2],
}

/// How much of each total is in its counter.
#[derive(Default)]
struct Published {
    expected: u64,
    lost: u64,
    wanted_updates: u64,
    choked_updates: u64,
}

impl Link {
    pub fn observe(&mut self, event: &Event, facts: &Facts, tracker: &LinkTracker, end: &mut End) {
        if facts.inputs.due > 0 {
            end.inputs.get().increment(facts.inputs.due);
        }
        if let Some(missed) = facts.inputs.missed {
            end.missed_inputs.get().increment(missed);
        }
        match &event.kind {
            EventKind::Packet(packet) => count(packet, end),
            kind if kind.is_definition() => return,
            _ => {}
        }
        if (event.time - *self.settled.get_or_insert(event.time)).abs() >= Micros::SECOND {
            self.settled = Some(event.time);
            self.settle(tracker, false, end);
            let rtt = tracker.latest_rtt().filter(|rtt| event.time - rtt.time <= STALE_RTT);
            if let Some(rtt) = rtt {
                end.rtt.get().record(rtt.smoothed_ms / 1e3);
            }
        }
    }

    /// Publishes the figures that a later packet may still revise. A counter cannot fall, so loss
    /// that is presumed from a silence waits until the connection `has_ended`.
    pub fn settle(&mut self, tracker: &LinkTracker, has_ended: bool, end: &mut End) {
        for direction in Direction::BOTH {
            let Some(traffic) = tracker.totals(direction) else { continue };
            let withheld = if has_ended { 0 } else { traffic.presumed_lost };
            let (flow, published) =
                (&mut end.flows[direction.index()], &mut self.published[direction.index()]);
            if let Some(lost) = traffic.lost {
                raise(&mut flow.expected, &mut published.expected, lost.out_of - withheld);
                raise(&mut flow.lost, &mut published.lost, lost.count - withheld);
            }
            if let Some((sent, choked)) = traffic.updates() {
                let choked = choked.round() as u64;
                raise(&mut flow.wanted_updates, &mut published.wanted_updates, sent + choked);
                raise(&mut flow.choked_updates, &mut published.choked_updates, choked);
            }
        }
    }
}

fn count(packet: &Packet, end: &mut End) {
    let flow = &mut end.flows[packet.direction.index()];
    flow.packets.get().increment(1);
    flow.bytes.get().increment(packet.bytes.into());
    flow.sizes.get().record(packet.bytes);
    for &(category, bits) in &packet.categories {
        flow.categories[category.index()].get().increment(bits.into());
    }
}

/// A counter cannot fall, so a loss that is taken back is set against the next one.
fn raise(counter: &mut Lazy<Counter>, published: &mut u64, total: u64) {
    counter.get().increment(total.saturating_sub(*published));
    *published = total.max(*published);
}

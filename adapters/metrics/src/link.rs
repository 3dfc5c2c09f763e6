//! Adds one connection's figures to the series of its end.

use metrics::Counter;
use tickscope::analysis::link::LinkTracker;
use tickscope::model::{
    ConnectionInfo, Direction, Event, EventKind, Figure, InputStage, Micros, Packet, Role, Sink,
};

use crate::series::{End, Lazy};

/// A round trip that is older than this is no longer a figure of the link.
const STALE_RTT: Micros = Micros::from_secs(3);

pub struct Link {
    tracker: LinkTracker,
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
    pub fn new(info: &ConnectionInfo) -> Self {
        Self { tracker: LinkTracker::new(info), settled: None, published: Default::default() }
    }

    pub fn role(&self) -> Role {
        self.tracker.role()
    }

    pub fn observe(&mut self, event: &Event, end: &mut End) {
        self.tracker.event(event);
        match &event.kind {
            EventKind::Packet(packet) => count(packet, end),
            EventKind::Input(input) => match input.stage {
                InputStage::Sampled => end.inputs.get().increment(1),
                InputStage::Executed | InputStage::Missed => {
                    end.inputs.get().increment(1);
                    end.missed_inputs.get().increment((input.stage == InputStage::Missed).into());
                }
                _ => {}
            },
            EventKind::Sample(sample)
                if sample.figure == Figure::MissedInputs && self.role() == Role::Client =>
            {
                end.missed_inputs.get().increment(sample.value as u64);
            }
            EventKind::Close { .. } => return self.settle(end),
            kind if kind.is_definition() => return,
            _ => {}
        }
        if (event.time - *self.settled.get_or_insert(event.time)).abs() >= Micros::SECOND {
            self.settled = Some(event.time);
            self.settle(end);
            let rtt = self.tracker.latest_rtt().filter(|rtt| event.time - rtt.time <= STALE_RTT);
            if let Some(rtt) = rtt {
                end.rtt.get().record(rtt.smoothed_ms / 1e3);
            }
        }
    }

    /// Publishes the figures that a later packet may still revise.
    pub fn settle(&mut self, end: &mut End) {
        for direction in Direction::BOTH {
            let Some(traffic) = self.tracker.totals(direction) else { continue };
            let (flow, published) =
                (&mut end.flows[direction.index()], &mut self.published[direction.index()]);
            if let Some(lost) = traffic.lost {
                raise(&mut flow.expected, &mut published.expected, lost.out_of);
                raise(&mut flow.lost, &mut published.lost, lost.count);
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

use std::time::Duration;

use renet::ConnectionConfig;
use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::Event;
use tickscope::{Drain, Micros, Scope, Sink, Tier};
use tickscope_conformance::Count;
use tickscope_linksim::Counts;
use tickscope_renet::Tap;

pub const TICK: Duration = Duration::from_millis(20);
pub const UNRELIABLE: u8 = 0;
pub const UNORDERED: u8 = 1;
pub const ORDERED: u8 = 2;

/// One end's recording.
pub struct Recording {
    pub scope: Scope,
    drain: Drain,
    events: Vec<Event>,
}

impl Recording {
    pub fn new(tier: Tier) -> Self {
        let (scope, drain) = Scope::builder().tier(tier).log_to(|_, _| {}).manual().unwrap();
        Self { scope, drain, events: Vec::new() }
    }

    pub fn tap(&self, config: &ConnectionConfig) -> Tap {
        let mut tap = Tap::new(&self.scope, config);
        tap.set_time(Micros::ZERO);
        tap
    }

    pub fn events(&mut self) -> &[Event] {
        self.drain.run_with(&mut self.events);
        &self.events
    }

    pub fn connection(&mut self, name: &str) -> ConnectionReport {
        let mut summary = Summary::new();
        self.events().iter().for_each(|event| summary.event(event));
        summary.report().connections.into_iter().find(|found| found.name == name).expect(name)
    }

    /// The bytes and the count of the ledger's node at this path.
    pub fn node(&mut self, path: &str) -> (u64, u64) {
        let names: Vec<_> = path.split('/').collect();
        let node = tickscope_conformance::ledger_node(self.events(), &names);
        node.map_or((0, 0), |(bits, count)| (bits as u64 / 8, count))
    }
}

pub fn sent(counts: Counts) -> Count {
    Count::new(counts.sent, counts.sent_bytes)
}

pub fn delivered(counts: Counts) -> Count {
    Count::new(counts.delivered, counts.delivered_bytes)
}

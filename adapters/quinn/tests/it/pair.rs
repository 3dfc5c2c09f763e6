use std::time::Duration;

use quinn::TransportConfig;
use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::{Event, EventKind};
use tickscope::{Drain, Figure, Scope, Sink};
use tickscope_linksim::{Conditions, RunningRelay};
use tickscope_quinn::{Connection, Tap};

use crate::connect::connect;

pub struct End {
    pub connection: Connection,
    drain: Drain,
    events: Vec<Event>,
}

impl End {
    fn new(connection: quinn::Connection) -> Self {
        let (scope, drain) = Scope::builder().log_to(|_, _| {}).manual().unwrap();
        Self { connection: Tap::new(&scope).wrap(connection, "alice"), drain, events: Vec::new() }
    }

    pub fn events(&mut self) -> &[Event] {
        self.connection.sample();
        self.drain.run_with(&mut self.events);
        &self.events
    }

    pub fn finish(self) -> Vec<Event> {
        let Self { connection, mut drain, mut events } = self;
        drop(connection);
        drain.run_with(&mut events);
        events
    }

    pub fn total(&mut self, figure: Figure) -> u64 {
        let values = self.events().iter().filter_map(|event| match event.kind {
            EventKind::Sample(sample) if sample.figure == figure => Some(sample.value as u64),
            _ => None,
        });
        values.sum()
    }
}

pub fn only_connection(events: &[Event]) -> ConnectionReport {
    let mut summary = Summary::new();
    events.iter().for_each(|event| summary.event(event));
    let [connection] = summary.report().connections.try_into().expect("one connection");
    connection
}

pub struct Pair {
    pub server: End,
    pub client: End,
    pub _relay: RunningRelay,
}

impl Pair {
    /// On a runtime of one thread, quinn does nothing between two `await`s, so counts that are
    /// read together agree.
    pub async fn new(configure: impl Fn(&mut TransportConfig)) -> Self {
        let mut transports: [TransportConfig; 2] = Default::default();
        transports.iter_mut().for_each(configure);
        let ([server, client], _relay) = connect(Conditions::default(), transports).await.unwrap();
        Self { server: End::new(server), client: End::new(client), _relay }
    }
}

/// A bound for a whole test, which only a hang reaches.
pub async fn bounded(test: impl Future<Output = ()>) {
    tokio::time::timeout(Duration::from_secs(120), test).await.expect("the test hung");
}

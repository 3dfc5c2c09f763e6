//! The open connections of one recording, each with its recent past.

use std::collections::BTreeMap;

use tickscope_model::{ConnectionId, ConnectionInfo, Event, EventKind, Labels, Sink, limits};

use super::case::{Case, End};
use super::trace::Trace;
use crate::link::{LinkTracker, Observation};
use crate::meaning;

#[derive(Clone, Debug, Default)]
pub(super) struct Ward {
    pub patients: BTreeMap<ConnectionId, Box<Patient>>,
    /// The events of no connection, such as the server's ticks.
    pub shared: Trace,
    pub labels: Labels,
    /// A packet capture gave the events.
    pub on_the_wire: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Patient {
    pub info: ConnectionInfo,
    link: LinkTracker,
    pub trace: Trace,
    /// It has had events since it was last examined.
    pub has_news: bool,
}

impl Ward {
    /// Files an event, and gives the connection that leaves with it.
    #[inline]
    pub fn take(&mut self, event: &Event) -> Option<(ConnectionId, Box<Patient>)> {
        match (event.connection, &event.kind) {
            (_, EventKind::Label(..)) => self.labels.event(event),
            (None, _) | (_, EventKind::ServerTick(_)) => self.global(event),
            (Some(id), EventKind::Open(info)) => {
                let is_full = self.patients.len() > limits::OPEN_CONNECTIONS;
                let oldest = is_full.then(|| self.patients.pop_first()).flatten();
                self.patients.entry(id).or_insert_with(|| Box::new(Patient::new(info.clone())));
                return oldest;
            }
            (Some(id), EventKind::Close { .. }) => return self.patients.remove_entry(&id),
            (Some(id), _) => self.patients.get_mut(&id)?.observe(event),
        }
        None
    }

    /// None if it holds too little play.
    pub fn case<'a>(&'a self, patient: &'a Patient) -> Option<Case<'a>> {
        let end = self.end(patient, [&patient.trace, &self.shared]);
        Case::new(&patient.info, end, None, &self.labels)
    }

    /// The end of `patient`, with other traces than its own.
    pub fn end<'a>(&self, patient: &Patient, [trace, shared]: [&'a Trace; 2]) -> End<'a> {
        End { role: patient.info.role, trace, shared, on_the_wire: self.on_the_wire }
    }

    fn global(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Recording(recording) => self.on_the_wire = meaning::is_pcap(recording),
            EventKind::Gap(_) | EventKind::Tier(_) => {
                self.patients.values_mut().for_each(|patient| patient.observe(event));
            }
            _ => self.shared.add(event, Observation::Nothing),
        }
    }
}

impl Patient {
    fn new(info: ConnectionInfo) -> Self {
        let mut trace = Trace::default();
        trace.received.may_skip = info.gaps_may_be_choke;
        Self { link: LinkTracker::new(&info), info, trace, has_news: false }
    }

    /// Forgets all but its settings.
    pub fn start_afresh(&mut self) {
        let settings = self.trace.settings;
        *self = Self::new(self.info.clone());
        self.trace.settings = settings;
    }

    #[inline]
    fn observe(&mut self, event: &Event) {
        self.has_news = true;
        self.trace.add(event, self.link.observe(event));
    }
}

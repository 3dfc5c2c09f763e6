//! Decides when a connection's trouble is worth a flight recording.

use rustc_hash::FxHashMap;
use tickscope_analysis::doctor::{Cause, Monitor};
use tickscope_analysis::link::LinkTracker;
use tickscope_model::settings::{Setting, Settings};
use tickscope_model::{ConnectionId, ConnectionInfo, Direction, Event, EventKind, Micros};

use crate::drain::RELEASED;
use crate::settings;

const WINDOW: Micros = Micros::from_secs(5);
const CHECK_EVERY: Micros = Micros::from_millis(500);
/// One packet lost of the first three is no rate of loss.
const FEWEST_LOST: u64 = 5;

pub(super) struct Trip {
    pub connection: ConnectionId,
    pub reason: &'static str,
}

#[derive(Default)]
pub(super) struct Watch {
    /// `None` while the flight recorder is off.
    limits: Option<Limits>,
    links: FxHashMap<ConnectionId, Link>,
    doctor: Monitor,
    /// By name, since a client that keeps reconnecting has a new id each time.
    disconnects: FxHashMap<String, Micros>,
}

struct Limits {
    loss: Option<f64>,
    rtt: Option<Micros>,
    missed_inputs: Option<u64>,
    on_disconnect: bool,
    cooldown: Micros,
}

struct Link {
    info: ConnectionInfo,
    /// Made at the first event after the flight recorder is switched on.
    tracker: Option<LinkTracker>,
    checked: Micros,
    tripped: Option<Micros>,
}

impl Watch {
    pub fn configure(&mut self, settings: &Settings) {
        let limit = |setting: &Setting| Some(settings.number(setting)).filter(|&limit| limit > 0.0);
        self.limits = settings.flag(&settings::FLIGHT).then(|| Limits {
            loss: limit(&settings::FLIGHT_LOSS).map(|percent| percent / 100.0),
            rtt: limit(&settings::FLIGHT_RTT).map(Micros::from_millis_f64),
            missed_inputs: limit(&settings::FLIGHT_MISSED).map(|count| count as u64),
            on_disconnect: settings.flag(&settings::FLIGHT_DISCONNECT),
            cooldown: Micros::from_secs_f64(settings.number(&settings::FLIGHT_COOLDOWN)),
        });
        self.doctor.switch(self.limits.is_some() && settings.flag(&settings::FLIGHT_DOCTOR));
        if self.limits.is_none() {
            self.links.values_mut().for_each(|link| link.tracker = None);
        }
    }

    #[inline]
    pub fn event(&mut self, event: &Event, mut trip: impl FnMut(Trip)) {
        let diagnosis = self.doctor.observe(event);
        let reason = match (&event.kind, event.connection) {
            (EventKind::Open(info), Some(id)) => {
                self.links.insert(id, Link::new(info.clone(), event.time));
                None
            }
            (EventKind::Close { reason }, Some(id)) => self.close(id, reason, event.time),
            (EventKind::Gap(_), None) => {
                let trackers = self.links.values_mut().filter_map(|link| link.tracker.as_mut());
                trackers.for_each(|tracker| _ = tracker.observe(event));
                None
            }
            (_, Some(id)) => {
                let Some(limits) = &self.limits else { return };
                self.links.get_mut(&id).and_then(|link| link.observe(event, diagnosis, limits))
            }
            _ => None,
        };
        if let Some((reason, connection)) = reason.zip(event.connection) {
            trip(Trip { connection, reason });
        }
    }

    fn close(&mut self, id: ConnectionId, reason: &str, now: Micros) -> Option<&'static str> {
        let name = self.links.remove(&id)?.info.name;
        let limits = self.limits.as_ref().filter(|it| it.on_disconnect && reason != RELEASED)?;
        self.disconnects.retain(|_, &mut then| (now - then).abs() < limits.cooldown);
        (!self.disconnects.contains_key(&name)).then(|| {
            self.disconnects.insert(name, now);
            "disconnect"
        })
    }
}

impl Link {
    fn new(info: ConnectionInfo, now: Micros) -> Self {
        Self { info, tracker: None, checked: now, tripped: None }
    }

    fn observe(
        &mut self,
        event: &Event,
        diagnosis: Option<Cause>,
        limits: &Limits,
    ) -> Option<&'static str> {
        let now = event.time;
        self.tracker
            .get_or_insert_with(|| LinkTracker::with_window(&self.info, WINDOW))
            .observe(event);
        if (now - self.checked).abs() < CHECK_EVERY && diagnosis.is_none() {
            return None;
        }
        self.checked = now;
        if self.tripped.is_some_and(|then| (now - then).abs() < limits.cooldown.max(WINDOW)) {
            return None;
        }
        let reason = diagnosis.map(Cause::name).or_else(|| self.broken_limit(now, limits));
        reason.inspect(|_| self.tripped = Some(now))
    }

    fn broken_limit(&self, now: Micros, limits: &Limits) -> Option<&'static str> {
        let recent = self.tracker.as_ref()?.recent(now);
        let is_lossy = |direction| {
            let lost = recent.traffic(direction).and_then(|traffic| traffic.lost);
            lost.is_none_or(|lost| lost.count >= FEWEST_LOST)
                && reaches(recent.loss_share(direction), limits.loss)
        };
        if Direction::BOTH.into_iter().any(is_lossy) {
            Some("loss")
        } else if reaches(recent.rtt.filter(|_| recent.rtt_age < Some(WINDOW)), limits.rtt) {
            Some("rtt")
        } else {
            reaches(recent.missed_inputs, limits.missed_inputs).then_some("missed-inputs")
        }
    }
}

fn reaches<T: PartialOrd>(figure: Option<T>, limit: Option<T>) -> bool {
    figure.zip(limit).is_some_and(|(figure, limit)| figure >= limit)
}

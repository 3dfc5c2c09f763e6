use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use bevy::prelude::*;
use tickscope::{Micros, Scope};

/// The app's recording and its clock.
#[derive(Resource, Clone, Debug)]
pub struct Tickscope {
    scope: Scope,
    /// The present frame's time, in microseconds.
    simulated: Option<Arc<AtomicI64>>,
}

impl Tickscope {
    pub(crate) fn new(scope: &Scope, simulated: bool) -> Self {
        Self { scope: scope.clone(), simulated: simulated.then(default) }
    }

    /// Its scope: to save the flight recorder, or for a recorder of the game's own events.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The time to give such events.
    pub fn now(&self) -> Micros {
        self.simulated().unwrap_or_else(|| self.scope.now())
    }

    pub(crate) fn simulated(&self) -> Option<Micros> {
        self.simulated.as_ref().map(|time| Micros(time.load(Relaxed)))
    }
}

pub(crate) fn advance(tickscope: Res<Tickscope>, time: If<Res<Time<Real>>>) {
    if let Some(simulated) = &tickscope.simulated {
        simulated.store(Micros::from(time.elapsed()).0, Relaxed);
    }
}

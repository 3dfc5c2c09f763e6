//! The browser debugger's server. It does every sum, so that the page only paints.

mod both_ends;
mod ends;
pub mod game;
pub mod http;
mod journal;
mod ledger;
pub mod library;
pub mod net_graph;
mod packet;
mod pass;
pub mod report;
mod shelf;
pub mod store;
mod survey;
mod timeline;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use tickscope_analysis::Selection;
use tickscope_model::{ConnectionId, Micros};

/// The part of a recording that a request is about. What it leaves out is not narrowed.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Part {
    connection: Option<u32>,
    from: Option<f64>,
    to: Option<f64>,
}

impl Part {
    fn connection(&self) -> Option<ConnectionId> {
        self.connection.map(ConnectionId)
    }

    fn from(&self) -> Option<Micros> {
        self.from.map(Micros::from_secs_f64)
    }

    fn to(&self) -> Option<Micros> {
        self.to.map(Micros::from_secs_f64)
    }
}

fn selection(connection: Option<ConnectionId>, from: Micros, to: Micros) -> Selection {
    Selection::default()
        .with_connection(connection.map(|id| format!("#{}", id.0)))
        .with_from(Some(from).filter(|&from| from > Micros::MIN))
        .with_to(Some(to).filter(|&to| to < Micros::MAX))
}

/// One request that panics must not take every later one with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

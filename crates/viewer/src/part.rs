use serde::Deserialize;
use tickscope_analysis::Selection;
use tickscope_model::{ConnectionId, Micros};

/// The part of a recording that a request is about. What it leaves out is not narrowed.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Part {
    pub connection: Option<u32>,
    from: Option<f64>,
    to: Option<f64>,
}

impl Part {
    pub fn connection(&self) -> Option<ConnectionId> {
        self.connection.map(ConnectionId)
    }

    pub fn from(&self) -> Option<Micros> {
        self.from.map(Micros::from_secs_f64)
    }

    pub fn to(&self) -> Option<Micros> {
        self.to.map(Micros::from_secs_f64)
    }
}

pub fn selection(connection: Option<ConnectionId>, from: Micros, to: Micros) -> Selection {
    Selection::default()
        .with_connection(connection.map(|id| format!("#{}", id.0)))
        .with_from(Some(from).filter(|&from| from > Micros::MIN))
        .with_to(Some(to).filter(|&to| to < Micros::MAX))
}

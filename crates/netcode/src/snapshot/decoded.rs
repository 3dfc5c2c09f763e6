//! A snapshot as it was read, before the replica takes it.

use super::Statistics;
use super::reference::Baselines;
use crate::state::Values;

/// The snapshot that is being read. Its ticks do not wrap.
#[derive(Debug, Default)]
pub struct DecodedSnapshot {
    pub tick: i64,
    pub statistics: Statistics,
    /// Nothing was held back, so each entity that it leaves out is unchanged.
    pub complete: bool,
    pub despawns: Vec<u16>,
    pub entities: Vec<DecodedEntity>,
    /// A baseline was missing, so some values are unknown. That is no fault in a late snapshot.
    pub lacks_baseline: bool,
}

#[derive(Debug)]
pub struct DecodedEntity {
    pub index: u16,
    pub kind: u8,
    pub baselines: Baselines,
    /// Its spawn tick and whether this client owns it, while it has no baseline.
    pub spawn: Option<(u32, bool)>,
    pub values: Values,
}

//! The packets and the writers that the benchmark's programs share.

pub mod snapshot;
pub mod writer;

//! The plugin on a backend that carries messages in memory. The example's tests cover renet.

mod backend;
mod controls;
mod ledger;
mod link;
mod overlay;

//! What the `tickscope` program does while a game runs. It is made for that program alone, and any
//! release may change its API.
//!
//! [`watch`] and [`relay`] turn traffic into events, with the importer that reads a pcap file. A
//! [`Board`] takes the events of any running game, and keeps what a live screen shows of them.

mod board;
pub mod relay;
pub mod watch;
mod worker;

pub use board::{Board, Row, Status, View};
pub use worker::Worker;

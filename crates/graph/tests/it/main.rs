//! The net graph, tested on its draw list.

mod common;
mod cost;
mod examples;
mod extras;
mod figures;
mod history;
mod odd;
mod settings;
#[cfg(feature = "terminal")]
mod terminal;
mod traffic;

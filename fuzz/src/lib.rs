//! The bodies of the fuzz targets. Each takes any bytes, and must neither panic, hang nor run out of
//! memory.

pub mod budget;
pub mod capture;
pub mod events;
mod game;
pub mod import;
pub mod kit;
pub mod live;
mod panics;
pub mod renet;
pub mod settings;
mod views;

pub use panics::run;

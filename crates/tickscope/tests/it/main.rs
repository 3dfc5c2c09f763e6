//! The recorder as a game uses it.

mod common;
mod disk;
mod flight;
mod logging;
mod recording;
mod settings;

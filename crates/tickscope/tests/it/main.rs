//! The recorder as a game uses it.

mod common;
mod disk;
mod dumps;
mod flight;
mod live;
mod logging;
mod recording;
mod settings;

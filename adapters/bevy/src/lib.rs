//! Records a [`bevy_replicon`] game on any backend: bytes by channel, message type, entity and
//! component for each client, with ticks and frame times. It draws the net graph in Bevy's own UI.
//!
//! ```
//! # use bevy::{prelude::*, state::app::StatesPlugin};
//! # use bevy_replicon::prelude::*;
//! use tickscope_bevy::{Scope, TickscopePlugin};
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//!
//! App::new()
//!     .add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins))
//!     .add_plugins(TickscopePlugin::new(Scope::builder().capture("server.tickscope"))?);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! That records replicon's messages. With the transports of the feature `renet`, the recording has
//! the packets around them too, with acks, resends and choke.

#[cfg(not(any(feature = "client", feature = "server")))]
compile_error!("turn on the feature `client` or `server`, as for bevy_replicon");

#[cfg(feature = "client")]
mod client;
mod clock;
mod connection;
mod describe;
mod ending;
mod mutations;
#[cfg(feature = "overlay")]
mod overlay;
mod plugin;
mod recording;
#[cfg(feature = "renet")]
pub mod renet;
#[cfg(feature = "server")]
mod server;
mod settings;
mod wire;

pub use clock::Tickscope;
pub use connection::{PacketDump, Recorded};
#[cfg(feature = "overlay")]
pub use overlay::{Graphed, NetGraphRoot};
pub use plugin::TickscopePlugin;
pub use settings::TickscopeSettings;
pub use tickscope::{self, Scope};

#[cfg(all(doctest, feature = "renet", feature = "overlay"))]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;

//! A small top-down shooter on the netcode kit: bots, rockets, pickups, hit-scan shots, sounds, chat
//! and a scoreboard, so that a recording of it looks like one of a real game.
//!
//! [`ArenaServer`] and [`ArenaClient`] have no socket and no clock. [`sim`] runs them on a virtual
//! clock with faults of your choice, and [`udp`] over real sockets.
//!
//! ```
//! use tickscope::analysis::summary::Summary;
//! use tickscope::{Micros, Tier};
//! use tickscope_arena::sim::{Discard, Setup, Simulation};
//!
//! let mut sim = Simulation::at_tier(Setup::default(), Tier::Packets)?;
//! sim.add_client("alice", "delay=40ms,loss=10%".parse()?);
//! sim.set("cl_updaterate=66")?;
//!
//! let mut summary = Summary::new();
//! sim.run(Micros::from_secs(5), &mut Discard, &mut summary);
//! assert!(summary.report().connections[0].down.lost > Some(10));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod brain;
mod client;
mod entities;
pub mod map;
mod messages;
mod server;
pub mod settings;
pub mod sim;
pub mod udp;

pub use client::{ArenaClient, Controls, Pilot, Scene, ScenePlayer, Standing, Tracer};
pub use entities::{Pickup, PickupKind, Player, Rocket};
pub use messages::{ArenaMessage, Score};
pub use server::ArenaServer;
pub use tickscope_linksim as linksim;
pub use tickscope_netcode as netcode;

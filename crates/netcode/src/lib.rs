//! Client-server netcode that a game can ship: redundant inputs, delta snapshots, rate and choke,
//! interpolation, prediction and lag compensation, with every bit and every decision recorded.
//!
//! It owns no socket, clock or thread, and works over any datagram transport. It does **no
//! encryption and no authentication**: on the open internet, run it over a transport that does.
//!
//! ```
//! use tickscope::{Micros, Scope};
//! use tickscope_netcode::{Client, Protocol, Server, ServerEvent, State, Ticks};
//!
//! #[derive(State)]
//! struct Ship {
//!     #[state(step = 0.125)]
//!     x: f32,
//! }
//!
//! #[derive(State)]
//! struct Thrust(i8);
//!
//! let (scope, _drain) = Scope::builder().manual()?;
//! let protocol = Protocol::new(1).entity::<Ship>().input::<Thrust>();
//! let mut server = Server::<(), u64>::new(Micros::ZERO, &scope, protocol.clone(), Ticks::default());
//! let mut client = Client::<()>::new(Micros::ZERO, &scope, protocol, "alice", &0);
//! let mut ships = Vec::new();
//!
//! for now in (0..1_000).map(Micros::from_millis) {
//!     // The client's frame. A real game's closure writes to a socket.
//!     client.begin_frame(now);
//!     while client.next_tick().is_some() {
//!         client.set_input(None, &Thrust(1));
//!     }
//!     client.end_frame(now, |datagram| server.receive(now, &7, datagram, None).unwrap());
//!
//!     // The server's update.
//!     while let Some(event) = server.poll() {
//!         if let ServerEvent::Joined(player) = event {
//!             let ship = server.world_mut().spawn(&Ship { x: 0.0 }, Some(player)).unwrap();
//!             ships.push((player, ship));
//!         }
//!     }
//!     while server.next_tick(now).is_some() {
//!         for &(player, id) in &ships {
//!             let Some(Thrust(thrust)) = server.input(player, None) else { continue };
//!             let x = server.world().get::<Ship>(id).unwrap().x + f32::from(thrust);
//!             server.world_mut().set(id, &Ship { x });
//!         }
//!     }
//!     server.flush(now, |_, _| 1.0, |_, datagram| client.receive(now, datagram, None).unwrap());
//! }
//! assert!(client.view::<Ship>().any(|ship| ship.owned && ship.state.x > 40.0));
//! # Ok::<(), std::io::Error>(())
//! ```

// The derive macros name this crate by its path, in here too.
extern crate self as tickscope_netcode;

mod channel;
mod client;
mod commands;
mod error;
mod prediction;
mod protocol;
mod report;
mod server;
pub mod settings;
mod snapshot;
pub mod state;
mod trail;
pub mod wire;

use std::ops::RangeInclusive;

pub use client::{Client, Remote, Status};
pub use error::{Disconnect, ReceiveError, SendError};
pub use prediction::Prediction;
pub use protocol::{Address, ClientId, EntityId, Message, Protocol};
pub use server::{Peer, Server, ServerEvent, Ticks};
pub use snapshot::World;
pub use state::State;
pub use tickscope::{Category, Micros};
pub use tickscope_timing as timing;
pub use trail::Trail;
pub use wire::Wire;

/// The most entities in a [`World`] at once.
pub const MAX_ENTITIES: usize = 4_096;
/// The largest [`Message`], in bytes on the wire.
pub const MAX_MESSAGE_BYTES: usize = 4_096;
/// The lengths that a tick may have.
pub const TICK_RANGE: RangeInclusive<Micros> = Micros::from_millis(1)..=Micros::SECOND;

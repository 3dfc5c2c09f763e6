//! Records a [renet] game: packets, acks, resends, channels, messages, fields and choke.
//!
//! The transports in [`netcode`] stand in for those of `renet_netcode`, and take a [`Tap`] more:
//!
//! ```
//! use tickscope::Scope;
//! use tickscope_renet::{Tap, netcode::NetcodeServerTransport};
//! # use tickscope_renet::netcode::{ServerAuthentication, ServerConfig};
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # let socket = std::net::UdpSocket::bind("127.0.0.1:0")?;
//! # let server_config = ServerConfig {
//! #     current_time: Default::default(), max_clients: 1, protocol_id: 0,
//! #     public_addresses: vec![socket.local_addr()?], authentication: ServerAuthentication::Unsecure,
//! # };
//! # let connection_config = renet::ConnectionConfig::default();
//!
//! let scope = Scope::builder().capture("server.tickscope").build()?;
//! let tap = Tap::new(&scope, &connection_config);
//! let transport = NetcodeServerTransport::new(server_config, socket, tap)?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Any other transport calls the [`Tap`] where it would call renet.

#[cfg(feature = "netcode")]
pub mod netcode;
mod tap;
mod wire;

pub use tap::{Endpoint, Envelope, Tap};
pub use tickscope_serde as format;

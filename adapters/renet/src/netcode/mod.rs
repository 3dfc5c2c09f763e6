//! UDP transports that stand in for those of `renet_netcode`, and speak the same protocol.
//!
//! Every datagram that crosses the socket is recorded. Those that belong to no connection go to
//! one named `(no connection)`.

mod client;
mod datagram;
mod server;
mod strangers;

pub use client::NetcodeClientTransport;
pub use renet_netcode::{
    ClientAuthentication, ConnectToken, NETCODE_KEY_BYTES, NETCODE_USER_DATA_BYTES,
    NetcodeDisconnectReason, NetcodeError, NetcodeTransportError, ServerAuthentication,
    ServerConfig, TokenGenerationError, generate_random_bytes,
};
pub use server::NetcodeServerTransport;

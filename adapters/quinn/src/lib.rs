//! Records a [`quinn`] connection: its datagrams and streams, with its round trip, its loss
//! and the datagrams that its send queue drops. It works on any runtime.
//!
//! ```no_run
//! # async fn serve(endpoint: quinn::Endpoint) -> Result<(), Box<dyn std::error::Error>> {
//! let scope = tickscope::Scope::builder().capture("server.tickscope").build()?;
//! let tap = tickscope_quinn::Tap::new(&scope);
//!
//! while let Some(incoming) = endpoint.accept().await {
//!     let connection = tap.wrap(incoming.await?, "alice");
//!     connection.send_datagram("hello".into())?;
//! }
//! # Ok(()) }
//! ```
//!
//! quinn does not tell which packet carried what, so the recording is of the game's messages, and
//! QUIC's own bytes are not in it. The connection's qlog has the packets.

mod connection;
mod queue;
mod recording;
mod stream;

pub use connection::Connection;
pub use recording::Tap;
pub use stream::{RecvStream, SendStream};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/quic.md")]
struct Manual;

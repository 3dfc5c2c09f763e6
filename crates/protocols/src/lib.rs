//! Turns the datagrams of a game into tickscope events. It opens no file and no socket.
//!
//! A dissector says only what the bytes of one datagram say: its numbers, acks, clock and spans. One
//! matcher, which all share, keeps the accounts that make loss, round trips and resends of those. To add
//! a protocol, write its file and add a line to `recognise.rs`. `docs/protocols.md` has the rules.
//!
//! The crate serves tickscope's own importers, and its API is not yet promised to stay.

mod bytes;
mod connectionless;
mod conversation;
mod datagram;
mod discover;
mod dissector;
mod enet;
mod kcp;
mod layout;
mod litenetlib;
mod loading;
mod matcher;
mod netchan;
mod netcode;
mod netquake;
mod output;
mod own_header;
mod quake3;
mod raknet;
mod reading;
mod recognise;
mod recognition;
mod rtp;
mod source;
mod spans;
mod tcp;
mod teeworlds;

pub use conversation::{Conversation, Signs};
pub use datagram::Datagram;
pub use layout::{BadLayout, Layout};
pub use output::Output;
pub use recognise::{Choice, Protocol, recognise};
pub use recognition::Recognition;
pub use tcp::TcpConnection;

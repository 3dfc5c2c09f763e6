//! Inputs on their way to the server. Each packet repeats the last few, so that one lost packet
//! loses no input.

mod block;
mod incoming;
mod outgoing;
#[cfg(test)]
mod vectors;

pub use incoming::{DecodedCommands, Inputs};
pub use outgoing::Commands;

/// No block begins once a packet holds more inputs than this.
const MAX_COMMANDS_IN_PACKET: usize = 4_096;

/// The number by which a recording tells a connection's streams of input apart.
fn stream_number(kind: u8, target: Option<u16>) -> u32 {
    u32::from(kind) << 16 | target.map_or(0, |index| u32::from(index) + 1)
}

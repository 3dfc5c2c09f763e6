//! Limits on untrusted input. Past one of them a reader gives an error that names it.

/// Levels in a span tree.
pub const SPAN_DEPTH: usize = 64;
/// Bytes in a label's name.
pub const LABEL_BYTES: usize = 256;
/// Labels in a recording.
pub const LABELS: usize = 65_535;
/// Connections open at once.
pub const OPEN_CONNECTIONS: usize = 65_536;
/// Bytes in a packet or a message.
pub const PACKET_BYTES: u32 = 16 << 20;
/// Bytes in a capture's block, unpacked.
pub const BLOCK_BYTES: usize = 64 << 20;

/// The spans of one packet or message.
#[doc(hidden)]
pub const SPANS: usize = 1 << 20;
/// The items of any other list in an event, such as a recording's tags.
#[doc(hidden)]
pub const LIST_ITEMS: usize = 1 << 16;

//! The kit's own settings. It also obeys all of [`tickscope_timing::settings`].

use tickscope::Micros;
use tickscope::model::settings::{Setting, Settings};

/// `net_maxpacket`.
pub const MAX_PACKET: Setting = Setting::integer(
    "net_maxpacket",
    1_200,
    548..=4_000,
    "Largest datagram, in bytes; a larger packet is split into fragments",
);
/// `net_compresspackets`.
pub const COMPRESS: Setting =
    Setting::flag("net_compresspackets", false, "Compress each datagram that LZ4 makes smaller");
/// `net_timeout`.
pub const TIMEOUT: Setting =
    Setting::number("net_timeout", 10.0, 0.5..=3_600.0, "Seconds of silence that end a connection");
/// `net_stale_rpc_frames`.
pub const STALE_RPC_FRAMES: Setting = Setting::integer(
    "net_stale_rpc_frames",
    4,
    0..=1_000_000,
    "Frames that a message may lie unread before a warning; 0 for no warning",
);
/// `cl_extrapolate_ticks`.
pub const EXTRAPOLATE_TICKS: Setting = Setting::integer(
    "cl_extrapolate_ticks",
    20,
    0..=1_000,
    "Furthest that an entity is drawn past its newest state, in ticks",
);
/// `cl_cmdoffset`.
pub const COMMAND_OFFSET: Setting = Setting::integer(
    "cl_cmdoffset",
    0,
    -60..=30,
    "Ticks by which inputs miss their target margin on purpose, to try a lead that is wrong",
);
/// `sv_snapshot_budget`.
pub const SNAPSHOT_BUDGET: Setting = Setting::integer(
    "sv_snapshot_budget",
    1_150,
    32..=16_000,
    "Bytes to which entities may fill a packet; the least important wait",
);
/// `sv_maxclients`.
pub const MAX_CLIENTS: Setting =
    Setting::integer("sv_maxclients", 64, 0..=65_535, "Most clients at once");

/// Every setting above.
pub const ALL: &[Setting] = &[
    MAX_PACKET,
    COMPRESS,
    TIMEOUT,
    STALE_RPC_FRAMES,
    EXTRAPOLATE_TICKS,
    COMMAND_OFFSET,
    SNAPSHOT_BUDGET,
    MAX_CLIENTS,
];

/// A table of every setting that the kit obeys, at its default.
pub fn table() -> Settings {
    let mut table = Settings::with(tickscope_timing::settings::ALL);
    table.register(ALL);
    table
}

/// The settings that both ends have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub max_packet: usize,
    pub compress: bool,
    pub timeout: Micros,
    pub stale_rpc_frames: u64,
}

impl Options {
    pub fn from_settings(table: &Settings) -> Self {
        Self {
            max_packet: table.number(&MAX_PACKET) as usize,
            compress: table.flag(&COMPRESS),
            timeout: Micros::from_secs_f64(table.number(&TIMEOUT)),
            stale_rpc_frames: table.number(&STALE_RPC_FRAMES) as u64,
        }
    }
}

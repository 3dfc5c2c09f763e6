//! The arena's settings. It obeys the netcode kit's too.

use tickscope::ScopeBuilder;
use tickscope::model::settings::{Setting, Settings};

/// `bots`: bots on the server.
pub const BOTS: Setting = Setting::integer("bots", 12, 0..=200, "Bots on the server");
/// `sv_tick_ms`: length of a tick, in milliseconds; fixed once the server runs.
pub const TICK: Setting = Setting::number(
    "sv_tick_ms",
    15.0,
    1.0..=250.0,
    "Length of a tick, in milliseconds; fixed once the server runs",
);
/// `sv_radar_bits`: width of the radar's field `sector`, which needs 6 bits.
pub const RADAR_BITS: Setting = Setting::integer(
    "sv_radar_bits",
    8,
    6..=32,
    "Width of the radar's field `sector`, which needs 6 bits",
);
/// `fps_max`: frames a second of a client with no window.
pub const FPS: Setting =
    Setting::number("fps_max", 60.0, 1.0..=1_000.0, "Frames a second of a client with no window");
/// `link`: faults of the simulated link before a UDP client, such as loss=5%,delay=40ms.
pub const LINK: Setting = Setting::text(
    "link",
    "none",
    "Faults of the simulated link before a UDP client, such as loss=5%,delay=40ms",
);
/// `fault_speed_error`: share by which the client predicts its own speed wrongly.
pub const SPEED_ERROR: Setting = Setting::number(
    "fault_speed_error",
    0.0,
    -1.0..=1.0,
    "Share by which the client predicts its own speed wrongly",
);
/// `fault_voice_bytes`: bytes of voice that the server adds to snapshots, to make them oversized.
pub const VOICE_BYTES: Setting = Setting::integer(
    "fault_voice_bytes",
    0,
    0..=4_000,
    "Bytes of voice that the server adds to snapshots, to make them oversized",
);
/// `fault_voice_share`: share of snapshots that get that voice.
pub const VOICE_SHARE: Setting =
    Setting::number("fault_voice_share", 1.0, 0.0..=1.0, "Share of snapshots that get that voice");
/// `fault_reliable_state`: send a reliable message each way on every tick, so that one loss holds
/// up many.
pub const RELIABLE_STATE: Setting = Setting::flag(
    "fault_reliable_state",
    false,
    "Send a reliable message each way on every tick, so that one loss holds up many",
);

/// The arena's own settings.
pub const ALL: &[Setting] =
    &[BOTS, TICK, RADAR_BITS, FPS, LINK, SPEED_ERROR, VOICE_BYTES, VOICE_SHARE, RELIABLE_STATE];

/// A table of every setting that the arena obeys, at its default: the kit's, and then its own.
pub fn table() -> Settings {
    let mut table = tickscope_netcode::settings::table();
    table.register(ALL);
    table
}

/// Registers every setting of [`table`] with a scope, whose console then reaches them.
pub fn register(builder: ScopeBuilder) -> ScopeBuilder {
    tickscope_netcode::settings::register(builder).settings(ALL)
}

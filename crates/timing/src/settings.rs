//! The network settings, under the names that the Source engine made familiar.

use tickscope_model::settings::{Setting, names};

const MAX_BYTES: i64 = 1_000_000_000;
const MAX_PACKETS: i64 = 1_000;

macro_rules! settings {
    ($(#[$doc:meta])* $list:ident { $($id:ident = $make:ident($($argument:expr),*): $help:literal;)* }) => {
        $(
            #[doc = $help]
            pub const $id: Setting = Setting::$make($($argument,)* $help);
        )*
        $(#[$doc])*
        pub const $list: &[Setting] = &[$($id),*];
    };
}

settings! {
    /// Every network setting. Those that start with `sv_` are the server's.
    ALL {
        RATE = integer(names::RATE, 80_000, 1..=MAX_BYTES):
            "Bytes a second that each direction may carry, with UDP and IP headers";
        UPDATE_RATE = integer(names::UPDATE_RATE, 20, 1..=MAX_PACKETS):
            "Snapshots a second that the client asks for";
        COMMAND_RATE = integer(names::COMMAND_RATE, 30, 1..=MAX_PACKETS):
            "Command packets a second that the client sends";
        INTERP = number(names::INTERP, 0.1, 0.0..=0.5):
            "Least interpolation delay, in seconds";
        INTERP_RATIO = number(names::INTERP_RATIO, 2.0, 0.0..=100.0):
            "Least interpolation delay, in update intervals";
        COMMAND_SLACK = integer("cl_cmdslack", 2, 0..=30):
            "Least margin, in ticks, with which inputs should reach the server";
        COMMANDS_PER_PACKET = integer(names::COMMANDS_PER_PACKET, 0, 0..=32):
            "Inputs in each command packet; 0 chooses enough to cover the margin";
        CLOCK_CORRECTION = flag("cl_clock_correction", true):
            "Steer the client's clock to hold the input margin";
        MIN_RATE = integer("sv_minrate", 3_500, 0..=MAX_BYTES):
            "Lowest `rate` that a client gets; 0 for no limit";
        MAX_RATE = integer("sv_maxrate", 0, 0..=MAX_BYTES):
            "Highest `rate` that a client gets; 0 for no limit";
        MIN_UPDATE_RATE = integer("sv_minupdaterate", 10, 0..=MAX_PACKETS):
            "Lowest `cl_updaterate` that a client gets; 0 for no limit";
        MAX_UPDATE_RATE = integer("sv_maxupdaterate", 66, 0..=MAX_PACKETS):
            "Highest `cl_updaterate` that a client gets; 0 for no limit";
        MIN_COMMAND_RATE = integer("sv_mincmdrate", 10, 0..=MAX_PACKETS):
            "Lowest `cl_cmdrate` that a client gets; 0 lifts every clamp on it";
        MAX_COMMAND_RATE = integer("sv_maxcmdrate", 66, 0..=MAX_PACKETS):
            "Highest `cl_cmdrate` that a client gets; 0 for no limit";
        COMMAND_RATE_DIFFERENCE = integer("sv_client_cmdrate_difference", 20, 0..=MAX_PACKETS):
            "Furthest that `cl_cmdrate` may be from `cl_updaterate`";
        MIN_INTERP_RATIO = number("sv_client_min_interp_ratio", 1.0, -1.0..=100.0):
            "Lowest `cl_interp_ratio` that a client gets; -1 lifts both clamps on it";
        MAX_INTERP_RATIO = number("sv_client_max_interp_ratio", 5.0, 0.0..=100.0):
            "Highest `cl_interp_ratio` that a client gets";
        UNLAG = flag("sv_unlag", true):
            "Judge shots against what the shooter saw";
        MAX_UNLAG = number("sv_maxunlag", 1.0, 0.0..=1.0):
            "Furthest that lag compensation rewinds, in seconds";
        TELEPORT_DISTANCE = number("sv_lagcompensation_teleport_dist", 64.0, 0.0..=1e9):
            "A step longer than this, in world units, is a teleport and is not rewound";
    }
}

use tickscope_model::Micros;
use tickscope_model::settings::Settings;

use crate::settings;

/// How far a client's inputs run ahead of the server, and how often each is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lead {
    /// The margin, in ticks, with which a packet's newest input should arrive.
    pub target_margin: i32,
    /// The inputs in each command packet, the newest included.
    pub commands_per_packet: u32,
}

impl Lead {
    /// The most inputs that one command block holds.
    pub const MAX_COMMANDS: u32 = 32;

    /// A margin of two packet intervals and at least `slack` ticks, so that an input survives the loss
    /// of a packet, with enough inputs in each packet to span it.
    pub fn new(slack: u32, command_rate: u32, tick: Micros) -> Self {
        let per_second = u64::from(command_rate).saturating_mul(tick.0.unsigned_abs()).max(1);
        let margin = 2_000_000u64.div_ceil(per_second).max(slack.into());
        let margin = margin.min(u64::from(Self::MAX_COMMANDS) - 1) as u32;
        Self { target_margin: margin as i32, commands_per_packet: (margin + 1).max(4) }
    }

    /// As [`Self::new`], with `cl_cmdslack` and `commands_per_packet` from `table`. `command_rate` is
    /// the one in effect, after the server's clamps.
    pub fn from_settings(table: &Settings, command_rate: u32, tick: Micros) -> Self {
        let lead = Self::new(table.number(&settings::COMMAND_SLACK) as u32, command_rate, tick);
        match table.number(&settings::COMMANDS_PER_PACKET) as u32 {
            0 => lead,
            commands_per_packet => Self { commands_per_packet, ..lead },
        }
    }
}

use tickscope_model::Micros;
use tickscope_model::settings::Settings;

use crate::{in_ticks, settings};

/// A claim further than this from what the latency explains is not believed.
const TOLERANCE: Micros = Micros::from_millis(200);

/// A server's rules of lag compensation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Unlag {
    /// `sv_unlag`: whether anything is rewound.
    pub enabled: bool,
    /// `sv_maxunlag`: the longest delay that is made up for.
    pub max: Micros,
    /// `sv_lagcompensation_teleport_dist`: a longer step in one tick is not rewound.
    pub teleport_distance: f32,
}

impl Unlag {
    /// The rules that `table` asks for.
    pub fn from_settings(table: &Settings) -> Self {
        Self {
            enabled: table.flag(&settings::UNLAG),
            max: Micros::from_secs_f64(table.number(&settings::MAX_UNLAG)),
            teleport_distance: table.number(&settings::TELEPORT_DISTANCE) as f32,
        }
    }

    /// `time` to the nearest tick, as lag compensation counts it.
    pub fn whole_ticks(time: Micros, tick: Micros) -> u32 {
        (in_ticks(time, tick) + 0.5) as u32
    }

    /// The tick to judge a command against, when the server runs it on tick `now`.
    ///
    /// `claimed` is the server tick that was current on the client's screen, before lerp. `latency` is
    /// the time from a snapshot's leaving to the running of a command that answers it. Ticks wrap.
    pub fn target_tick(
        &self,
        now: u32,
        claimed: u32,
        latency: Micros,
        lerp: Micros,
        tick: Micros,
    ) -> u32 {
        if !self.enabled {
            return now;
        }
        let whole_ticks = |time| Self::whole_ticks(time, tick);
        let lerp_ticks = whole_ticks(lerp);
        let expected = (latency + tick * lerp_ticks.into()).min(self.max).max(Micros::ZERO);
        let target = claimed.wrapping_sub(lerp_ticks);
        let rewind = tick * i64::from(now.wrapping_sub(target) as i32);
        if (expected - rewind).abs() > TOLERANCE {
            now.wrapping_sub(whole_ticks(expected))
        } else {
            target
        }
    }
}

impl Default for Unlag {
    fn default() -> Self {
        Self::from_settings(&Settings::default())
    }
}

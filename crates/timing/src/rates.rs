use tickscope_model::Micros;
use tickscope_model::settings::Settings;

use crate::settings;

/// What a client asks of a connection or, after [`Limits::clamp`], what it gets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    /// `rate`: bytes a second in each direction, with UDP and IP headers.
    pub rate: u32,
    /// `cl_updaterate`: snapshots a second.
    pub update_rate: u32,
    /// `cl_cmdrate`: command packets a second.
    pub command_rate: u32,
    /// `cl_interp`: the least interpolation delay.
    pub interp: Micros,
    /// `cl_interp_ratio`: the least interpolation delay, in update intervals.
    pub interp_ratio: f32,
}

impl Rates {
    /// The longest interpolation delay.
    pub const MAX_LERP: Micros = Micros::from_millis(250);

    /// What `table` asks for.
    pub fn from_settings(table: &Settings) -> Self {
        Self {
            rate: table.number(&settings::RATE) as u32,
            update_rate: table.number(&settings::UPDATE_RATE) as u32,
            command_rate: table.number(&settings::COMMAND_RATE) as u32,
            interp: Micros::from_secs_f64(table.number(&settings::INTERP)),
            interp_ratio: table.number(&settings::INTERP_RATIO) as f32,
        }
    }

    /// The interpolation delay: `min(max(cl_interp, cl_interp_ratio / cl_updaterate), 0.25 s)`.
    pub fn lerp(&self) -> Micros {
        let by_ratio = f64::from(self.interp_ratio) / f64::from(self.update_rate.max(1));
        self.interp.max(Micros::from_secs_f64(by_ratio)).clamp(Micros::ZERO, Self::MAX_LERP)
    }
}

impl Default for Rates {
    fn default() -> Self {
        Self::from_settings(&Settings::default())
    }
}

/// A server's clamps on its clients' [`Rates`]. Where a minimum is above its maximum, the maximum wins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    rate: Bounds,
    update_rate: Bounds,
    command_rate: Bounds,
    command_rate_difference: u32,
    interp_ratio: Option<(f32, f32)>,
}

impl Limits {
    /// The clamps that the `sv_` settings of `table` ask for.
    pub fn from_settings(table: &Settings) -> Self {
        let bounds =
            |min, max| Bounds { min: table.number(min) as u32, max: table.number(max) as u32 };
        let min_ratio = table.number(&settings::MIN_INTERP_RATIO) as f32;
        let max_ratio = table.number(&settings::MAX_INTERP_RATIO) as f32;
        Self {
            rate: bounds(&settings::MIN_RATE, &settings::MAX_RATE),
            update_rate: bounds(&settings::MIN_UPDATE_RATE, &settings::MAX_UPDATE_RATE),
            command_rate: bounds(&settings::MIN_COMMAND_RATE, &settings::MAX_COMMAND_RATE),
            command_rate_difference: table.number(&settings::COMMAND_RATE_DIFFERENCE) as u32,
            interp_ratio: (min_ratio >= 0.0).then_some((min_ratio, max_ratio)),
        }
    }

    /// What a client that asks for `wanted` gets.
    pub fn clamp(&self, wanted: Rates) -> Rates {
        let update_rate = self.update_rate.clamp(wanted.update_rate);
        let command_rate = if self.command_rate.min == 0 {
            wanted.command_rate.max(1)
        } else {
            self.command_rate.clamp(wanted.command_rate.clamp(
                update_rate.saturating_sub(self.command_rate_difference),
                update_rate.saturating_add(self.command_rate_difference),
            ))
        };
        let (min_ratio, max_ratio) = self.interp_ratio.unwrap_or((0.0, f32::MAX));
        let min_interp = f64::from(min_ratio.min(max_ratio)) / f64::from(update_rate);
        Rates {
            rate: self.rate.clamp(wanted.rate),
            update_rate,
            command_rate,
            interp: wanted.interp.max(Micros::from_secs_f64(min_interp)),
            interp_ratio: wanted.interp_ratio.max(min_ratio).min(max_ratio),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::from_settings(&Settings::default())
    }
}

/// A range in which 0 means no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bounds {
    min: u32,
    max: u32,
}

impl Bounds {
    fn clamp(self, value: u32) -> u32 {
        let raised = value.max(self.min).max(1);
        if self.max == 0 { raised } else { raised.min(self.max) }
    }
}

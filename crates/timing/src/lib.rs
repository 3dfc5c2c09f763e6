//! The rules of time in a client-server game, with no clock, socket or recorder in them. The netcode
//! kit plays by these rules, and views replay recordings through the same ones.
//!
//! ```
//! use tickscope_model::{Micros, settings::Settings};
//! use tickscope_timing::{Limits, Rates, settings};
//!
//! let mut table = Settings::with(settings::ALL);
//! table.set("rate", "2000")?;
//! let granted = Limits::from_settings(&table).clamp(Rates::from_settings(&table));
//! assert_eq!((granted.rate, granted.lerp()), (3500, Micros::from_millis(100)));
//! # Ok::<(), tickscope_model::settings::SettingError>(())
//! ```

mod clock;
mod lead;
mod pacer;
mod rates;
pub mod settings;
mod unlag;

pub use clock::SteeredClock;
pub use lead::Lead;
pub use pacer::{Pace, Pacer};
pub use rates::{Limits, Rates};
pub use unlag::Unlag;

use tickscope_model::Micros;

/// The length of a tick unless a game chooses another.
pub const DEFAULT_TICK: Micros = Micros::from_millis(15);

/// `time` in ticks of length `tick`.
fn in_ticks(time: Micros, tick: Micros) -> f64 {
    time.0 as f64 / tick.0.max(1) as f64
}

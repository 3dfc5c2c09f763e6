//! Painters, each behind the cargo feature of its name. They use only the public [`DrawList`], so
//! one can be copied into a game and changed.
//!
//! [`DrawList`]: crate::DrawList

#[cfg(feature = "egui")]
pub mod egui;
#[cfg(feature = "macroquad")]
pub mod macroquad;
#[cfg(feature = "raster")]
pub mod raster;
#[cfg(feature = "terminal")]
pub mod terminal;

//! The arena on a virtual clock.

mod clocks;
mod common;
mod link;
mod soak;

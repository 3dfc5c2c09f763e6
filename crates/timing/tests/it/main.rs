//! The rules against figures worked out by hand.

mod clock;
mod pacing;
mod rates;
mod unlag;

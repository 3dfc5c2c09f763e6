//! The dissectors on traffic of real libraries. `samples/README.md` says how it was recorded.

mod figures;
mod garbled;
mod recognition;
mod sample;

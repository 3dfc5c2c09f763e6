//! `whatif`.

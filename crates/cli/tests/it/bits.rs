//! `bits`.

//! `unity`.

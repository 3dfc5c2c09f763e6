//! `summary`.

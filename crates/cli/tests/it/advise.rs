//! `advise`.

//! The views, fed with events whose right answers are known.

mod advice;
mod cases;
mod common;
mod diff;
mod doctor;
mod dump;
mod expansion;
mod facts;
mod flat;
mod join;
mod ledger;
mod link;
mod pairing;
mod replay;
mod summary;

//! Runs the program as a user does.

mod bits;
mod common;
mod demo;
mod doctor;
mod dump;
mod graph;
mod input;
mod join;
mod summary;
mod whatif;

//! Spans against the sizes that each format gives a field on its own.

mod common;
mod exact;
mod shapes;

//! The `tickscope` program.

fn main() {}

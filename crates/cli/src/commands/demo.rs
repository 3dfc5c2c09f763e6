//! `tickscope demo`.

use anyhow::{Result, bail};

/// Play the arena over loopback UDP, and record it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`demo` is not built yet")
}

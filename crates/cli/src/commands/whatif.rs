//! `tickscope whatif`.

use anyhow::{Result, bail};

/// The same traffic under other settings
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`whatif` is not built yet")
}

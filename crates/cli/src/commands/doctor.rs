//! `tickscope doctor`.

use anyhow::{Result, bail};

/// Why it lagged
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`doctor` is not built yet")
}

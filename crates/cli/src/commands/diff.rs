//! `tickscope diff`.

use anyhow::{Result, bail};

/// Compare two runs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`diff` is not built yet")
}

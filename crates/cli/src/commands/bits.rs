//! `tickscope bits`.

use anyhow::{Result, bail};

/// Where the bits went: the ledger
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`bits` is not built yet")
}

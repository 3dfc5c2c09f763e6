//! `tickscope view`.

use anyhow::{Result, bail};

/// The browser debugger
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`view` is not built yet")
}

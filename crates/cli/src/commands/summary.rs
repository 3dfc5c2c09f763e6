//! `tickscope summary`.

use anyhow::{Result, bail};

/// The link figures of each connection
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`summary` is not built yet")
}

//! `tickscope dump`.

use anyhow::{Result, bail};

/// Every packet as text, field by field
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`dump` is not built yet")
}

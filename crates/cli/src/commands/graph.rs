//! `tickscope graph`.

use anyhow::{Result, bail};

/// The net graph, in the terminal or as a picture
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("`graph` is not built yet")
}

//! `tickscope check`.

use anyhow::{Result, bail};

/// Hold a run to a budget
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<std::process::ExitCode> {
    bail!("`check` is not built yet")
}

//! `tickscope convert`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tickscope_capture::Writer;

use crate::input::Input;
use crate::output;

/// Write a recording in another format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tickscope convert match.dem -o match.tickscope
  tickscope convert server.tickscope --connection alice --from 60 --to 90 -o spike.tickscope")]
pub struct Args {
    /// The recording
    file: PathBuf,
    /// The file to write, whose ending gives its format: .tickscope
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    if !args.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("tickscope")) {
        bail!("cannot tell the format of {}: end it in .tickscope", args.output.display());
    }
    let failed = || format!("cannot write {}", args.output.display());
    output::write_file(&args.output, &[&args.file], |out| {
        let mut writer = Writer::new(out).with_context(failed)?;
        let report = args.input.read(&args.file, &mut writer)?;
        // What is made of a cut file still says that it is cut.
        let written = if report.truncated { writer.finish_cut() } else { writer.finish() };
        written.map(drop).with_context(failed)
    })
}

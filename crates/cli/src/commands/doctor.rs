//! `tickscope doctor`.

mod text;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
pub use text::write;
use tickscope_analysis::doctor::{Chart, Doctor, Report, diagnose_both};

use crate::input::Input;
use crate::output;

/// Why it lagged
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tickscope doctor evening.pcap
  tickscope doctor server.tickscope --connection alice --from 60 --to 90
  tickscope doctor client.pcap server.pcap      Both directions, in any protocol
  tickscope doctor evening.pcap --json | jq '.findings[] | select(.severity == \"problem\") | .cause'

Each finding gives its evidence, the look-alike that was ruled out, and the fix. What a file cannot
decide is listed, with what to record next time.")]
pub struct Args {
    /// The recording
    file: PathBuf,
    /// A recording of the other end. Findings are then on the client's clock
    other_end: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Json<'a> {
    truncated: bool,
    #[serde(flatten)]
    report: &'a Report,
}

pub fn run(args: Args) -> Result<()> {
    let (report, truncated) = match &args.other_end {
        None => {
            let mut doctor = Doctor::new();
            let truncated = args.input.read(&args.file, &mut doctor)?.truncated;
            (doctor.report(), truncated)
        }
        Some(other_end) => {
            let (mut first, mut second) = (Chart::new(), Chart::new());
            let ends = args.input.read_ends([&args.file, other_end], [&mut first, &mut second])?;
            (diagnose_both(&ends.joined, [&first, &second]), ends.truncated)
        }
    };
    if args.json {
        return output::json(&Json { truncated, report: &report });
    }
    let mut out = output::stdout();
    write(&mut out, &report)?;
    Ok(out.flush()?)
}

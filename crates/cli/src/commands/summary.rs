//! `tickscope summary`.

mod ends;
mod text;
mod transport;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
pub use text::write;
use tickscope_analysis::join::EndSummary;
use tickscope_analysis::summary::Summary;

use crate::input::{self, Input};
use crate::output;

/// The link figures of each connection
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tickscope summary match.dem
  tickscope summary server.tickscope --connection alice --from 60 --to 90
  tickscope summary client.pcap server.tickscope      Both directions, and where the time goes
  tickscope summary evening.pcap --json | jq '.connections[0].down.lost'

`down` is server to client, and `up` is client to server. What a file cannot tell shows as `-`, or
as null in JSON.")]
pub struct Args {
    /// The recording, and perhaps the other end's. --connection, --from and --to go by the first's names
    /// and clock
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let (file, other_end) = input::ends(&args.files)?;
    let (mut report, truncated) = match &other_end {
        None => {
            let mut summary = Summary::new();
            let truncated =
                args.input.clone().with_background().read(&file, &mut summary)?.truncated;
            (summary.report(), truncated)
        }
        Some(other_end) => {
            let (mut first, mut second) = (EndSummary::new(), EndSummary::new());
            let ends = args.input.read_ends([&file, other_end], [&mut first, &mut second])?;
            (ends.joined.summary([&first, &second]), ends.truncated)
        }
    };
    report.truncated = truncated;
    if args.input.from.or(args.input.to).is_some() {
        report.connections.retain(|connection| connection.duration_s.is_some());
    }
    if args.json {
        return output::json(&report);
    }
    let mut out = output::stdout();
    write(&mut out, &report)?;
    Ok(out.flush()?)
}

//! `tickscope doctor`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use tickscope_analysis::doctor::{Chart, Doctor, Report, diagnose_both};
use tickscope_analysis::replay::Recording;
use tickscope_source::Source;

use crate::input::{self, Input};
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
    /// The recording, and perhaps the other end's. Findings are then on the client's clock
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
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
    let (file, other_end) = input::ends(&args.files)?;
    let (report, truncated) = match &other_end {
        None => one_end(&args.input, &file)?,
        Some(other_end) => both_ends(&args.input, [&file, other_end])?,
    };
    if args.json {
        return output::json(&Json { truncated, report: &report });
    }
    let mut out = output::stdout();
    write!(out, "{report}")?;
    Ok(out.flush()?)
}

/// The report, and whether the file is cut short.
pub fn one_end(input: &Input, file: &Source) -> Result<(Report, bool)> {
    let (mut doctor, mut recording) = (Doctor::new(), Recording::new());
    // Few reports need a replay, so a file that can be read again is not kept for one.
    let can_be_reread = file.can_be_reread();
    let truncated = match can_be_reread {
        true => input.read(file, &mut doctor)?.truncated,
        false => input.read(file, &mut (&mut doctor, &mut recording))?.truncated,
    };
    let mut report = doctor.report();
    if can_be_reread && report.has_fixes_to_try() {
        input.read_quietly(file, &mut recording)?;
    }
    report.try_fixes(&recording, Some);
    Ok((report, truncated))
}

fn both_ends(input: &Input, files: [&Source; 2]) -> Result<(Report, bool)> {
    let (mut first, mut second, mut recording) = (Chart::new(), Chart::new(), Recording::new());
    let sinks: &mut [&mut dyn tickscope_model::Sink] =
        &mut [&mut (&mut first, &mut recording), &mut second];
    let ends = input.read_ends(&files.map(Source::clone), sinks)?;
    let joined = ends.whole()?;
    let mut report = diagnose_both(&joined, [&first, &second]);
    let pairs = &joined.pairs;
    if report.has_fixes_to_try() {
        pairs.iter().for_each(|pair| recording.join(pair));
        let in_first = |id| Some(pairs.iter().find(|pair| pair.client == id)?.in_first());
        report.try_fixes(&recording, in_first);
    }
    Ok((report, ends.truncated))
}

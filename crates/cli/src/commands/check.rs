//! `tickscope check`.

mod budget;
mod glob;
mod init;
mod quantity;
mod verdict;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tickscope_analysis::diff::Run;
use tickscope_analysis::doctor::{self, Doctor};
use tickscope_model::Sink;

use crate::input::{Input, name_of};
use crate::output;
use crate::table::{Table, count, known, percent};
use budget::Subject;
use verdict::{Status, Verdict};

/// Hold a run to a budget
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tickscope check server.tickscope --init > budget.toml
  tickscope check server.tickscope --budget budget.toml

A budget:
  missed_inputs = "1 %"
  [down]
  rate = "64 kbit/s"
  packet_size = "1200 B"
  loss = "2 %"
  [findings]
  problems = 0
  [ledger]
  "down/**/Player" = "2 kB/s"

Exit status: 0 it holds, 1 it is broken, 2 a limit cannot be checked or the input is bad."#)]
pub struct Args {
    /// The recording
    file: PathBuf,
    /// The limits to hold it to
    #[arg(long, value_name = "FILE.toml", required_unless_present = "init")]
    budget: Option<PathBuf>,
    /// Print a first budget, which this recording meets with some headroom
    #[arg(long, conflicts_with_all = ["budget", "json"])]
    init: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

/// All that limits are checked against.
struct Facts {
    run: Run,
    doctor: doctor::Report,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    passed: bool,
    truncated: bool,
    limits: &'a [Verdict<'a>],
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Some(budget) = &args.budget else {
        let text = init::budget(&args.facts(true)?).with_context(|| name_of(&args.file))?;
        let mut out = output::stdout();
        out.write_all(text.as_bytes())?;
        out.flush()?;
        return Ok(ExitCode::SUCCESS);
    };
    let limits = budget::read(budget).with_context(|| budget.display().to_string())?;
    let facts = args.facts(limits.iter().any(|it| matches!(it.subject, Subject::Findings(_))))?;
    let mut verdicts: Vec<_> = limits.iter().map(|limit| Verdict::new(limit, &facts)).collect();
    verdicts.sort_by_key(|verdict| verdict.status);

    let worst = verdicts.first().map_or(Status::Holds, |verdict| verdict.status);
    let (passed, truncated) = (worst == Status::Holds, facts.run.summary.truncated);
    let printed = if args.json {
        output::json(&Report { passed, truncated, limits: &verdicts })
    } else {
        write(&verdicts).map_err(Into::into)
    };
    for verdict in verdicts.iter().filter(|verdict| verdict.status == Status::Unchecked) {
        let (Verdict { line, key, .. }, file) = (verdict, budget.display());
        let detail = verdict.detail.as_deref().unwrap_or_default();
        output::error(&anyhow::anyhow!("{file}: line {line}: `{key}`: {detail}"));
    }
    // A closed pipe is a success elsewhere, and must not hide a broken budget.
    match worst {
        Status::Holds => printed.map(|()| ExitCode::SUCCESS),
        Status::Broken => Ok(ExitCode::from(1)),
        Status::Unchecked => Ok(ExitCode::from(2)),
    }
}

impl Args {
    fn facts(&self, with_findings: bool) -> Result<Facts> {
        let mut doctor = Doctor::new();
        let also = with_findings.then_some(&mut doctor as &mut dyn Sink);
        let run = super::diff::read(&self.input, &self.file, also)?;
        Ok(Facts { run, doctor: doctor.report() })
    }
}

fn write(verdicts: &[Verdict<'_>]) -> io::Result<()> {
    let mut table = Table::new("<<>><<");
    table.row(["", "limit", "is", "at most", "over by", ""]);
    for verdict in verdicts {
        let show = |value| verdict.quantity.show(value);
        let share = verdict.over_percent.map(|share| format!(" ({})", percent(share)));
        let (status, detail) = match verdict.status {
            Status::Unchecked => ("UNCHECKED", ""),
            Status::Broken => ("BROKEN", verdict.detail.as_deref().unwrap_or_default()),
            Status::Holds => ("ok", ""),
        };
        table.row([
            status,
            verdict.key,
            &known(verdict.value, show),
            &show(verdict.limit),
            &(verdict.over_by.map(show).unwrap_or_default() + &share.unwrap_or_default()),
            detail,
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out, 0)?;
    let those = |status| verdicts.iter().filter(|verdict| verdict.status == status).count();
    let all = count(verdicts.len());
    match (those(Status::Broken), those(Status::Unchecked)) {
        (0, 0) => writeln!(out, "\nThe budget holds.")?,
        (0, unchecked) => writeln!(out, "\n{unchecked} of {all} limits cannot be checked.")?,
        (broken, _) => writeln!(out, "\nThe budget is broken: {broken} of {all} limits.")?,
    }
    out.flush()
}

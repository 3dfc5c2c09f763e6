//! The program's commands, each run as a user runs it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tickscope_benches::snapshot;

use crate::files::Header;
use crate::measure::{Goal, Spread, rounds, row};
use crate::{Options, files};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    pub kilobytes: f64,
}

/// The time by the clock, and the most memory, that a command takes.
pub fn cost(words: &[&dyn AsRef<OsStr>]) -> Result<Cost> {
    let mut command = Command::new("time");
    command.args(["-f", "%M"]).args(words).stdout(Stdio::null());
    let start = Instant::now();
    let output = command.output().context("cannot run GNU time")?;
    let (seconds, said) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{command:?} failed: {said}");
    Ok(Cost { seconds, kilobytes: said.lines().last().unwrap_or_default().parse()? })
}

pub fn against_peers(options: &Options) -> Result<()> {
    let (folder, program) = (tempfile::tempdir()?, &options.program);
    let (pcap, capture) = (folder.path().join("a.pcap"), folder.path().join("a.tickscope"));
    files::pcap(&pcap, options.scaled(50_000_000), Header::Quake3)?;
    let runs = rounds(
        options.scaled(7),
        [
            &mut || cost(&[&"tshark", &"-n", &"-q", &"-z", &"conv,udp", &"-r", &pcap]),
            &mut || cost(&[program, &"summary", &pcap]),
            &mut || cost(&[program, &"doctor", &pcap]),
        ],
    )?;
    let faster = |index: usize| Spread::of(&runs, |it| it[0].seconds / it[index].seconds);
    row("`tshark` ÷ `summary`, 50 MB pcap", faster(1), Goal::AtLeast(25.0));
    let memory = Spread::of(&runs, |it| it[1].kilobytes / it[0].kilobytes);
    row("Memory of `summary` ÷ `tshark`", memory, Goal::AtMost(0.2));
    row("`tshark` ÷ `doctor`", faster(2), Goal::AtLeast(15.0));

    if let Some(demo) = &options.demo {
        let peer = std::env::current_exe()?.with_file_name("parse_demo");
        let runs = rounds(
            options.scaled(31),
            [&mut || cost(&[&peer, demo]), &mut || cost(&[program, &"bits", demo])],
        )?;
        let ratio = Spread::of(&runs, |it| it[1].seconds / it[0].seconds);
        row("`bits` of a demo ÷ a plain parse", ratio, Goal::AtMost(2.0));
    }

    files::capture(&capture, &snapshot::game(4096), options.scaled(200_000), true)?;
    let on = |cores: &str| cost(&[&"taskset", &"-c", &cores, program, &"bits", &capture]);
    let runs = rounds(options.scaled(11), [&mut || on("0"), &mut || on("0,1")])?;
    let ratio = Spread::of(&runs, |it| it[0].seconds / it[1].seconds);
    row("`bits` of a large capture, one core ÷ two", ratio, Goal::AtLeast(1.7));
    seeking(options, &capture, files::TICK.as_secs_f64() * options.scaled(200_000) as f64)
}

/// The middle hundredth of a `capture` of so many `seconds`, against all of it.
fn seeking(options: &Options, capture: &Path, seconds: f64) -> Result<()> {
    let [from, to] = [0.5, 0.51].map(|share| (seconds * share).to_string());
    let program = &options.program;
    for command in ["summary", "bits"] {
        let runs = rounds(
            options.scaled(11),
            [
                &mut || cost(&[program, &command, &capture, &"--from", &from, &"--to", &to]),
                &mut || cost(&[program, &command, &capture]),
            ],
        )?;
        let ratio = Spread::of(&runs, |costs| costs[0].seconds / costs[1].seconds);
        row(&format!("`{command}` of a hundredth of it ÷ the whole"), ratio, Goal::AtMost(0.1));
    }
    Ok(())
}

/// `summary` where each datagram is dissected or searched, and where the conversations are many.
pub fn protocols(options: &Options) -> Result<()> {
    let (folder, program) = (tempfile::tempdir()?, &options.program);
    let (pcap, larger) = (folder.path().join("a.pcap"), folder.path().join("b.pcap"));
    for (header, name) in [(Header::Enet, "enet"), (Header::Unknown, "discovered")] {
        files::pcap(&pcap, options.scaled(50_000_000), header)?;
        let summary = Command::new(program).arg("summary").arg(&pcap).arg("--json").output()?;
        let is_read = String::from_utf8_lossy(&summary.stdout).contains(&format!("\"{name}\""));
        ensure!(is_read, "the protocol was not read as {name}");
        let runs = rounds(
            options.scaled(5),
            [
                &mut || cost(&[&"tshark", &"-n", &"-q", &"-z", &"conv,udp", &"-r", &pcap]),
                &mut || cost(&[program, &"summary", &pcap]),
            ],
        )?;
        let faster = Spread::of(&runs, |run| run[0].seconds / run[1].seconds);
        row(&format!("`tshark` ÷ `summary`, 50 MB pcap, `{name}`"), faster, Goal::AtLeast(25.0));
    }
    files::scan(&pcap, options.scaled(200_000))?;
    files::scan(&larger, options.scaled(1_000_000))?;
    let summary = |pcap: &std::path::Path| cost(&[program, &"summary", &pcap]);
    let runs = rounds(options.scaled(3), [&mut || summary(&pcap), &mut || summary(&larger)])?;
    let memory = Spread::of(&runs, |run| run[1].kilobytes / run[0].kilobytes);
    row("Memory of `summary`, a million conversations ÷ 200,000", memory, Goal::AtMost(1.5));
    Ok(())
}

/// Each command on an input, and on ten times as much.
pub fn scaling(options: &Options) -> Result<()> {
    let (folder, game) = (tempfile::tempdir()?, snapshot::game(4096));
    let file = |name: &str| folder.path().join(name);
    for (name, times) in [("small", 1), ("large", 10)] {
        files::capture(&file(name), &game, options.scaled(6_000) * times, true)?;
        files::pcap(
            &file(name).with_extension("pcap"),
            options.scaled(10_000_000) * times,
            Header::Quake3,
        )?;
    }
    let (converted, page, budget) = (file("out.tickscope"), file("out.html"), file("budget.toml"));
    let first_budget =
        Command::new(&options.program).arg("check").arg(file("small")).arg("--init").output()?;
    std::fs::write(&budget, first_budget.stdout)?;

    let streaming: [(&str, &[&dyn AsRef<OsStr>]); 4] =
        [("summary", &[]), ("bits", &[]), ("dump", &[]), ("convert", &[&"-o", &converted])];
    let others: [(&str, &[&dyn AsRef<OsStr>]); 6] = [
        ("graph", &[]),
        ("doctor", &[]),
        ("whatif", &[&"--set", &"rate=20000"]),
        ("view", &[&"-o", &page]),
        ("diff", &[]),
        ("check", &[&"--budget", &budget]),
    ];
    for (index, (command, flags)) in streaming.into_iter().chain(others).enumerate() {
        let mut worst = [Spread::exactly(0.0); 2];
        for ending in if command == "check" { &[""][..] } else { &["", "pcap"] } {
            let on = |name| {
                let input = file(name).with_extension(ending);
                let mut words: Vec<&dyn AsRef<OsStr>> = vec![&options.program, &command, &input];
                words.extend((command == "diff").then_some(&input as &dyn AsRef<OsStr>));
                cost(&[&words, flags].concat())
            };
            let runs = rounds(options.scaled(5), [&mut || on("small"), &mut || on("large")])?;
            let time = Spread::of(&runs, |it| it[1].seconds / it[0].seconds);
            let memory = Spread::of(&runs, |it| it[1].kilobytes / it[0].kilobytes);
            for (worst, ratio) in worst.iter_mut().zip([time, memory]) {
                *worst = if ratio.median > worst.median { ratio } else { *worst };
            }
        }
        row(&format!("Ten times the input: time of `{command}`"), worst[0], Goal::AtMost(11.0));
        if index < streaming.len() {
            row(
                &format!("Ten times the input: memory of `{command}`"),
                worst[1],
                Goal::AtMost(1.5),
            );
        }
    }
    Ok(())
}

/// Each command that joins two ends, on a pair of files of a quarter of an hour and on one ten times
/// as long.
pub fn joining(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let ends =
        |name: &str| ["client", "server"].map(|end| folder.path().join(format!("{name}.{end}")));
    let (short, long) = (ends("short"), ends("long"));
    for ([client, server], times) in [(&short, 1), (&long, 10)] {
        files::pair(client, server, options.scaled(54_000) * times)?;
    }
    for command in ["summary", "doctor", "whatif"] {
        let on = |ends: &[PathBuf; 2]| cost(&[&options.program, &command, &ends[0], &ends[1]]);
        let runs = rounds(options.scaled(3), [&mut || on(&short), &mut || on(&long)])?;
        let memory = Spread::of(&runs, |costs| costs[1].kilobytes / costs[0].kilobytes);
        row(&format!("Ten times as long a pair: memory of `{command}`"), memory, Goal::AtMost(2.0));
    }
    Ok(())
}

//! Runs tickscope beside each peer, interleaved in one run, and prints the ratios with their spread.

mod commands;
mod crowd;
mod files;
mod hot_path;
mod live;
mod measure;
mod peers;
mod renet_server;
mod storage;

use std::alloc::System;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use stats_alloc::StatsAlloc;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &stats_alloc::INSTRUMENTED_SYSTEM;

#[derive(Parser)]
struct Options {
    /// The parts to run; all by default
    parts: Vec<Part>,
    /// The tickscope program
    #[arg(long)]
    program: PathBuf,
    /// A Source demo, without which that row is left out
    #[arg(long)]
    demo: Option<PathBuf>,
    /// Small inputs and few rounds, which show only that the benchmark works
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Renet,
    Crowd,
    Storage,
    Commands,
    Protocols,
    Scaling,
    Join,
    Relay,
    Watch,
    /// Last, since Tracy's threads never end and would count as ours
    HotPath,
}

impl Options {
    /// `full`, or a fiftieth of it in a quick run.
    fn scaled(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(50) } else { full }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    measure::print_heading();
    for part in Part::value_variants() {
        if options.parts.is_empty() || options.parts.contains(part) {
            match part {
                Part::HotPath => hot_path::run(&options)?,
                Part::Renet => renet_server::run(&options)?,
                Part::Storage => storage::run(&options)?,
                Part::Commands => commands::against_peers(&options)?,
                Part::Protocols => commands::protocols(&options)?,
                Part::Scaling => commands::scaling(&options)?,
                Part::Join => commands::joining(&options)?,
                Part::Relay => live::relay(&options)?,
                Part::Watch => live::watch(&options)?,
                Part::Crowd => crowd::run(&options)?,
            }
        }
    }
    Ok(())
}

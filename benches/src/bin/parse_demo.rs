//! The peer of `bits` on a demo: decodes every message, and does nothing with them. It is a program of
//! its own, since the benchmark's allocator counts and would slow it.

use anyhow::{Context, Result, anyhow};
use tf_demo_parser::demo::parser::NullHandler;
use tf_demo_parser::{Demo, DemoParser};

fn main() -> Result<()> {
    let file = std::fs::read(std::env::args_os().nth(1).context("name a demo")?)?;
    let parser = DemoParser::new_all_with_analyser(Demo::new(&file).get_stream(), NullHandler);
    parser.parse().map(drop).map_err(|error| anyhow!("{error}"))
}

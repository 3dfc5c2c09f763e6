//! Injects each cause of lag into simulated games, and prints what the doctor took it for.
//!
//! `cargo run --release --example confusion -- [FIRST_SEED [TEXT]]`
//!
//! The tables go to standard output, and each mistake to standard error. With `TEXT`, only the runs
//! whose names contain it are played. It fails if the doctor is right too seldom.

mod faults;
mod game;
mod table;

use std::error::Error;
use std::process::ExitCode;

use faults::{FAULTS, Fault, STRENGTHS};
use game::Game;
use table::Table;

const SEEDS_ALONE: usize = 3;
const HEALTHY_RUNS: usize = 200;

/// The faults of one game, each with its strength.
type Plan = Vec<(&'static Fault, usize)>;

fn plans() -> Vec<Plan> {
    let mut plans = vec![Plan::new(); HEALTHY_RUNS];
    for fault in FAULTS {
        plans.extend((0..STRENGTHS * SEEDS_ALONE).map(|run| vec![(fault, run % STRENGTHS)]));
    }
    for (index, first) in FAULTS.iter().enumerate() {
        for second in FAULTS[index + 1..].iter().filter(|second| first.combines_with(second)) {
            plans.extend([[0, 1], [1, 0]].map(|[a, b]| vec![(first, a), (second, b)]));
        }
    }
    plans
}

fn name(plan: &Plan) -> String {
    let names: Vec<_> =
        plan.iter().map(|(it, strength)| format!("{} {strength}", it.name)).collect();
    if names.is_empty() { "healthy".to_owned() } else { names.join(" + ") }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let first_seed: u64 = arguments.next().map_or(Ok(0), |seed| seed.parse())?;
    let wanted = arguments.next().unwrap_or_default();
    let mut table = Table::default();
    for (plan, seed) in plans().iter().zip(first_seed..).filter(|it| name(it.0).contains(&wanted)) {
        let mut game = Game::new(seed);
        plan.iter().for_each(|&(fault, strength)| (fault.inject)(&mut game, strength));
        let faults: Vec<_> = plan.iter().map(|&(fault, _)| fault).collect();
        for mistake in table.add(&faults, &game.play()?) {
            eprintln!("{}, {game}, {mistake}", name(plan));
        }
    }
    print!("{table}");
    Ok(if table.is_good_enough() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

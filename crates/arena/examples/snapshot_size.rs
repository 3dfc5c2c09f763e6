//! The size of the arena's snapshots, beside that of the same quantized state in postcard.
//!
//! For each snapshot that a client applies, postcard gets the entities that the client then has,
//! each as its index and the whole numbers that the kit sends. Neither side counts packet headers
//! or messages.

use std::error::Error;

use serde::Serialize;
use tickscope::analysis::ledger::Ledger;
use tickscope::{Micros, Tier};
use tickscope_arena::netcode::{Client, State};
use tickscope_arena::sim::{Discard, Setup, Simulation};
use tickscope_arena::{ArenaMessage, Pickup, Player, Rocket};

/// Every number of the arena is from 0 to 65,535, so postcard's shortest form serves: a byte under
/// 128, and two under 16,384.
#[derive(Serialize)]
struct Snapshot {
    tick: u16,
    players: Vec<(u16, [u16; 7])>,
    rockets: Vec<(u16, [u16; 3])>,
    pickups: Vec<(u16, [u16; 4])>,
}

fn quantized<S: State, const N: usize>(client: &Client<ArenaMessage>) -> Vec<(u16, [u16; N])> {
    let rows = client.latest::<S>().map(|remote| {
        let mut values = [0; N];
        remote.state.store(&mut values);
        (remote.id.index, values.map(|value| value.try_into().expect("it fits in 16 bits")))
    });
    rows.collect()
}

/// The mean bytes of a snapshot in the kit and in postcard.
fn measure(seconds: i64, settings: &str, link: &str) -> Result<(f64, f64), Box<dyn Error>> {
    let mut sim = Simulation::at_tier(Setup::default(), Tier::Fields)?;
    sim.add_client("alice", link.parse()?);
    settings.split_whitespace().try_for_each(|assignment| sim.set(assignment).map(drop))?;
    let (mut ledger, mut newest, mut sizes) = (Ledger::new(), None, Vec::new());
    while sim.now() < Micros::from_secs(seconds) {
        sim.run(Micros::from_millis(10), &mut Discard, &mut ledger);
        let client = sim.clients()[0].game.net();
        if let Some(tick) =
            client.snapshot_tick().filter(|&tick| newest.replace(tick) != Some(tick))
        {
            let snapshot = Snapshot {
                tick: tick as u16,
                players: quantized::<Player, _>(client),
                rockets: quantized::<Rocket, _>(client),
                pickups: quantized::<Pickup, _>(client),
            };
            sizes.push(postcard::to_allocvec(&snapshot).map_err(|error| error.to_string())?.len());
        }
    }
    let report = ledger.report();
    let kit = report.root.find(["down", "Snapshot"]).and_then(|node| node.mean_bits);
    let kit = kit.ok_or("this build records no fields: add `--features tickscope/debug`")?;
    Ok((kit / 8.0, sizes.iter().sum::<usize>() as f64 / sizes.len() as f64))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:<20}{:<24}{:>8}{:>10}{:>8}", "settings", "link", "kit", "postcard", "ratio");
    for (settings, link) in [
        ("bots=12", "delay=30ms"),
        ("cl_updaterate=66", "delay=30ms"),
        ("bots=12", "delay=40ms,loss=10%"),
        ("bots=24", "delay=30ms"),
        ("bots=63", "delay=30ms"),
    ] {
        let (kit, postcard) = measure(60, settings, link)?;
        println!("{settings:<20}{link:<24}{kit:>6.1} B{postcard:>8.1} B{:>8.3}", kit / postcard);
    }
    Ok(())
}

#[test]
fn a_snapshot_is_at_most_a_fifth_of_postcard() {
    let (kit, postcard) = measure(60, "", "delay=30ms").unwrap();
    assert!(kit * 5.0 <= postcard, "{kit} B against {postcard} B");
}

#[test]
fn the_table_prints() {
    main().unwrap();
}

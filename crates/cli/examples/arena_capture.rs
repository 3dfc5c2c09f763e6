//! Records an arena server on a virtual clock, so that the same arguments give the same capture.
//!
//! `cargo run --example arena_capture -- OUT [NAME=VALUE]…`
//!
//! A name is `seconds`, `players`, `seed`, `tier`, `link`, `day` (since 1970), `tag.NAME`, or any
//! setting of the arena.

use std::error::Error;

use tickscope::{Micros, Scope};
use tickscope_arena::sim::{Discard, Setup, Simulation};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let out = arguments.next().ok_or("usage: arena_capture OUT [NAME=VALUE]…")?;
    let quiet = || Scope::builder().log_to(|_, _| {});
    let (mut scope, mut setup) = (quiet(), Setup::default());
    let (mut seconds, mut players, mut link) = (30, 2, "delay=30ms,loss=1%".parse()?);
    for argument in arguments {
        match argument.split_once('=').ok_or("expected NAME=VALUE")? {
            ("seconds", value) => seconds = value.parse()?,
            ("players", value) => players = value.parse()?,
            ("seed", value) => setup.seed = value.parse()?,
            ("link", value) => link = value.parse()?,
            ("tier", value) => scope = scope.set("tier", value),
            ("day", value) => scope = scope.origin(Micros::from_secs(86_400) * value.parse()?),
            (name, value) => match name.strip_prefix("tag.") {
                Some(tag) => scope = scope.tag(tag, value),
                None => drop(setup.settings.set(name, value)?),
            },
        }
    }

    let mut capture = tickscope::capture::Writer::new(std::fs::File::create(out)?)?;
    let mut sim = Simulation::new(setup, scope.manual()?, quiet().set("tier", "stats").manual()?);
    for player in 0..players {
        sim.add_client(&format!("player{player}"), link);
    }
    sim.run(Micros::from_secs(seconds), &mut capture, &mut Discard);
    sim.finish(&mut capture, &mut Discard)?;
    capture.finish()?;
    Ok(())
}

//! A Bevy server and three clients over loopback UDP, each client behind a link simulator of its
//! own. Client 1 has the given link, and the others a sound one. It leaves a capture of each app.
//!
//! The apps are stepped on a simulated clock, so a busy machine adds no faults of its own.
//!
//! ```text
//! cargo run --features renet --example headless -- --link down.loss=10%,delay=30ms
//! ```

mod game;
mod network;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_renet::{RenetClient, RenetServer};
use tickscope_bevy::renet::{NetcodeClientTransport, NetcodeServerTransport};
use tickscope_bevy::{Scope, Tickscope, TickscopePlugin};
use tickscope_linksim::{Conditions, Counts, Direction, Relay};

const USAGE: &str =
    "headless [--link loss=10%,delay=30ms] [--budget BYTES_PER_FRAME] [--seconds 8] [--out DIR]";
const FRAME: Duration = Duration::from_micros(16_667);

struct Options {
    link: Conditions,
    budget: u64,
    seconds: u32,
    out: PathBuf,
}

impl Options {
    fn parse(mut words: impl Iterator<Item = String>) -> Result<Self> {
        let (link, out) = (Conditions::default(), "tickscope-demo".into());
        let mut options = Self { link, budget: 60_000, seconds: 8, out };
        while let Some(flag) = words.next() {
            let number = |error| format!("{flag}: {error}");
            match (flag.as_str(), words.next()) {
                ("--link", Some(value)) => options.link = value.parse()?,
                ("--budget", Some(value)) => options.budget = value.parse().map_err(number)?,
                ("--seconds", Some(value)) => options.seconds = value.parse().map_err(number)?,
                ("--out", Some(value)) => options.out = value.into(),
                _ => return Err(format!("usage: {USAGE}").into()),
            }
        }
        Ok(options)
    }
}

/// Plays, and gives what each client's link counted down and up.
fn play(options: &Options) -> Result<Vec<[Counts; 2]>> {
    std::fs::create_dir_all(&options.out)?;
    let app = |name: &str| -> Result<App> {
        let scope = Scope::builder().capture(options.out.join(format!("{name}.tickscope")));
        let mut app = network::headless(TickscopePlugin::new(scope)?.simulated_clock());
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        Ok(app)
    };
    let (mut apps, mut relays) = (vec![app("server")?], Vec::new());
    let address = network::listen(apps[0].world_mut(), options.budget)?;
    for (id, link) in (1..).zip([options.link, Conditions::default(), Conditions::default()]) {
        let (mut client, relay) = (app(&format!("client{id}"))?, Relay::bind(address, link, id)?);
        network::connect(client.world_mut(), id, relay.address())?;
        apps.push(client);
        relays.push(relay);
    }

    // Carries what was sent in `frame` up to the next one, and says whether any is still on its way.
    let mut carry = |frame: u32| -> Result<bool> {
        for relay in &mut relays {
            relay.pump((FRAME * frame).into())?;
            relay.pump((FRAME * (frame + 1)).into())?;
        }
        Ok(relays.iter().any(|relay| relay.next_arrival().is_some()))
    };
    let mut frame = 0;
    while frame < options.seconds.saturating_mul(60) {
        apps.iter_mut().for_each(App::update);
        carry(frame)?;
        frame += 1;
    }

    // What is on its way arrives, so that each end has seen all that the links let through.
    let mut quiet_frames = 0;
    while quiet_frames < 2 {
        quiet_frames = if carry(frame)? { 0 } else { quiet_frames + 1 };
        frame += 1;
        apps.iter_mut().try_for_each(|app| receive_only(app.world_mut()))?;
    }
    apps.iter().try_for_each(|app| app.world().resource::<Tickscope>().scope().finish())?;
    Ok(relays.iter().map(|relay| Direction::BOTH.map(|way| relay.counts(way))).collect())
}

fn receive_only(world: &mut World) -> Result {
    let at_server =
        world.try_resource_scope(|world, mut transport: Mut<NetcodeServerTransport>| {
            transport.update(Duration::ZERO, &mut world.resource_mut::<RenetServer>())
        });
    let at_client =
        world.try_resource_scope(|world, mut transport: Mut<NetcodeClientTransport>| {
            transport.update(Duration::ZERO, &mut world.resource_mut::<RenetClient>())
        });
    Ok(at_server.or(at_client).unwrap_or(Ok(()))?)
}

fn run() -> Result {
    let options = Options::parse(std::env::args().skip(1))?;
    for (id, counts) in (1..).zip(play(&options)?) {
        for (direction, counts) in Direction::BOTH.into_iter().zip(counts) {
            let Counts { sent, sent_bytes, delivered, delivered_bytes, .. } = counts;
            println!(
                "client {id} {direction:>4}: the link took {sent} packets, {sent_bytes} B, and delivered {delivered}, {delivered_bytes} B"
            );
        }
    }
    let out = options.out.display();
    println!("next: tickscope bits {out}/server.tickscope");
    println!("      tickscope doctor {out}/server.tickscope");
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    // Bevy's errors end in a backtrace.
    eprintln!("error: {}", error.to_string().lines().next().unwrap_or_default());
    ExitCode::from(2)
}

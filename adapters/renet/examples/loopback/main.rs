//! A renet server and client over loopback UDP, through the link simulator. It leaves a capture of
//! each end.
//!
//! ```text
//! cargo run -p tickscope-renet --example loopback -- --link loss=10%,delay=30ms
//! ```

mod ends;
mod game;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use renet::ConnectionConfig;
use tickscope::Scope;
use tickscope_linksim::{Conditions, Counts, Direction, Relay};

use ends::{Client, Server};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str =
    "loopback [--link loss=10%,delay=30ms] [--budget BYTES_PER_TICK] [--seconds 5] [--out DIR]";
const TICK: Duration = Duration::from_micros(16_667);

struct Options {
    link: Conditions,
    budget: u64,
    seconds: u32,
    out: PathBuf,
}

impl Options {
    fn parse(mut words: impl Iterator<Item = String>) -> Result<Self> {
        let (link, out) = (Conditions::default(), "tickscope-demo".into());
        let mut options = Self { link, budget: 60_000, seconds: 5, out };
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

/// Plays, and gives what the link simulator counted down and up.
fn play(options: &Options) -> Result<[Counts; 2]> {
    std::fs::create_dir_all(&options.out)?;
    let scope = |file| Scope::builder().capture(options.out.join(file)).build();
    let (server_scope, client_scope) = (scope("server.tickscope")?, scope("client.tickscope")?);
    let config =
        ConnectionConfig { available_bytes_per_tick: options.budget, ..Default::default() };

    let mut server = Server::new(&server_scope, &config)?;
    let mut relay = Relay::bind(server.transport.addresses()[0], options.link, 1)?;
    let mut client = Client::new(&client_scope, &config, relay.address())?;

    let began = Instant::now();
    let mut pump_until = |time: Duration| -> Result<bool> {
        loop {
            relay.pump(began.elapsed().into())?;
            if began.elapsed() >= time {
                return Ok(relay.next_arrival().is_some());
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    };
    for tick in 0..options.seconds.saturating_mul(60) {
        pump_until(TICK * tick)?;
        server.tick(tick, TICK)?;
        client.tick(tick, TICK)?;
    }
    println!("renet's own client reports {:.1}% loss", client.renet.packet_loss() * 100.0);

    // What is on its way arrives, so that each end has seen all that the link let through.
    let mut quiet_ticks = 0;
    while quiet_ticks < 2 {
        let in_flight = pump_until(began.elapsed() + TICK)?;
        quiet_ticks = if in_flight { 0 } else { quiet_ticks + 1 };
        server.transport.update(Duration::ZERO, &mut server.renet)?;
        client.transport.update(Duration::ZERO, &mut client.renet)?;
    }
    server_scope.finish()?;
    client_scope.finish()?;
    Ok(Direction::BOTH.map(|direction| relay.counts(direction)))
}

fn run() -> Result<()> {
    let options = Options::parse(std::env::args().skip(1))?;
    for (direction, counts) in Direction::BOTH.into_iter().zip(play(&options)?) {
        let Counts { sent, sent_bytes, delivered, delivered_bytes, .. } = counts;
        println!(
            "{direction:>4}: the link took {sent} packets, {sent_bytes} B, and delivered {delivered}, {delivered_bytes} B"
        );
    }
    let out = options.out.display();
    println!("next: tickscope summary {out}/client.tickscope");
    println!("      tickscope bits {out}/server.tickscope");
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(2)
}

#[test]
fn both_captures_hold_the_bytes_that_the_link_counted() {
    use tickscope_conformance::{Count, check};

    let folder = tempfile::tempdir().unwrap();
    let link = "loss=10%,delay=10ms".parse().unwrap();
    let options = Options { link, budget: 60_000, seconds: 2, out: folder.path().into() };
    let [down, up] = play(&options).unwrap();

    let read = |name| {
        let (mut file, mut events) = (std::fs::File::open(options.out.join(name)).unwrap(), vec![]);
        assert!(!tickscope::capture::read(&mut file, &mut events).unwrap().truncated);
        events
    };
    let sent = |c: Counts| Count::new(c.sent, c.sent_bytes);
    let delivered = |c: Counts| Count::new(c.delivered, c.delivered_bytes);
    check(&read("server.tickscope"), sent(down), delivered(up)).unwrap();
    check(&read("client.tickscope"), delivered(down), sent(up)).unwrap();
}

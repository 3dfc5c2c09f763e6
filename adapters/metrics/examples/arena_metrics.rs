//! An arena server that Prometheus can scrape, with one scripted player on a lossy link.
//!
//! `cargo run -p tickscope-metrics --example arena_metrics -- PORT SECONDS [CAPTURE]`
//!
//! It serves `http://127.0.0.1:PORT/metrics`, and goes on serving the last figures until its
//! standard input ends.

use std::error::Error;
use std::net::Ipv4Addr;
use std::ops::ControlFlow;

use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use tickscope::{Micros, Scope, Tier};
use tickscope_arena::{settings, udp};
use tickscope_metrics::{BUCKETS, Metrics};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [port, seconds, capture @ ..] = &arguments[..] else {
        return Err("usage: arena_metrics PORT SECONDS [CAPTURE]".into());
    };

    let address = (Ipv4Addr::LOCALHOST, port.parse::<u16>()?);
    let mut exporter = PrometheusBuilder::new().with_http_listener(address);
    for (name, bounds) in BUCKETS {
        exporter = exporter.set_buckets_for_metric(Matcher::Full(name.to_string()), bounds)?;
    }
    exporter.install()?;

    let server = settings::register(Scope::builder()).sink(Metrics::new());
    let server = match capture.first() {
        Some(capture) => server.tier(Tier::Packets).capture(capture),
        None => server.tier(Tier::Stats),
    };
    let client = settings::register(Scope::builder()).set("link", "delay=30ms,loss=15%");
    let (server, client) = (server.build()?, client.tier(Tier::Stats).build()?);
    let duration = Micros::from_secs(seconds.parse()?);
    udp::play_loopback(&server, &client, 1, duration, |_| ControlFlow::Continue(()))?;
    client.finish()?;
    server.finish()?;

    println!("The game is over.");
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    Ok(())
}

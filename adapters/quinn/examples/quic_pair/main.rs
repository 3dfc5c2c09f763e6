//! A quinn server and client over loopback, through the link simulator. It leaves a capture and a
//! qlog of each end.
//!
//! ```text
//! cargo run -p tickscope-quinn --example quic_pair -- down.loss=10%,delay=20ms tickscope-demo
//! ```

mod connect;
mod game;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use quinn::{ConnectionStats, QlogConfig, TransportConfig};
use tickscope::Scope;
use tickscope_linksim::{Conditions, Counts, Direction};
use tickscope_quinn::Tap;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ENDS: [&str; 2] = ["server", "client"];

fn transport(qlog: &Path) -> Result<TransportConfig> {
    let (mut transport, mut log) = (TransportConfig::default(), QlogConfig::default());
    log.writer(Box::new(File::create(qlog)?));
    // quinn counts a lost probe apart from other loss, and the simulator does not.
    transport.qlog_stream(log.into_stream()).mtu_discovery_config(None);
    Ok(transport)
}

/// Plays, and gives quinn's counts at each end, and the link's on the way down.
async fn play(link: Conditions, out: &Path) -> Result<([ConnectionStats; 2], Counts)> {
    std::fs::create_dir_all(out)?;
    let [server, client] = ENDS.map(|end| transport(&out.join(format!("{end}.qlog"))));
    let ([server, client], relay) = connect::connect(link, [server?, client?]).await?;

    let scope = |end| Scope::builder().capture(out.join(format!("{end}.tickscope"))).build();
    let scopes = [scope(ENDS[0])?, scope(ENDS[1])?];
    let server = Tap::new(&scopes[0]).wrap(server, "alice");
    let client = Tap::new(&scopes[1]).wrap(client, "alice");
    let game = async { tokio::try_join!(game::serve(&server), game::play(&client)) };
    tokio::time::timeout(Duration::from_secs(120), game).await??;

    // Nothing is awaited from here on, so on one thread quinn sends nothing that is not counted.
    let counts = ([server.stats(), client.stats()], relay.counts(Direction::Down));
    drop((server, client));
    scopes.iter().try_for_each(Scope::finish)?;
    Ok(counts)
}

async fn run() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [link, out] = &arguments[..] else {
        return Err("usage: quic_pair LINK FOLDER, with a link such as loss=10%,delay=20ms".into());
    };
    let (stats, down) = play(link.parse()?, out.as_ref()).await?;
    for (end, ConnectionStats { path, udp_tx, .. }) in ENDS.into_iter().zip(stats) {
        let (sent, lost, bytes) = (path.sent_packets, path.lost_packets, udp_tx.bytes);
        println!("quinn's {end} sent {sent} packets, {bytes} B, and lost {lost}");
    }
    println!("the link dropped {} of the server's datagrams", down.dropped);
    println!("next: tickscope summary {out}/server.qlog");
    println!("      tickscope bits {out}/server.tickscope");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = run().await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(2)
}

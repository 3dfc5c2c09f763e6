//! `relay` beside `socat` and beside no relay at all, and `watch` under load.

use std::io::{BufRead, BufReader, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::Options;
use crate::commands::cost;
use crate::files::{self, Header};
use crate::measure::{Goal, Spread, rounds, row};

const CLIENTS: usize = 100;
const TICK: Duration = Duration::from_micros(16_667);
const PACKET_BYTES: usize = 100;
/// The delay that is set each way, to see how well it is met.
const SET_DELAY_MS: f64 = 20.0;
/// An answer that has not come by now is lost.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default)]
struct Trips {
    median_ms: f64,
    p99_ms: f64,
    lost: f64,
}

/// A program that is ended when this is dropped, with any that it has forked.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Result<Self> {
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        Ok(Self(child.with_context(|| format!("cannot run {command:?}"))?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = Command::new("sh").arg("-c").arg(format!("kill -KILL -{}", self.0.id())).status();
        let _ = self.0.wait();
    }
}

pub fn relay(options: &Options) -> Result<()> {
    let (folder, server) = (tempfile::tempdir()?, UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?);
    let (to, ticks) = (server.local_addr()?, options.scaled(300));
    thread::spawn(move || {
        let mut buffer = [0; PACKET_BYTES];
        while let Ok((count, from)) = server.recv_from(&mut buffer) {
            let _ = server.send_to(&buffer[..count], from);
        }
    });
    let ours = |link: &str| {
        let mut command = Command::new(&options.program);
        command.args(["relay", "--to", &to.to_string(), "--link", link, "--out"]);
        let out = tempfile::tempdir_in(&folder)?;
        let (mut relay, mut address) = (Running::start(command.arg(out.path()))?, String::new());
        BufReader::new(relay.0.stdout.as_mut().context("no output")?).read_line(&mut address)?;
        play(address.trim().parse()?, ticks)
    };
    let mut socat = || {
        let address = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let listen = format!("UDP4-LISTEN:{},bind=127.0.0.1,fork,reuseaddr", address.port());
        let _socat = Running::start(Command::new("socat").args([listen, format!("UDP4:{to}")]))?;
        play(address, ticks)
    };
    let delayed = format!("delay={SET_DELAY_MS}ms");
    let runs = rounds(
        options.scaled(7),
        [&mut || play(to, ticks), &mut socat, &mut || ours("none"), &mut || ours(&delayed)],
    )?;
    let p99 = |index: usize| Spread::of(&runs, |run| run[index].p99_ms);
    row("Round trip of 100 clients at 60 Hz, 99th percentile, ms: no relay", p99(0), Goal::None);
    row("The same through `socat`", p99(1), Goal::None);
    row("The same through `relay`", p99(2), Goal::None);
    let ratio = Spread::of(&runs, |run| run[2].p99_ms / run[1].p99_ms);
    row("`relay` ÷ `socat`", ratio, Goal::AtMost(1.0));
    let lost = runs.iter().map(|run| run[2].lost + run[3].lost).sum();
    row("Packets that `relay` lost", Spread::exactly(lost), Goal::AtMost(0.0));
    let error = |ms: f64, direct_ms: f64| ((ms - direct_ms) / 2.0 - SET_DELAY_MS).abs();
    let median = Spread::of(&runs, |run| error(run[3].median_ms, run[0].median_ms));
    row("Error of a delay of 20 ms each way, median, ms", median, Goal::AtMost(1.0));
    let tail = Spread::of(&runs, |run| error(run[3].p99_ms, run[0].p99_ms));
    row("The same, 99th percentile", tail, Goal::AtMost(1.0));
    Ok(())
}

/// Has every client send to the echo at `address` in each tick, evenly spread, and times the answers.
fn play(address: SocketAddr, ticks: usize) -> Result<Trips> {
    let clients = (0..CLIENTS).map(|_| connect(address)).collect::<Result<Vec<_>>>()?;
    let began = Instant::now();
    let listen = |client: &UdpSocket| {
        let (mut buffer, mut trips) = ([0; PACKET_BYTES], Vec::new());
        while trips.len() < ticks {
            match client.recv(&mut buffer) {
                Ok(PACKET_BYTES) => {
                    let sent = u64::from_le_bytes(std::array::from_fn(|at| buffer[4 + at]));
                    trips.push((began.elapsed().as_nanos() as u64 - sent) as f64 / 1e6);
                }
                Err(error) if error.kind() != ErrorKind::Interrupted => break,
                _ => {}
            }
        }
        trips
    };
    let mut trips: Vec<_> = thread::scope(|threads| {
        let listeners = Vec::from_iter(clients.iter().map(|it| threads.spawn(|| listen(it))));
        let mut packet = [0; PACKET_BYTES];
        for (turn, client) in clients.iter().cycle().take(ticks * CLIENTS).enumerate() {
            thread::sleep((TICK * turn as u32 / CLIENTS as u32).saturating_sub(began.elapsed()));
            packet[..4].copy_from_slice(&((turn / CLIENTS) as u32).to_le_bytes());
            packet[4..12].copy_from_slice(&(began.elapsed().as_nanos() as u64).to_le_bytes());
            // What cannot be sent counts as lost.
            let _ = client.send(&packet);
        }
        listeners.into_iter().flat_map(|it| it.join().unwrap_or_default()).collect()
    });
    ensure!(!trips.is_empty(), "nothing came back from {address}");
    trips.sort_by(f64::total_cmp);
    let at = |percent: usize| trips[trips.len() * percent / 100];
    Ok(Trips { median_ms: at(50), p99_ms: at(99), lost: (ticks * CLIENTS - trips.len()) as f64 })
}

/// A client that has had an answer, so that `socat` has forked for it before any time is taken.
fn connect(address: SocketAddr) -> Result<UdpSocket> {
    let client = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    client.connect(address)?;
    client.set_read_timeout(Some(PATIENCE))?;
    for _ in 0..50 {
        if client.send(b"hello").and_then(|_| client.recv(&mut [0; 8])).is_ok() {
            return Ok(client);
        }
        thread::sleep(PATIENCE / 10);
    }
    anyhow::bail!("nothing answers at {address}")
}

pub fn watch(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (pcap, program) = (folder.path().join("a.pcap"), &options.program);
    let watch = || {
        let script = r#"exec taskset -c 0 "$0" watch - --json <"$1""#;
        cost(&[&"sh", &"-c", &script, program, &pcap])
    };
    // With 60 packets a second each way, 834 players make 100,000.
    let packets = files::crowded_pcap(&pcap, 834, options.scaled(3_600), Header::Enet)?;
    let runs = rounds(options.scaled(3), [&mut || watch()])?;
    let rate = Spread::of(&runs, |[run]| packets as f64 / run.seconds / 1e5);
    row("`watch` on one core ÷ 100,000 packets a second, 834 players", rate, Goal::AtLeast(1.0));
    let megabytes = Spread::of(&runs, |[run]| run.kilobytes / 1e3);
    row("Its memory, MB", megabytes, Goal::None);

    let memory = |minutes: usize| {
        files::crowded_pcap(&pcap, 16, options.scaled(minutes * 3_600), Header::Enet)?;
        watch().map(|run| run.kilobytes)
    };
    let ratio = Spread::exactly(memory(60)? / memory(10)?);
    row("Memory of `watch`, an hour of 16 players ÷ ten minutes", ratio, Goal::AtMost(1.2));
    Ok(())
}

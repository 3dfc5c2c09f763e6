//! Runs a full arena server over loopback UDP with everything switched on, and fails unless its
//! resident memory stays flat. It reads `/proc`, so it needs Linux.
//!
//! `cargo run -p tickscope-arena --example soak -- [--seconds N] [--tolerance PERCENT] [--leak KB]`
//!
//! `--leak` loses that much a second on purpose, to show how small a leak a run of that length finds.

mod guests;
mod memory;

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tickscope::model::{Event, EventKind};
use tickscope::{Level, Micros, Scope, Sink};
use tickscope_arena::netcode::timing::DEFAULT_TICK;
use tickscope_arena::settings;
use tickscope_arena::udp::UdpServer;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CLIENTS: usize = 64;
/// For each of captures, dumps and flight recordings. It is small so that they rotate.
const DISK_MB: u64 = 8;
const USAGE: &str = "usage: soak [--seconds N] [--tolerance PERCENT] [--leak KB]";

/// What the server has recorded.
#[derive(Default)]
struct Counts {
    packets: AtomicU64,
    values: AtomicU64,
    joined: AtomicU64,
    dropped: AtomicU64,
    logged: AtomicU64,
}

struct Counter(Arc<Counts>);

impl Sink for Counter {
    fn event(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Packet(packet) => {
                let values = packet.spans.iter().filter(|span| span.value.is_some()).count();
                self.0.values.fetch_add(values as u64, Relaxed);
                self.0.packets.fetch_add(1, Relaxed)
            }
            EventKind::Open(_) => self.0.joined.fetch_add(1, Relaxed),
            EventKind::Gap(gap) => self.0.dropped.fetch_add(gap.records.unwrap_or(0), Relaxed),
            _ => 0,
        };
    }
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (mut seconds, mut tolerance, mut leak) = (1_200, memory::TOLERANCE_PERCENT, 0);
    for option in arguments.chunks(2) {
        match option {
            [name, value] if name == "--seconds" => seconds = value.parse()?,
            [name, value] if name == "--tolerance" => tolerance = value.parse()?,
            [name, value] if name == "--leak" => leak = value.parse()?,
            [name, addresses] if name == "--guests-of" => return guests::run(addresses),
            _ => return Err(USAGE.into()),
        }
    }
    if !tickscope::FIELDS_COMPILED {
        return Err("a release build needs `--features tickscope/debug`".into());
    }
    if seconds < memory::FEWEST_SAMPLES {
        return Err(format!("a run takes at least {} seconds", memory::FEWEST_SAMPLES).into());
    }
    println!("{}", memory::judge(&soak(seconds, leak)?, tolerance)?);
    Ok(())
}

/// Gives the resident MB after each second.
fn soak(seconds: usize, leak_kb: usize) -> Result<Vec<f64>> {
    let (folder, counts) = (tempfile::tempdir()?, Arc::<Counts>::default());
    let scope = everything_on(folder.path(), &counts, seconds)?;
    let mut server = UdpServer::bind((Ipv4Addr::LOCALHOST, 0).into(), &scope, 1)?;
    let live = scope.live_address().ok_or("the live link is not listening")?;
    // They have a process of their own, so that the memory here is the server's alone.
    let mut guests = Command::new(std::env::current_exe()?)
        .args(["--guests-of", &format!("{},{live}", server.address())])
        .stdin(Stdio::piped())
        .spawn()?;

    println!("second  clients  resident MB  ticks/s  packets recorded  records dropped");
    let (start, every) = (scope.now(), if seconds > 300 { 60 } else { 10 });
    let (mut samples, mut last_tick, mut most_clients) = (Vec::new(), 1, 0);
    for second in 1..=seconds {
        while scope.now() - start < Micros::from_secs(second as i64) {
            server.update()?;
        }
        std::hint::black_box(vec![1u8; leak_kb * 1_000].leak());
        samples.push(memory::resident_mb()?);
        let (tick, clients) = (server.game().net().tick(), server.game().net().clients().count());
        most_clients = most_clients.max(clients);
        if second % every == 0 {
            let resident = memory::median(&samples[second - every..]);
            let rate = f64::from(tick - std::mem::replace(&mut last_tick, tick)) / every as f64;
            let (packets, dropped) = (counts.packets.load(Relaxed), counts.dropped.load(Relaxed));
            println!("{second:6} {clients:8} {resident:12.1} {rate:8.1} {packets:17} {dropped:16}");
        }
    }
    let due = (scope.now() - start).0 / DEFAULT_TICK.0;
    println!("The server ran {} of {due} ticks.", server.game().net().tick() - 1);
    drop(server);
    scope.finish()?;
    // `wait` closes their standard input, which is their sign to go.
    if !guests.wait()?.success() {
        return Err("the players or the viewer failed".into());
    }

    check_use(&counts, most_clients, folder.path())?;
    Ok(samples)
}

fn everything_on(folder: &Path, counts: &Arc<Counts>, seconds: usize) -> Result<Scope> {
    let for_log = Arc::clone(counts);
    let builder = settings::register(Scope::builder())
        .environment(false)
        .name("soak")
        .folder(folder)
        .set("disk_limit_mb", DISK_MB)
        // A player who left without a goodbye keeps a place until the time-out.
        .set("sv_maxclients", 2 * CLIENTS)
        .set("capture", "on")
        .payloads(true)
        .dumps(true)
        .level(Level::Debug)
        .log_to(move |_, _| _ = for_log.logged.fetch_add(1, Relaxed))
        .flight(true)
        // It must be full before the warm-up ends.
        .set("flight_seconds", (seconds / 12).min(30))
        .set("flight_contents", "on")
        .set("flight_on_diagnosis", "on")
        .listen((Ipv4Addr::LOCALHOST, 0))
        .sink(Counter(Arc::clone(counts)));
    Ok(builder.build()?)
}

/// Memory that is flat because nothing happened proves nothing.
fn check_use(counts: &Counts, most_clients: usize, folder: &Path) -> Result<()> {
    let [mut captures, mut dumps, mut flights] = [const { Vec::new() }; 3];
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let sizes = match entry.file_name().to_string_lossy() {
            name if name.ends_with(".flight.tickscope") => &mut flights,
            name if name.ends_with(".log") => &mut dumps,
            _ => &mut captures,
        };
        sizes.push(entry.metadata()?.len());
    }
    let figures = [
        ("clients at once", most_clients as u64, CLIENTS as u64),
        ("clients in all", counts.joined.load(Relaxed), CLIENTS as u64 + 5),
        ("values", counts.values.load(Relaxed), 1),
        ("log lines", counts.logged.load(Relaxed), 1),
        ("capture files kept", captures.len() as u64, 2),
        ("dumps kept", dumps.len() as u64, 1),
        ("flight recordings kept", flights.len() as u64, 1),
    ];
    for (what, found, least) in figures {
        println!("{found} {what}");
        if found < least {
            return Err(format!("expected at least {least} {what}").into());
        }
    }
    // A flight recording is never cut to fit.
    let one_flight = if flights.len() == 1 { flights[0] } else { 0 };
    for (what, sizes, at_least) in
        [("captures", captures, 0), ("dumps", dumps, 0), ("flight recordings", flights, one_flight)]
    {
        let bytes: u64 = sizes.iter().sum();
        println!("{:.1} MB of {what}", bytes as f64 / 1e6);
        if bytes > at_least.max(DISK_MB * 1_000_000) {
            return Err(format!("the {what} are over their limit").into());
        }
    }
    Ok(())
}

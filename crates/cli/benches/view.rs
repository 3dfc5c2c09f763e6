//! Times the debugger's server on captures of one and ten million packets, beside `bits`.
//! It fails if a promise of `docs/debugger.md` is broken.

#[path = "../tests/it/view/served.rs"]
mod served;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use serde_json::json;
use served::Served;
use tickscope_model::*;

const COLUMNS: u32 = 1400;

struct Timings {
    bits: f64,
    first_picture: f64,
    indexed: f64,
    /// The time at each level of zoom, quickest first.
    zooms: Vec<f64>,
    peak_mb: Option<f64>,
}

fn main() -> ExitCode {
    let mut holds = true;
    println!(
        "players  packets  bits ms  first picture ms  index ms  zoom ms: median  slowest  peak MB"
    );
    for players in [32, 1] {
        let [small, large] = [1, 10].map(|millions| {
            let file = tempfile::NamedTempFile::new().unwrap();
            record(file.path(), players, millions * 1_000_000);
            let it = measure(file.path());
            println!(
                "{players:>7} {millions:>7}M {:>8.0} {:>17.1} {:>9.0} {:>16.1} {:>8.1} {:>8.0}",
                it.bits,
                it.first_picture,
                it.indexed,
                it.zooms[it.zooms.len() / 2],
                it.zooms[it.zooms.len() - 1],
                it.peak_mb.unwrap_or(f64::NAN),
            );
            it
        });
        let mean = |it: &Timings| it.zooms.iter().sum::<f64>() / it.zooms.len() as f64;
        let (first, zoom) = (large.first_picture / large.bits, mean(&large) / mean(&small));
        println!("  first picture / bits: {first:.3}; mean zoom, 10M / 1M: {zoom:.2}");
        holds &= first < 0.1 && zoom < 1.5 && large.peak_mb < Some(500.0);
    }
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A server's capture at the packets tier, which is the one that `bits` reads fastest.
fn record(path: &Path, players: u32, packets: u32) {
    let mut writer =
        tickscope_capture::Writer::new(BufWriter::new(File::create(path).unwrap())).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for tick in 0..packets / players / 2 {
        for player in 0..players {
            let time = Micros(i64::from(tick) * 16_667 + i64::from(player) * 100);
            let mut put = |kind| writer.event(&Event::new(time, ConnectionId(player), kind));
            if tick == 0 {
                put(EventKind::Open(ConnectionInfo::new(Role::Server, format!("player {player}"))));
            }
            let categories = [Category::LOCAL_PLAYER, Category::OTHER_PLAYERS, Category::ENTITIES];
            let categories = categories.map(|category| (category, random.u32(100..1200))).to_vec();
            let bytes = categories.iter().map(|&(_, bits)| bits).sum::<u32>() / 8 + 12;
            let sequence = Some((tick as u16).into());
            put(EventKind::Packet(
                Packet::new(Direction::Down, bytes)
                    .with_sequence(sequence)
                    .with_categories(categories),
            ));
            put(EventKind::Packet(
                Packet::new(Direction::Up, random.u32(30..60)).with_sequence(sequence),
            ));
            if let Some(earlier) = tick.checked_sub(4) {
                let timing =
                    AckTiming { peer_hold: Some(Micros(random.i64(0..16_000))), socket_wait: None };
                let outcome = if random.u8(..100) == 0 {
                    Outcome::Lost
                } else {
                    Outcome::Acked(Some(timing))
                };
                put(EventKind::Fate(Fate { sequence: (earlier as u16).into(), outcome }));
            }
        }
    }
    writer.finish().unwrap();
}

fn millis<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    let _kept_alive = work();
    began.elapsed().as_secs_f64() * 1e3
}

/// Whatever else the machine does can only add to a time.
fn least(runs: usize, mut run: impl FnMut() -> f64) -> f64 {
    (0..runs).map(|_| run()).fold(f64::INFINITY, f64::min)
}

fn measure(file: &Path) -> Timings {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickscope"));
    command.arg("bits").arg(file);
    let bits = least(3, || millis(|| assert!(command.output().unwrap().status.success())));
    let all = json!({"columns": COLUMNS});
    // From the start of the process.
    let first_picture = least(3, || {
        millis(|| {
            let served = Served::start(&[&file]);
            served.recordings();
            assert!(
                served.glance("0/timeline", &all)["series"]["down.Bytes"]["total"].as_f64()
                    > Some(0.0)
            );
            served
        })
    });

    let served = Served::start(&[&file]);
    let indexed = millis(|| served.ask("0/timeline", all.clone()));
    let length = served.recordings()[0]["extent"][1].as_f64().unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let levels = (0..).map(|level| length / 2f64.powi(level)).take_while(|&seconds| seconds > 0.01);
    let zoom = |seconds: f64| {
        least(15, || {
            let from = random.f64() * (length - seconds);
            let range = json!({"from": from, "to": from + seconds, "columns": COLUMNS});
            millis(|| served.glance("0/timeline", &range))
        })
    };
    let mut zooms: Vec<_> = levels.map(zoom).collect();
    zooms.sort_by(f64::total_cmp);

    // All else that the page may ask counts towards the peak.
    served.ask("0/survey", json!(null));
    let types = served.ask("0/ledger", json!({}))["types"].take();
    served.ask("0/timeline", json!({"columns": COLUMNS, "paths": types}));
    served.ask("0/timeline", json!({"columns": COLUMNS, "connection": 0}));
    served.ask("0/graph", json!({"at": length, "width": 400, "height": 300}));
    Timings { bits, first_picture, indexed, zooms, peak_mb: peak_mb(served.child.id()) }
}

/// Only Linux tells.
fn peak_mb(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0 / 1e6)
}

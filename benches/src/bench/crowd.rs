//! A thousand connections at 60 Hz, in real time, at the packets tier.

use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::{ProcessTime, ThreadTime};
use tickscope::{
    AckTiming, Category, ConnectionInfo, Input, InputStage, Marks, Micros, Role, Scope, Tier,
};

use crate::files::TICK;
use crate::measure::{Goal, Spread, row};
use crate::{ALLOCATOR, Options};

const PLAYERS: usize = 1000;

struct Outcome {
    dropped: u64,
    kilobytes_each: f64,
    background_share: f64,
}

fn bytes_in_use() -> f64 {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}

fn play(ticks: usize, flight: bool) -> Result<Outcome> {
    let (folder, before, mut most) = (tempfile::tempdir()?, bytes_in_use(), 0.0f64);
    let builder = Scope::builder().environment(false).folder(folder.path()).set("capture", "on");
    let scope = builder.tier(Tier::Packets).flight(flight).build()?;
    let info = |number| ConnectionInfo::new(Role::Server, format!("player {number}"));
    let players: Vec<_> = (0..PLAYERS).map(|it| scope.connect(Micros::ZERO, info(it))).collect();
    let (mut recorder, mut marks) = (scope.recorder(), Marks::new());
    let mut random = fastrand::Rng::with_seed(1);
    let (start, process, thread) = (Instant::now(), ProcessTime::now(), ThreadTime::now());
    for tick in 0..ticks as u32 {
        std::thread::sleep((TICK.to_duration() * tick).saturating_sub(start.elapsed()));
        for player in &players {
            let (now, bytes) = (scope.now(), random.u32(100..600));
            recorder.received(now, player, random.usize(30..50)).sequence(tick as u16).record();
            let timing =
                AckTiming { peer_hold: Some(Micros(random.i64(0..16_000))), socket_wait: None };
            if let Some(acked) = tick.checked_sub(3) {
                recorder.acked(now, player, acked as u16, Some(timing));
            }
            recorder.input(now, player, Input::new(tick, InputStage::Executed));
            marks.start(player);
            marks.category(Category::LOCAL_PLAYER, random.u32(40..200));
            marks.category(Category::OTHER_PLAYERS, 8 * bytes - random.u32(300..400));
            let packet = recorder.sent(now, player, bytes as usize).sequence(tick as u16);
            packet.tick(tick).marks(&marks).record();
        }
        most = most.max(bytes_in_use() - before);
    }
    let background: Duration = process.elapsed().saturating_sub(thread.elapsed());
    let background_share = background.div_duration_f64(start.elapsed());
    scope.finish()?;
    let kilobytes_each = most / 1000.0 / PLAYERS as f64;
    Ok(Outcome { dropped: recorder.records_dropped(), kilobytes_each, background_share })
}

pub fn run(options: &Options) -> Result<()> {
    for (flight, work, goal) in [
        (false, "1,000 connections", Goal::AtMost(64.0)),
        (true, "With the flight recorder", Goal::None),
    ] {
        let Outcome { dropped, kilobytes_each, background_share } =
            play(options.scaled(3600), flight)?;
        row(
            &format!("{work}: records dropped"),
            Spread::exactly(dropped as f64),
            Goal::AtMost(0.0),
        );
        row(&format!("{work}: kB of heap for each"), Spread::exactly(kilobytes_each), goal);
        let share = Spread::exactly(100.0 * background_share);
        row(&format!("{work}: the writer's percentage of a core"), share, Goal::None);
    }
    Ok(())
}

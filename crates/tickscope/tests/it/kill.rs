//! `kill -9` at seeded random moments of a game that records.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use tickscope::*;

use crate::common::*;

const PACKETS_A_SECOND: u64 = 100;

/// Records a packet every 10 ms of its clock, and prints each one's number after `pause`.
fn play(scope: &Scope, mut pause: impl FnMut(u32)) {
    let (mut recorder, alice) = (scope.recorder(), connect(scope, "alice"));
    let (mut random, mut payload) = (fastrand::Rng::with_seed(1), [0; 256]);
    for number in (0_u32..).take_while(|_| scope.now().to_duration() < PATIENCE) {
        random.fill(&mut payload);
        let packet = recorder.sent(ms(10 * i64::from(number)), &alice, payload.len());
        packet.sequence(number).payload(&payload).record();
        pause(number);
        println!("sent {number}");
    }
}

/// Kills a game for each seed, up to 20 ms after a packet in `moments`, and gives how many of its
/// packets each capture lacks.
fn losses(seeds: u64, moments: std::ops::Range<u64>) -> Vec<u64> {
    let kill = |seed, mut command: std::process::Command, folder: tempfile::TempDir| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut game = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(game.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut numbers = lines.filter_map(|line| line.strip_prefix("sent ")?.parse::<u64>().ok());
        let moment = random.u64(moments.clone());
        assert!(numbers.any(|number| number == moment));
        thread::sleep(Duration::from_micros(random.u64(..20_000)));
        game.kill().unwrap();
        let sent = numbers.last().unwrap_or(moment) + 1;
        assert!(!game.wait().unwrap().success());

        let (events, report) = read(&folder.path().join("a.tickscope"));
        let kept = sequences(&events);
        assert!(report.truncated && report.warnings.len() == 1, "seed {seed}: {report:?}");
        assert!(kept.iter().copied().eq(0..kept.len() as u64), "seed {seed}");
        sent.saturating_sub(kept.len() as u64)
    };
    thread::scope(|threads| {
        let start = |seed| {
            let folder = tempfile::tempdir().unwrap();
            let command = child(folder.path());
            threads.spawn(move || kill(seed, command, folder))
        };
        let games: Vec<_> = (0..seeds).map(start).collect();
        games.into_iter().map(|game| game.join().unwrap()).collect()
    })
}

/// This game outruns the clock and spends its time writing, so that is where the kill finds it.
#[test]
fn a_game_that_drains_its_own_scope_loses_at_most_its_last_second() {
    if is_child() {
        let builder = Scope::builder().capture("a.tickscope").payloads(true);
        let (scope, mut drain) = builder.manual().unwrap();
        return play(&scope, |_| drain.run());
    }
    let losses = losses(16, 200..2_000);
    assert!(losses.iter().all(|&lost| lost <= PACKETS_A_SECOND), "{losses:?}");
}

#[test]
fn so_does_one_with_a_writer_thread_but_for_that_threads_delay() {
    if is_child() {
        let scope = Scope::builder().capture("a.tickscope").payloads(true).build().unwrap();
        let due = |number: u32| ms(10 * i64::from(number + 1));
        return play(&scope, |number| thread::sleep((due(number) - scope.now()).to_duration()));
    }
    // The delay is 32 ms. The rest of the second second is for a busy machine.
    let losses = losses(3, 250..350);
    assert!(losses.iter().all(|&lost| lost < 2 * PACKETS_A_SECOND), "{losses:?}");
}

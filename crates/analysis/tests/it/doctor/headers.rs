//! Headers and timing alone, at many tick rates, delays, sizes and strengths of fault.

use tickscope_analysis::doctor::Cause::{self, *};

use super::pcap::diagnose;
use super::quake::{Captures, Game};
use super::{Score, Truth};

const GAMES: u64 = 24;

/// Plays each game at each strength, and judges what `end` captured.
#[track_caller]
fn judge(strengths: &[f64], at_server: bool, inject: impl Fn(&mut Game, f64) -> Truth) {
    let mut score = Score::default();
    for (index, &strength) in (0..).zip(strengths) {
        for seed in index * GAMES..(index + 1) * GAMES {
            let mut game = Game::new(seed);
            let truth = inject(&mut game, strength);
            let Captures { client, server } = game.play();
            let name = format!(
                "seed {seed} at {strength} (tick {} x{}, up {}, {} B, noise {})",
                game.tick, game.ticks_per_snapshot, game.command_interval, game.bytes, game.noise
            );
            score.add(name, &truth, &diagnose(if at_server { &server } else { &client }));
        }
    }
    score.assert_right_in(0.95);
}

fn at_client(strengths: &[f64], inject: impl Fn(&mut Game, f64) -> Truth) {
    judge(strengths, false, inject);
}

fn link(game: &mut Game, faults: String, causes: &[Cause]) -> Truth {
    game.faults = faults;
    Truth::of(causes)
}

const LENGTHS: &[f64] = &[0.15, 0.2, 0.3, 0.5, 0.8, 1.5];

#[test]
fn healthy_play_has_no_problem_at_either_end() {
    let mut score = Score::default();
    for seed in 0..100 {
        let game = Game { numbered: seed % 3 != 0, ..Game::new(seed) };
        let Captures { client, server } = game.play();
        for capture in [client, server] {
            let report = diagnose(&capture);
            assert_eq!(report.connections.len(), 1);
            score.add(format_args!("{game:?}"), &Truth::default(), &report);
        }
    }
    score.assert_right_in(0.99);
}

#[test]
fn a_sender_that_skips_a_beat_now_and_then_is_no_queue() {
    for seed in 0..GAMES {
        let mut game = Game { bytes: 200.0, noise: 0.003, ..Game::new(seed) };
        game.rate = 2.0 * game.need();
        let report = diagnose(&game.play().client);
        assert!(report.problems().all(|it| it.cause != Bufferbloat), "seed {seed}: {report:#?}");
    }
}

#[test]
fn server_hitches() {
    for at_server in [false, true] {
        judge(LENGTHS, at_server, |game, length| {
            game.server_hitches = game.episodes(length);
            Truth::of(&[ServerHitch]).at(ServerHitch, game.server_hitches.clone())
        });
    }
}

#[test]
fn stalls() {
    at_client(LENGTHS, |game, length| {
        game.stalls = game.episodes(length);
        Truth::of(&[NetworkStall]).at(NetworkStall, game.stalls.clone())
    });
}

#[test]
fn outages() {
    for at_server in [false, true] {
        judge(LENGTHS, at_server, |game, length| {
            game.outages = game.episodes(length);
            Truth::of(&[Outage]).at(Outage, game.outages.clone())
        });
    }
}

#[test]
fn client_hitches() {
    for at_server in [false, true] {
        judge(&[0.2, 0.5, 1.0], at_server, |game, length| {
            game.client_hitches = game.episodes(length);
            Truth::of(&[ClientHitch]).at(ClientHitch, game.client_hitches.clone())
        });
    }
}

#[test]
fn loss() {
    at_client(&[3.0, 5.0, 10.0, 20.0, 35.0], |game, it| link(game, format!("loss={it}%"), &[Loss]));
    judge(&[3.0, 10.0], true, |game, it| link(game, format!("up.loss={it}%"), &[Loss]));
}

#[test]
fn jitter_with_and_without_reordering() {
    for keeps_order in [false, true] {
        at_client(&[25.0, 40.0, 60.0, 100.0], |game, jitter| {
            (game.keeps_order, game.delay) = (keeps_order, (jitter + 10.0) / 1e3);
            link(game, format!("jitter={jitter}ms"), &[Jitter])
        });
    }
}

#[test]
fn duplication_is_no_problem() {
    at_client(&[2.0, 10.0, 20.0], |game, it| link(game, format!("duplicate={it}%"), &[]));
}

#[test]
fn choke() {
    for at_server in [false, true] {
        judge(&[0.85, 0.7, 0.5, 0.3], at_server, |game, share| {
            game.rate = share * game.need();
            Truth::of(&[Choke])
        });
    }
}

#[test]
fn bufferbloat() {
    for (queue, faulty) in [(0.25, [3.0, 20.0]), (1.0, [5.0, 15.0]), (2.0, [3.0, 30.0])] {
        at_client(&[0.85, 0.7, 0.5], |game, share| {
            game.faulty = faulty;
            let faults =
                format!("down.bandwidth={:.0}B/s,down.queue={queue}s", share * game.need());
            link(game, faults, &[Bufferbloat])
        });
    }
}

#[test]
fn two_causes_at_once() {
    let inject = |game: &mut Game, cause, strength: f64, shift: f64| {
        let episodes = game.episodes(0.25 * strength).into_iter();
        let episodes = episodes.map(|span| span.map(|time| time + shift)).collect();
        match cause {
            Loss => game.faults += &format!(",loss={}%", 4.0 * strength),
            Choke => game.rate = (0.9 - 0.2 * strength) * game.need(),
            Jitter => {
                (game.keeps_order, game.delay) = (false, 0.06);
                game.faults += &format!(",jitter={}ms", 20.0 + 10.0 * strength);
            }
            ServerHitch => game.server_hitches = episodes,
            NetworkStall => game.stalls = episodes,
            _ => game.outages = episodes,
        }
    };
    let causes = [Loss, Choke, Jitter, ServerHitch, NetworkStall, Outage];
    let mut score = Score::default();
    for (index, &first) in causes.iter().enumerate() {
        for &second in &causes[index + 1..] {
            for _ in 0..16 {
                let mut game = Game::new(score.runs as u64);
                let strength = if score.runs % 8 < 4 { 1.3 } else { 2.0 };
                inject(&mut game, first, strength, 0.0);
                inject(&mut game, second, strength, 2.6);
                let name =
                    format!("seed {} (every {}, noise {})", game.seed, game.interval(), game.noise);
                score.add(name, &Truth::of(&[first, second]), &diagnose(&game.play().client));
            }
        }
    }
    score.assert_right_in(0.9);
}

#[test]
fn without_numbers_loss_is_missing_updates() {
    at_client(&[4.0, 10.0, 20.0, 30.0], |game, loss| {
        game.numbered = false;
        link(game, format!("down.loss={loss}%"), &[MissingUpdates])
    });
}

#[test]
fn without_numbers_a_stall_still_shows() {
    at_client(&[0.3, 0.6], |game, length| {
        (game.numbered, game.stalls) = (false, game.episodes(length));
        Truth::of(&[NetworkStall])
    });
}

//! Headers that hold true figures, which the search should find.

use tickscope_model::{Direction, Micros, Purpose};

use crate::match_sim::{Bits, End, Match, packets};
use crate::{each, links, seeds};

/// A counter, an ack and its bits, in the manner of most tutorials.
pub fn classic(end: &mut End) {
    let mut header = Bits::default();
    end.send(header.put(0xc0ffee_u32, 32).put(end.seq, 16).put(end.ack, 16).put(end.ack_bits, 32));
}

#[test]
fn the_classic_header_gives_loss_both_ways_and_the_round_trip() {
    let figures = Match { loss: [0.05, 0.08], ..Match::default() }.play(classic).search("classic");
    assert_eq!(figures.layout(), Some("seq=4:u16le ack=6:u16le ackbits=8:u32le update"));
    assert!(figures.loss_down.and(figures.loss_up).is_some(), "{figures:?}");
    assert!(figures.least_round_trip_ms.is_some_and(|ms| ms < 75.0), "{figures:?}");
}

#[test]
fn three_seconds_are_enough() {
    let live = Match { loss: [0.05, 0.0], sample: Micros::from_secs(3), ..Match::default() };
    let figures = live.play(classic).search("live");
    assert!(figures.loss_down.and(figures.least_round_trip_ms).is_some(), "{figures:?}");
    assert_eq!(figures.given_up, None);
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Constant(u32, usize),
    Random(usize),
    Seq(usize),
    Ack(usize, u32),
    AckBits(usize),
    Clock(u64, usize),
}

fn random_header(random: &mut fastrand::Rng) -> Vec<Part> {
    let whole_bytes = random.bool();
    let width =
        if whole_bytes { [8, 16, 16, 24, 32][random.usize(..5)] } else { random.usize(9..=20) };
    let filler = |random: &mut fastrand::Rng| {
        let bits = if whole_bytes { 8 * random.usize(..4) } else { random.usize(..20) };
        if random.bool() { Part::Constant(random.u32(..), bits) } else { Part::Random(bits) }
    };
    let mut groups = vec![vec![Part::Seq(width)]];
    match random.u8(..5) {
        0 => {}
        1 => groups.push(vec![Part::Ack(width, 1)]),
        2 => groups.push(vec![Part::Ack(width, 0)]),
        _ => groups.push(vec![Part::Ack(width, 0), Part::AckBits([16, 32][random.usize(..2)])]),
    }
    if random.bool() {
        groups.push(vec![[Part::Clock(1_000, 16), Part::Clock(1_000_000, 32)][random.usize(..2)]]);
    }
    random.shuffle(&mut groups);
    groups.into_iter().flat_map(|group| [vec![filler(random)], group].concat()).collect()
}

#[test]
fn random_headers_give_true_figures_and_most_give_some() {
    let (mut all, mut with_loss, mut with_acks, mut with_round_trip) = (0, 0, 0, 0);
    each(seeds(24), |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (parts, big_endian, reversed) =
            (random_header(&mut random), random.bool(), random.u8(..6) == 0);
        let rates = [[30, 60], [20, 30], [60, 60], [30, 30], [64, 128]][random.usize(..5)];
        let first_numbers =
            if random.bool() { [1, 1] } else { [random.u32(..60_000), random.u32(..60_000)] };
        for (link, game) in links(Match { seed, rates, first_numbers, ..Match::default() }) {
            let capture = game.play(|end| {
                let mut header = Bits::default();
                (header.big_endian, header.reversed) = (big_endian, reversed);
                let epoch_us = if end.is_server { 7_777_777_777 } else { 123_456_789 };
                for &part in &parts {
                    match part {
                        Part::Constant(value, bits) => header.put(value, bits),
                        Part::Random(bits) => header.put(end.random.u32(..), bits),
                        Part::Seq(bits) => header.put(end.seq, bits),
                        Part::Ack(bits, ahead) => header.put(end.ack + ahead, bits),
                        Part::AckBits(bits) => header.put(end.ack_bits, bits),
                        Part::Clock(rate, bits) => {
                            header.put((epoch_us + end.time_us) * rate / 1_000_000, bits)
                        }
                    };
                }
                end.send(&mut header);
            });
            let name = format!(
                "{seed} {link} {rates:?} {first_numbers:?} {big_endian} {reversed} {parts:?}"
            );
            let figures = capture.search(&name);
            let has_ack = parts.iter().any(|part| matches!(part, Part::Ack(..)));
            println!("{name}: {figures:?}");
            all += 1;
            with_loss += u32::from(figures.loss_down.is_some());
            with_acks += u32::from(has_ack);
            with_round_trip += u32::from(figures.least_round_trip_ms.is_some());
        }
    });
    println!("loss for {with_loss} of {all}, a round trip for {with_round_trip} of {with_acks}");
    assert!(with_loss * 4 >= all * 3 && with_round_trip * 4 >= with_acks * 3);
}

#[test]
fn games_of_other_shapes_give_their_loss() {
    type Game = fn(&mut End);
    let games: [(&str, Game); 7] = [
        ("a clear counter before an encrypted body", |end| {
            end.send(Bits::default().put(0x15_u8, 8).put(end.seq, 64));
        }),
        ("two channels that count apart in the same bytes", |end| {
            for channel in 0..2 {
                let number = end.next(channel) + 500 * channel as u32;
                end.send(Bits::default().put(9_u8, 8).put(channel as u8, 8).put(number, 16));
            }
        }),
        ("pings and chat between the updates", |end| {
            let number = end.next(0);
            end.send(Bits::default().put(1_u8, 8).put(number, 16));
            if end.chance(0.3) {
                let kind = end.random.u8(2..4);
                end.send_with_body(Bits::default().put(kind, 8), 6);
            }
        }),
        ("a counter that starts again with each round", |end| {
            end.send(Bits::default().put(1_u8, 8).put(end.tick % 200, 16));
        }),
        ("a sender that is driven by events", |end| {
            if end.chance(0.6) {
                end.send(Bits::default().put(end.seq, 16).put(end.ack, 16));
            }
        }),
        ("three datagrams for each tick", |end| {
            for _ in 0..if end.is_server { 3 } else { 1 } {
                end.send(Bits::default().put(end.tick, 32).put(end.seq, 16).put(end.ack, 16));
            }
        }),
        ("an optional time before the counter", |end| {
            let (mut header, has_time) = (Bits::default(), end.chance(0.2));
            header
                .put(u8::from(has_time), 8)
                .put(end.time_us / 1_000, if has_time { 16 } else { 0 });
            end.send(header.put(0x0107_u16, 16).put(end.seq, 16));
        }),
    ];
    each(games, |(name, game)| {
        let mut with_loss = 0;
        for seed in seeds(2) {
            for (link, base) in links(Match { seed, ..Match::default() }) {
                let figures = base.play(game).search(&format!("{name}, {link}, seed {seed}"));
                println!("{name}, {link}: {figures:?}");
                with_loss += u64::from(figures.loss_down.is_some());
            }
        }
        assert!(with_loss >= 2 * seeds(2).end, "{name}: loss for only {with_loss}");
    });
}

#[test]
fn acks_in_datagrams_of_their_own_give_the_round_trip_and_are_no_updates() {
    let capture = Match::default().play(|end| {
        // The peer's numbers count its acks too, two to a tick.
        let number = end.seq / 2;
        end.send(Bits::default().put(0x84_u8, 8).put(number, 24));
        end.send_with_body(Bits::default().put(0x0001c0_u32, 32).put(end.ack / 2, 24), 0);
    });
    let figures = capture.search("separate acks");
    assert!(figures.least_round_trip_ms.is_some(), "{figures:?}");
    let events = capture.read(None).1;
    assert!(
        packets(&events, Direction::Down)
            .all(|packet| { (packet.purpose == Some(Purpose::Update)) == (packet.bytes > 7) })
    );
}

#[test]
fn a_real_clock_is_used_and_the_game_s_time_is_not() {
    let stamped = |time: fn(&End) -> u64| {
        let capture = Match { jitter_us: 20_000, ..Match::default() }.play(|end| {
            let time = time(end) + 5_000 * u64::from(end.is_server);
            end.send(Bits::default().put(5_u8, 3).put(end.seq, 16).put(time, 20));
        });
        let events = capture.read(None).1;
        let times: Vec<_> =
            packets(&events, Direction::Down).filter_map(|packet| packet.sender_time).collect();
        times.last().map(|&last| (last - times[0]).as_secs_f64().round())
    };
    assert_eq!(stamped(|end| end.time_us / 1_000), Some(20.0));
    assert_eq!(
        stamped(|end| u64::from(end.tick) * 1_000 / if end.is_server { 30 } else { 60 }),
        None
    );
}

//! The engines of which no real traffic can be had, from packets that model their source code.

use tickscope_model::Direction::{Down, Up};
use tickscope_model::settings::names::PROTOCOL;
use tickscope_model::{Figure, Micros};

use super::builder::*;
use super::{at_the_client, counts};
use crate::common::Imported;

const QPORT: [u8; 2] = [0x39, 0x30];

fn protocol(imported: &Imported) -> Option<&str> {
    imported.settings().into_iter().find_map(|(name, value)| (name == PROTOCOL).then_some(value))
}

fn header(sequence: u32, ack: u32) -> Vec<u8> {
    [sequence, ack].map(u32::to_le_bytes).concat()
}

fn choked(imported: &Imported) -> u32 {
    imported.packets().filter_map(|packet| packet.choke).map(|choke| choke.times).sum()
}

/// Two seconds in mid-stream, with the datagrams of steps 20 and 50 lost on the way down.
fn session(
    down: impl Fn(u32) -> Vec<u8>,
    up: impl Fn(u32) -> Vec<u8>,
    both_ways: bool,
) -> Imported {
    let down = |step| vec![down(step); usize::from(step != 20 && step != 50)];
    Imported::new(&capture(play(100, down, |step| vec![up(step); usize::from(both_ways)])))
}

/// The engine's scrambling, a byte at a time and with its whole table, unlike the dissector's.
fn scrambled(mut body: Vec<u8>, sequence: u32) -> Vec<u8> {
    const TABLE: [u8; 16] = *b"\x05\x61\x7a\xed\x1b\xca\x0d\x9b\x4a\xf1\x64\xc7\xb5\x8e\xdf\xa0";
    let seed = [sequence as u8, 0, 0, 0];
    for (index, word) in body.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let plain = *word;
        for at in 0..4 {
            let key = 0xa5 | (at << at) as u8 | at as u8 | TABLE[(index + at) % 16];
            word[at] = plain[3 - at] ^ !seed[3 - at] ^ key ^ seed[at];
        }
    }
    body
}

#[test]
fn goldsrc_gives_its_clock_and_choke_from_one_direction_or_both() {
    let down = |step: u32| {
        let time = (12.0 + step as f32 * 0.02).to_le_bytes();
        let body = [&[7][..], &time, &[if step == 70 { 42 } else { 15 }], &noise(step)].concat();
        [header(4_000 + step, 9_000 + step - 2), scrambled(body, 4_000 + step)].concat()
    };
    let up = |step| {
        [
            header(9_000 + step, 4_000 + step),
            scrambled([vec![2], noise(step)].concat(), 9_000 + step),
        ]
        .concat()
    };
    for both_ways in [false, true] {
        let imported = session(down, up, both_ways);
        assert_eq!(protocol(&imported), Some("goldsrc"));
        assert_eq!((counts(&imported, Down).missing, choked(&imported)), (2, 1));
        assert_eq!(imported.packets().next().unwrap().sender_time, Some(Micros::from_secs(12)));
        let round_trips = imported.samples(Figure::Rtt);
        assert_eq!(round_trips, vec![33.0; if both_ways { 96 } else { 0 }]);
    }
}

#[test]
fn quake_2_gives_its_frame_and_choke() {
    let down = |step: u32| {
        let frame = header(700 + step, 698 + step);
        [
            header(300 + step, 800 + step - 2),
            vec![20],
            frame,
            vec![u8::from(step == 9) * 3],
            noise(step),
        ]
        .concat()
    };
    let up = |step| [header(800 + step, 300 + step), QPORT.to_vec(), vec![2], noise(step)].concat();
    for both_ways in [false, true] {
        let imported = session(down, up, both_ways);
        assert_eq!(protocol(&imported), Some("quake2"));
        assert_eq!((counts(&imported, Down).missing, choked(&imported)), (2, 3));
        assert_eq!(imported.packets().next().unwrap().tick, Some(700));
    }
}

#[test]
fn a_hole_in_quakeworlds_answers_may_be_of_either_direction() {
    let down = |step| [header(498 + step, 498 + step), vec![42], noise(step)].concat();
    let up = |step| [header(500 + step, 498 + step), QPORT.to_vec(), vec![3], noise(step)].concat();
    let imported = session(down, up, true);
    assert_eq!(protocol(&imported), Some("quakeworld"));
    assert!(imported.connections()[0].gaps_may_be_choke);
    assert_eq!(counts(&imported, Down).missing, 2);
}

#[test]
fn a_lost_source_packet_takes_its_choked_numbers_with_it() {
    let packet = |number: u32, ack: u32, choked: u8| {
        [header(number, ack), vec![0x30, 0, 0, 0, choked, 1, 2, 3, 4], noise(number)].concat()
    };
    let down = |step: u32| {
        let is_sent = step.is_multiple_of(3) && ![30, 90, 93].contains(&step);
        vec![packet(100 + step, 7_000 + step - 2, 2); usize::from(is_sent)]
    };
    let imported = at_the_client(&capture(play(200, down, |step| {
        vec![packet(7_000 + step, 100 + step / 3 * 3, 0)]
    })));
    assert_eq!(protocol(&imported), Some("source"));
    assert_eq!((counts(&imported, Down).missing, counts(&imported, Up).missing), (3, 0));
}

#[test]
fn a_few_random_bits_before_a_constant_are_no_counter() {
    // As in QUIC's short header, whose first byte is masked.
    let packet =
        |seed: u32, id: &[u8]| [&[0x40 | noise(seed)[0] & 0x1f], id, &noise(seed + 1_000)].concat();
    let frames = play(
        100,
        |step| vec![packet(step, &[1, 2, 3, 4])],
        |step| vec![packet(step + 500, &[5; 8])],
    );
    let imported = Imported::new(&capture(frames));
    assert_eq!(protocol(&imported), None);
}

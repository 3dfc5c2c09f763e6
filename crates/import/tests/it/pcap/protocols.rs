//! Sequence numbers, from synthesised packets.

use tickscope_import::{Options, SequenceField};
use tickscope_model::Direction::{Down, Up};
use tickscope_model::{Figure, Fragment, Role};

use super::builder::*;
use super::{Counts, counts};
use crate::common::Imported;

const CHALLENGE: u32 = 0x1234_abcd;

fn quake(number: u32, from_client: bool, checksum: bool, fragment: Option<[u16; 2]>) -> Vec<u8> {
    let mut packet = (number | u32::from(fragment.is_some()) << 31).to_le_bytes().to_vec();
    packet.extend(from_client.then_some([0xe3, 0x56]).iter().flatten());
    packet.extend(
        checksum
            .then(|| (CHALLENGE ^ number.wrapping_mul(CHALLENGE)).to_le_bytes())
            .iter()
            .flatten(),
    );
    packet.extend(fragment.iter().flatten().flat_map(|half| half.to_le_bytes()));
    // Both ends' bodies start alike from packet to packet.
    [packet, vec![0xaa, 0x7f], noise(number)].concat()
}

#[test]
fn quake_is_known_with_and_without_its_checksum() {
    for checksum in [false, true] {
        let down = |step| {
            let packet = |fragment| quake(900 + step, false, checksum, fragment);
            match step {
                10 | 30 => vec![],
                20 => vec![packet(Some([0, 1_300])), packet(Some([1_300, 0]))],
                40 => vec![packet(None), packet(None), b"\xff\xff\xff\xffprint".to_vec()],
                _ => vec![packet(None)],
            }
        };
        let imported = Imported::new(&capture(play(100, down, |step| {
            vec![quake(5_000 + step, true, checksum, None)]
        })));
        let expected = Counts {
            first: 900,
            last: 999,
            missing: 2,
            duplicates: 1,
            late: 0,
            fragments: 2,
            unnumbered: 1,
        };
        assert_eq!(counts(&imported, Down), expected);
        let fragments: Vec<_> = imported.packets().filter_map(|packet| packet.fragment).collect();
        assert_eq!(
            fragments,
            [Fragment { index: 0, count: None }, Fragment { index: 1, count: Some(2) }]
        );
        assert_eq!(imported.packets().filter(|packet| packet.setup).count(), 1);
        assert_eq!(imported.connections()[0].role, Role::Client);
    }
}

#[test]
fn holes_on_the_way_up_mean_that_the_server_captured() {
    let up = |step| vec![quake(step + 1, true, true, None); usize::from(step % 20 != 7)];
    let imported =
        Imported::new(&capture(play(100, |step| vec![quake(step + 1, false, true, None)], up)));
    assert_eq!((imported.connections()[0].role, counts(&imported, Up).missing), (Role::Server, 5));
}

#[test]
fn connecting_again_carries_the_numbers_on() {
    let side = |from_client: bool| {
        move |step| match (step, from_client) {
            (50, true) => vec![b"\xff\xff\xff\xffconnect ".to_vec()],
            (52, false) => vec![b"\xff\xff\xff\xffconnectResponse".to_vec()],
            (50..=52, _) => vec![],
            _ => {
                vec![quake(if step < 50 { 700 + step } else { step - 52 }, from_client, true, None)]
            }
        }
    };
    let imported = Imported::new(&capture(play(200, side(false), side(true))));
    let expected = Counts { first: 700, last: 896, unnumbered: 1, ..Counts::default() };
    assert_eq!(counts(&imported, Down), expected);
    assert_eq!(imported.samples(Figure::Rtt), [33.0]);
    let setup: Vec<_> = imported.packets().map(|packet| packet.setup).collect();
    assert!(!setup[99] && setup[100..200].iter().all(|&setup| setup) && !setup[300]);
}

fn source(number: u32, ack: u32, choked: u8) -> Vec<u8> {
    let flags = if choked > 0 { 0x10 } else { 0 };
    [&number.to_le_bytes()[..], &ack.to_le_bytes(), &[flags, 1, 2, 0, choked]].concat()
}

#[test]
fn source_tells_choke_from_loss_through_split_and_compressed_packets() {
    let split = |id: u8, part: u8, body: &[u8]| {
        [&[0xfe, 0xff, 0xff, 0xff, id, 0, 0, 0, 3, part, 0xe0, 4], body].concat()
    };
    let down = |step: u32| {
        let packet = |choked| [source(100 + step, 7_000 + step - 2, choked), noise(step)].concat();
        match step {
            // Three are choked, and one is lost.
            10..=12 | 30 => vec![],
            13 => vec![packet(3)],
            40 => vec![split(1, 0, &packet(0)), split(1, 1, &noise(1)), split(1, 2, &noise(2))],
            50 => vec![split(2, 1, &noise(1)), split(2, 0, &packet(0)), split(2, 2, &noise(2))],
            // Snappy's size, and one run of 13 plain bytes.
            60 => vec![[b"\xfd\xff\xff\xffSNAP\x0d\x30", &packet(0)[..13]].concat()],
            _ => vec![packet(0)],
        }
    };
    let imported =
        Imported::new(&capture(play(100, down, |step| vec![source(7_000 + step, 100 + step, 0)])));
    let expected = Counts {
        first: 100,
        last: 196,
        missing: 1,
        fragments: 5,
        unnumbered: 1,
        ..Counts::default()
    };
    assert_eq!(counts(&imported, Down), expected);
    assert_eq!(imported.packets().filter_map(|p| p.choke).map(|choke| choke.times).sum::<u32>(), 3);
    let fragments = imported.packets().filter_map(|packet| packet.fragment);
    let places: Vec<_> =
        fragments.map(|fragment| (fragment.index, fragment.count.unwrap())).collect();
    assert_eq!(places, [(0, 3), (1, 3), (2, 3), (0, 2), (1, 2)]);
    let round_trips = imported.samples(Figure::Rtt);
    assert!(round_trips.len() > 80 && round_trips.iter().all(|&ms| ms == 33.0));
}

#[test]
fn a_counter_that_may_be_a_tick_is_named_and_used_only_when_asked() {
    for (name, first, bytes) in
        [("u8", 3, 1), ("u16le", 65_400, 2), ("u16be", 9, 2), ("u32le", 9, 4), ("u32be", 65_400, 4)]
    {
        let layout = Layout { big_endian: name.ends_with("be"), ..Layout::default() };
        let down = |step: u32| {
            let packet =
                [vec![9; 3], layout.number(first + u64::from(step), bytes), vec![9], noise(step)];
            vec![packet.concat(); usize::from(step != 70)]
        };
        let file = capture(play(400, down, |_| vec![vec![5; 20]]));
        let plain = Imported::new(&file);
        assert!(plain.packets().all(|packet| packet.sequence.is_none()));
        assert!(plain.report.warnings[0].contains("may be ticks"), "{:?}", plain.report);

        let sequence = Some(format!(" 0x3:{} ", name.to_uppercase()).parse().unwrap());
        let told = Imported::with(&file, &Options::default().with_sequence(sequence));
        let numbers: Vec<_> = told.packets().filter_map(|packet| packet.sequence).collect();
        assert_eq!(numbers.len(), 399, "the way up has no counter");
        assert_eq!(numbers.windows(2).map(|pair| pair[1].since(pair[0])).sum::<i64>(), 399);

        let wrong =
            Imported::with(&file, &Options::default().with_sequence("9:u16le".parse().ok()));
        assert!(wrong.packets().all(|packet| packet.sequence.is_none()));
        assert!(wrong.report.warnings[0].contains("seq=9:u16le does not fit what goes down"));

        let beyond = Options::default().with_sequence("900:u8".parse().ok());
        let warnings = Imported::with(&file, &beyond).report.warnings;
        assert!(warnings[0].contains("seq=900:u8 does not fit"), "{warnings:?}");
    }
    for text in ["", "4", "4:u16", "-1:u8", "70000:u8"] {
        assert!(text.parse::<SequenceField>().unwrap_err().to_string().contains("OFFSET:TYPE"));
    }
}

#[test]
fn a_tick_in_the_place_of_a_sequence_is_not_trusted() {
    let ticks = |step: u32| vec![source(step * 3, step * 3, 0)];
    let constant = |step: u32| vec![[step, 77].map(u32::to_le_bytes).concat()];
    let of_ticks = Imported::new(&capture(play(200, ticks, ticks)));
    assert!(of_ticks.packets().all(|packet| packet.sequence.is_none()));
    // It is not Source without acks, but the search sees that nothing is missing.
    let of_constant = Imported::new(&capture(play(200, constant, constant)));
    assert_eq!(of_constant.settings(), [("(protocol)", "discovered")]);
}

//! Damaged datagrams go through every dissector and the search, and end nothing.

use fastrand::Rng;
use tickscope_model::Micros;
use tickscope_protocols::{Choice, Protocol};

use crate::sample::{self, Captured, described_bits, dissect, open};

fn garble(each: &mut Captured, random: &mut Rng) {
    let length = each.payload.len();
    let place = random.usize(..length.min(40));
    match random.u8(..6) {
        0 => each.payload[place] ^= 1 << random.u8(..8),
        1 => each.payload[place..length.min(place + 4)].fill(0xff),
        2 => each.payload.truncate(place),
        3 => {
            each.payload.truncate(place);
            each.bytes = place;
        }
        4 => each.side ^= 1,
        _ => each.time += Micros(random.i64(-5_000_000..5_000_000)),
    }
}

#[test]
fn no_dissector_describes_more_than_there_is() {
    let mut random = Rng::with_seed(3);
    for name in sample::names() {
        let whole = open(&name);
        for protocol in Protocol::all() {
            let mut captured = whole[..150].to_vec();
            captured.iter_mut().step_by(3).for_each(|each| garble(each, &mut random));
            let read =
                dissect(&captured, &Choice { protocol: Some(protocol), ..Choice::default() });
            assert_eq!(read.packets.len(), captured.len());
            for packet in &read.packets {
                let categorised = packet.categories.iter().map(|&(_, bits)| bits).sum();
                let most = described_bits(packet).max(categorised);
                assert!(most <= packet.content_bytes() * 8, "{name} as {protocol}: {packet:?}");
            }
        }
    }
}

#[test]
fn a_malformed_datagram_is_counted_and_the_rest_are_read() {
    for name in ["raknet-loss", "kcp-loss", "litenetlib-2.1-loss", "netcode-loss", "rtp-loss"] {
        let mut captured = open(name);
        let clean = dissect(&captured, &Choice::default());
        let stray = Captured { bytes: 40, payload: vec![0x7f; 40], ..captured[0].clone() };
        captured.insert(1, stray);
        let read = dissect(&captured, &Choice::default());
        assert_eq!((read.malformed, read.lost_down()), (1, clean.lost_down()), "{name}");
    }
}

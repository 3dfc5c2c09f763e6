//! The link types of Macs, firewalls, modems and radios.

use super::builder::*;
use super::totals;
use crate::common::Imported;

const SNAP: [u8; 8] = [0xaa, 0xaa, 3, 0, 0, 0, 8, 0];

fn hello() -> Vec<u8> {
    udp(CLIENT, SERVER, b"hello")
}

fn read(layout: Layout, link_type: u16, frames: &[Vec<u8>]) -> Imported {
    let timed: Vec<_> = (0..).step_by(5_000).zip(frames.iter().cloned()).collect();
    Imported::new(&layout.pcap(link_type, &timed))
}

fn packets(link_type: u16, frames: &[Vec<u8>]) -> (u64, u64) {
    totals(&read(Layout::default(), link_type, frames), None)
}

#[test]
fn ppp_may_leave_out_its_address_and_a_byte_of_its_protocol() {
    let headers: [(u16, &[u8]); 6] = [
        (9, &[0xff, 3, 0, 0x21]),
        (9, &[0, 0x21]),
        (9, &[0x21]),
        (50, &[0xff, 3, 0, 0x21]),
        (51, &[0x11, 0, 0, 1, 0, 35, 0, 0x21]),
        (204, &[1, 0xff, 3, 0, 0x21]),
    ];
    for (link_type, header) in headers {
        assert_eq!(packets(link_type, &[[header, &hello()].concat()]), (1, 5), "{header:?}");
    }
}

#[test]
fn pktap_has_two_versions_and_two_numbers() {
    let mut first = vec![0; 156];
    (first[0], first[4], first[8]) = (156, 1, 12);
    let mut second = vec![0; 44];
    (second[0], second[3], second[6], second[38]) = (44, 40, 12, 8);
    second[40..].copy_from_slice(b"en0\0");
    for (link_type, header) in [(258, &first), (149, &first), (258, &second)] {
        assert_eq!(packets(link_type, &[[&header[..], &hello()].concat()]), (1, 5));
    }
}

#[test]
fn nflog_pads_its_attributes_and_has_the_byte_order_of_the_file() {
    for big_endian in [false, true] {
        let layout = Layout { big_endian, ..Layout::default() };
        let attribute = |kind, value: &[u8]| {
            let padding = vec![0; value.len().next_multiple_of(4) - value.len()];
            [
                layout.number(value.len() as u64 + 4, 2),
                layout.number(kind, 2),
                value.to_vec(),
                padding,
            ]
            .concat()
        };
        let frame = [
            vec![2, 0, 0, 5],
            attribute(1, &[8, 0, 3, 0]),
            attribute(10, b"game\0"),
            attribute(9, &hello()),
        ];
        assert_eq!(totals(&read(layout, 239, &[frame.concat()]), None), (1, 5));
    }
}

/// Radiotap with two words of present fields and a timer before its flags, and a QoS data frame.
fn wifi(radiotap_flags: u8, control: u8, qos: u8, body: &[u8]) -> Vec<u8> {
    let radiotap = [&[0, 0, 25, 0, 3, 0, 0, 0x80][..], &[0; 16], &[radiotap_flags]].concat();
    let padding = vec![0; if radiotap_flags & 0x20 == 0 { 0 } else { 2 }];
    [&radiotap[..], &[0x88, control], &[0; 22], &[qos, 0], &padding, body].concat()
}

#[test]
fn wifi_frames_count_once_if_they_are_whole_and_readable() {
    let body = [&SNAP[..], &hello()].concat();
    assert_eq!(packets(127, &[wifi(0x20, 1, 0, &body)]), (1, 5), "padded");
    assert_eq!(packets(127, &[wifi(0x40, 1, 0, &body)]), (0, 0), "a bad checksum");
    let tries = [wifi(0, 1, 0, &body), wifi(0, 9, 0, &body), wifi(0, 9, 0, &body)];
    assert_eq!(packets(127, &tries), (1, 5), "retries");
    let subframe = [&[0; 13][..], &[body.len() as u8], &body, &[0]].concat();
    let mut other = subframe.clone();
    other[50] = b'j';
    assert_eq!(
        packets(127, &[wifi(0, 1, 0x80, &[subframe, other].concat())]),
        (2, 10),
        "an A-MSDU"
    );
    let encrypted = read(Layout::default(), 127, &[wifi(0, 0x41, 0, &noise(1))]);
    assert!(encrypted.report.warnings[1].contains("Wi-Fi encrypts them"));
}

#[test]
fn no_header_panics_however_it_is_cut_or_garbled() {
    let mut random = fastrand::Rng::with_seed(2);
    for link_type in [9, 51, 105, 113, 127, 204, 239, 258, 276] {
        let byte = |random: &mut fastrand::Rng| {
            [0, 1, 8, 0x21, 0x88, 0xff, random.u8(..)][random.usize(..7)]
        };
        let frame = |_| (0..random.usize(1..140)).map(|_| byte(&mut random)).collect();
        let frames: Vec<Timed> = (0..).zip((0..3_000).map(frame)).collect();
        let file = Layout::default().pcap(link_type, &frames);
        if let Err(error) = crate::common::read_into(&file, &Default::default(), &mut Vec::new()) {
            assert!(error.to_string().contains("link type"), "{error}");
        }
    }
}

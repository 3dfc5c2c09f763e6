//! When TCP is read, and the cases that a real kernel cannot be made to give on demand. Its real
//! traffic is in the tests of the command line.

use std::net::SocketAddr;

use tickscope_import::Options;
use tickscope_model::{Direction, EventKind, Outcome, Purpose};

use super::builder::*;
use super::{counts, totals};
use crate::common::Imported;

const PLAYER: &str = "192.168.1.20:50000";
const GAME: &str = "203.0.113.9:7777";
const SYN: u8 = 0x02;
const ACK: u8 = 0x10;
/// So that the numbers wrap.
const FIRST: u32 = u32::MAX - 99;

fn segment(is_up: bool, sequence: u32, ack: u32, flags: u8, data: &[u8]) -> Vec<u8> {
    let (from, to, ttl) = if is_up { (PLAYER, GAME, 64) } else { (GAME, PLAYER, 53) };
    let (from, to): (SocketAddr, SocketAddr) = (from.parse().unwrap(), to.parse().unwrap());
    let ports = [from.port(), to.port()].map(u16::to_be_bytes);
    let numbers = [sequence, ack].map(|number| FIRST.wrapping_add(number).to_be_bytes());
    let body =
        [ports.as_flattened(), numbers.as_flattened(), &[0x50, flags, 1, 0, 0, 0, 0, 0], data];
    let mut packet = ip(from.ip(), to.ip(), ttl, None, &body.concat());
    packet[9] = 6;
    packet
}

/// The server sends each piece 50 ms after the last, and the player acks it at once.
fn download(pieces: &[&[u8]]) -> Vec<Timed> {
    let (mut frames, mut next) = (Vec::new(), 0);
    for (time, piece) in (0..).step_by(50_000).zip(pieces) {
        frames.push((time, segment(false, next, 0, ACK, piece)));
        next += piece.len() as u32;
        frames.push((time + 100, segment(true, 0, next, ACK, &[])));
    }
    frames
}

#[test]
fn tcp_is_read_if_asked_for_or_if_there_is_nothing_else() {
    let tcp = download(&[&[1; 30][..]; 20]);
    let both = capture([tcp.clone(), vec![(500_000, udp(CLIENT, SERVER, b"?"))]].concat());
    let read = |file: &[u8], options: Options| {
        let imported = Imported::with(file, &options);
        let hint = "20 TCP segments with data went unread; if the game uses TCP, add --tcp";
        (totals(&imported, None).0, imported.report.warnings.iter().any(|warning| warning == hint))
    };
    assert_eq!(read(&capture(tcp), Options::default()), (40, false));
    assert_eq!(read(&both, Options::default()), (1, true));
    assert_eq!(read(&both, Options::default().with_tcp(true)), (41, false));
    assert_eq!(read(&both, Options::default().with_server("7777".parse().ok())), (41, false));
}

#[test]
fn data_that_was_acked_and_not_captured_is_a_gap_and_no_loss() {
    let mut frames = download(&[&[1; 30][..]; 20]);
    frames.remove(20);
    let imported = Imported::new(&capture(frames));
    assert_eq!(counts(&imported, Direction::Down).missing, 0);
    assert_eq!(
        imported.events.iter().filter(|event| matches!(event.kind, EventKind::Gap(_))).count(),
        1
    );
    assert!(imported.report.warnings[0].contains("dropped frames"));
}

#[test]
fn a_resend_is_never_timed_and_is_a_loss_only_if_it_was_needed() {
    let fates = |acked_at: u64| {
        let frames = vec![
            (0, segment(true, 0, 0, ACK, &[1; 30])),
            (100_000, segment(false, 0, 30, ACK, &[])),
            (200_000, segment(true, 30, 0, ACK, &[2; 30])),
            (500_000, segment(true, 30, 0, ACK, &[2; 30])),
            (acked_at, segment(false, 0, 60, ACK, &[])),
            (9_000_000, segment(true, 59, 0, ACK, &[0])),
        ];
        let imported = Imported::new(&capture(frames));
        assert_eq!(imported.packets().last().unwrap().purpose, Some(Purpose::Ping), "a keep-alive");
        let outcomes = imported.events.iter().filter_map(|event| match event.kind {
            EventKind::Fate(fate) => Some(fate.outcome),
            _ => None,
        });
        outcomes.collect::<Vec<_>>()
    };
    let (timed, untimed) = (Outcome::Acked(Some(Default::default())), Outcome::Acked(None));
    assert_eq!(fates(600_000), [timed, Outcome::Lost, untimed]);
    assert_eq!(fates(510_000), [timed, untimed, untimed]);
}

#[test]
fn an_ack_after_a_gap_times_nothing() {
    let frames = vec![
        (0, segment(true, 0, 0, ACK, &[1; 30])),
        (5_000_000, segment(false, 0, 900, ACK, &[])),
    ];
    let fate = Imported::new(&capture(frames)).events.pop().unwrap().kind;
    assert!(
        matches!(fate, EventKind::Fate(fate) if fate.outcome == Outcome::Acked(None)),
        "{fate:?}"
    );
}

#[test]
fn ports_that_are_used_again_make_a_new_connection() {
    let syns = [0, 0, 5_000].map(|sequence| segment(true, sequence, 0, SYN, &[]));
    let imported = Imported::new(&capture((0..).step_by(1_000_000).zip(syns).collect()));
    assert_eq!(imported.connections().len(), 2);
}

#[test]
fn websocket_is_found_in_mid_stream_and_followed_through_a_split_header() {
    let (text, long) =
        ([&[0x81, 8][..], b"position"].concat(), [&[0x82, 126, 0, 200][..], &[7; 200]].concat());
    let mut pieces = vec![&long[150..]];
    pieces.extend([&text[..]; 10]);
    pieces.extend([&long[..3], &long[3..], &[0x89, 0]]);
    let imported = Imported::new(&capture(download(&pieces)));
    assert_eq!(imported.settings(), [("(protocol)", "websocket")]);
    let ledger = imported.ledger();
    let bytes_and_count = |name: &str| (ledger[name].0 / 8, ledger[name].1);
    let found = ["data", "text message/data", "binary message/data", "ping"].map(bytes_and_count);
    assert_eq!(found, [(54, 1), (80, 10), (200, 1), (2, 1)]);

    // Minecraft's framing: a length, and a kind of packet.
    let own = Imported::new(&capture(download(&[&[2, 1, 0][..]; 20])));
    assert_eq!(own.settings(), [("(protocol)", "tcp")]);
}

#[test]
fn whatever_the_segments_are_their_spans_cover_them_exactly() {
    let mut random = fastrand::Rng::with_seed(3);
    for opening in [&b"HTTP/1.1 101 websocket\r\n\r\n"[..], &[22, 3, 1, 0, 1, 1]] {
        let (mut frames, mut next) = (vec![(0, segment(false, 0, 0, ACK, opening))], [0_u32; 2]);
        for time in (1_000..).step_by(700).take(20_000) {
            let (side, length) = (random.usize(..2), random.u32(..40));
            let data: Vec<_> =
                (0..length).map(|_| [0, 3, 5, 23, 126, 0x82, 0x85][random.usize(..7)]).collect();
            let sequence =
                next[side].wrapping_add_signed([0, random.i32(-90..90)][random.usize(..2)]);
            next[side] = sequence.wrapping_add(length);
            let flags = if random.u8(..) < 5 { random.u8(..) | ACK } else { ACK };
            let ack = next[1 - side].wrapping_sub(random.u32(..600));
            frames.push((time, segment(side == 1, sequence, ack, flags, &data)));
        }
        for snap in [None, Some(50)] {
            let imported =
                Imported::new(&Layout { snap, ..Layout::default() }.pcap(RAW_IP, &frames));
            assert!(snap.is_some() || imported.settings() != [("(protocol)", "tcp")]);
            for packet in imported.packets() {
                let top = packet.spans.iter().filter(|span| span.depth == 0);
                assert_eq!(top.map(|span| span.bits).sum::<u32>(), packet.bytes * 8);
            }
        }
    }
}

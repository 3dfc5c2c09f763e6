//! File layouts, link types, fragments, and files that are cut or damaged.

use std::io::Read;
use std::net::SocketAddr;

use tickscope_import::{Format, Options};
use tickscope_model::{Direction, Event, EventKind, Micros};

use super::builder::*;
use super::{counts, totals};
use crate::common::{Imported, read_into, refusal};

fn sample() -> Vec<Timed> {
    play(40, |step| vec![noise(step)], |_| vec![vec![1; 30]])
}

fn packet_times(imported: &Imported) -> Vec<i64> {
    let packets = imported.events.iter().filter(|e| matches!(e.kind, EventKind::Packet(_)));
    packets.map(|event| event.time.0).collect()
}

#[test]
fn every_layout_gives_the_same_events() {
    let file = capture(sample());
    let plain = Imported::new(&file);
    assert_eq!(packet_times(&plain)[..3], [0, 7_000, 20_000]);
    assert_eq!(totals(&plain, Some(Direction::Up)), (40, 1_200));
    let EventKind::Recording(recording) = &plain.events[0].kind else { panic!() };
    assert_eq!(recording.origin, Some(Micros::from_secs(EPOCH_S as i64)));
    plain.assert_same_when_frugal(&file);
    for (big_endian, nanoseconds) in [(false, false), (false, true), (true, false), (true, true)] {
        let layout = Layout { big_endian, nanoseconds, snap: None };
        assert!(Imported::new(&layout.pcap(RAW_IP, &sample())).events == plain.events);
        assert!(Imported::new(&layout.pcapng(RAW_IP, &sample())).events == plain.events);
    }
}

#[test]
fn every_link_type_carries_both_families() {
    for (from, to, ether_type, ppp) in
        [(CLIENT, SERVER, [8, 0], 0x21), ("[2001:db8::1]:1", "[2001:db8::2]:2", [0x86, 0xdd], 0x57)]
    {
        let (macs, tags) = (&[0; 12][..], [0x88, 0xa8, 0, 1, 0x81, 0, 0, 2]);
        let headers = [
            (0, vec![30, 0, 0, 0]),
            (108, vec![0, 0, 0, 2]),
            (1, [macs, &ether_type].concat()),
            (1, [macs, &tags, &ether_type].concat()),
            (1, [macs, &tags, &[0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, ppp]].concat()),
            (113, [&[0; 14][..], &ether_type].concat()),
            (276, [&ether_type[..], &[0; 18]].concat()),
        ];
        for (link_type, header) in headers {
            let frame = [header, udp(from, to, b"hello"), vec![0; 9]].concat();
            let imported = Imported::new(&Layout::default().pcap(link_type, &[(0, frame)]));
            assert_eq!(totals(&imported, None), (1, 5), "link type {link_type} from {from}");
            // XXH64 of "hello": the frame's padding is no part of it.
            assert_eq!(
                imported.packets().next().unwrap().content_hash,
                Some(0x26c7_827d_889f_6da3)
            );
        }
    }
}

#[test]
fn interfaces_and_sections_have_their_own_clocks_and_links() {
    let (little, big) = (Layout::default(), Layout { big_endian: true, ..Layout::default() });
    let packet = |payload| udp(CLIENT, SERVER, payload);
    let file = [
        little.section(),
        little.interface(RAW_IP, 3, 0),
        little.interface(0, 0x80 | 10, 0),
        little.packet(0, 100_000, &packet(b"x")),
        little.packet(1, 101 * 1_024 + 512, &[&[2, 0, 0, 0], &packet(b"y")[..]].concat()),
        big.section(),
        big.interface(RAW_IP, 6, 100),
        big.packet(0, 2_000_000, &packet(b"z")),
    ];
    assert_eq!(packet_times(&Imported::new(&file.concat())), [0, 1_500_000, 2_000_000]);
}

#[test]
fn a_snap_length_leaves_the_sizes_whole() {
    let whole = Imported::new(&capture(sample()));
    let layout = Layout { snap: Some(33), ..Layout::default() };
    for file in [layout.pcap(RAW_IP, &sample()), layout.pcapng(RAW_IP, &sample())] {
        let cut = Imported::new(&file);
        assert_eq!(totals(&cut, None), totals(&whole, None));
        assert!(cut.packets().all(|packet| packet.content_hash.is_none()));
    }
    let headless = Layout { snap: Some(24), ..Layout::default() }.pcap(RAW_IP, &sample());
    assert!(Imported::new(&headless).report.warnings[1].starts_with("80 frames were left out"));
}

#[test]
fn a_datagram_in_ip_fragments_counts_once_and_is_lost_if_one_is() {
    for (from, to) in [(SERVER, CLIENT), ("[::1]:50000", "[::1]:4000")] {
        let server = Some(from.parse().unwrap());
        let options = Options::default().with_server(server).with_sequence("0:u8".parse().ok());
        let (from, to): (SocketAddr, SocketAddr) = (from.parse().unwrap(), to.parse().unwrap());
        let frames = |keep: fn(u16, u16) -> bool| {
            let mut frames = Vec::new();
            for id in 0..10 {
                let segment = udp_segment(from, to, &[id as u8; 2_992]);
                for part in [2, 0, 1].into_iter().filter(|&part| keep(id, part)) {
                    let body = &segment[usize::from(part) * 1_000..][..1_000];
                    let fragment = Some((id, part * 1_000, part < 2));
                    frames.push((id.into(), ip(from.ip(), to.ip(), 64, fragment, body)));
                }
            }
            Imported::with(&capture(frames), &options)
        };
        let lossy = frames(|id, part| (id, part) != (4, 1));
        assert_eq!(totals(&lossy, None), (10, 29_920));
        assert_eq!(counts(&lossy, Direction::Down).missing, 1);
        let filtered_by_port = frames(|_, part| part == 0);
        assert_eq!(counts(&filtered_by_port, Direction::Down).unnumbered, 0);
    }
}

#[test]
fn a_cut_file_gives_what_it_holds() {
    let frames = &sample()[..6];
    for build in [Layout::pcap, Layout::pcapng] {
        let file = build(Layout::default(), RAW_IP, frames);
        let ends: Vec<_> =
            (0..=6).map(|n| build(Layout::default(), RAW_IP, &frames[..n]).len()).collect();
        for cut in 1..24 {
            assert!(refusal(&file[..cut]).contains("cut inside its header"));
        }
        for cut in ends[0]..=file.len() {
            let imported = Imported::new(&file[..cut]);
            assert_eq!(
                imported.packets().count(),
                ends.iter().filter(|&&end| end <= cut).count() - 1
            );
            assert_eq!(imported.report.truncated, !ends.contains(&cut));
        }
    }
}

#[test]
fn damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let source = |number: u32| vec![[number, number, 0x10, 1].map(u32::to_le_bytes).concat()];
    let frames = play(30, source, source);
    for round in 0..4_000 {
        let mut file =
            [Layout::pcap, Layout::pcapng][round % 2](Layout::default(), RAW_IP, &frames);
        for _ in 0..random.usize(1..12) {
            let (at, byte) =
                (random.usize(4..file.len() - 4), [0, 0xff, random.u8(..)][random.usize(..3)]);
            file[at..at + random.usize(1..=4)].fill(byte);
        }
        if let Err(error) = read_into(&file, &Options::default(), &mut Vec::new()) {
            assert!(error.to_string().starts_with("this "), "{error}");
        }
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    assert!(refusal(&Layout::default().pcap(187, &sample())).contains("link type 187"));
    let mut huge = capture(sample());
    huge[32..36].fill(0x7f);
    assert!(refusal(&huge).contains("16 MiB"));
    let mut sctp = udp(CLIENT, SERVER, b"");
    sctp[9] = 132;
    let imported = Imported::new(&capture(vec![(0, sctp)]));
    assert_eq!(imported.report.warnings, ["the capture holds no UDP or TCP, among 1 frames"]);
}

#[test]
fn a_pipe_may_give_a_few_bytes_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            (&mut self.0).take(7).read(buffer)
        }
    }
    let (file, mut events) = (capture(sample()), Vec::<Event>::new());
    tickscope_import::read(Format::Pcap, &mut Trickle(&file), &Options::default(), &mut events)
        .unwrap();
    assert!(events == Imported::new(&file).events);
}

//! What a capture does to the traffic, which must never pass for the network's doing; and what the
//! network does, which must never pass for the capture's.

use tickscope_model::{Direction, EventKind, Figure, Role};

use super::builder::*;
use super::totals;
use crate::common::Imported;

const PLAYER: &str = "192.168.1.20:50000";
const GAME: &str = "203.0.113.9:27015";

/// A counter, a constant, and bytes that look like nothing.
fn numbered(number: u64, session: u32) -> Vec<u8> {
    [
        &(number as u32 + 1_000).to_le_bytes()[..],
        &session.to_le_bytes(),
        &noise(number as u32 ^ session),
    ]
    .concat()
}

/// Ten seconds of a player's capture, with these intervals in milliseconds.
fn game(down_ms: u64, up_ms: u64) -> Vec<Timed> {
    let down = (0..10_000 / down_ms)
        .map(|n| (n * down_ms * 1_000, udp_with_ttl(GAME, PLAYER, 53, &numbered(n, 1))));
    let up = (0..10_000 / up_ms)
        .map(|n| (n * up_ms * 1_000 + 7_000, udp(PLAYER, GAME, &numbered(n, 2)[..30])));
    let mut frames: Vec<_> = down.chain(up).collect();
    frames.sort_by_key(|&(time, _)| time);
    frames
}

fn is_down(frame: &[u8]) -> bool {
    frame[8] == 53
}

fn warns(imported: &Imported, text: &str) -> bool {
    imported.report.warnings.iter().any(|warning| warning.contains(text))
}

/// In tenths of a second.
fn gaps(imported: &Imported) -> Vec<[i64; 2]> {
    let gap = |event: &tickscope_model::Event| match event.kind {
        EventKind::Gap(gap) => {
            Some([gap.since, event.time].map(|time| (time.0 + 50_000) / 100_000))
        }
        _ => None,
    };
    imported.events.iter().filter_map(gap).collect()
}

#[test]
fn unmarked_copies_go_and_the_networks_duplicates_stay() {
    let times = |count: fn(usize, bool) -> u64| {
        let copied = game(50, 20).into_iter().enumerate().flat_map(|(index, (time, frame))| {
            (0..count(index, is_down(&frame))).map(move |copy| (time + copy * 3, frame.clone()))
        });
        let imported = Imported::new(&capture(copied.collect()));
        (totals(&imported, None).0, warns(&imported, "each packet counts once"))
    };
    assert_eq!(times(|_, _| 5), (700, true));
    assert_eq!(times(|_, is_down| if is_down { 5 } else { 3 }), (700, true));
    assert_eq!(times(|index, _| if index % 50 == 9 { 10 } else { 5 }), (714, true));
    assert_eq!(times(|index, _| if index % 50 == 9 { 2 } else { 1 }), (714, false));
    assert_eq!(
        times(|_, is_down| if is_down { 1 } else { 2 }),
        (1_200, false),
        "inputs sent twice"
    );
}

#[test]
fn a_silence_of_both_ends_is_a_gap() {
    let without = |mut frames: Vec<Timed>| {
        frames.retain(|(time, _)| !(4_000_000..6_000_000).contains(time));
        Imported::new(&capture(frames))
    };
    for frames in [game(50, 20), game(20, 20)] {
        let imported = without(frames);
        assert_eq!(gaps(&imported), [[40, 60]]);
        assert!(warns(&imported, "the capture has a gap"));
    }
    let step = |(time, frame): Timed| (time + if time < 4_000_000 { 0 } else { 500_000 }, frame);
    assert_eq!(
        gaps(&Imported::new(&capture(game(50, 20).into_iter().map(step).collect()))),
        [[40, 45]]
    );

    // A client that answers each update stops when the server does.
    let answering = Imported::new(&capture(game(20, 20).into_iter().map(step).collect()));
    // A stalled Wi-Fi link holds both ways back, and then delivers it all.
    let stall = |(time, frame): Timed| {
        (if (4_000_000..4_500_000).contains(&time) { 4_500_000 } else { time }, frame)
    };
    let stalled = Imported::new(&capture(game(50, 20).into_iter().map(stall).collect()));
    let mut outage = game(50, 20);
    outage.retain(|(time, frame)| !(is_down(frame) && (4_000_000..6_000_000).contains(time)));
    // Two short exchanges, as of a page that loads.
    let mut brief = game(50, 20);
    brief.retain(|(time, _)| *time < 600_000 || (2_000_000..2_600_000).contains(time));
    for imported in
        [answering, stalled, Imported::new(&capture(brief)), Imported::new(&capture(outage))]
    {
        assert!(gaps(&imported).is_empty());
    }
}

#[test]
fn time_never_runs_backwards() {
    let read = |frames: &[Timed]| Imported::new(&Layout::default().pcap(RAW_IP, frames));
    let step = |(time, frame): Timed| (time - if time < 4_000_000 { 0 } else { 500_000 }, frame);
    let stepped = read(&game(50, 20).into_iter().map(step).collect::<Vec<_>>());
    assert!(warns(&stepped, "its clock was set back") && stepped.connections().len() == 1);

    let mut frames = game(50, 20);
    frames.rotate_left(350);
    let wrapped = read(&frames);
    assert!(warns(&wrapped, "merged out of order") && wrapped.connections().len() == 2);
    for imported in [stepped, wrapped] {
        imported.assert_time_runs_forwards();
        assert_eq!((gaps(&imported).len(), totals(&imported, None).0), (1, 700));
    }
}

#[test]
fn a_datagram_that_no_link_could_carry_whole_is_offloadings() {
    let read = |from, to| Imported::new(&capture(vec![(0, udp(from, to, &[1; 3_000]))]));
    assert!(warns(&read(GAME, PLAYER), "offloading"));
    assert!(!warns(&read(SERVER, CLIENT), "offloading"), "loopback carries it");
}

#[test]
fn icmp_errors_belong_to_the_conversation_that_they_quote() {
    let (player, game) = ("[2001:db8::1]:50000", "[2001:db8::2]:53");
    let error = |from: &str, to: &str, header: [u8; 8]| {
        let quoted = udp(from, to, b"a quoted payload");
        let sender = from.parse::<std::net::SocketAddr>().unwrap().ip();
        let mut packet = ip(sender, sender, 60, None, &[&header[..], &quoted].concat());
        if sender.is_ipv4() {
            packet[9] = 1
        } else {
            packet[6] = 58
        }
        packet
    };
    let frames = [
        udp(player, game, b"?"),
        udp(PLAYER, GAME, b"?"),
        error(player, game, [2, 0, 0, 0, 0, 0, 5, 0]),
        error(game, player, [1, 4, 0, 0, 0, 0, 0, 0]),
        error(PLAYER, GAME, [3, 4, 0, 0, 0, 0, 5, 0x78]),
        error(PLAYER, GAME, [3, 1, 0, 0, 0, 0, 0, 0]),
        error(PLAYER, "203.0.113.9:1", [3, 3, 0, 0, 0, 0, 0, 0]),
    ];
    let imported = Imported::new(&capture((0..).step_by(10_000).zip(frames).collect()));
    assert_eq!(imported.samples(Figure::TooBigUp), [1_280.0, 1_400.0]);
    let counts = [Figure::PortClosedDown, Figure::UnreachableUp, Figure::PortClosedUp];
    assert_eq!(counts.map(|figure| imported.samples(figure).len()), [1, 1, 0]);
    assert_eq!((imported.connections().len(), totals(&imported, None).0), (2, 2));
}

#[test]
fn a_client_keeps_its_connection_at_a_new_address_and_a_newcomer_gets_its_own() {
    let read = |address: &str, first_number: u64, session: u32| {
        let step = |n: u64| {
            let (client, up) = match n {
                ..300 => ("198.51.100.7:50000", numbered(n, 2)),
                _ => (address, numbered(first_number + n - 300, session)),
            };
            let down = udp(GAME, client, &numbered(n, 1));
            [(n * 20_000, udp_with_ttl(client, GAME, 53, &up[..30])), (n * 20_000 + 7_000, down)]
        };
        Imported::new(&capture((0..500).flat_map(step).collect()))
    };
    // The second address sorts after the server's, and the others before it.
    for address in ["198.51.100.7:50001", "203.0.113.200:41000"] {
        let moved = read(address, 300, 2);
        assert_eq!(
            (moved.connections().len(), moved.samples(Figure::AddressChanges).len()),
            (1, 1)
        );
        assert_eq!(totals(&moved, Some(Direction::Up)), (500, 15_000));
    }
    for (first_number, session) in [(44, 2), (300, 0x5555), (330, 2)] {
        assert_eq!(read("198.51.100.8:50000", first_number, session).connections().len(), 2);
    }
}

#[test]
fn a_client_that_asked_a_login_server_first_is_still_the_client() {
    let login = "203.0.113.9:25000";
    let mut frames =
        vec![(0, udp(PLAYER, login, b"?")), (50_000, udp_with_ttl(login, PLAYER, 53, b"!"))];
    for n in 0..200 {
        let time = 100_000 + n * 20_000;
        frames.push((time, udp(PLAYER, "203.0.113.9:59238", &[1; 90])));
        frames.push((time + 9_000, udp_with_ttl("203.0.113.9:59238", PLAYER, 53, &[1; 100])));
    }
    let imported = Imported::new(&capture(frames));
    assert!(
        imported
            .connections()
            .iter()
            .all(|info| info.role == Role::Client && info.name.starts_with(PLAYER))
    );
    assert!(!warns(&imported, "swapped"));

    let (a, b) = ("10.0.0.1:50000", "10.0.0.2:50001");
    let peers = (0..200)
        .map(|n| (n * 10_000, if n % 2 == 0 { udp(a, b, &[1; 40]) } else { udp(b, a, &[1; 40]) }));
    assert!(warns(&Imported::new(&capture(peers.collect())), "may have its ends swapped"));
}

#[test]
fn a_stream_is_background_only_beside_a_game() {
    let stream = |server: &'static str| {
        let packet = move |n: u64| match n % 10 {
            0 => udp("192.168.1.20:40000", server, &[7; 35]),
            _ => udp_with_ttl(server, "192.168.1.20:40000", 57, &[n as u8; 1_250]),
        };
        (0..3_000).map(move |n| (n * 3_000, packet(n)))
    };
    let backgrounds = |frames: Vec<Timed>| {
        let imported = Imported::new(&capture(frames));
        let left_out = imported.connections().into_iter().filter(|info| info.background);
        left_out.map(|info| info.peer.clone().unwrap()).collect::<Vec<_>>()
    };
    for server in ["198.51.100.1:443", "198.51.100.1:8801"] {
        assert_eq!(backgrounds(stream(server).chain(game(50, 20)).collect()), [server]);
        assert!(backgrounds(stream(server).collect()).is_empty());
    }
}

#[test]
fn a_silence_of_both_ends_at_a_relay_is_no_gap_of_the_capture() {
    use tickscope_import::{LiveReader, Options, Passed};
    use tickscope_model::{Event, EventKind, Micros};
    let (options, mut events) = (Options::default(), Vec::<Event>::new());
    let mut reader = LiveReader::new(&options, None, &mut events);
    let [client, server] = ["10.0.0.1:50000", "10.0.0.2:7777"].map(|end| end.parse().unwrap());
    // The server echoes each datagram, and the link drops those of one second.
    for number in (0..360_u16).filter(|number| !(150..180).contains(number)) {
        let payload = [&number.to_le_bytes()[..], &[7; 40]].concat();
        reader.arrive(Micros::from_millis(33 * i64::from(number)));
        reader.take(client, server, Passed::Datagram(&payload));
        reader.take(server, client, Passed::Datagram(&payload));
    }
    reader.finish().unwrap();
    let count = |is: fn(&EventKind) -> bool| events.iter().filter(|event| is(&event.kind)).count();
    assert_eq!(count(|kind| matches!(kind, EventKind::Packet(_))), 660);
    assert_eq!(count(|kind| matches!(kind, EventKind::Gap(_))), 0);
}

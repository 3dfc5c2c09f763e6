//! Which end is which, and very many conversations.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};

use tickscope_import::{Options, ServerAddress};
use tickscope_model::{ConnectionId, Event, EventKind, Role, Sink, limits};

use super::builder::*;
use crate::common::{Imported, read_into};

fn stream(client: &str, server: &str, ttls: [u8; 2]) -> Vec<Timed> {
    let step = |step: u32| {
        let time = u64::from(step) * 20_000;
        [
            (time, udp_with_ttl(server, client, ttls[0], &noise(step))),
            (time + 1, udp_with_ttl(client, server, ttls[1], &[7; 120])),
        ]
    };
    (0..100).flat_map(step).collect()
}

fn judged(frames: Vec<Timed>, options: &Options) -> Vec<(String, Role)> {
    let imported = Imported::with(&capture(frames), options);
    imported.connections().iter().map(|info| (info.name.clone(), info.role)).collect()
}

#[test]
fn the_server_is_found_in_mid_stream_on_any_port() {
    for (client, server) in [(4_000, 50_000), (50_000, 4_000), (27_960, 27_961), (40_001, 40_000)] {
        let [client, server] = [client, server].map(|port| format!("127.0.0.1:{port}"));
        let found = judged(stream(&client, &server, [64; 2]), &Options::default());
        assert_eq!(found, [(format!("{client} -> {server}"), Role::Client)]);
    }
}

#[test]
fn the_capturing_end_shows_in_hop_limits_and_in_a_shared_socket() {
    let role = |frames| judged(frames, &Options::default())[0].1;
    let (client, server) = ("198.51.100.1:5000", "203.0.113.7:6000");
    assert_eq!(role(stream(client, server, [53, 128])), Role::Client);
    assert_eq!(role(stream(client, server, [64, 117])), Role::Server);
    let two = [stream(client, server, [64; 2]), stream("198.51.100.2:5000", server, [64; 2])];
    assert_eq!(role(two.concat()), Role::Server);
}

#[test]
fn one_direction_alone_gets_a_warning_unless_the_server_is_named() {
    let file = capture(play(100, |step| vec![noise(step)], |_| Vec::new()));
    let warns = |options: &Options| {
        let warnings = Imported::with(&file, options).report.warnings;
        warnings.iter().any(|warning| warning.contains("one direction only"))
    };
    assert!(warns(&Options::default()));
    assert!(!warns(&Options::default().with_server(SERVER.parse().ok())));
}

#[test]
fn the_user_overrides_both() {
    for server in [CLIENT, "4000", " :4000 ", "[::ffff:127.0.0.1]:4000"] {
        let server = Some(server.parse().unwrap());
        let options = Options::default().with_server(server).with_captured_at(Role::Server);
        let found = judged(stream(CLIENT, SERVER, [64; 2]), &options);
        assert_eq!(found, [(format!("{SERVER} -> {CLIENT}"), Role::Server)]);
    }
    let options = Options::default().with_server("10.0.0.1:1".parse().ok());
    let imported = Imported::with(&capture(stream(CLIENT, SERVER, [64; 2])), &options);
    assert!(imported.report.warnings[0].contains("--server did nothing"));
    let error = "example.org:1".parse::<ServerAddress>().unwrap_err();
    assert!(error.to_string().starts_with("`example.org:1` is not ADDR:PORT"));
}

#[test]
fn a_halting_start_is_setup() {
    let frames = play(
        400,
        |step| vec![noise(step)],
        |step| vec![vec![0; 9]; usize::from(!(2..100).contains(&step))],
    );
    let imported = Imported::new(&capture(frames));
    let is_setup =
        |event: &&Event| matches!(&event.kind, EventKind::Packet(packet) if packet.setup);
    let until = imported.events.iter().rfind(is_setup).unwrap().time.as_secs_f64();
    assert!((2.0..4.0).contains(&until), "{until}");
    let steady = Imported::new(&capture(stream(CLIENT, SERVER, [64; 2])));
    assert!(steady.packets().all(|packet| !packet.setup));
}

#[test]
fn a_flood_of_conversations_folds_and_leaves_room_for_a_game() {
    #[derive(Default)]
    struct Tally(BTreeMap<ConnectionId, (String, u64)>);
    impl Sink for Tally {
        fn event(&mut self, event: &Event) {
            match (&event.kind, event.connection) {
                (EventKind::Open(info), Some(id)) => {
                    drop(self.0.insert(id, (info.name.clone(), 0)))
                }
                (EventKind::Packet(_), Some(id)) => self.0.get_mut(&id).unwrap().1 += 1,
                _ => {}
            }
        }
    }
    let to: SocketAddr = "10.0.0.1:53".parse().unwrap();
    let lone = |n: u32| {
        let from = SocketAddr::from((Ipv4Addr::from_bits(0x0b00_0000 + n), 40_000));
        (0, ip(from.ip(), to.ip(), 64, None, &udp_segment(from, to, b"?")))
    };
    let frames = (0..150_000).map(lone).chain(stream(CLIENT, SERVER, [64; 2])).collect();
    let mut tally = Tally::default();
    let report = read_into(&capture(frames), &Options::default(), &mut tally).unwrap();
    assert!(tally.0.len() <= limits::OPEN_CONNECTIONS);
    assert!(report.warnings.iter().any(|warning| warning.contains("(other)")));
    assert_eq!(tally.0.values().map(|(_, packets)| packets).sum::<u64>(), 150_200);
    assert_eq!(tally.0.last_key_value().unwrap().1, &(format!("{CLIENT} -> {SERVER}"), 200));
}

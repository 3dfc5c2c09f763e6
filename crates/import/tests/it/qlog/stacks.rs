//! What packets are for, and what the current draft and particular stacks write.

use serde_json::{Value, json};
use tickscope_model::{EventKind, Micros, Outcome, Purpose};

use super::fates;
use crate::common::Imported;

/// A server's log. Each event is its name and data, 10 ms after the one before.
fn log(mut trace: Value, events: &[(&str, Value)]) -> Imported {
    trace["vantage_point"]["type"] = "server".into();
    let mut text = format!("{}\n", json!({"qlog_version": "0.3", "trace": trace}));
    for ((name, data), place) in events.iter().zip(1..) {
        text += &format!(
            "{}\n",
            json!({"time": place * 10, "name": format!("quic:{name}"), "data": data})
        );
    }
    Imported::new(text.as_bytes())
}

fn packet(number: u64, bytes: u32, frames: &[&Value]) -> Value {
    let header = json!({"packet_type": "1RTT", "packet_number": number});
    json!({"header": header, "raw": {"length": bytes}, "frames": frames})
}

fn frame(name: &str) -> Value {
    json!({"frame_type": name})
}

#[test]
fn a_packets_frames_say_what_it_is_for() {
    let stream = |offset: u32| json!({"frame_type": "stream", "stream_id": 4, "offset": offset, "length": 10});
    let (ack, datagram) = (frame("ack"), frame("datagram"));
    let cases: [(u64, &[&Value], _); 11] = [
        (0, &[&ack, &frame("handshake_done")], Some(Purpose::Handshake)),
        (1, &[&ack, &frame("padding")], Some(Purpose::Ack)),
        (2, &[&ack, &frame("ping")], Some(Purpose::Ping)),
        (3, &[&frame("max_data")], Some(Purpose::Message)),
        (5, &[&stream(20)], Some(Purpose::Update)),
        // It was overtaken, whereas the next one left after later data.
        (4, &[&stream(10)], Some(Purpose::Update)),
        (6, &[&stream(0)], Some(Purpose::Resend)),
        (7, &[&ack, &datagram], Some(Purpose::Update)),
        (8, &[&stream(30)], Some(Purpose::Message)),
        (9, &[&stream(30), &datagram], Some(Purpose::Update)),
        (10, &[], None),
    ];
    let events = cases.map(|(number, frames, _)| ("packet_received", packet(number, 60, frames)));
    let imported = log(json!({}), &events);
    let purposes: Vec<_> = imported.packets().map(|packet| packet.purpose).collect();
    assert_eq!(purposes, cases.map(|(.., purpose)| purpose));
    let resent = imported.packets().filter(|packet| packet.resent);
    assert_eq!(Vec::from_iter(resent.map(|packet| packet.sequence.unwrap().value())), [6, 9]);
}

#[test]
fn a_lost_probe_of_the_mtu_is_no_loss_whether_or_not_it_is_marked() {
    let (ping, padding) = (frame("ping"), frame("padding"));
    let mut marked = packet(0, 1452, &[]);
    marked["is_mtu_probe_packet"] = true.into();
    let sent = [
        marked,
        packet(1, 1400, &[&ping, &padding]),
        packet(2, 1200, &[&ping, &padding]),
        packet(3, 1400, &[&frame("datagram")]),
    ];
    let events = ["packet_sent", "packet_lost"].map(|name| sent.clone().map(|data| (name, data)));
    let imported = log(json!({}), events.as_flattened());
    assert_eq!(fates(&imported), [(2, false), (3, false)]);
    let numbered: Vec<_> = imported.packets().map(|packet| packet.sequence.is_some()).collect();
    assert_eq!(numbered, [false, false, true, true]);
}

#[test]
fn the_current_draft_gives_the_wall_clock_and_the_peer() {
    let origin = |reference: Value| {
        let trace = json!({"common_fields": {"reference_time": reference}});
        log(trace, &[("packet_sent", packet(0, 60, &[]))]).events.iter().find_map(|event| {
            match &event.kind {
                EventKind::Recording(recording) => recording.origin,
                _ => None,
            }
        })
    };
    let ten = Micros::from_secs(1_772_704_800);
    let monotonic = json!({"epoch": "unknown", "wall_clock_time": "2026-03-05T10:00:00Z"});
    assert_eq!(origin(monotonic), Some(ten));
    assert_eq!(
        origin(json!({"epoch": "2026-03-05T11:00:00.5+01:00"})),
        Some(ten + Micros(510_000))
    );
    assert_eq!(origin(json!({"epoch": "1970-01-01T00:00:00.000Z"})), None);

    for (started, peer) in [
        (json!({"remote": {"ip_v4": "192.0.2.9", "port_v4": 4433}}), Some("192.0.2.9:4433")),
        (json!({"remote": {"ip_v6": "2001:db8::9", "port_v6": 443}}), Some("[2001:db8::9]:443")),
        (json!({"dst_ip": "192.0.2.9", "dst_port": 4433}), None),
    ] {
        let imported =
            log(json!({}), &[("connection_started", started), ("packet_sent", packet(0, 60, &[]))]);
        assert_eq!(imported.connections()[0].peer.as_deref(), peer);
    }
}

#[test]
fn the_ack_delay_of_quiche_and_neqo_is_scaled_by_the_peers_exponent() {
    let ack = json!({"frame_type": "ack", "ack_delay": 0.5, "acked_ranges": [[0, 0]]});
    for (trace, parameters, micros) in [
        (json!({"title": "my game"}), json!({"owner": "remote", "ack_delay_exponent": 3}), 500),
        (json!({"vantage_point": {"name": "neqo-server"}}), json!({}), 4_000),
        (
            json!({"title": "quiche-server qlog"}),
            json!({"owner": "local", "ack_delay_exponent": 1}),
            4_000,
        ),
        (
            json!({}),
            json!({"initiator": "remote", "tls_cipher": "AES128_GCM", "ack_delay_exponent": 2}),
            2_000,
        ),
    ] {
        let events = [
            ("parameters_set", parameters),
            ("packet_sent", packet(0, 60, &[])),
            ("packet_received", packet(0, 60, &[&ack])),
        ];
        let hold = log(trace, &events).events.iter().find_map(|event| match event.kind {
            EventKind::Fate(fate) if let Outcome::Acked(timing) = fate.outcome => timing?.peer_hold,
            _ => None,
        });
        assert_eq!(hold, Some(Micros(micros)));
    }
}

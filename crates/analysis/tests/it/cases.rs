//! Mistakes that users met in other tools.

use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::link::{LinkTracker, RttKind};
use tickscope_analysis::summary::{ConnectionReport, Summary};
use tickscope_analysis::{Select, Selection};
use tickscope_model::*;

use crate::common::{Script, Trees, ms};

fn one_round_trip(peer_hold: Option<i64>, socket_wait: Option<i64>) -> ConnectionReport {
    let mut client = Script::new(Role::Client);
    client.sent(ms(0), 1u16);
    let timing = AckTiming { peer_hold: peer_hold.map(ms), socket_wait: socket_wait.map(ms) };
    client.fate(ms(75), 1u16, Outcome::Acked(Some(timing)));
    client.summary()
}

#[test]
fn network_rtt_leaves_out_the_time_that_either_end_held_the_packet() {
    let figures = |report: ConnectionReport| {
        (report.rtt_ms.unwrap().p50, report.rtt_kind, report.application_rtt_ms.unwrap().p50)
    };
    assert_eq!(figures(one_round_trip(Some(30), Some(5))), (40.0, Some(RttKind::Network), 75.0));
    assert_eq!(figures(one_round_trip(None, None)), (75.0, Some(RttKind::UpperBound), 75.0));
    assert_eq!(figures(one_round_trip(Some(90), None)), (75.0, Some(RttKind::UpperBound), 75.0));
}

#[test]
fn smoothing_does_not_stick() {
    let mut client = Script::new(Role::Client);
    for n in 0..=100u16 {
        client.sent(ms(20) * n.into(), n);
        client.acked(ms(20) * n.into() + ms(if n == 0 { 8 } else { 1 }), n);
    }
    let smoothed = client.play(LinkTracker::new(&client.info)).latest_rtt().unwrap().smoothed_ms;
    assert_eq!(format!("{smoothed:.2}"), "1.00");
}

#[test]
fn late_acks_and_packets_in_flight_are_not_loss() {
    let mut client = Script::new(Role::Client);
    for n in 0..100u16 {
        let sent = ms(10) * n.into();
        client.sent(sent, n);
        match n {
            10..15 => client.acked(sent + ms(90), n),
            50 | 70 => {}
            _ => client.acked(sent + ms(40), n),
        }
        if matches!(n, 10..15 | 50 | 70) {
            client.fate(sent + ms(60), n, Outcome::Lost);
        }
    }
    (100..103u16).for_each(|n| client.sent(ms(1_100), n));
    let ConnectionReport { up, rtt_ms, .. } = client.summary();
    assert_eq!((up.lost, up.loss_percent), (Some(2), Some(2.0)));
    assert_eq!((up.late_acks, up.unresolved), (Some(5), Some(3)));
    let rtt = rtt_ms.unwrap();
    assert_eq!((rtt.max, format!("{:.2}", rtt.mean).as_str()), (90.0, "42.55"));
}

#[test]
fn no_data_is_absent_and_an_old_ping_says_its_age() {
    let mut client = Script::new(Role::Client);
    let tracker = |script: &Script| script.play(LinkTracker::with_window(&script.info, ms(1_000)));
    let at_first = tracker(&client).recent(Micros::ZERO);
    assert_eq!((at_first.rtt, at_first.loss_share(Direction::Down)), (None, None));
    let report = client.summary();
    assert_eq!((report.rtt_ms, report.down.lost, report.up.loss_percent), (None, None, None));

    for n in 0..=48u16 {
        client.sent(ms(20) * n.into(), n);
        client.received(ms(20) * n.into() + ms(40), n);
        client.acked(ms(20) * n.into() + ms(40), n);
    }
    let at_last = tracker(&client).recent(ms(11_000));
    for direction in Direction::BOTH {
        assert_eq!(at_last.bytes_per_s(direction), Some(0.0));
        assert_eq!(at_last.loss_share(direction), None);
    }
    assert_eq!((at_last.rtt, at_last.rtt_age), (Some(ms(40)), Some(ms(10_000))));
}

#[test]
fn both_ends_agree_on_loss() {
    let (mut client, mut server) = (Script::new(Role::Client), Script::new(Role::Server));
    for n in 0..1_000u16 {
        let (sent, dropped) = (ms(10) * n.into(), n < 100 && n % 5 == 2);
        client.sent(sent, n);
        server.sent(sent, n);
        client.received(sent + ms(4), n);
        server.fate(sent + ms(14), n, Outcome::Acked(None));
        if dropped {
            client.fate(sent + ms(330), n, Outcome::Lost);
        } else {
            server.received(sent + ms(4), n);
            client.acked(sent + ms(14), n);
        }
    }
    for end in [client, server] {
        let loss = |from, to| {
            let range = Selection::default().with_from(ms(from)).with_to(ms(to));
            let report = end.play(Select::new(range, Summary::new())).into_inner().report();
            (report.connections[0].up.loss_percent, report.connections[0].down.loss_percent)
        };
        assert_eq!(loss(0, 1_000), (Some(20.0), Some(0.0)));
        assert_eq!(loss(9_000, 10_000), (Some(0.0), Some(0.0)));
        assert_eq!(loss(0, 10_000), (Some(2.0), Some(0.0)));
    }
}

#[test]
fn every_byte_on_the_wire_is_accounted_for() {
    for (carrier, wire) in [(Carrier::UdpIpv4, 2_460.0), (Carrier::UdpIpv6, 3_660.0)] {
        let info = ConnectionInfo::new(Role::Server, "player");
        let mut server = Script::of(info.with_carrier(carrier));
        let packet = Trees::default().packet(&mut server, Direction::Down, 13, "message Move 24");
        (0..60).for_each(|n| server.packet(Micros::SECOND * n / 60, packet.clone()));
        server.add(Micros::SECOND, EventKind::Close { reason: "done".to_owned() });

        let down = server.summary().down;
        assert_eq!((down.bytes_per_s, down.wire_bytes_per_s), (Some(780.0), Some(wire)));
        let root = server.play(Ledger::new()).report().root;
        assert_eq!(root.find(["down", "Move"]).unwrap().bits_per_s, Some(180.0 * 8.0));
        assert_eq!(root.find(["down", "(unattributed)"]).unwrap().mean_bits, Some(80.0));
    }
}

#[test]
fn a_field_counts_when_it_is_sent_and_not_when_it_is_checked() {
    for role in [Role::Server, Role::Client] {
        let (mut end, mut trees) = (Script::new(role), Trees::default());
        for tick in 0..1_800 {
            let outline = match tick % 180 {
                0 => "entity Door 24 #1\n  overhead changeMask 8\n  field angle 16",
                _ => "entity Door 8 #1\n  overhead changeMask 8",
            };
            let packet = trees.packet(&mut end, Direction::Down, 3, outline);
            end.packet(Micros::SECOND * tick / 60, packet);
        }
        let root = end.play(Ledger::new()).report().root;
        let angle = root.find(["down", "Door", "angle"]).unwrap();
        assert_eq!((angle.count, angle.bits), (10, 160));
    }
}

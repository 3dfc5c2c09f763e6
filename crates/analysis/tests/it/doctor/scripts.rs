//! Recordings written by hand, for what no simulation brings about.

use tickscope_analysis::doctor::Cause::{self, *};
use tickscope_analysis::doctor::{Doctor, Report, Severity, Who, diagnose};
use tickscope_model::*;

use super::problems;
use crate::common::{Script, ms, numbered};

/// Fifty packets a second come in, but for those that are `missing`.
fn stream(role: Role, seconds: u32, missing: impl Fn(u32) -> bool) -> Script {
    let mut script = Script::new(role);
    for number in (0..50 * seconds).filter(|&number| !missing(number)) {
        script.received(ms(20 * i64::from(number)), number as u16);
    }
    script
}

fn report(script: &Script) -> Report {
    script.play(Doctor::new()).report()
}

#[track_caller]
fn has_only(script: &Script, causes: &[Cause]) -> Report {
    let report = report(script);
    assert_eq!(problems(&report), causes.iter().copied().collect(), "{report:#?}");
    report
}

/// A server's report on players whose packets go missing as their functions say.
fn server(players: &[fn(u32) -> bool]) -> Report {
    let mut events = Vec::new();
    for (&missing, id) in players.iter().zip(0..) {
        let own = stream(Role::Server, 20, missing).events.into_iter();
        events.extend(own.map(|event| Event { connection: Some(ConnectionId(id)), ..event }));
    }
    events.sort_by_key(|event| event.time);
    diagnose(&events)
}

#[test]
fn a_gap_in_the_recording_is_no_outage() {
    let mut script = stream(Role::Client, 20, |number| (400..450).contains(&number));
    has_only(&script, &[Outage]);
    script.add(ms(8_990), EventKind::Gap(Gap { since: ms(8_000), records: Some(50) }));
    let findings = has_only(&script, &[]).findings;
    assert_eq!(findings.len(), 1);
    assert_eq!((findings[0].cause, findings[0].severity), (RecorderOverflow, Severity::Note));
}

#[test]
fn a_long_recording_wraps_its_numbers_and_has_each_outage_once() {
    assert_eq!(report(&stream(Role::Client, 1_400, |_| false)).findings, []);
    // One of them lies on the seam between two stretches.
    let starts = [5_000, 14_990, 65_520];
    let script =
        stream(Role::Client, 1_400, |n| starts.iter().any(|&it| (it..it + 30).contains(&n)));
    let findings = has_only(&script, &[Outage]).findings;
    let began: Vec<_> = findings[0].spans.iter().map(|span| span[0].round()).collect();
    assert_eq!((findings.len(), began), (1, vec![100.0, 300.0, 1_310.0]));
}

#[test]
fn the_rate_that_ends_a_choke_counts_the_headers_of_ipv4_or_ipv6() {
    for (peer, size) in [("192.0.2.1:7000", "(128 B ×"), ("[2001:db8::1]:7000", "(148 B ×")] {
        let info = ConnectionInfo::new(Role::Server, "player").udp(peer.parse().unwrap());
        let mut script = Script::of(info);
        for number in 0..400_u16 {
            let mut packet = numbered(Direction::Down, number);
            packet.choke = Some(tickscope_model::Choke::times(1));
            script.packet(ms(50 * i64::from(number)), packet);
        }
        let report = has_only(&script, &[Cause::Choke]);
        assert!(report.findings[0].fix.contains(size), "{report:#?}");
    }
}

#[test]
fn a_short_clip_and_an_idle_link_decide_nothing() {
    let mut idle = Script::new(Role::Client);
    for second in 0..100 {
        idle.packet(ms(1_000 * second + second % 7 * 100), Packet::new(Direction::Down, 12));
    }
    for script in [stream(Role::Client, 2, |number| number % 5 == 2), idle] {
        let report = report(&script);
        assert_eq!((report.findings.len(), report.connections.len()), (0, 0));
        assert_eq!((report.too_short, report.not_checked.len()), (1, Cause::ALL.len()));
    }
}

#[test]
fn what_one_end_cannot_show_is_listed_with_what_it_needs() {
    let report = has_only(&stream(Role::Client, 10, |_| false), &[]);
    let entry = |cause| report.not_checked.iter().find(|it| it.cause == cause).unwrap();
    assert_eq!(entry(Loss).direction, Some(Direction::Up));
    assert!(entry(Loss).needs.contains("other end"));
    assert!(entry(LateInput).needs.contains("the game itself"));
}

#[test]
fn one_players_outage_is_theirs_and_everyones_is_the_servers() {
    let sound: fn(u32) -> bool = |_| false;
    let cut: fn(u32) -> bool = |number| (400..430).contains(&number);
    let one = server(&[sound, cut, sound, sound]);
    assert_eq!(one.findings.len(), 1);
    let finding = &one.findings[0];
    assert_eq!((finding.connection_id, finding.who), (Some(ConnectionId(1)), Who::Player));
    assert_eq!(one.connections.iter().filter(|it| it.healthy).count(), 3);

    let all = server(&[cut; 4]);
    assert_eq!(all.findings.len(), 1);
    assert_eq!((all.findings[0].connection_id, all.findings[0].who), (None, Who::Operator));
    assert!(all.connections.iter().all(|it| !it.healthy));

    let apart = server(&[cut, |n| (100..130).contains(&n), |n| (700..730).contains(&n)]);
    assert_eq!(apart.problems().filter(|it| it.connection_id.is_some()).count(), 3);
}

#[test]
fn a_margin_that_breaks_at_a_power_of_two_is_a_wrap() {
    let margins = |after_the_wrap: i32| {
        let mut script = stream(Role::Server, 20, |_| false);
        for step in 0..1_000u32 {
            let tick = 65_036 + step;
            let margin = if tick < 65_536 { 3 } else { after_the_wrap };
            let input = Input::new(tick, InputStage::Arrived { margin });
            script.add(ms(20 * i64::from(step)), EventKind::Input(input));
        }
        script
    };
    has_only(&margins(3), &[]);
    let finding = has_only(&margins(-65_533), &[ClockDrift]).findings.remove(0);
    assert!(finding.evidence.contains("a counter wraps"), "{finding:?}");
    assert_eq!(finding.effects[0].cause, LateInput);
}

#[test]
fn evenly_spaced_stalls_suggest_wifi_scanning() {
    for (starts, is_periodic) in [([3_000, 9_000, 15_000], true), ([3_000, 7_000, 15_000], false)] {
        let mut script = stream(Role::Client, 20, |_| false);
        for event in &mut script.events {
            let stall =
                starts.iter().find(|&&start| (ms(start)..ms(start + 250)).contains(&event.time));
            event.time = stall.map_or(event.time, |&start| ms(start + 250));
        }
        let evidence = has_only(&script, &[NetworkStall]).findings.remove(0).evidence;
        assert_eq!(evidence.contains("Wi-Fi scanning"), is_periodic, "{evidence}");
        assert!(evidence.contains(" times, for ") && evidence.contains(" ms each"), "{evidence}");
    }
}

#[test]
fn an_ack_that_leaves_just_before_its_data_is_no_choke() {
    let (mut script, mut random) =
        (stream(Role::Client, 10, |_| false), fastrand::Rng::with_seed(1));
    let mut now = Micros::ZERO;
    for number in 0..1_000u16 {
        let is_ack = random.u8(..7) == 0;
        let packet = Packet::new(Direction::Up, if is_ack { 33 } else { random.u32(40..44) });
        script.packet(now, packet.with_sequence(Some(number.into())));
        now += Micros(if is_ack { 100 } else { random.i64(6_000..17_000) });
    }
    has_only(&script, &[]);
}

#[test]
fn resends_that_far_exceed_loss_are_a_storm() {
    for (duplicates, causes) in [(0, &[][..]), (3, &[HeadOfLine][..])] {
        let mut script = stream(Role::Client, 10, |_| false);
        for step in 0..100 {
            let delivery = Delivery::new(0, Micros::ZERO).with_duplicates(duplicates);
            script.add(ms(100 * step), EventKind::Delivery(delivery));
        }
        has_only(&script, causes);
    }
}

#[test]
fn a_stack_that_shows_no_packets_is_judged_by_its_own_figures() {
    let reported = |rtt: f64, lost: f64| {
        let mut script = Script::new(Role::Client);
        for step in 0..200 {
            let lost = if step % 2 == 0 { lost } else { 0.0 };
            let figures =
                [(Figure::Rtt, rtt), (Figure::PacketsSent, 6.0), (Figure::PacketsLost, lost)];
            for (figure, value) in figures {
                script.add(ms(100 * step), EventKind::Sample(Sample { figure, value }));
            }
        }
        script
    };
    has_only(&reported(60.0, 0.0), &[]);
    has_only(&reported(60.0, 1.0), &[Loss]);
    has_only(&reported(220.0, 0.0), &[Distance]);
}

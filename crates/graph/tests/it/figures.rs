//! The rows of text.

use tickscope_analysis::summary::Summary;
use tickscope_analysis::{Select, Selection};
use tickscope_graph::{NetGraph, Part, Screen};
use tickscope_model::*;

use crate::common::*;
use crate::traffic::{Busy, TICK};

fn rows(link: &Link) -> Vec<String> {
    let texts = link.draw("").texts.into_iter().filter(|text| text.y > SEPARATOR);
    texts.map(|text| text.line.as_str().to_owned()).collect()
}

#[test]
fn what_the_source_lacks_is_a_dash() {
    assert_eq!(
        rows(&Link::client()).join("|"),
        "fps:   -   ping: - ms|-/s|in :   -   - k/s|lerp:     - ms|-/s|out:   -   - k/s|-/s|\
         loss:  -    choke:  -|-/s|sv  :     -   var:    - msec"
    );
}

#[test]
fn the_rows_have_the_engines_formats() {
    let mut link = Link::client();
    link.set("cl_updaterate", 20).set("cl_cmdrate", 30).set("lerp", 0.1).sample(Figure::Rtt, 45.0);
    link.sample(Figure::ServerFrameTime, 15.0).sample(Figure::ServerFrameDeviation, 0.25);
    for number in 0..40 {
        if number == 30 {
            link.lose(1);
        } else {
            link.update(512, |packet| packet.choke = Some(Choke::times((number == 25).into())));
        }
        link.emit(EventKind::Packet(Packet::new(Direction::Up, 64)));
    }
    link.frame(10, 0.5, true);
    assert_eq!(
        rows(&link).join("|"),
        "fps: 100   ping: 45 ms|20/s|in : 512   9.50 k/s|lerp: 100.0 ms|19.0/s|out:  64   1.25 k/s|\
         20.0/s|loss:  5    choke:  5|30/s|sv  :  66.7   var: 0.25 msec"
    );
}

#[test]
fn the_figures_equal_the_summary_of_the_same_second() {
    let mut events = Vec::new();
    let mut busy = Busy::open(ID, &mut events);
    busy.run(Micros::SECOND, &mut events);
    let mut seconds_with_loss = 0;
    for _ in 0..50 {
        busy.run(TICK * 17, &mut events);
        let now = events.last().unwrap().time;
        let (from, to) = (Some(now - Micros::SECOND + Micros(1)), Some(now + Micros(1)));
        let mut sinks = (
            NetGraph::default(),
            Select::new(Selection::default().with_from(from).with_to(to), Summary::new()),
        );
        events.iter().for_each(|event| sinks.event(event));
        let (readout, report) = (sinks.0.readout(None).unwrap(), sinks.1.into_inner().report());
        let summary = &report.connections[0];

        let close =
            |ours: Option<f64>, theirs: Option<f64>| (ours.unwrap() - theirs.unwrap()).abs() < 0.01;
        for (ours, theirs) in [(readout.down, &summary.down), (readout.up, &summary.up)] {
            assert!(close(ours.packets_per_s, theirs.packets.map(|it| it as f64)));
            assert!(close(ours.bytes_per_s, theirs.bytes.map(|it| it as f64)));
            assert!(
                close(ours.loss_share.map(|it| it * 100.0), theirs.loss_percent),
                "{ours:?} {theirs:?}"
            );
        }
        assert!(close(readout.choke_share.map(|it| it * 100.0), summary.down.choke_percent));
        assert!(close(readout.ping_ms, summary.rtt_ms.map(|rtt| rtt.mean)));
        seconds_with_loss += usize::from(readout.down.loss_share > Some(0.0));
    }
    assert!(seconds_with_loss > 25);
}

#[test]
fn a_dead_link_shows_no_rate_no_loss_and_no_ping() {
    let mut link = Link::busy();
    assert!(link.graph.readout(None).unwrap().ping_ms.is_some());
    link.graph.advance_to(link.now + Micros::from_secs(10));
    let readout = link.graph.readout(None).unwrap();
    assert_eq!((readout.down.bytes_per_s, readout.down.loss_share), (Some(0.0), None));
    assert_eq!((readout.ping_ms, readout.fps), (None, None));
}

#[test]
fn a_server_times_its_own_last_50_frames() {
    let mut link = Link::with(ConnectionInfo::new(Role::Server, "player"));
    for millis in [500].into_iter().chain([10, 20].repeat(30)) {
        let tick = EventKind::ServerTick(ServerTick::new(0));
        let now = link.wait(millis).now;
        link.graph.event(&Event::global(now, tick));
    }
    assert_eq!(link.draw("").lines(Part::Server), ["sv  :  50.0   var: 5.00 msec"]);
}

#[test]
fn a_setting_for_all_reaches_a_connection_that_opens_later() {
    let mut graph = NetGraph::default();
    graph.event(&Event::global(
        Micros::ZERO,
        EventKind::Setting { name: "cl_cmdrate".into(), value: "30".into() },
    ));
    graph.event(&Event::new(
        Micros::ZERO,
        ID,
        EventKind::Open(ConnectionInfo::new(Role::Server, "")),
    ));
    assert_eq!(graph.readout(None).unwrap().command_rate, Some(30.0));
}

#[test]
fn large_figures_lose_their_padding_and_no_digit() {
    let mut link = Link::client();
    let list = link.set("lerp", 0.1).updates(40, 65_536).draw_on(Screen::new(640, 480), "");
    assert_eq!(list.lines(Part::Traffic)[0], "in :65536 1280.00 k/s");
    assert_eq!(
        (&*list.lines(Part::Lerp)[0], &*list.lines(Part::PacketRate)[1]),
        ("lerp: 100.0 ms", "20.0/s")
    );
}

#[test]
fn a_round_trip_that_was_reported_once_goes_stale_except_in_a_demo() {
    let live = ConnectionInfo::new(Role::Client, "player");
    let demo = live.clone().with_only_direction(Direction::Down);
    for (info, ping) in [(live, None), (demo, Some(40.0))] {
        let mut link = Link::with(info);
        let list = link.sample(Figure::Rtt, 40.0).updates(220, 100).draw("");
        assert_eq!(link.graph.readout(None).unwrap().ping_ms, ping);
        assert_eq!(list.ages(Part::Latency).contains(&0), ping.is_some());
    }
}

#[test]
fn packets_of_unknown_size_have_no_byte_rate() {
    let down = Link::client().updates(30, 0).graph.readout(None).unwrap().down;
    assert_eq!((down.last_bytes, down.bytes_per_s, down.packets_per_s), (None, None, Some(20.0)));
}

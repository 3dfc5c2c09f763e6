//! A range that is sought gives what it does when the whole capture is read.

use std::fs;

use tempfile::NamedTempFile;
use tickscope_analysis::doctor::Doctor;
use tickscope_analysis::ledger::{Ledger, Node};
use tickscope_analysis::summary::Summary;
use tickscope_capture::Writer;
use tickscope_capture::random_access::Contents;
use tickscope_model::*;
use tickscope_source::{Selection, Source};

const SECONDS: i64 = 300;
const MAP: u64 = 1;

/// Each is a player's name, and the seconds at which they come and go. Alice comes twice.
const VISITS: [(&str, i64, i64); 4] =
    [("alice", 0, 70), ("bob", 0, SECONDS), ("carol", 100, 140), ("alice", 150, SECONDS)];

/// A server's five packets a second to each player. Bob is sent one message, `Map`, for 200 s. The
/// others are sent short ones, whose trees come up to 3 s early or late. Fates come up to 4 s late,
/// a setting changes, and 20 s are missing.
fn server(seed: u64) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(seed);
    let span = |label| vec![Span { label: LabelId(label), bits: 80, ..Span::default() }];
    let tree = |id, label| EventKind::Message(Message::new(id, 80).with_spans(span(label)));
    let labels = ["chat", "Map", "Line"].into_iter().zip(0..).map(|(name, id)| {
        let kind = if id == 0 { LabelKind::Channel } else { LabelKind::Message };
        EventKind::Label(LabelId(id), LabelInfo::new(name, kind))
    });
    let mut events: Vec<_> =
        labels.chain([tree(MAP, 1)]).map(|kind| Event::global(Micros::ZERO, kind)).collect();
    let mut message_ids = MAP + 1..;
    for ((name, comes, goes), id) in VISITS.into_iter().zip(0..) {
        let mut add = |millis: i64, kind| {
            let time = Micros::from_millis(millis.clamp(comes * 1_000, goes * 1_000));
            events.push(Event::new(time, ConnectionId(id), kind));
        };
        add(0, EventKind::Open(ConnectionInfo::new(Role::Server, name)));
        for (millis, value) in [(0, "30000"), (120_000, "20000")] {
            add(millis, EventKind::Setting { name: "rate".into(), value: value.into() });
        }
        for (millis, number) in (comes * 1_000 + 50..goes * 1_000).step_by(200).zip(0u32..) {
            let is_map = name == "bob" && millis < 200_000;
            let message = if is_map { MAP } else { message_ids.next().unwrap() };
            if !is_map {
                add(millis + random.i64(-3_000..3_000), tree(message, 2));
            }
            let part = MessagePart { span: 0, message, offset_bits: 0, resent: false };
            let packet = Packet::new(Direction::Down, random.u32(10..200))
                .with_sequence(Some(number.into()))
                .with_spans(span(0))
                .with_parts(vec![part]);
            add(millis, EventKind::Packet(packet));
            let outcome = if random.u8(..10) == 0 { Outcome::Lost } else { Outcome::Acked(None) };
            add(
                millis + random.i64(1..4_000),
                EventKind::Fate(Fate { sequence: number.into(), outcome }),
            );
        }
        add(i64::MAX, EventKind::Close { reason: "left".into() });
    }
    let missing = Micros::from_secs(240)..Micros::from_secs(260);
    events.retain(|event| !missing.contains(&event.time));
    events.push(Event::global(
        missing.end,
        EventKind::Gap(Gap { since: missing.start, records: None }),
    ));
    events.sort_by_key(|event| event.time);
    events
}

fn saved(events: &[Event]) -> NamedTempFile {
    let mut writer = Writer::new(NamedTempFile::new().unwrap()).unwrap();
    events.iter().for_each(|event| writer.event(event));
    writer.finish().unwrap()
}

fn range(from_s: f64, to_s: f64) -> Selection {
    Selection::default()
        .with_from(Micros::from_secs_f64(from_s))
        .with_to(Micros::from_secs_f64(to_s))
}

/// All that a user would be told of a selection.
fn figures(file: &NamedTempFile, selection: &Selection, seeks: bool) -> String {
    let source = Source::new(file).with_selection(selection.clone());
    let read = |sink: &mut dyn Sink| match seeks {
        true => source.read(sink),
        false => source.clone().without_seeking().read(sink),
    };
    // These two want no spans, so other blocks are read for them than for the ledger.
    let (mut link, mut ledger) = ((Summary::new(), Doctor::new()), Ledger::new());
    let reports = [read(&mut link), read(&mut ledger)];
    let mut summary = link.0.report();
    summary.connections.retain(|connection| connection.duration_s.is_some());
    let (doctor, ledger) = (link.1.report(), ledger.report());
    format!("{reports:#?}\n{summary:#?}\n{doctor:#?}\n{ledger:#?}")
}

#[test]
fn any_range_has_the_figures_that_reading_the_whole_gives_it() {
    let (file, mut random) = (saved(&server(1)), fastrand::Rng::with_seed(2));
    let chosen = [(60.0, 80.0), (75.0, 160.0), (100.0, 101.0), (230.0, 245.0), (400.0, 500.0)];
    let seeded = std::iter::repeat_with(|| {
        let from = random.f64() * SECONDS as f64;
        (from, from + random.f64().powi(2) * 90.0)
    });
    for (from, to) in chosen.into_iter().chain(seeded.take(12)) {
        for name in [None, Some("alice"), Some("bob"), Some("nobody")] {
            let selection = range(from, to).with_connection(name.map(str::to_owned));
            let [sought, whole] = [true, false].map(|seeks| figures(&file, &selection, seeks));
            let difference = sought.lines().zip(whole.lines()).find(|(one, other)| one != other);
            assert_eq!(difference, None, "{selection:?}");
        }
    }
}

fn bits_of(name: &str, node: &Node) -> i64 {
    let below = || node.children.iter().map(|child| bits_of(name, child)).sum();
    if node.name == name { node.bits } else { below() }
}

#[test]
fn a_message_of_minutes_ago_is_found_for_as_long_as_it_is_carried() {
    let (file, mut ledger) = (saved(&server(1)), Ledger::new());
    let selection = range(190.0, 195.0).with_connection("bob".to_owned());
    Source::new(&file).with_selection(selection).read(&mut ledger).unwrap();
    assert_eq!(bits_of("Map", &ledger.report().root), 25 * 80);
}

#[test]
fn blocks_far_from_the_range_are_not_read() {
    let (file, selection) = (saved(&server(1)), range(215.0, 218.0));
    let intact = figures(&file, &selection, true);
    let (mut bytes, mut contents) = (fs::read(&file).unwrap(), Contents::default());
    contents.update(file.reopen().unwrap()).unwrap();
    let near = Micros::from_secs(208)..Micros::from_secs(232);
    for block in contents.blocks().iter().filter(|block| !near.contains(&block.first)) {
        bytes[block.place.end as usize - 6] ^= 1;
    }
    fs::write(&file, bytes).unwrap();
    assert!(figures(&file, &selection, true) == intact);
    assert!(figures(&file, &selection, false).contains("damaged block"));
}

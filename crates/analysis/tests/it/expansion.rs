//! A small file whose packets refer to one large message over and over.

use tickscope_analysis::dump::{Filter, Formatter};
use tickscope_analysis::flat::Flattener;
use tickscope_analysis::ledger::{Ledger, Stretch};
use tickscope_model::*;

const PARTS: u32 = 100;

fn recording(spans: Vec<Span>) -> Vec<Event> {
    let part = |span| MessagePart { span, message: 1, offset_bits: 0, resent: false };
    let packet = Packet::new(Direction::Down, PARTS)
        .with_spans(vec![Span { bits: 8, ..Span::default() }; PARTS as usize])
        .with_parts((0..PARTS).map(part).collect());
    let kinds = [
        EventKind::Label(LabelId::default(), LabelInfo::new("part", LabelKind::Field)),
        EventKind::Open(ConnectionInfo::new(Role::Server, "alice")),
        EventKind::Message(Message::new(1, 8).with_spans(spans)),
        EventKind::Packet(packet),
    ];
    kinds.into_iter().map(|kind| Event::new(Micros::ZERO, ConnectionId(0), kind)).collect()
}

#[test]
fn flat_packets_stop_copying_a_long_text_and_keep_every_bit() {
    let value = Some(Value::Text("x".repeat(8 << 20).into()));
    let (mut flattener, mut seen) = (Flattener::default(), Vec::new());
    for event in recording(vec![Span { bits: 8, value, ..Span::default() }]) {
        flattener.event(&event, &mut |flat| {
            let copies = flat.entries.iter().filter(|it| it.value.is_some()).count();
            seen.push((copies, flat.entries.iter().map(|it| it.own_bits).sum::<i64>()));
        });
    }
    assert_eq!(seen, [(8, 800)]);
}

#[test]
fn a_dump_stops_expanding_and_says_so() {
    let mut formatter = Formatter::new(Filter::default());
    let events = recording(vec![Span::default(); 1 << 16]);
    events.iter().for_each(|event| formatter.format(event, |_| false, |_, _| {}));
    let EventKind::Packet(packet) = &events[3].kind else { unreachable!() };
    let rows = formatter.outline(Micros::ZERO, packet);
    assert_eq!(rows.iter().filter(|row| row.bits == 0).count(), 16 << 16);
    assert_eq!(rows.iter().filter(|row| row.remark == Some("past the limit of spans")).count(), 84);
}

/// The same packet 1,000 times: 100,000 parts, each of all 65,536 spans of the message.
fn repeated() -> Vec<Event> {
    let mut events = recording(vec![Span::default(); 1 << 16]);
    let packet = events[3].clone();
    events.resize(1_003, packet);
    events
}

#[test]
fn the_ledger_expands_a_large_message_64_times_and_keeps_every_bit() {
    let (mut ledger, mut joined, mut stretch) = (Ledger::new(), Ledger::new(), Stretch::default());
    repeated().iter().for_each(|event| (&mut ledger, &mut stretch).event(event));
    joined.append(stretch);
    let report = ledger.report();
    let figures = |name| report.root.find(["down", name]).map(|node| (node.count, node.bits));
    assert_eq!(figures("part"), Some((64 << 16, 0)));
    assert_eq!(figures("(past the limit of spans)"), Some((100_000 - 64, 8 * (100_000 - 64))));
    assert_eq!((report.root.bits, &joined.report()), (800_000, &report));
}

#[test]
fn so_do_flat_packets() {
    let (mut flattener, mut spans, mut bits) = (Flattener::default(), 0, 0);
    for event in repeated() {
        flattener.event(&event, &mut |flat| {
            spans += flat.entries.iter().filter(|it| it.bits == 0).count();
            bits += flat.entries.iter().map(|it| it.own_bits).sum::<i64>();
            assert!(flat.entries.iter().filter(|it| it.bits == 8).count() >= 84);
        });
    }
    assert_eq!((spans, bits), (64 << 16, 800_000));
}

#[test]
fn a_message_of_thousands_of_fields_is_expanded_however_often_it_is_sent() {
    let mut events = recording(vec![Span::default(); 4_096]);
    events.resize(3 + 12, events[3].clone());
    let mut ledger = Ledger::new();
    events.iter().for_each(|event| ledger.event(event));
    assert_eq!(ledger.report().root.find(["down", "part"]).unwrap().count, 12 * 100 * 4_096);
}

/// If each message had all of the packet's parts looked up again, this would take 5 billion steps.
#[test]
fn a_packet_waits_for_a_hundred_thousand_messages_that_come_one_by_one() {
    const COUNT: u32 = 100_000;
    let part =
        |span: u32| MessagePart { span, message: span.into(), offset_bits: 0, resent: false };
    let packet = Packet::new(Direction::Down, COUNT)
        .with_spans(vec![Span { bits: 8, ..Span::default() }; COUNT as usize])
        .with_parts((0..COUNT).map(part).collect());
    let spans = vec![Span { bits: 3, ..Span::default() }];
    let message = |id: u32| Message::new(id.into(), 8).with_spans(spans.clone());
    let kinds = [EventKind::Packet(packet)].into_iter();
    let (mut flattener, mut seen) = (Flattener::default(), Vec::new());
    for kind in kinds.chain((0..COUNT).map(message).map(EventKind::Message)) {
        flattener.event(&Event::new(Micros::ZERO, ConnectionId(0), kind), &mut |flat| {
            seen.push(flat.entries.iter().filter(|it| it.bits == 3).count());
        });
    }
    assert_eq!(seen, [COUNT as usize]);
}

#[test]
fn a_dumps_record_ends_at_its_limit_and_says_so() {
    let value = Some(Value::Text("x".repeat(40 << 20).into()));
    let (mut formatter, mut records) = (Formatter::new(Filter::default()), Vec::new());
    for event in recording(vec![Span { bits: 8, value, ..Span::default() }]) {
        formatter.format(
            &event,
            |_| true,
            |_, record| {
                records.push((record.len() >> 20, record.lines().last().unwrap().to_owned()));
            },
        );
    }
    assert_eq!(records, [(64, "\t(past the limit of 64 MiB in a record)".to_owned())]);
}

/// Spelt out as a report's rows are, these 25,000 paths would take 440 MB.
#[test]
fn long_paths_share_a_row_past_the_limit_and_keep_every_bit() {
    let (mut ledger, mut labels) = (Ledger::new(), Labels::default());
    let mut span = |number: usize, depth: u8, bits| {
        let label = LabelInfo::new(&format!("{number:256}"), LabelKind::Field);
        Span { label: labels.intern(label, &mut ledger).unwrap(), depth, bits, ..Span::default() }
    };
    let mut spans: Vec<_> = (0..63).map(|depth| span(0, depth, 25_000)).collect();
    spans.extend((0..25_000).map(|number| span(number, 63, 1)));
    let packet = Packet::new(Direction::Down, 25_000 / 8).with_spans(spans);
    ledger.event(&Event::new(Micros::ZERO, ConnectionId(0), EventKind::Packet(packet)));
    let report = ledger.report();
    let rows = &(0..64).fold(&report.root, |node, _| &node.children[0]).children;
    assert!(rows[0].name == "(other)" && (3_000..4_000).contains(&rows.len()), "{}", rows.len());
    assert_eq!(rows.iter().map(|row| row.bits).sum::<i64>(), 25_000);
}

//! A small file whose packet refers to one large message over and over.

use tickscope_analysis::dump::{Filter, Formatter};
use tickscope_analysis::flat::Flattener;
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

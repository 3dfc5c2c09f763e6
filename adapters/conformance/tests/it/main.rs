//! Each rule catches the mistake that it is there for.

use tickscope::model::*;
use tickscope_conformance::{Count, check};

const DOWN: Count = Count::new(1, 10);

fn on_connection(kind: EventKind) -> Event {
    Event::new(Micros::SECOND, ConnectionId(0), kind)
}

fn fate(sequence: u8, outcome: Outcome) -> Event {
    on_connection(EventKind::Fate(Fate { sequence: sequence.into(), outcome }))
}

/// A message, the packet that carries it, its loss, and its late ack.
fn sound() -> Vec<Event> {
    let spans = vec![Span { bits: 80, ..Span::default() }];
    let packet = Packet::new(Direction::Down, 10)
        .with_sequence(Some(5u8.into()))
        .with_spans(spans.clone())
        .with_parts(vec![MessagePart { span: 0, message: 1, offset_bits: 0, resent: false }]);
    let label = LabelInfo::new("Chat", LabelKind::Message);
    vec![
        Event::global(Micros::ZERO, EventKind::Label(LabelId(0), label)),
        on_connection(EventKind::Open(ConnectionInfo::new(Role::Server, "alice"))),
        Event::global(Micros::SECOND, EventKind::Message(Message::new(1, 80).with_spans(spans))),
        on_connection(EventKind::Packet(packet)),
        fate(5, Outcome::Lost),
        fate(5, Outcome::Acked(None)),
    ]
}

fn packet(events: &mut [Event]) -> &mut Packet {
    let EventKind::Packet(packet) = &mut events[3].kind else { panic!("the packet has moved") };
    packet
}

#[test]
fn a_sound_recording_passes() {
    check(&sound(), DOWN, Count::default()).unwrap();
}

#[test]
fn each_mistake_is_named() {
    fn sample(figure: Figure, value: f64) -> Event {
        on_connection(EventKind::Sample(Sample { figure, value }))
    }
    type Mistake = fn(&mut Vec<Event>);
    let mistakes: [(&str, Mistake); 14] = [
        ("11 bytes recorded, 10 counted", |events| packet(events).bytes = 11),
        ("2 packets recorded", |events| events.push(events[3].clone())),
        ("no packet", |events| events.truncate(3)),
        ("before it is defined", |events| drop(events.remove(0))),
        ("never opened", |events| drop(events.remove(1))),
        ("`Chat` overflows", |events| packet(events).spans[0].bits = 81),
        ("past the end", |events| packet(events).parts[0].offset_bits = 8),
        ("categories", |events| packet(events).categories = vec![(Category::VOICE, 81)]),
        ("never sent", |events| events.push(fate(6, Outcome::Lost))),
        ("second fate", |events| events.push(fate(5, Outcome::Acked(None)))),
        ("earlier than", |events| events.push(Event { time: Micros::ZERO, ..events[3].clone() })),
        ("closed", |events| {
            events.insert(4, on_connection(EventKind::Close { reason: "".into() }))
        }),
        ("rtt_ms cannot be 0", |events| events.push(sample(Figure::Rtt, 0.0))),
        ("loss_up cannot be 10", |events| events.push(sample(Figure::LossUp, 10.0))),
    ];
    for (words, mistake) in mistakes {
        let mut events = sound();
        mistake(&mut events);
        let faults = check(&events, DOWN, Count::default()).expect_err(words);
        assert!(faults.lines().any(|line| line.contains(words)), "{words}: {faults}");
        assert!(faults.to_string().contains(words), "{words}: {faults}");
    }
}

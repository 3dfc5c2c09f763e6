use tickscope_capture::Writer;
use tickscope_model::*;

use crate::random::recording;
use crate::{pieces, read, spelt_out, write};

#[test]
fn every_kind_of_event_comes_back_as_it_was() {
    for seed in 0..100 {
        let events = recording(seed, 200);
        let (back, report) = read(&write(&events));
        assert_eq!(spelt_out(&back), spelt_out(&events), "seed {seed}");
        assert_eq!(report, ReadReport::default());
    }
}

#[test]
fn each_block_reads_alone_with_its_definitions() {
    let open = EventKind::Open(ConnectionInfo::new(Role::Server, "alice"));
    let rate = |value: &str| EventKind::Setting { name: "rate".into(), value: value.into() };
    let packet = || {
        let spans = vec![Span { label: LabelId(9), bits: 8, ..Span::default() }];
        EventKind::Packet(Packet::new(Direction::Down, 1).with_spans(spans))
    };
    let at = |secs, kind| Event::new(Micros::from_secs(secs), ConnectionId(4), kind);
    let label = at(0, EventKind::Label(LabelId(9), LabelInfo::new("health", LabelKind::Field)));
    let events =
        [label, at(0, open), at(0, rate("1")), at(0, packet()), at(1, rate("2")), at(2, packet())];

    let file = write(&events);
    let (alone, _) = read(&file[pieces(&file)[3].clone()]);
    assert_eq!(spelt_out(&alone), spelt_out(&[0, 1, 4, 5].map(|index| events[index].clone())));
}

#[test]
fn the_zstd_library_checks_a_whole_capture() {
    let mut file = write(&recording(1, 50));
    assert!(zstd::decode_all(&file[..]).is_ok());
    let inside_first_block = pieces(&file)[1].end - 20;
    file[inside_first_block] ^= 1;
    assert!(zstd::decode_all(&file[..]).is_err());
}

#[test]
fn captures_joined_end_to_end_keep_their_connections_apart() {
    let open = EventKind::Open(ConnectionInfo::new(Role::Client, "server"));
    let file = write(&[Event::new(Micros::ZERO, ConnectionId(0), open)]);
    let (events, report) = read(&file.repeat(2));
    let ids: Vec<_> = events.iter().map(|event| event.connection).collect();
    assert_eq!(ids, [Some(ConnectionId(0)), Some(ConnectionId(1))]);
    assert_eq!(report, ReadReport::default());
}

#[test]
fn a_sink_that_wants_no_spans_gets_the_same_packets_without_them() {
    struct Bare(Vec<Event>);
    impl Sink for Bare {
        fn event(&mut self, event: &Event) {
            self.0.event(event);
        }
        fn wants_spans(&self) -> bool {
            false
        }
    }
    let mut events = recording(5, 300);
    let mut bare = Bare(Vec::new());
    tickscope_capture::read(&mut &write(&events)[..], &mut bare).unwrap();

    events.retain(|event| !matches!(event.kind, EventKind::Message(_)));
    for event in &mut events {
        if let EventKind::Packet(packet) = &mut event.kind {
            (packet.spans, packet.parts) = Default::default();
        }
    }
    assert_eq!(spelt_out(&bare.0), spelt_out(&events));
}

#[test]
fn the_writer_refuses_what_no_reader_could_read() {
    let span = |depth| Span { depth, ..Span::default() };
    let down = Packet::new(Direction::Down, 1);
    for (packet, cause) in [
        (Packet::new(Direction::Down, limits::PACKET_BYTES + 1), "16 MiB"),
        (down.clone().with_spans((0..=64).map(span).collect()), "64 levels"),
        (down.clone().with_spans(vec![span(0), span(2)]), "more than one level"),
        (down.with_spans(vec![Span { label: LabelId(1), ..span(0) }]), "not defined"),
    ] {
        let mut writer = Writer::new(Vec::new()).unwrap();
        let label = LabelInfo::new("group", LabelKind::Group);
        writer.event(&Event::global(Micros::ZERO, EventKind::Label(LabelId(0), label)));
        writer.event(&Event::global(Micros::ZERO, EventKind::Packet(packet)));
        let error = writer.finish().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

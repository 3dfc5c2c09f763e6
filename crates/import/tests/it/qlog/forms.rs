//! The same connection in each way that it has been written.

use tickscope_import::Format;
use tickscope_model::{Direction, EventKind, Figure, Micros, Outcome, Role};

use super::{EVENTS, HEADER, as_json, as_sequence, fates, sequence_of};
use crate::common::Imported;

const DRAFT_00: &str = r#"{"traces":[{"events":[
 ["0","TRANSPORT","PACKET_SENT","DEFAULT",{"packet_type":"1RTT","header":{"packet_number":"7","packet_size":"530"},"frames":[{"frame_type":"STREAM","id":"4","length":"500"}]}],
 [10500,"TRANSPORT","PACKET_SENT","DEFAULT",{"header":{"packet_number":8,"packet_size":90},"frames":[{"frame_type":"DATAGRAM","length":60},{"frame_type":"PING"}]}],
 [39500,"TRANSPORT","PACKET_RECEIVED","DEFAULT",{"packet_type":"1RTT","header":{"packet_number":3,"packet_size":32},"frames":[{"frame_type":"ACK","ack_delay":"312","acked_ranges":[["8","8"]]}]}],
 [1000,"RECOVERY","PACKET_LOST","DEFAULT",{"packet_type":"1RTT","packet_number":7}],[],],
 "event_fields":["delta_time","CATEGORY","EVENT_TYPE","TRIGGER","DATA"],"configuration":{"time_units":"us"},
 "vantage_point":{"type":"NETWORK","flow":"SERVER"}}],"qlog_version":"draft-00"}"#;

#[test]
fn every_form_gives_the_same_connection() {
    let sequence = as_sequence(&EVENTS);
    let newest = sequence
        .replace(
            r#""qlog_version":"0.3","qlog_format":"JSON-SEQ""#,
            r#""file_schema":"urn:ietf:params:qlog:file:sequential""#,
        )
        .replace("transport:", "quic:")
        .replace("recovery:", "quic:");
    let forms = [
        as_json(&EVENTS),
        format!("\u{feff} {}", as_json(&EVENTS).replace('\n', "\r\n")),
        sequence.replace('\u{1e}', ""),
        sequence.replace(",\"", ",\n  \""),
        sequence.replace("\"time\":1", "\"time\":17000000001"),
        sequence.replace("0}", "0.0}").replace(":7}", ":7.0}"),
        sequence,
        newest,
        DRAFT_00.to_owned(),
    ];
    for form in forms {
        let imported = Imported::new(form.as_bytes());
        assert_eq!(imported.report, Default::default(), "{form}");
        assert_eq!(imported.connections()[0].role, Role::Server);
        let packets = imported.events.iter().filter_map(|event| match &event.kind {
            EventKind::Packet(packet) => Some((event.time.0, packet.direction, packet.bytes)),
            _ => None,
        });
        let (down, up) = (Direction::Down, Direction::Up);
        assert_eq!(
            packets.collect::<Vec<_>>(),
            [(0, down, 530), (10_500, down, 90), (50_000, up, 32)]
        );
        assert_eq!(fates(&imported), [(8, true), (7, false)]);
        let ledger = imported.ledger();
        let bytes = ["stream", "datagram", "ping", "ack", "headers and encryption"]
            .map(|name| ledger[name].0 / 8);
        assert_eq!(bytes, [500, 60, 1, 5, 30 + 29 + 27]);
    }
}

#[test]
fn the_peers_hold_is_taken_only_where_its_unit_is_certain() {
    let hold = |file: &str| {
        Imported::new(file.as_bytes()).events.iter().find_map(|event| match event.kind {
            EventKind::Fate(fate) if let Outcome::Acked(timing) = fate.outcome => timing?.peer_hold,
            _ => None,
        })
    };
    assert_eq!(hold(&as_sequence(&EVENTS)), Some(Micros(2500)));
    assert_eq!(hold(DRAFT_00), None);
}

#[test]
fn logs_joined_end_to_end_are_two_connections() {
    let imported = Imported::new(as_sequence(&EVENTS).repeat(2).as_bytes());
    assert_eq!((imported.connections().len(), imported.packets().count()), (2, 6));
}

#[test]
fn a_trace_longer_than_the_lookahead_infers_its_role_and_owns_up_if_wrongly() {
    let packet =
        r#"{"time":1,"name":"transport:packet_sent","data":{"raw":{"length":9},"note":"NOTE"}}"#;
    let packet = packet.replace("NOTE", &"x".repeat(1 << 20));
    let file = as_json(&[packet.as_str(); 9]);
    assert!(Imported::new(file.as_bytes()).report.warnings[0].contains("vantage_point"));
    let imported = Imported::new(file.replace("server", "client").as_bytes());
    assert_eq!((imported.packets().count(), imported.report), (9, Default::default()));
}

#[test]
fn quinns_client_is_one_connection_with_round_trips_in_milliseconds() {
    let event = |time: u32, group: &str, name: &str, data: &str| {
        format!(r#"{{"time":{time},"name":"{name}","data":{data},"group_id":"{group}"}}"#)
    };
    let packet = |kind: &str, number: u32| {
        format!(r#"{{"header":{{"packet_type":"{kind}","packet_number":{number},"length":50}}}}"#)
    };
    let records = [
        HEADER.replace("server", "unknown"),
        event(0, "aa", "transport:packet_sent", &packet("initial", 0)),
        event(0, "aa", "recovery:metrics_updated", r#"{"latest_rtt":0.333}"#),
        event(40, "aa", "transport:packet_received", &packet("initial", 0)),
        event(40, "bb", "recovery:metrics_updated", r#"{"latest_rtt":0.04}"#),
        event(41, "bb", "transport:packet_sent", &packet("1RTT", 0)),
        event(42, "bb", "transport:packet_sent", &packet("1RTT", 1)),
        event(90, "bb", "recovery:packet_lost", &packet("1RTT", 1)),
        event(480, "bb", "transport:packet_sent", &packet("1RTT", 2)),
        event(500, "bb", "recovery:metrics_updated", r#"{"latest_rtt":0.05}"#),
        event(600, "cc", "transport:packet_sent", &packet("initial", 0)),
    ];
    let imported = Imported::new(sequence_of(&records.each_ref().map(String::as_str)).as_bytes());
    let names: Vec<_> = imported.connections().iter().map(|it| (&*it.name, it.role)).collect();
    assert_eq!(names, [("aa", Role::Client), ("cc", Role::Client)]);
    assert_eq!(imported.samples(Figure::Rtt), [40.0, 50.0]);
    assert_eq!(fates(&imported), [(1, false), (0, true)], "2 is still in flight");
}

#[test]
fn other_json_is_no_qlog() {
    for text in [r#"{"traces":[{"spans":[]}]}"#, r#"{"name":"game"}"#, "qlog_version", "[]"] {
        assert_eq!(Format::detect(text.as_bytes()), None, "{text}");
    }
}

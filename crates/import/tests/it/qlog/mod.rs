mod damage;
mod forms;
mod stacks;
mod truth;

use tickscope_model::{EventKind, Outcome};

use crate::common::Imported;

/// Each fate's packet number, and whether it is an ack.
fn fates(imported: &Imported) -> Vec<(u64, bool)> {
    let fates = imported.events.iter().filter_map(|event| match event.kind {
        EventKind::Fate(fate) => Some((fate.sequence.value(), fate.outcome != Outcome::Lost)),
        _ => None,
    });
    fates.collect()
}

fn sequence_of(records: &[&str]) -> String {
    records.iter().map(|record| format!("\u{1e}{record}\n")).collect()
}

const HEADER: &str = r#"{"qlog_version":"0.3","qlog_format":"JSON-SEQ","trace":{"vantage_point":{"type":"server"}}}"#;

/// A server sends two packets, loses the first, and hears of the second.
const EVENTS: [&str; 4] = [
    r#"{"time":100,"name":"transport:packet_sent","data":{"header":{"packet_type":"1RTT","packet_number":7},"raw":{"length":530},"frames":[{"frame_type":"stream","stream_id":4,"length":500}]}}"#,
    r#"{"time":110.5,"name":"transport:packet_sent","data":{"header":{"packet_type":"1RTT","packet_number":8},"raw":{"length":90},"frames":[{"frame_type":"datagram","length":60},{"frame_type":"ping"}]}}"#,
    r#"{"time":150,"name":"transport:packet_received","data":{"header":{"packet_type":"1RTT","packet_number":3},"raw":{"length":32},"frames":[{"frame_type":"ack","ack_delay":2.5,"acked_ranges":[[8]]}]}}"#,
    r#"{"time":151,"name":"recovery:packet_lost","data":{"header":{"packet_type":"1RTT","packet_number":7}}}"#,
];

fn as_json(events: &[&str]) -> String {
    let events = events.join(",\n");
    format!(
        r#"{{"qlog_version":"0.3","traces":[{{"events":[{events}],"vantage_point":{{"type":"server"}}}}]}}"#
    )
}

fn as_sequence(events: &[&str]) -> String {
    sequence_of(&[&[HEADER], events].concat())
}

use tickscope_model::{ConnectionId, EventKind, Figure, Micros, Outcome};

use crate::common::{Imported, shared, shared_json};

/// The truth counts every `packet_lost` event, of which `lost_probes` are of probes for the MTU.
fn holds(name: &str, lost_probes: u64) -> Imported {
    let imported = Imported::new(&shared(&format!("qlog/{name}.qlog")));
    let truth = shared_json(&format!("qlog/{name}.truth.json"));
    let traces = truth["traces"].as_array().unwrap();
    assert_eq!(imported.connections().len(), traces.len());
    for ((trace, info), id) in traces.iter().zip(imported.connections()).zip(0..) {
        let (mut counts, mut lost) = ([[0, 0]; 2], 0);
        for event in imported.events.iter().filter(|it| it.connection == Some(ConnectionId(id))) {
            match &event.kind {
                EventKind::Packet(packet) => {
                    let [packets, bytes] =
                        &mut counts[usize::from(packet.direction != info.role.sends())];
                    (*packets, *bytes) = (*packets + 1, *bytes + u64::from(packet.bytes));
                }
                EventKind::Fate(fate) => lost += u64::from(fate.outcome == Outcome::Lost),
                _ => {}
            }
        }
        let count = |key: &str| trace[key].as_u64().unwrap();
        assert_eq!(counts[0], [count("sent"), count("sent_bytes")]);
        assert_eq!(counts[1], [count("received"), count("received_bytes")]);
        assert_eq!(lost + lost_probes, count("lost"));
        assert!(trace["vantage"] == "network" || trace["vantage"] == info.role.name());
    }
    let without_size: u64 =
        traces.iter().map(|it| it["packets_without_size"].as_u64().unwrap()).sum();
    assert_eq!(
        imported.report.warnings.len(),
        usize::from(without_size > 0),
        "{:?}",
        imported.report
    );
    assert!(!imported.report.truncated && imported.ledger()["stream"].0 > 0);
    imported
}

#[test]
#[ignore = "needs ../shared/data"]
fn picoquic_draft_00() {
    // Its packet 1 is a ping padded to 1,424 B.
    assert_eq!(holds("draft00-picoquic-server", 1).samples(Figure::Rtt)[0], 38.096);
}

#[test]
#[ignore = "needs ../shared/data"]
fn aioquic_draft_01() {
    let events = holds("draft01-parallel_10_50KB_f5", 0).events;
    let first = events.iter().find(|event| event.connection.is_some()).unwrap();
    assert_eq!(first.time, Micros::from_millis(2), "its times are strings, in milliseconds");
}

#[test]
#[ignore = "needs ../shared/data"]
fn pcap2qlog_draft_02() {
    holds("draft02wip-ngtcp2-29-dsb", 0);
}

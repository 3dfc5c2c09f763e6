use std::fs::File;

use tickscope::Sink;
use tickscope::analysis::doctor::{Cause, diagnose};
use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::{Direction, Event};
use tickscope_conformance::{Count, check, ledger_node};
use tickscope_import::{Format, Options};

use crate::game::{INPUT_BYTES, SCORES_BYTES, TICKS};
use crate::{ENDS, play};

const SNAPSHOT_BYTES: u64 = 4 + 1 + 100;

fn only_connection(events: &[Event]) -> ConnectionReport {
    let mut summary = Summary::new();
    events.iter().for_each(|event| summary.event(event));
    let [connection] = summary.report().connections.try_into().expect("one connection");
    connection
}

fn lossy_directions(events: &[Event]) -> Vec<Option<Direction>> {
    let report = diagnose(events);
    report.problems().filter(|it| it.cause == Cause::Loss).map(|it| it.direction).collect()
}

#[tokio::test]
async fn the_captures_and_the_qlogs_agree_with_quinn_and_the_doctor_names_the_loss() {
    let folder = tempfile::tempdir().unwrap();
    let link = "down.loss=10%,delay=10ms".parse().unwrap();
    let (stats, link) = play(link, folder.path()).await.unwrap();
    let [at_server, at_client] = stats;
    let open = |end, kind| File::open(folder.path().join(format!("{end}.{kind}"))).unwrap();
    let [server, client] = ENDS.map(|end| {
        let mut events = Vec::new();
        assert!(
            !tickscope::capture::read(&mut open(end, "tickscope"), &mut events).unwrap().truncated
        );
        events
    });
    let qlogs = ENDS.map(|end| {
        let (mut file, mut events) = (open(end, "qlog"), Vec::new());
        let read =
            tickscope_import::read(Format::Qlog, &mut file, &Options::default(), &mut events);
        assert!(!read.unwrap().truncated);
        events
    });

    // The wrapper's bytes, against quinn's counts of frames.
    let received = at_client.frame_rx.datagram;
    assert!(at_server.frame_tx.datagram == TICKS && received < TICKS);
    for (events, snapshots, inputs) in
        [(&server, TICKS, at_server.frame_rx.datagram), (&client, received, received)]
    {
        let down = Count::of_bytes(snapshots * SNAPSHOT_BYTES + SCORES_BYTES as u64);
        let up = Count::new(inputs, inputs * INPUT_BYTES as u64);
        check(events, down, up).unwrap();
        let time = ledger_node(events, &["down", "datagrams", "Snapshot", "time"]);
        assert_eq!(time, Some((32 * snapshots as i64, snapshots)));
        assert_eq!(ledger_node(events, &["down", "scores"]).unwrap().0, 8 * SCORES_BYTES as i64);
    }

    // Its figures, against quinn's and the link's.
    let summary = only_connection(&server);
    assert_eq!(summary.down.lost, Some(at_server.path.lost_packets));
    assert!(at_server.path.lost_packets * 2 > link.dropped);
    assert!(summary.rtt_ms.unwrap().min >= 19.0);

    // Each end's qlog, against quinn's counts of packets.
    for ((events, stats), end) in qlogs.iter().zip(stats).zip(ENDS) {
        let summary = only_connection(events);
        let (sent, arrived) = match end {
            "server" => (&summary.down, &summary.up),
            _ => (&summary.up, &summary.down),
        };
        assert_eq!(summary.role, Some(end));
        assert_eq!(sent.packets, Some(stats.path.sent_packets));
        assert_eq!(sent.bytes, Some(stats.udp_tx.bytes));
        assert_eq!(sent.lost, Some(stats.path.lost_packets));
        // quinn counts the datagrams that came, and a few of the handshake's hold two packets or
        // are discarded.
        assert!(arrived.packets.unwrap().abs_diff(stats.udp_rx.datagrams) <= 8);
        assert!((19.0..5000.0).contains(&summary.rtt_ms.unwrap().min));
    }

    for events in [&server, &qlogs[0]] {
        assert_eq!(lossy_directions(events), [Some(Direction::Down)]);
    }
    assert_eq!(lossy_directions(&client), []);
}

//! Many threads at one scope at once. `docs/robustness.md` says how to run this under ThreadSanitizer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use tickscope::model::{EventKind, Value};
use tickscope::*;

use crate::common::*;

const THREADS: u32 = 4;
/// Each has a recorder and a connection of its own, and drops them while the writer reads.
const SESSIONS: u32 = 40;
const PACKETS: u32 = 250;

/// Gives the records that it dropped.
fn session(scope: &Scope, name: &str) -> u64 {
    let (mut recorder, peer, mut marks) = (scope.recorder(), connect(scope, name), Marks::new());
    let own = Label::named(LabelKind::Group, name, None);
    for number in 0..PACKETS {
        marks.start(&peer);
        marks.open(&own);
        marks.value(label!("number"), 32, number);
        marks.close();
        let packet = recorder.sent(scope.now(), &peer, 4).sequence(number);
        packet.marks(&marks).payload(&number.to_le_bytes()).record();
        if number % 16 == 0 {
            thread::sleep(std::time::Duration::from_micros(200));
        }
    }
    recorder.records_dropped()
}

#[test]
fn a_writer_that_cannot_keep_up_gets_few_long_gaps() {
    /// Takes half as many packets as the game sends meanwhile.
    struct Slow(Recorder, Connection, u32);

    impl Sink for Slow {
        fn event(&mut self, _: &model::Event) {
            for _ in 0..2.min(self.2) {
                self.2 -= 1;
                self.0.sent(ms(0), &self.1, 4).record();
            }
        }
    }

    let (scope, mut drain) = Logged::default().builder().buffer_bytes(128 << 10).manual().unwrap();
    let mut sinks = (Slow(scope.recorder(), connect(&scope, "alice"), 40_000), Vec::new());
    (0..200).for_each(|_| drain.run_with(&mut sinks));
    sinks.0.0.sent(ms(0), &sinks.0.1, 4).record();
    drain.run_with(&mut sinks);

    let events = sinks.1;
    let gaps = events.iter().filter(|event| matches!(event.kind, EventKind::Gap(_))).count();
    assert!(dropped(&events) > 10_000 && gaps < 200, "{gaps} gaps");
    assert_eq!(packets(&events).count() as u64 + dropped(&events), 40_001);
}

#[test]
fn every_record_arrives_whole_and_in_order_or_is_counted_as_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tickscope");
    // So small that the rings wrap and overflow.
    let builder = Logged::default().builder().buffer_bytes(8 << 10).payloads(true);
    let scope = builder.level(Level::Error).capture(&path).build().unwrap();
    let is_over = AtomicBool::new(false);
    let counted: u64 = thread::scope(|threads| {
        threads.spawn(|| {
            let mut copy = scope.settings();
            for on in [false, true].into_iter().cycle().take_while(|_| !is_over.load(Relaxed)) {
                scope.set("record_payloads", if on { "on" } else { "off" }).unwrap();
                scope.set_tier(if on { Tier::Packets } else { Tier::Fields });
                assert!(scope.refresh_settings(&mut copy));
                thread::sleep(std::time::Duration::from_micros(300));
            }
        });
        let scope = &scope;
        let play = |thread| {
            let sessions = (0..SESSIONS).map(move |it| session(scope, &format!("{thread}.{it}")));
            threads.spawn(|| sessions.sum::<u64>())
        };
        let players: Vec<_> = (0..THREADS).map(play).collect();
        let ends: Vec<_> = players.into_iter().map(|player| player.join()).collect();
        is_over.store(true, Relaxed);
        ends.into_iter().map(Result::unwrap).sum()
    });
    scope.finish().unwrap();

    let (events, report) = read(&path);
    let (mut open, mut arrived, mut with_values) = (HashMap::new(), 0, 0);
    for event in &events {
        match &event.kind {
            EventKind::Open(_) => assert!(open.insert(event.connection, None).is_none()),
            EventKind::Close { .. } => assert!(open.remove(&event.connection).is_some()),
            EventKind::Packet(packet) => {
                let number = packet.sequence.unwrap().value();
                assert!(open.get_mut(&event.connection).unwrap().replace(number) < Some(number));
                let bytes = (number as u32).to_le_bytes();
                assert!(packet.payload.as_ref().is_none_or(|payload| *payload == bytes));
                for value in packet.spans.iter().filter_map(|span| span.value.as_ref()) {
                    assert_eq!(value, &Value::Uint(number));
                    with_values += 1;
                }
                arrived += 1;
            }
            _ => {}
        }
    }
    assert!(open.is_empty() && with_values > 0 && !report.truncated);
    assert_eq!(dropped(&events), counted);
    // A change of tier is a record too, and may be among those dropped.
    let sent = u64::from(THREADS * SESSIONS * PACKETS);
    assert!(arrived <= sent && sent <= arrived + counted, "{arrived} + {counted} of {sent}");
}

use tickscope_import::{Format, Options};
use tickscope_model::EventKind;

use super::{EVENTS, as_json, as_sequence};
use crate::common::{Imported, refusal};

#[test]
fn a_file_cut_at_any_byte_gives_its_whole_events_and_says_where() {
    for file in [as_json(&EVENTS), as_sequence(&EVENTS)] {
        let ends = EVENTS.map(|event| file.find(event).unwrap() + event.len());
        for cut in 0..file.len() {
            let (mut head, mut events) = (&file.as_bytes()[..cut], Vec::new());
            let read =
                tickscope_import::read(Format::Qlog, &mut head, &Options::default(), &mut events);
            let whole = ends[..3].iter().filter(|&&end| end <= cut).count();
            let Ok(report) = read else {
                assert_eq!(whole, 0, "cut at {cut}");
                continue;
            };
            let packets = events.iter().filter(|event| matches!(event.kind, EventKind::Packet(_)));
            assert_eq!(packets.count(), whole, "cut at {cut}");
            // JSON-SEQ has no end of its own, so a cut between records cannot show.
            let between = file.starts_with('\u{1e}')
                && ends.iter().any(|end| (*end..=end + 2).contains(&cut));
            assert_eq!(report.truncated, !between, "cut at {cut}");
            assert!(between || report.warnings[0].contains("cut short at line"));
        }
    }
}

#[test]
fn a_bad_event_is_named_and_costs_no_other() {
    let bad = [
        (r#"{"time":105,"name":oops}"#, "expected value"),
        (r#"{"name":"transport:packet_sent"}"#, "no time"),
        (r#"{"time":105,"name":"packet_sent","data":{"raw":{"length":99999999999}}}"#, "limit"),
    ];
    for (event, cause) in bad {
        let events = [EVENTS[0], event, EVENTS[1], EVENTS[2]];
        for (file, line) in [(as_json(&events), 2), (as_sequence(&events), 3)] {
            let imported = Imported::new(file.as_bytes());
            assert_eq!(imported.packets().count(), 3);
            assert!(imported.events.iter().any(|event| matches!(event.kind, EventKind::Gap(_))));
            let [warning] = &imported.report.warnings[..] else { panic!("{:?}", imported.report) };
            let place = format!("line {line} (byte {})", file.find(event).unwrap());
            assert!(warning.contains(&place) && warning.contains(cause), "{warning}");
        }
    }
}

#[test]
fn half_a_record_in_the_middle_costs_only_itself() {
    let file = as_sequence(&[EVENTS[0], &EVENTS[1][..40], EVENTS[2]]);
    for file in [file.replace('\u{1e}', ""), file] {
        let imported = Imported::new(file.as_bytes());
        assert_eq!((imported.packets().count(), imported.report.truncated), (2, false));
    }
}

#[test]
fn a_qlog_with_nothing_to_read_is_refused_with_the_cause() {
    assert!(refusal(as_json(&[]).as_bytes()).contains("no QUIC packet"));
    assert!(refusal(br#"{"qlog_version":"0.3","traces":7}"#).contains("byte 31: expected `[`"));
    assert!(refusal(br#"{"qlog_version":"0.3","tra"#).contains("cut"));
    let deep = format!(r#"{{"qlog_version":{}}}"#, "[".repeat(5 << 20));
    assert!(refusal(deep.as_bytes()).contains("limit of 4 MiB"));
}

#[test]
fn no_changed_byte_makes_it_panic_or_unbalances_a_packet() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..4000 {
        let mut file =
            if round % 2 == 0 { as_json(&EVENTS) } else { as_sequence(&EVENTS) }.into_bytes();
        for _ in 0..rng.usize(1..4) {
            let place = rng.usize(..file.len());
            file[place] = *rng.choice(b"{}[]\",:\\9e-\x1e\xff").unwrap();
        }
        let mut events = Vec::new();
        if let Ok(report) =
            tickscope_import::read(Format::Qlog, &mut &file[..], &Options::default(), &mut events)
        {
            Imported { events, report }.ledger();
        }
    }
}

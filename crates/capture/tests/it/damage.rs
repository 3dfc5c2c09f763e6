use tickscope_capture::ReadError;
use tickscope_model::*;

use crate::random::recording;
use crate::{pieces, read, spelt_out, write};

#[test]
fn a_capture_cut_at_any_byte_gives_its_whole_blocks() {
    let file = write(&recording(2, 35));
    let (whole, pieces) = (spelt_out(&read(&file).0), pieces(&file));
    for cut in 0..file.len() {
        let mut events = Vec::new();
        match tickscope_capture::read(&mut &file[..cut], &mut events) {
            Err(ReadError::NotACapture) => assert_eq!(cut, 0),
            Err(ReadError::CutInHeader) => assert!(cut < pieces[0].end),
            Err(error) => panic!("cut at {cut}: {error}"),
            Ok(report) => {
                assert!(report.truncated && report.warnings.len() == 1, "cut at {cut}: {report:?}");
                let blocks = pieces[1..].iter().filter(|block| block.end <= cut).count() as i64;
                let in_whole_blocks =
                    |line: &&String| blocks > 0 && time_of(line) < Micros::from_secs(blocks);
                let expected: Vec<_> = whole.iter().filter(in_whole_blocks).cloned().collect();
                assert_eq!(spelt_out(&events), expected, "cut at {cut}");
            }
        }
    }
}

fn time_of(line: &str) -> Micros {
    Micros(line.split(['(', ')']).nth(1).unwrap().parse().unwrap())
}

fn ten_seconds_of_packets() -> Vec<Event> {
    let open = EventKind::Open(ConnectionInfo::new(Role::Client, "server"));
    let packet =
        |step: i64| (step * 100, EventKind::Packet(Packet::new(Direction::Down, step as u32)));
    let timed = std::iter::once((0, open)).chain((0..100).map(packet));
    timed
        .map(|(millis, kind)| Event::new(Micros::from_millis(millis), ConnectionId(0), kind))
        .collect()
}

#[test]
fn damage_at_any_byte_of_a_block_costs_that_block_alone() {
    let events = ten_seconds_of_packets();
    let file = write(&events);
    let in_fourth_second = |event: &Event| event.time.0 / 1_000_000 == 3;
    let others: Vec<_> = events.iter().filter(|event| !in_fourth_second(event)).cloned().collect();
    for at in pieces(&file)[4].clone() {
        let (mut flipped, mut shortened) = (file.clone(), file.clone());
        flipped[at] ^= 0x21;
        shortened.remove(at);
        for damaged in [flipped, shortened] {
            let (mut back, report) = read(&damaged);
            // zstd has bits that mean nothing.
            if back == events {
                continue;
            }
            assert!(!report.truncated && report.warnings.len() == 1, "byte {at}: {report:?}");
            let gap = back.remove(31);
            assert!(
                matches!(gap.kind, EventKind::Gap(Gap { since: Micros(2_900_000), .. })),
                "{gap:?}"
            );
            assert_eq!((gap.time, back), (Micros::from_secs(4), others.clone()), "byte {at}");
        }
    }
}

#[test]
fn a_connection_opened_in_a_damaged_block_is_still_opened() {
    let events = ten_seconds_of_packets();
    let mut file = write(&events);
    let at = pieces(&file)[1].end - 1;
    file[at] ^= 1;
    let (back, _) = read(&file);
    assert_eq!(back[0].kind, EventKind::Gap(Gap { since: Micros::ZERO, records: Some(11) }));
    assert_eq!(back[1], events[0]);
    assert_eq!(back[2..], events[11..]);
}

#[test]
fn bytes_after_the_end_are_reported() {
    let mut file = write(&ten_seconds_of_packets());
    file.extend(b"some other bytes, and then some more");
    let (events, report) = read(&file);
    assert_eq!(events.len(), 101);
    assert!(!report.truncated && report.warnings[0].starts_with("skipped 36 bytes"), "{report:?}");
}

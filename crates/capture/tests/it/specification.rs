//! Captures built by hand from `docs/capture-format.md`, as another writer would build them.

use tickscope_capture::ReadError;
use tickscope_model::*;

use crate::random::recording;
use crate::{pieces, read, write};

fn varint(mut value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value > 127 {
        bytes.push(value as u8 | 128);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

fn announcement(version: u8, role: u8, fields: &[u8]) -> Vec<u8> {
    let length = (9 + 2 + fields.len() as u32 + 4).to_le_bytes();
    let mut bytes =
        [&[0x57, 0x2a, 0x4d, 0x18], &length[..], b"tickscope", &[version, role], fields].concat();
    bytes.extend((twox_hash::XxHash64::oneshot(0, &bytes) as u32).to_le_bytes());
    bytes
}

fn capture_claiming(block: &[u8], unpacked: usize) -> Vec<u8> {
    let frame = zstd::encode_all(block, 1).unwrap();
    let fields = [varint(frame.len()), varint(unpacked), vec![0; 8]].concat();
    [announcement(1, 0, &[]), announcement(1, 1, &fields), frame, announcement(1, 2, &[])].concat()
}

fn capture(columns: &[(u8, &[u8])]) -> Vec<u8> {
    let column =
        |&(number, bytes): &(u8, &[u8])| [&[number][..], &varint(bytes.len()), bytes].concat();
    let block: Vec<u8> = columns.iter().flat_map(column).collect();
    capture_claiming(&block, block.len())
}

fn error_of(file: &[u8]) -> ReadError {
    tickscope_capture::read(&mut &file[..], &mut Vec::new()).unwrap_err()
}

#[test]
fn a_packet_with_a_field_reads_and_unknown_kinds_and_columns_are_skipped() {
    let (events, report) = read(&capture(&[
        (0, b"\x02hp\x05\x00\x00"),
        (2, &[30, 6]),
        (3, &[20, 10]),
        (4, &[0, 1]),
        (5, &varint(1 | 2 | 256)),
        (6, &[3]),
        (7, &[16, 14]),
        (13, &[1]),
        (14, &[0, 0, 4 << 1, 7]),
        (15, &[0]),
        (17, &[1, 100]),
        (62, b"a row of kind 30"),
        (99, b"a later column"),
    ]));
    let span = Span { bits: 7, value: Some(Value::Uint(50)), ..Span::default() };
    let packet =
        Packet::new(Direction::Up, 3).with_sequence(Some(7u16.into())).with_spans(vec![span]);
    let label = EventKind::Label(LabelId(0), LabelInfo::new("hp", LabelKind::Field));
    assert_eq!(
        events,
        [
            Event::global(Micros::ZERO, label),
            Event::new(Micros(15), ConnectionId(0), EventKind::Packet(packet))
        ]
    );
    assert_eq!(report, ReadReport::default());
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    assert!(matches!(error_of(&announcement(2, 0, &[])), ReadError::NewerFormat(2)));
}

#[test]
fn each_limit_is_an_error_that_names_it() {
    let long_label = [varint(257), vec![b'x'; 257], vec![0; 3]].concat();
    for (file, limit) in [
        (capture_claiming(&[0], (64 << 20) + 1), "64 MiB"),
        (capture(&[(0, &long_label)]), "256 bytes"),
        (capture(&[(0, &[0; 4].repeat(65_536))]), "65,535 labels"),
        (capture(&[(0, &[0; 4]), (14, &[0, 64, 0, 0])]), "64 levels"),
        (
            capture(&[(2, &[6]), (3, &[0]), (4, &[1]), (5, &[0]), (6, &varint((16 << 20) + 1))]),
            "16 MiB",
        ),
    ] {
        let error = error_of(&file).to_string();
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
fn a_frame_that_unpacks_to_more_than_was_announced_is_damage() {
    let (events, report) = read(&capture_claiming(&vec![0; 1 << 20], 100));
    assert!(matches!(events[..], [Event { kind: EventKind::Gap(_), .. }]));
    assert!(report.warnings[0].contains("damaged block"), "{report:?}");
}

#[test]
fn garbled_columns_behind_a_good_checksum_give_only_well_formed_events() {
    let file = write(&recording(3, 9));
    let block = zstd::decode_all(&file[pieces(&file)[1].clone()]).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut garbled = block.clone();
        (0..rng.u8(1..4)).for_each(|_| garbled[rng.usize(..block.len())] = rng.u8(..));
        let mut events = Vec::new();
        let _ = tickscope_capture::read(
            &mut &capture_claiming(&garbled, garbled.len())[..],
            &mut events,
        );
        // The writer checks every rule of the model.
        assert!(!read(&write(&events)).1.truncated);
    }
}

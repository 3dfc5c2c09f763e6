//! The bit stream and its derive macro.

use proptest::prelude::*;
use tickscope::model::Direction::Down;
use tickscope::model::Labels;
use tickscope::{ConnectionInfo, Micros, Role};
use tickscope_netcode::wire::{Marks, Reader, Stream, Wire, WireError, Writer, label};

use crate::game::End;

#[derive(Wire, Clone, Debug, Default, PartialEq)]
struct Sample {
    alive: bool,
    #[wire(range = -5..=200)]
    ammo: i16,
    #[wire(bits = 5)]
    slot: u8,
    score: i32,
    count: u32,
    id: u64,
    #[wire(step = 0.25, range = -100.0..=100.0)]
    position: [f32; 3],
    #[wire(step = 0.5)]
    height: f32,
    #[wire(max = 40)]
    name: String,
    #[wire(max = 6)]
    orders: Vec<Order>,
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Order {
    #[default]
    Wait,
    Turn(f32),
    Follow {
        leader: Option<u16>,
    },
}

prop_compose! {
    fn sample()(
        (alive, score, count, id) in any::<(bool, i32, u32, u64)>(),
        (ammo, slot, height) in (-5..=200i16, 0..32u8, any::<i16>()),
        position in prop::array::uniform3((-400..=400).prop_map(|steps| steps as f32 / 4.0)),
        name in ".{0,10}",
        orders in prop::collection::vec(prop_oneof![
            Just(Order::Wait),
            (-1e30..1e30f32).prop_map(Order::Turn),
            any::<Option<u16>>().prop_map(|leader| Order::Follow { leader }),
        ], 0..=6),
    ) -> Sample {
        let height = f32::from(height) / 2.0;
        Sample { alive, ammo, slot, score, count, id, position, height, name, orders }
    }
}

fn write(message: &mut impl Wire, marks: &mut Marks) -> Result<Vec<u8>, WireError> {
    let mut buffer = [0xff; 256];
    let mut writer = Writer::new(&mut buffer, marks);
    writer.write(message)?;
    writer.finish().map(<[u8]>::to_vec)
}

fn read<T: Wire + Default>(bytes: &[u8], marks: &mut Marks) -> Result<T, WireError> {
    let mut reader = Reader::new(bytes, marks);
    let message = reader.read()?;
    reader.finish().map(|()| message)
}

proptest! {
    #[test]
    fn a_message_reads_back_and_no_prefix_of_it_does(mut message in sample()) {
        let marks = &mut Marks::new();
        let bytes = write(&mut message, marks)?;
        prop_assert_eq!(message.measure()?.div_ceil(8) as usize, bytes.len());
        prop_assert_eq!(read::<Sample>(&bytes, marks)?, message);
        for cut in 0..bytes.len() {
            let is_truncated = matches!(read::<Sample>(&bytes[..cut], marks), Err(WireError::Truncated { .. }));
            prop_assert!(is_truncated);
        }
    }

    #[test]
    fn any_bytes_are_an_error_or_a_message_that_can_be_written(bytes in prop::collection::vec(any::<u8>(), 0..80)) {
        if let Ok(mut message) = Reader::new(&bytes, &mut Marks::new()).read::<Sample>() {
            prop_assert!(message.measure().is_ok());
        }
    }

    #[test]
    fn a_delta_reads_back(mut value: i32, reference: i32, shift in 0..32) {
        let (mut buffer, mut marks, mut back) = ([0; 8], Marks::new(), 0);
        let reference = value.wrapping_add(reference >> shift);
        let mut writer = Writer::new(&mut buffer, &mut marks);
        writer.delta(label!("x"), &mut value, reference)?;
        let bytes = writer.finish()?;
        Reader::new(bytes, &mut marks).delta(label!("x"), &mut back, reference)?;
        prop_assert_eq!(back, value);
    }

    #[test]
    fn a_float_is_rounded_to_its_step_and_clamped(x in -150.0..150.0f32) {
        let (marks, mut message) = (&mut Marks::new(), Sample { position: [x; 3], ..Sample::default() });
        let back: Sample = read(&write(&mut message, marks)?, marks)?;
        prop_assert!((back.position[2] - x.clamp(-100.0, 100.0)).abs() <= 0.125);
    }
}

#[test]
fn each_bucket_of_packed_numbers_has_its_width() {
    let firsts = [
        0,
        1,
        2,
        4,
        8,
        16,
        32,
        96,
        352,
        1_376,
        5_472,
        38_240,
        300_384,
        2_397_536,
        19_174_752,
        153_392_480,
    ];
    let widths = [2, 3, 4, 5, 7, 8, 10, 13, 15, 17, 21, 24, 27, 30, 33, 38];
    for (index, width) in widths.into_iter().enumerate() {
        for mut value in [firsts[index], firsts.get(index + 1).map_or(u32::MAX, |next| next - 1)] {
            let marks = &mut Marks::new();
            assert_eq!(value.measure(), Ok(width), "{value}");
            assert_eq!(read(&write(&mut value, marks).unwrap(), marks), Ok(value));
        }
    }
}

#[test]
fn a_value_outside_its_limits_is_not_written() {
    let error = |mut message: Sample| write(&mut message, &mut Marks::new()).unwrap_err();
    assert_eq!(error(Sample { ammo: 201, ..Sample::default() }), WireError::OutOfRange { at: 1 });
    assert_eq!(error(Sample { slot: 32, ..Sample::default() }), WireError::OutOfRange { at: 9 });
    let long = Sample { name: "x".repeat(41), ..Sample::default() };
    assert!(matches!(error(long), WireError::TooLong { max: 40, .. }));
}

#[test]
fn the_writer_and_the_reader_account_for_the_same_fields_and_a_rewind_for_none() {
    let mut end = End::new();
    let connection = end.scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "a"));
    let (mut recorder, mut marks, mut buffer) = (end.scope.recorder(), Marks::new(), [0; 64]);
    let mut message = Sample { ammo: 30, orders: vec![Order::Turn(1.0)], ..Sample::default() };

    marks.start(&connection);
    let mut writer = Writer::new(&mut buffer, &mut marks);
    writer.write(&mut message).unwrap();
    let checkpoint = writer.checkpoint();
    writer.write(&mut u64::MAX.to_le_bytes()).unwrap();
    writer.rewind(checkpoint);
    let bytes = writer.finish().unwrap();
    recorder.sent(Micros::ZERO, &connection, bytes.len()).marks(&marks).record();
    marks.start(&connection);
    assert_eq!(read(bytes, &mut marks), Ok(message));
    recorder.sent(Micros::ZERO, &connection, bytes.len()).marks(&marks).record();

    end.drain();
    let trees: Vec<_> = end.packets(Down).map(|(_, packet)| &packet.spans).collect();
    assert_eq!(trees[0], trees[1]);
    let labels = end.view(Labels::default());
    let top = trees[0].iter().filter(|span| span.depth == 0);
    let top: Vec<_> =
        top.map(|span| format!("{} {}", labels.name(span.label), span.bits)).collect();
    assert_eq!(
        top.join(", "),
        "alive 1, ammo 8, slot 5, score 2, count 2, id 64, position 10, position 10, position 10, \
         height 2, name 2, orders 37, (padding) 7"
    );
}

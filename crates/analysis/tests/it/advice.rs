use tickscope_analysis::advice::{Advisor, Remedy, Saving};
use tickscope_model::*;

use crate::common::{Script, Trees, ms};

/// A packet of 100 B every 10 ms for a second, with one field.
fn script(bits: u32, value: impl Fn(i64) -> Value) -> Script {
    let mut script = Script::new(Role::Server);
    let outline = format!("entity Ship {bits} #1\n  field x {bits}");
    let mut packet = Trees::default().packet(&mut script, Direction::Down, 100, &outline);
    for step in 0..100 {
        packet.spans[1].value = Some(value(step));
        packet.sequence = Some((step as u16).into());
        script.packet(ms(step * 10), packet.clone());
    }
    script
}

fn savings(script: &Script) -> Vec<Saving> {
    script.play(Advisor::new()).finish().savings
}

fn remedies(bits: u32, value: impl Fn(i64) -> Value) -> Vec<(Remedy, i64)> {
    savings(&script(bits, value)).into_iter().map(|it| (it.remedy, it.bits)).collect()
}

#[test]
fn an_integer_is_narrowed_to_its_range() {
    let narrow = |min, max, from_zero, to_bits| Remedy::Narrow { min, max, from_zero, to_bits };
    let from = |least: i64| remedies(32, move |step| Value::Int(least + step * 7 % 17));
    assert_eq!(from(0), [(narrow(0.0, 16.0, true, 5), 2700)]);
    assert_eq!(from(-8), [(narrow(-8.0, 8.0, false, 5), 2700)]);
    assert_eq!(from(9000), [(narrow(9000.0, 9016.0, false, 5), 2700)]);
    let saving = &savings(&script(32, |step| Value::Int(step % 2)))[0];
    assert_eq!((saving.path.join("/").as_str(), saving.percent), ("down/Ship/x", Some(3.875)));
}

#[test]
fn a_tight_field_a_counter_and_the_widest_range_get_no_advice() {
    assert_eq!(remedies(4, |step| Value::Int(step % 16)), []);
    assert_eq!(remedies(32, Value::Int), []);
    let extremes = [Value::Int(i64::MIN), Value::Uint(u64::MAX)];
    assert_eq!(remedies(64, |step| extremes[step as usize % 2].clone()), []);
}

#[test]
fn a_float_is_quantized_unless_it_is_already_or_has_no_range() {
    let quantize =
        |max, step, lossless, to_bits| Remedy::Quantize { min: 0.0, max, step, lossless, to_bits };
    let quarters = remedies(32, |step| Value::F32(step as f32 / 4.0));
    assert_eq!(quarters, [(quantize(24.75, 0.25, true, 7), 2500)]);
    let thirds = |step| Value::F64(step as f64 / 3.0);
    assert_eq!(remedies(64, thirds), [(quantize(33.0, 0.001, false, 16), 4800)]);
    assert_eq!(remedies(20, thirds), []);
    assert_eq!(remedies(32, |step| Value::F32(if step == 5 { f32::NAN } else { step as f32 })), []);
    assert_eq!(remedies(96, |step| Value::Vector([step as f32, 0.0, 1.0]))[0].1, 100 * (96 - 21));
}

#[test]
fn the_index_of_a_demos_property_is_not_promised_as_a_saving() {
    let saved = |bits: u32| {
        let mut script = Script::new(Role::Client);
        let source = "source-demo".to_owned();
        script.add(ms(0), EventKind::Recording(RecordingInfo::new(source)));
        let outline = format!("component DT_Player {bits}\n  field time {bits}");
        let mut packet = Trees::default().packet(&mut script, Direction::Down, 100, &outline);
        for step in 0..100 {
            packet.spans[1].value = Some(Value::Int(step * 51 % 256));
            script.packet(ms(step), packet.clone());
        }
        savings(&script).iter().map(|it| it.bits).sum::<i64>()
    };
    assert_eq!((saved(7 + 8), saved(15 + 8), saved(15 + 32)), (0, 0, 2400));
}

#[test]
fn a_repeat_counts_only_once_an_ack_can_have_come() {
    let mut script = script(40, |step| Value::Text((step / 10).to_string().into()));
    let saved = |script: &Script| savings(script).iter().map(|it| it.bits).sum::<i64>();
    assert_eq!(saved(&script), 90 * 40 - 100);
    script.add(ms(0), EventKind::Sample(Sample { figure: Figure::Rtt, value: 50.0 }));
    assert_eq!(saved(&script), 40 * 40 - 100);
}

#[test]
fn small_packets_are_paired_and_their_share_is_of_the_wire() {
    let info = ConnectionInfo::new(Role::Client, "player").udp(([127, 0, 0, 1], 1).into());
    let mut script = Script::of(info);
    let outline = "overhead header 64\nfield keys 32";
    let packet = Trees::default().packet(&mut script, Direction::Up, 12, outline);
    (0..100).for_each(|step| script.packet(ms(step * 10), packet.clone()));
    let [saving] = &savings(&script)[..] else { panic!() };
    assert_eq!(saving.remedy, Remedy::MergePackets { small: 100, wait_ms: 10.0 });
    assert_eq!((saving.bits, saving.percent), (50 * 36 * 8, Some(45.0)));
}

#[test]
fn fields_are_found_in_messages_that_come_after_their_packets() {
    let (mut script, mut trees) = (Script::new(Role::Client), Trees::default());
    for id in 0..30 {
        let packet = trees.carrier(&mut script, id, 0..4, false);
        script.packet(ms(id as i64 * 100), packet);
        let outline = format!("message Move 32\n  field x 32 ={}", id % 4);
        trees.message(&mut script, ms(id as i64 * 100 + 250), id, &outline);
    }
    let saving = &savings(&script)[0];
    assert_eq!((saving.path.join("/").as_str(), saving.bits), ("down/chat/Move/x", 900));
}

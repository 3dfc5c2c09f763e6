//! Command blocks, byte for byte.

use proptest::prelude::*;
use tickscope::Marks;

use super::block::{self, Command, Target};
use crate::EntityId;
use crate::state::{State, values_of};
use crate::wire::{Reader, Stream, Writer};

#[derive(State)]
#[state(hash = 15_257_441_568_649_283_849)]
struct ShipInput {
    x: i32,
    y: i32,
}

const HEAD: &str = "09899ef04452bdd3";
const SHIP: EntityId = EntityId { index: 191, spawn_tick: 56 };

fn at(tick: u32, x: i32, y: i32) -> Command {
    Command { tick: Some(tick), values: values_of(&ShipInput { x, y }) }
}

/// The block in hex, once it has been seen to read back on tick `near`.
fn hex(commands: &[Command], near: u32) -> String {
    let (schema, mut written) = (ShipInput::schema(), commands.to_vec());
    let (mut buffer, mut marks) = ([0; 1_024], Marks::new());
    let mut writer = Writer::new(&mut buffer, &mut marks);
    let size = block::measure(schema, &mut written).unwrap();
    let target = Target { entity: Some(SHIP), kind: None };
    block::write(&mut writer, schema, target, &mut written, size).unwrap();
    let bytes = writer.finish().unwrap();

    let (mut reader, mut read) = (Reader::new(bytes, &mut marks), [Command::INVALID; 32]);
    let block = block::read(&mut reader, &[schema], near, &mut read).unwrap().unwrap();
    assert_eq!(&read[..block.count], commands);
    assert!(block::names(block.target.unwrap(), SHIP));
    assert_eq!(reader.remaining(), 0);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn expected(size: &str, tail: &str) -> String {
    format!("{HEAD}{size}bf0000007100000003c7020000{tail}")
}

#[test]
fn four_inputs_of_which_the_oldest_differs() {
    let commands = [at(355, -1, -1), at(354, -1, -1), at(353, -1, -1), at(352, 1, -1)];
    assert_eq!(hex(&commands, 353), expected("1000", "66001d"));
}

#[test]
fn four_inputs_of_zero() {
    let commands = [355, 354, 353, 352].map(|tick| at(tick, 0, 0));
    assert_eq!(hex(&commands, 353), expected("0f00", "0000"));
}

#[test]
fn missing_history_is_invalid() {
    let commands = [at(355, 1, 0), Command::INVALID, Command::INVALID, Command::INVALID];
    assert_eq!(hex(&commands, 353), expected("1200", "e2e302c600"));
}

#[test]
fn a_tick_gap_costs_its_bits() {
    for (gap, bits) in [(1, 2), (2, 2), (3, 2), (4, 4), (5, 7), (6, 9)] {
        // With eight older inputs, each bit of one is a byte of the block.
        let commands: Vec<_> = (0..9).map(|age| at(355 - age * gap, 0, 0)).collect();
        assert_eq!(hex(&commands, 353).len() / 2, 24 + bits + 1, "a gap of {gap}");
    }
}

proptest! {
    #[test]
    fn any_block_reads_back(
        newest in prop_oneof![any::<u32>(), 0u32..9, (1u32 << 31)..(1 << 31) + 9],
        older in prop::collection::vec(prop::option::of((0u32..9, any::<i32>(), -2..2)), 1..=32),
    ) {
        let mut tick = newest;
        let commands: Vec<_> = older.into_iter().map(|entry| {
            entry.map_or(Command::INVALID, |(gap, x, y)| {
                tick = tick.wrapping_sub(gap);
                at(tick, x, y)
            })
        }).collect();
        hex(&commands, newest.wrapping_add(3));
    }
}

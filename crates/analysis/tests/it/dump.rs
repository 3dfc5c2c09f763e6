//! The text of dumps.

use tickscope_analysis::dump::{Dump, Filter, Formatter};
use tickscope_analysis::{Select, Selection};
use tickscope_model::*;

use crate::common::{PLAYER, Script, Trees, ms};

const COMMANDS: &str = "
    commands ShipInput 208 #15257441568649283849
      annotation inputTargetTick 0 =355
      annotation entityIndex 0 =12
      annotation entityVersion 0 =1
      annotation entityType 0 =0
      annotation entityId 0 =191
      annotation spawnTick 0 =56
      annotation isAutoTarget 0 =true
      annotation arrivalTick 0 =353
      overhead stableHash 64
      overhead commandSize 16
      overhead autoCommandTargetGhost 64
      overhead numCommandsToSend 5
      overhead align 3
      group baseline 40 #355
        overhead tick 32
        annotation text 0 =x:-1 y:-1
        field x 4
        field y 4
      group redundant 3 #354
        overhead tick 2
        overhead changeBit 1 =false
        annotation text 0 =x:-1 y:-1
      group redundant 3 #353
        overhead tick 2
        overhead changeBit 1 =false
        annotation text 0 =x:-1 y:-1
      group redundant 9 #352
        overhead tick 2
        overhead changeBit 1 =true
        annotation text 0 =x:1 y:-1
        field x 4
        field y 2
      overhead (padding) 1";

const SNAPSHOT: &str = "
    message Snapshot 70
      annotation baseline 0 =351
      annotation baseline 0 =348
      overhead despawn 6 #9
      entity Ship 34 #191
        overhead changeMask 4 =5
        field x 20 =77
        field hull 10 =3
      entity Rock 24 #4
        field x 20 =1";

fn dump(script: &Script, filter: Filter) -> String {
    String::from_utf8(script.play(Dump::new(Vec::new(), filter)).finish().unwrap()).unwrap()
}

fn records(script: &Script, filter: Filter) -> String {
    dump(script, filter).split_once('\n').unwrap_or_default().1.to_owned()
}

fn commands(role: Role, outline: &str) -> String {
    let mut end = Script::new(role);
    let packet = Trees::default().packet(&mut end, Direction::Up, 26, outline);
    end.packet(ms(1_500), packet);
    dump(&end, Filter::default())
}

#[test]
fn a_sent_block_is_unitys_record_with_lines_that_sum() {
    let expected = "\
# tickscope dump of connection #0, \"player\", at the client
[1.500000] #0 sent up: 26 bytes
\tShipInput (208 bits)
[1.500000] #0 commands
[CSS][ShipInput:15257441568649283849] Sent for inputTargetTick: 355 | Entity(12:1) on GhostInst[type:0|id:191,st:56] | isAutoTarget:True
\t| stableHash: 64 bits [8 bytes]
\t| commandSize: 16 bits [2 bytes]
\t| autoCommandTargetGhost: 64 bits [8 bytes]
\t| numCommandsToSend(4): 5 bits
\t| align: 3 bits
\t[b]=[355|x:-1 y:-1] (tick: 32 bits [4 bytes]) (data: 8 bits)
\t[1]=[354|x:-1 y:-1] (cb: 0) (tΔ: 2 bits)
\t[2]=[353|x:-1 y:-1] (cb: 0) (tΔ: 2 bits)
\t[3]=[352|x:1 y:-1] (cb: 1) (tΔ: 2 bits) (data: 6 bits)
\t| payloadTicks: 38 bits [5 bytes]
\t| payload: 14 bits [2 bytes]
\t| changeBits: 3 bits
\t| flush: 1 bits
\t---
\t208 bits [26 bytes]
";
    assert_eq!(commands(Role::Client, COMMANDS), expected);
}

#[test]
fn a_received_block_has_its_margin_and_its_late_inputs() {
    let expected = "\
[CRS][ShipInput:15257441568649283849] Received command packet from Entity(12:1) on GhostInst[type:??|id:191,st:56] targeting tick 355:
\t| arrivalTick: 353
\t| margin: 2
\t[b]=[355|x:-1 y:-1]
\t[1]=[354|x:-1 y:-1] (cb:0)
\t[2]=[353|x:-1 y:-1] (cb:0)
\t[3]=[352|x:1 y:-1] (cb:1) Late!
\t---
\t208 bits [26 bytes]
";
    let text = commands(Role::Server, COMMANDS);
    assert_eq!(&text[text.find("[CRS]").unwrap()..], expected);
}

#[test]
fn what_a_block_lacks_is_said_and_its_lines_still_sum() {
    let outline = "commands Jump 40\n  group a 33 #5\n    overhead tick 32\n  group b 5\n    overhead tick 4\n    overhead changeBit 1";
    let text = commands(Role::Client, outline);
    for line in [
        "[CSS][Jump:??] Sent for inputTargetTick: ?? |",
        "\t[b]=[5|?ICD?] (tick: 32 bits [4 bytes]) (data: 1 bits)\n",
        "\t[1]=[Invalid|?ICD?] (cb: 0) (tΔ: 4 bits)\n",
        "\t| (unattributed): 2 bits\n\t---\n\t40 bits [5 bytes]\n",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
}

fn server() -> Script {
    let (mut server, mut trees) = (Script::new(Role::Server), Trees::default());
    let snapshot = trees.packet(&mut server, Direction::Down, 9, SNAPSHOT);
    server.packet(ms(1), snapshot.with_tick(353).with_sequence(Some(8u8.into())));
    let label = Some(trees.parse(&mut server, "entity Rock 0")[0].label);
    let held = NotSent::new(HoldReason::Budget).with_label(label).with_instance(5).with_bits(24);
    server.add(ms(1), EventKind::NotSent(held));
    let commands = trees.packet(&mut server, Direction::Up, 26, COMMANDS);
    server.packet(ms(2), commands);
    server
}

#[test]
fn a_snapshot_shows_baselines_despawns_masks_values_and_what_was_held() {
    let expected = "\
[0.001000] #0 sent down: 9 bytes, seq 8, tick 353
\tSnapshot (70 bits) | baseline: 351 348
\t\tdespawn #9 (6 bits)
\t\tShip #191 (34 bits)
\t\t\tchangeMask = 0b101 (4 bits)
\t\t\tx = 77 (20 bits)
\t\t\thull = 3 (10 bits)
\t\tRock #4 (24 bits)
\t\t\tx = 1 (20 bits)
\t\t\t(unattributed) (4 bits)
\t\t(unattributed) (6 bits)
\t(unattributed) (2 bits)
[0.001000] #0 held down: Rock #5 (24 bits), budget
";
    let down = Filter::default().with_direction(Direction::Down);
    assert_eq!(records(&server(), down), expected);
}

#[test]
fn filters_narrow_each_other() {
    let shown = |ticks, entity, label: Option<&str>| {
        let filter = Filter::default()
            .with_ticks(ticks)
            .with_entity(entity)
            .with_label(label.map(str::to_owned));
        let text = records(&server(), filter);
        ["despawn", "Ship #", "x = 77", "hull", "x = 1", "held", "[CRS]"]
            .map(|it| u8::from(text.contains(it)))
    };
    assert_eq!(shown(Some(350..=353), None, None), [1, 1, 1, 1, 1, 0, 0]);
    assert_eq!(shown(Some(355..=355), None, None), [0, 0, 0, 0, 0, 0, 1]);
    assert_eq!(shown(None, Some(191), None), [0, 1, 1, 1, 0, 0, 1]);
    assert_eq!(shown(None, Some(9), None), [1, 0, 0, 0, 0, 0, 0]);
    assert_eq!(shown(None, None, Some("rock")), [0, 0, 0, 0, 1, 1, 0]);
    assert_eq!(shown(None, Some(4), Some("x")), [0, 0, 0, 0, 1, 0, 0]);
    assert_eq!(shown(None, Some(4), Some("hull")), [0; 7]);
}

#[test]
fn a_message_shows_in_its_packets_or_when_it_is_decoded() {
    let (mut client, mut trees) = (Script::new(Role::Client), Trees::default());
    let (whole, slice) =
        (trees.carrier(&mut client, 7, 0..3, false), trees.carrier(&mut client, 7, 2..3, true));
    client.packet(ms(0), whole);
    trees.message(&mut client, ms(5), 7, "message Say 24\n  field from 8 =2\n  field text 16 =hi");
    client.packet(ms(9), slice);
    let expected = "\
[0.000000] #0 received down: 4 bytes
\tchat (32 bits)
\t\tid (8 bits)
\t\t(unattributed) (24 bits, of a message not yet decoded)
[0.005000] #0 decoded down: a message of 24 bits from the packet at 0.000000
\tSay (24 bits)
\t\tfrom = 2 (8 bits)
\t\ttext = \"hi\" (16 bits)
[0.009000] #0 received down: 2 bytes
\tchat (16 bits)
\t\tid (8 bits)
\t\tSay (8 bits, a slice, resent)
\t\t\ttext = \"hi\" (8 bits, a slice)
";
    assert_eq!(records(&client, Filter::default()), expected);
}

#[test]
fn a_users_text_stays_text_and_in_one_piece() {
    let forged = "one\r\n[CSS][Fake:1] Sent\n\x1b[2J\r[CRS]";
    let mut end = Script::of(ConnectionInfo::new(Role::Client, forged));
    end.add(ms(0), EventKind::Note(Note { level: None, text: forged.to_owned() }));
    let mut packet = Trees::default().packet(&mut end, Direction::Up, 1, "field [CSS]\x07 8");
    packet.spans[0].value = Some(Value::Text(forged.into()));
    end.packet(ms(1), packet);
    end.add(ms(2), EventKind::Close { reason: forged.to_owned() });
    let text = dump(&end, Filter::default());
    assert!(!text.contains("[CSS]") && !text.contains("[CRS]"), "{text}");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text}");
    let note =
        "[0.000000] #0 note:\n\t> one\n\t> [CSS\\][Fake:1] Sent\n\t> \\u{1b}[2J\\r[CRS\\]\n[";
    assert!(text.contains(note), "{text}");
    assert_eq!(text.lines().count(), 8);
}

#[test]
fn a_live_file_equals_the_dump_of_its_connection() {
    let mut both = crate::ledger::nonsense(1);
    let others = both.events.iter().filter(|event| !matches!(event.kind, EventKind::Message(_)));
    let move_over = |event: &Event| Event {
        connection: event.connection.and(Some(ConnectionId(1))),
        ..event.clone()
    };
    both.events.extend(others.map(move_over).collect::<Vec<_>>());
    let gap = EventKind::Gap(Gap { since: ms(900), records: Some(3) });
    let note = EventKind::Note(Note { level: Some(Level::Warning), text: "for all".to_owned() });
    both.events.extend([gap, note].map(|kind| Event::global(ms(1_000), kind)));

    let (mut formatter, mut file) = (Formatter::new(Filter::default()), String::new());
    for event in both.play(Vec::new()) {
        formatter.format(&event, |id| id == Some(PLAYER), |_, record| file.push_str(record));
    }
    let first = Selection::default().with_connection("#0".to_owned());
    let sink = Select::new(first, Dump::new(Vec::new(), Filter::default()).connections_only());
    let dumped = both.play(sink).into_inner().finish().unwrap();
    assert!(dumped == (formatter.heading(PLAYER) + &file).as_bytes());
    assert!(file.contains("[1.000000] #0 gap: 3 records are missing since 0.900000\n"));
}

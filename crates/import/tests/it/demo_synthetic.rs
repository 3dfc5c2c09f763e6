//! Demos whose every bit the test wrote.

use tickscope_import::{Format, Options};
use tickscope_model::{Category, Direction, EventKind, Figure, Value};

use crate::common::{Frugal, Imported, read_into, refusal};
use crate::demo_builder::*;

fn game(source_tv: bool) -> Demo {
    let everyone = [
        entity(1, Some(PLAYER), &[(0, 100), (1, 30)]),
        entity(0, Some(PLAYER), &[(0, 90), (0, 50)]),
        entity(7, Some(SCOREBOARD), &[(1, 80), (0, 35)]),
    ];
    let sound = message(17).uint(1, 1).uint(5, 8).uint(0, 5);
    let hurt = snapshot(true, &[entity(2, None, &[(0, 70)])]);
    Demo::signed_on(source_tv)
        .packet(0, 10, net_tick(5000).then(snapshot(false, &everyone)))
        .user_command(1, 5003)
        .user_command(9, 5004)
        .packet(9, 13, sound.then(net_tick(5003)).then(hurt))
}

fn packet_millis(demo: &Imported) -> Vec<i64> {
    let packets = demo.events.iter().filter(|event| matches!(event.kind, EventKind::Packet(_)));
    packets.map(|event| event.time.0 / 1000).collect()
}

fn sequences(demo: &Imported) -> Vec<Option<u64>> {
    demo.packets().map(|packet| packet.sequence.map(|sequence| sequence.value())).collect()
}

#[test]
fn bits_go_to_message_class_table_and_property() {
    let demo = Imported::new(&game(false).stop());
    assert_eq!(demo.report, Default::default());
    let ledger = demo.ledger();
    assert_eq!(ledger["NetTick"], (140, 2));
    assert_eq!(ledger["PacketEntities"], (51 + 3 * 51 + 84 + 24, 2));
    assert_eq!(ledger["PacketEntities/CPlayer"], (51 + 51 + 24, 3));
    assert_eq!(ledger["PacketEntities/CPlayer/DT_Base/health"], (45, 3));
    assert_eq!(ledger["PacketEntities/CPlayer/DT_Player/ammo"], (15, 1));

    let last = demo.packets().last().unwrap();
    assert_eq!(
        last.categories,
        [(Category::LOCAL_PLAYER, 24), (Category::ENTITIES, 84), (Category::SOUNDS, 20)]
    );
    assert!(last.spans.iter().any(|span| span.instance == Some(2) && span.bits == 24));
    assert!(last.spans.iter().any(|span| span.value == Some(Value::Int(70))));
    assert!(demo.packets().nth(1).unwrap().categories.contains(&(Category::OTHER_PLAYERS, 51)));
}

#[test]
fn a_players_demo_has_sequences_ping_and_inputs() {
    let file = game(false).stop();
    let demo = Imported::new(&file);
    let connection = demo.connections()[0];
    assert_eq!(connection.only_direction, Some(Direction::Down));
    assert!(connection.gaps_may_be_choke);
    assert_eq!(sequences(&demo), [None, Some(10), Some(13)]);
    assert_eq!(demo.packets().map(|packet| packet.setup).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(packet_millis(&demo), [0, 0, 60]);
    assert_eq!(demo.samples(Figure::Rtt), [35.0]);
    assert_eq!(demo.samples(Figure::ServerFrameTime), [15.0, 15.0]);
    assert_eq!(demo.samples(Figure::ServerFrameDeviation), [0.25, 0.25]);
    let inputs = demo.events.iter().filter_map(|event| match event.kind {
        EventKind::Input(input) => Some((event.time.0 / 1000, input.tick)),
        _ => None,
    });
    assert_eq!(inputs.collect::<Vec<_>>(), [(20, 5003), (60, 5004)]);
    demo.assert_same_when_frugal(&file);
}

#[test]
fn source_tv_has_no_link() {
    let demo = Imported::new(&game(true).stop());
    assert_eq!(sequences(&demo), [None; 3]);
    assert!(demo.samples(Figure::Rtt).is_empty());
}

#[test]
fn only_settings_that_ran_count_and_the_server_bounds_them() {
    let commands =
        ["alias fast \"cl_interp 0; rate 1\"", "cl_interp", " CL_INTERP \".03\"", "rate 1e5"];
    let demo = Imported::new(&commands.into_iter().fold(game(false), Demo::console).stop());
    assert_eq!(
        demo.settings(),
        [
            ("tick_interval", "0.02"),
            ("sv_maxrate", "30000"),
            ("cl_interp", "0.03"),
            ("rate", "30000")
        ]
    );
}

#[test]
fn a_new_map_turns_back_neither_time_nor_sequence() {
    let next_map = game(false).sign_on(server_info(false)).packet(14, 2, net_tick(40));
    let demo =
        Imported::new(&next_map.packet(15, 4, net_tick(42)).packet(16, 4, message(0)).stop());
    assert_eq!(packet_millis(&demo)[2..], [60, 60, 160, 200, 200]);
    assert_eq!(sequences(&demo)[2..], [Some(13), None, Some(14), Some(16), None]);
    demo.assert_time_runs_forwards();
}

#[test]
fn what_is_unknown_is_unattributed_and_reading_goes_on() {
    let stranger = snapshot(true, &[entity(15, None, &[(0, 1)])]);
    let file = game(false)
        .packet(10, 14, net_tick(5004).then(message(50)).uint(0, 100))
        .packet(11, 15, stranger.then(net_tick(5005)))
        .stop();
    let demo = Imported::new(&file);
    let ledger = demo.ledger();
    assert_eq!((ledger["NetTick"].1, ledger["PacketEntities"].1), (4, 3));
    let [entities, packet] = &demo.report.warnings[..] else { panic!("{:?}", demo.report) };
    assert!(entities.contains("entity 15 has not been created"), "{entities}");
    assert!(packet.contains("message type 50 is unknown"), "{packet}");
    assert!(!demo.report.truncated);
}

#[test]
fn send_tables_that_multiply_are_not_flattened() {
    let mut tables = table("DT_Player", &["0", "0"], &[]);
    for level in 0..30 {
        let next = (level + 1).to_string();
        tables = tables.then(table(&level.to_string(), &[&next, &next], &["x"]));
    }
    let enter = snapshot(false, &[entity(1, Some(PLAYER), &[])]);
    let demo =
        Imported::new(&Demo::signed_on(false).send_tables(tables).packet(0, 1, enter).stop());
    assert!(demo.report.warnings[0].contains("past the limit"), "{:?}", demo.report);
}

#[test]
fn a_demo_cut_at_any_byte_gives_what_it_holds() {
    let file = game(false).stop();
    let whole = Imported::new(&file);
    let mut most = 0;
    for cut in 1..file.len() {
        if cut < 1072 {
            assert!(refusal(&file[..cut]).contains("cut inside its header"));
            continue;
        }
        let part = Imported::new(&file[..cut]);
        assert!(part.report.truncated && part.report.warnings.len() == 1, "{cut}");
        assert!(part.packets().zip(whole.packets()).all(|(part, whole)| part == whole));
        assert!(part.packets().count() >= most);
        most = part.packets().count();
    }
    assert_eq!(most, 3);
}

#[test]
fn damage_is_an_error_before_play_and_the_end_after_it() {
    let mut early = Demo::signed_on(false).0;
    let offset = early.len();
    early.push(99);
    assert!(refusal(&early).contains(&format!("damaged at byte {offset}: 99 is no type of frame")));

    let mut late = game(false).0;
    late.extend([4, 0, 0, 0, 0, 255, 255, 255, 255]);
    let demo = Imported::new(&late);
    assert!(demo.report.truncated && demo.report.warnings[0].contains("limit of 16 MiB"));
    assert_eq!(demo.packets().count(), 3);
}

/// Damage may cost anything but a panic, the balance of the ledger or the order of time.
pub fn assert_survives(file: &[u8]) {
    let mut events = Vec::new();
    match read_into(file, &Options::default(), &mut events) {
        Ok(report) => {
            let demo = Imported { events, report };
            demo.ledger();
            demo.assert_time_runs_forwards();
        }
        Err(error) => assert!(!error.to_string().contains("gave up"), "{error}"),
    }
}

#[test]
fn any_flipped_bit_is_survived() {
    let whole = game(false).stop();
    for bit in (8 * 8..16 * 8).chain(1056 * 8..whole.len() * 8) {
        let mut file = whole.clone();
        file[bit / 8] ^= 1 << (bit % 8);
        assert_survives(&file);
    }
}

#[test]
fn other_engines_are_named_and_other_files_are_not_demos() {
    assert!(refusal(b"PBDEMS2\0....").contains("Source 2"));
    assert!(refusal(b"HLDEMO\0\0....").contains("GoldSrc"));
    assert_eq!(Format::detect(b""), None);
    assert_eq!(Format::detect(b"HL2 is a game\n"), None);
}

#[test]
fn reading_stops_when_the_sink_is_done() {
    let mut sink = Frugal(Vec::new(), 4);
    let report = read_into(&game(false).stop(), &Options::default(), &mut sink).unwrap();
    assert!(!report.truncated);
    assert_eq!(Imported { events: sink.0, report }.packets().count(), 1);
}

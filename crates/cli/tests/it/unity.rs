//! Unity's packet dumps, and tickscope's own.

mod own;
mod writer;

use std::collections::BTreeMap;
use std::ffi::OsStr;

use serde_json::{Value, json};
use writer::{RELEASES, Release};

use crate::common::{Run, run};

const SENT: &str = include_str!("unity/sent.log");

/// Runs a command line on `dump`.
fn on(dump: impl AsRef<[u8]>, line: &str) -> Run {
    let arguments: Vec<_> = line.split(' ').chain(["-"]).map(OsStr::new).collect();
    run(&arguments, dump.as_ref())
}

fn connection(dump: impl AsRef<[u8]>) -> Value {
    on(dump, "summary --json").json()["connections"][0].take()
}

/// The bits at each path of a ledger.
fn paths(ledger: &Value) -> BTreeMap<String, i64> {
    let mut found = BTreeMap::new();
    for child in ledger["children"].as_array().unwrap() {
        let name = child["name"].as_str().unwrap();
        found.insert(name.to_owned(), child["bits"].as_i64().unwrap());
        found.extend(paths(child).into_iter().map(|(path, bits)| (format!("{name}/{path}"), bits)));
    }
    found
}

fn ledger(dump: impl AsRef<[u8]>) -> BTreeMap<String, i64> {
    paths(&on(dump, "bits --json").json())
}

/// A server's dump of ticks 10 to 209, on each of which `newest` says which block arrives.
fn server(release: Release, newest: impl Fn(u32) -> Option<u32>) -> Vec<String> {
    let tick = |tick| {
        let commands = newest(tick).map(|newest| writer::received_commands(newest, tick));
        commands.into_iter().flatten().chain(writer::sent_snapshot(release, tick))
    };
    (10..210).flat_map(tick).collect()
}

fn commands(ticks: std::ops::Range<u32>) -> String {
    ticks.flat_map(|tick| writer::received_commands(tick + 2, tick)).collect()
}

#[test]
fn a_sent_block_keeps_its_total_and_what_no_line_reports_is_unattributed() {
    let bits = ledger(SENT);
    let of = |path: &str| bits[&format!("up/ShipInput/{path}")];
    assert_eq!(bits["up/ShipInput"], 208);
    assert_eq!([of("stableHash"), of("numCommandsToSend"), of("(padding)")], [64, 5, 1]);
    assert_eq!([of("baseline/data"), of("redundant/data"), of("redundant/tick")], [8, 6, 6]);
    assert_eq!(of("(unattributed)"), 3);
    assert_eq!(connection(SENT)["inputs"]["sent"], 4);
    assert_eq!(
        ledger(SENT.replace("tΔ", "t?").replace("6 bits)\n", "6 bits)\nHasFailedWrites!")),
        bits
    );
}

#[test]
fn the_forms_of_unitys_manual_are_read() {
    // Its footer disagrees with its inputs, which would add up to 209 bits.
    let sent = SENT.replace("payload: 14", "payload: 10").replace("flush: 1", "flush: 5");
    let bits = ledger(sent.replace('\t', "    "));
    assert_eq!([bits["up/ShipInput/payload"], bits["up/ShipInput/(unattributed)"]], [10, 3]);

    let received = "[CRS][3480] Received command packet from Entity(623:9) on \
        GhostInst[type:??|id:191,st:56] targeting tick 355:\n| arrivalTick:353\n| margin:2\n\
        [b]=[355|→-1]\n[1]=[354|→-1] (cb:0)\n[2]=[353|→-1] (cb:0)\n[3]=[352|→1] (cb:1) Late!\n\
        ---\n26 bytes";
    assert_eq!(ledger(received), [("up".into(), 208), ("up/3480".into(), 208)].into());
    let inputs = &connection(received)["inputs"];
    assert_eq!(
        json!([inputs["margin_ticks"]["p50"], inputs["late"], inputs["missed"]]),
        json!([2.0, 0, 0])
    );
    assert!(on(received, "dump").text().contains("\t[3]=[352|→1] (cb:1) Late!\n"));
}

#[test]
fn lines_that_add_up_to_more_than_the_total_leave_the_total() {
    let run = on(SENT.replace("208 bits [26", "200 bits [25"), "bits --json");
    assert_eq!(paths(&run.json()), [("up".into(), 200), ("up/ShipInput".into(), 200)].into());
    assert!(run.stderr.contains("line 15: the parts add up to more"), "{}", run.stderr);
}

#[test]
fn each_release_gives_the_same_bits_by_ghost_type_and_component() {
    let expected = [
        ("down", 320),
        ("down/Snapshot", 320),
        ("down/Snapshot/(unattributed)", 235),
        ("down/Snapshot/Rock (1)", 15),
        ("down/Snapshot/Rock (1)/Health", 5),
        ("down/Snapshot/Rock (1)/Unity.Transforms.LocalTransform", 10),
        ("down/Snapshot/Ship", 70),
        ("down/Snapshot/Ship/Health", 10),
        ("down/Snapshot/Ship/Unity.Transforms.LocalTransform", 60),
        ("up", 208),
        ("up/ShipInput", 208),
    ];
    for release in RELEASES {
        let dump = server(release, |tick| Some(tick + 2)).concat();
        let run = on(&dump, "bits --json");
        assert_eq!(run.stderr, "");
        let expected = expected.map(|(path, bits)| (path.to_owned(), bits * 200));
        assert_eq!(paths(&run.json()), expected.into(), "{release:?}");
        let seconds = connection(&dump)["duration_s"].as_f64().unwrap();
        assert_eq!(on(&dump, "summary --json").json()["connections"].as_array().unwrap().len(), 1);
        assert!((seconds - 199.0 / 60.0).abs() < 0.02, "{release:?}: {seconds}");
        assert!(!on(&dump, "dump").text().contains(" note:"), "{release:?}");

        let bits = ledger(writer::received_snapshot(release, 9).concat());
        let of = |path: &str| bits[&format!("down/Snapshot/Ship{path}")];
        assert_eq!([of(""), of("/Health"), of("/(unattributed)")], [37, 5, 2], "{release:?}");
    }
}

#[test]
fn the_children_of_a_ghost_group_have_their_own_types() {
    let ghost = |id| format!("\n\t\t\tGID:{id} ChangeMask:1 Health:Value (5b) Total (5b)");
    let group = |id, end| {
        let child = format!("\n\t\t\t\t[0/1] GhostType:2{}", ghost(id + 1));
        format!("{}\n\t\t\tGhostGroup.Len:1\n\t\t\t[{child}\t\t\t] {end}!", ghost(id))
    };
    let groups = [group(20, "Ok"), group(22, "Ok"), group(24, "Failed")].concat();
    let mut messages = writer::sent_snapshot(Release::V1_13, 9);
    messages.insert(3, groups + "\n");
    let bits = ledger(messages.concat());
    assert_eq!([bits["down/Snapshot/Ship"], bits["down/Snapshot/Wall"]], [70 + 10, 10]);
}

/// A server's snapshot whose first chunk begins with `text`.
fn snapshot_with(text: &str) -> String {
    let mut messages = writer::sent_snapshot(Release::V1_13, 9);
    messages.insert(2, text.to_owned());
    messages.concat().replace(">> 40B", ">> 400B")
}

#[test]
fn a_child_whose_type_has_no_chunk_is_named_by_the_list_of_prefabs_or_else_by_its_number() {
    let ghost = |id| format!("\n\t\t\tGID:{id} ChangeMask:1 Health:Value ({id}b) Total ({id}b)");
    let child = |kind| format!("\n\t\t\t\t[0/3] GhostType:{kind}{}", ghost(kind));
    let children = [7, 8, 9].map(child).concat();
    let dump = snapshot_with(&format!(
        "{}\n\t\t\tGhostGroup.Len:3\n\t\t\t[{children}\t\t\t] Ok!\n",
        ghost(20)
    ));
    let prefab = |name| format!("\t NewPrefab:1-2-3-4 Hash:5 '{name}'\n");
    // The list is cut short, so its last line cannot be trusted.
    let list = format!(
        "-512 | Tick:9 SSId:9 | NewPrefabs:5, LoadedPrefabs:6\n{}",
        ["Hat", "Sword", "Bow"].map(prefab).concat()
    );
    let bits = ledger(dump.replace("-512\n", &list));
    let of = |name| bits[&format!("down/Snapshot/{name}")];
    assert_eq!(["Sword", "(ghost type 8)", "(ghost type 9)"].map(of), [7, 8, 9]);
}

#[test]
fn a_component_that_unity_cut_short_has_what_the_total_leaves() {
    let sizes = |components: &str| {
        let bits = ledger(snapshot_with(&format!(
            "\t\t\tGID:9 ChangeMask:111{components} Total (468b)\n"
        )));
        ["Big", "Ammo"].map(|name| bits.get(&format!("down/Snapshot/Ship/{name}")).copied())
    };
    for cut in ["", "a,b", "a,b ", "a,b (", "a,b (400", "a,b (400b", " CONT", " CONT\n"] {
        for line in [format!(" Big:{cut} Ammo:x (68b)"), format!(" Ammo:x (68b) Big:{cut}")] {
            assert_eq!(sizes(&line), [Some(400), Some(68)], "{line}");
        }
    }
    assert_eq!(sizes(" Big: Huge: Ammo:x (68b)"), [None, Some(68)], "nothing tells the two apart");
    assert_eq!(sizes(" Big:a (300b Huge: Ammo:x (68b)"), [Some(300), Some(68)]);
}

#[test]
fn however_it_was_saved_a_dump_gives_the_same_figures() {
    let messages = server(Release::V1_13, |tick| (tick % 50 > 5).then_some(tick + 2));
    let (joined, lines) = (messages.concat(), messages.join("\n"));
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let variants: [Vec<u8>; 9] = [
        lines.clone().into(),
        lines.replace('\t', "    ").replace('\n', "\r\n").into(),
        lines.replace('\t', "").replace('\n', "\r").into(),
        joined.replace('\t', "").into(),
        format!("\u{feff}{joined}").into(),
        utf16(&format!("\u{feff}{}", joined.replace('\n', "\r\n")), u16::to_le_bytes),
        utf16(&joined, u16::to_be_bytes),
        joined.chars().map(|it| u8::try_from(it).unwrap_or(b'?')).collect(),
        format!("my build\n{}", messages.join("hit [3] for 5 | hp: low\n")).into(),
    ];
    let expected = (ledger(&joined), connection(&joined));
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!((ledger(variant), connection(variant)), expected, "variant {index}");
        assert_eq!(on(variant, "summary").stderr, "", "variant {index}");
    }
    // Characters must survive the edges of the chunks in which a file is read.
    for variant in [&variants[0], &variants[5]] {
        assert!(!on(variant, "dump").text().contains('\u{fffd}'));
    }
}

#[test]
fn custom_text_and_remarks_become_notes() {
    let remark = "[CRS][ShipInput] Client 1 sent input for ghostId (id:4,spawnTick:9) which does \
                  not exist on the server!";
    let run = on(format!("{}{remark}round two{}", commands(10..12), commands(12..14)), "dump");
    assert!(run.text().contains("warning: [CRS\\][ShipInput] Client 1"), "{}", run.stdout);
    assert!(run.text().contains(" note: round two\n"), "{}", run.stdout);
}

#[test]
fn an_input_is_missed_only_if_no_copy_came_in_time() {
    let mut random = fastrand::Rng::with_seed(7);
    let arrives: Vec<_> =
        (0..210).map(|tick| !(20..200).contains(&tick) || random.f32() > 0.5).collect();
    let dump = server(Release::V1_5, |tick| arrives[tick as usize].then_some(tick + 2)).concat();
    // The input for a tick is in the blocks of the two ticks before, of its own, and of the next.
    let missed: Vec<_> =
        (12..210).filter(|&tick| !arrives[tick - 2..=tick].contains(&true)).collect();
    let late = missed.iter().filter(|&&tick| arrives[tick + 1]).count();
    assert!(late > 3 && missed.len() > late);
    let inputs = &connection(&dump)["inputs"];
    assert_eq!(json!([inputs["missed"], inputs["late"]]), json!([missed.len(), late]));
    assert_eq!(inputs["executed"], 200 - missed.len());
}

fn problems(dump: &str) -> Vec<String> {
    let report = on(dump, "doctor --json").json();
    let problems =
        report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == "problem");
    problems.map(|it| it["cause"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_doctor_names_late_inputs_and_is_quiet_otherwise() {
    assert_eq!(problems(&server(Release::V1_13, |tick| Some(tick - 1)).concat()), ["late-input"]);
    assert_eq!(problems(&server(Release::V1_13, |tick| Some(tick + 2)).concat()), [""; 0]);
}

#[test]
fn a_snapshot_that_arrived_and_was_not_decoded_is_not_lost() {
    for release in [Release::V1_4, Release::V1_5, Release::V1_13] {
        let mut dump = String::new();
        for tick in 0..600 {
            let say = |tick, verdict| writer::arrival(release, tick, verdict).unwrap_or_default();
            let accepted = say(tick, "Accepted & queued!");
            dump += &match tick % 20 {
                3 | 15 => continue,
                4 | 16 => say(tick, "Inferred 1 snapshots dropped!") + &accepted,
                8 => say(tick, "Clobbering previous snapshot, arrived same frame."),
                11 => accepted + &say(tick, "Detected duplicated snapshot packet!"),
                17 => say(tick - 2, "Culled as arrived 1 ServerTicks late!") + &accepted,
                _ => accepted,
            };
            if tick % 20 != 7 {
                dump += &writer::received_snapshot(release, tick).concat();
            }
        }
        let down = &connection(&dump)["down"];
        let found = json!([down["packets"], down["lost"], down["reordered"], down["duplicated"]]);
        assert_eq!(found, json!([600, 30, 30, 30]), "{release:?}");
        assert!(problems(&dump).contains(&"loss".to_owned()), "{release:?}");
    }
}

#[test]
fn time_comes_from_ticks_and_the_tick_rate() {
    let seconds = |dump: &str, line| on(dump, line).json()["connections"][0]["duration_s"].as_f64();
    assert_eq!(seconds(&commands(100..221), "summary --json"), Some(2.0));
    assert_eq!(seconds(&commands(100..221), "summary --json --tick-rate 30"), Some(4.0));
    let last = (1 << 31) - 1;
    let wrapped = commands(last - 59..last - 1) + &commands(1..2).replace("=[0|", "=[Invalid|");
    assert_eq!(seconds(&wrapped, "summary --json --tick-rate 61"), Some(1.0));
    assert_eq!(on(SENT, "summary --tick-rate 0").status, Some(2));

    let dump = server(Release::V1_13, |tick| Some(tick + 2)).concat();
    assert!(on(dump, "summary --tick-rate 30").stderr.contains("give --tick-rate 60"));
}

#[test]
fn a_malformed_dump_gives_the_rest_and_names_the_first_bad_line() {
    let damaged = |from: &str, to: &str| {
        let run = on(
            [SENT, &SENT.replace(from, to), SENT, "[CSS][oops\n\n", SENT].concat(),
            "bits --json",
        );
        (run.json()["count"].as_u64().unwrap(), run.stderr.lines().next().unwrap().to_owned())
    };
    for (from, to, line, blocks) in [
        ("commandSize: 16", "commandSize: x6", 18, 4),
        ("[353|", "[35e|", 23, 4),
        ("(data: 6 bits)", "(data: ", 24, 4),
        ("\t208 bits [26 bytes]", "\t2o8 bits", 30, 3),
        ("208 bits", "99999999999 bits", 30, 3),
        ("[CSS][", "CSS", 17, 3),
    ] {
        let (count, warning) = damaged(from, to);
        assert!(warning.contains(&format!("line {line}: ")), "{to}: {warning}");
        assert_eq!(count, blocks, "{to}");
    }
    assert!(on("hello\n[CSS][oops", "bits").error().contains("line 2: "));
}

#[test]
fn a_damaged_record_is_no_missed_input() {
    let broken = commands(20..30).replace("208 bits", "");
    let inputs = &connection(commands(10..20) + &broken + &commands(30..40))["inputs"];
    assert_eq!(json!([inputs["missed"], inputs["late"]]), json!([0, 0]));
}

/// In this process, since there are thousands.
#[test]
fn no_cut_and_no_damage_panics_or_unbalances_a_tree() {
    use tickscope_import::{Format, Options};
    let read = |bytes: &[u8]| {
        let mut ledger = tickscope_analysis::ledger::Ledger::new();
        let read = tickscope_import::read(
            Format::UnityDump,
            &mut &*bytes,
            &Options::default(),
            &mut ledger,
        );
        assert_eq!(ledger.report().overclaimed_bits, 0);
        read.ok()
    };
    let mut unity = [SENT, &commands(10..12)].concat();
    for release in [Release::V1_3, Release::V1_13] {
        unity += &writer::arrival(release, 12, "Accepted!").unwrap_or_default();
        unity.extend(
            writer::received_snapshot(release, 12)
                .into_iter()
                .chain(writer::sent_snapshot(release, 12)),
        );
    }
    let own = on(&unity, "dump").stdout;
    let mut random = fastrand::Rng::with_seed(1);
    for dump in [unity.as_bytes(), own.as_bytes()] {
        for cut in (0..dump.len()).step_by(5) {
            let mut damaged = dump.to_vec();
            let from = random.usize(..dump.len() - 12);
            damaged.splice(cut..=cut, dump[from..][..random.usize(..12)].iter().copied());
            read(&dump[..cut]);
            read(&damaged);
        }
    }
    assert!(read(&unity.as_bytes()[..unity.len() - 80]).unwrap().truncated);
}

#[test]
fn the_manual_shows_what_the_program_prints() {
    let page = include_str!("../../../../docs/unity-dumps.md").replace("\r\n", "\n");
    assert!(page.contains(&SENT.replace("\r\n", "\n")));
    let printed = on(SENT, "bits --depth 3").stdout;
    assert!(page.contains(&printed), "{printed}");
}

//! Packet dumps as files.

use std::fs;
use std::path::Path;

use tickscope::analysis::dump::{Dump, Filter, MARKER};
use tickscope::analysis::summary::Summary;
use tickscope::analysis::{Select, Selection};
use tickscope::*;

use crate::common::*;

fn send(recorder: &mut Recorder, connection: &Connection, number: u32) {
    let (mut marks, now) = (Marks::new(), ms(10 * i64::from(number)));
    marks.start(connection);
    marks.open_instance(label!(Entity, "Player"), 7);
    marks.value(label!("score"), 32, number);
    marks.close();
    recorder.received(now, connection, 4).sequence(number).marks(&marks).record();
}

fn texts(folder: &Path) -> Vec<String> {
    files(folder, ".log").iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn each_connections_file_equals_the_dump_of_its_capture_to_the_byte() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tickscope");
    let builder = Logged::default().builder().folder(folder.path()).capture(&path);
    let scope = builder.dumps(true).build().unwrap();
    let (mut recorder, players) =
        (scope.recorder(), ["alice", "bob"].map(|it| connect(&scope, it)));
    for number in (0..400).filter(|number| number % 50 != 7) {
        players.iter().for_each(|player| send(&mut recorder, player, number));
        note!(recorder, ms(10 * i64::from(number)), &players[0], "two\nlines of {number}");
    }
    recorder.disconnect(ms(4000), &players[1], "left");
    recorder.log(ms(4001), Some(&players[1]), Level::Warning, "after the end", &[]);
    scope.finish().unwrap();

    for name in ["alice", "bob"] {
        let selection = Selection::default().with_connection(Some(name.into()));
        let mut dump = Dump::new(Vec::new(), Filter::default()).connections_only();
        let mut chosen = Select::new(selection, &mut dump);
        read(&path).0.iter().for_each(|event| chosen.event(event));
        let [live] = &files(folder.path(), &format!("-{name}.log"))[..] else { panic!("one file") };
        let live = fs::read_to_string(live).unwrap();
        assert_eq!(live, String::from_utf8(dump.finish().unwrap()).unwrap());
        assert_eq!(live.matches("score").count(), 392);
    }
}

#[test]
fn a_dump_holds_just_what_passed_while_it_was_on() {
    let folder = tempfile::tempdir().unwrap();
    let (scope, drain) = Scope::builder().folder(folder.path()).tier(Tier::Stats).manual().unwrap();
    let (mut recorder, alice) = (scope.recorder(), connect(&scope, "alice"));
    let (_bob, mut evaluated) = (connect(&scope, "bob"), 0);
    for number in 1000..1006 {
        alice.set_dump(number % 3 == 0);
        send(&mut recorder, &alice, number);
        note!(recorder, ms(0), &alice, "note {}", (evaluated += 1, evaluated).1);
    }
    drain.finish().unwrap();

    let [text] = &texts(folder.path())[..] else { panic!("bob has none") };
    let scores: Vec<_> = text.lines().filter(|line| line.contains("score")).collect();
    assert!(
        scores.len() == 2 && scores[0].contains("1002") && scores[1].contains("1005"),
        "{text}"
    );
    assert!(text.starts_with(MARKER) && text.contains("note 2") && !text.contains("missing"));
    assert_eq!(evaluated, 2);
}

#[test]
fn names_and_messages_stay_text() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("logs");
    let (scope, drain) =
        Scope::builder().folder(&folder).name("../up").dumps(true).manual().unwrap();
    let eve = connect(&scope, "../x\n[CSS]");
    scope.recorder().note(ms(0), &eve, "\x1b[2J\n[CSS][Forged:1] Sent\r[CRS]");
    drain.finish().unwrap();

    assert_eq!(files(parent.path(), ""), [folder.as_path()]);
    let text = &texts(&folder)[0];
    assert!(text.contains("Forged") && !text.contains(['\x1b', '\r']));
    assert!(text.lines().all(|line| !line.starts_with("[C")), "{text}");
}

#[test]
fn messages_of_four_threads_stay_whole_and_in_order_and_the_dropped_are_counted() {
    for buffer_bytes in [8 << 20, 8 << 10] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tickscope");
        let builder = Scope::builder().folder(folder.path()).capture(&path).level(Level::Error);
        let scope = builder.dumps(true).buffer_bytes(buffer_bytes).build().unwrap();
        let alice = connect(&scope, "alice");
        std::thread::scope(|threads| {
            for thread in 0..4 {
                let (mut recorder, scope, alice) = (scope.recorder(), &scope, &alice);
                threads.spawn(move || {
                    for number in 0..1000 {
                        let lines =
                            [0, 1, 2, 3, 4].map(|line| format!("@{thread} {number} {line}"));
                        note!(recorder, scope.now(), alice, "{}", lines.join("\n"));
                    }
                });
            }
        });
        scope.finish().unwrap();

        let text = texts(folder.path()).remove(0);
        let marked = text.lines().enumerate().filter_map(|(place, line)| {
            let numbers = line.split_once('@')?.1.split(' ').map(|it| it.parse().unwrap());
            Some((place, numbers.collect::<Vec<usize>>()))
        });
        let (lines, mut newest) = (marked.collect::<Vec<_>>(), [None; 4]);
        for record in lines.chunks(5) {
            let (start, [thread, number, _]) = (record[0].0, record[0].1[..].try_into().unwrap());
            assert_eq!(record, [0, 1, 2, 3, 4].map(|n| (start + n, vec![thread, number, n])));
            assert!(newest[thread].replace(number) < Some(number));
        }
        let (events, mut summary) = (read(&path).0, Summary::new());
        events.iter().for_each(|event| summary.event(event));
        assert_eq!(lines.len() as u64 / 5 + summary.report().records_dropped, 4000);
        assert!(buffer_bytes < 1 << 20 || lines.len() == 20_000);
    }
}

#[test]
fn the_dumps_of_many_connections_rotate_under_one_limit() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Scope::builder().folder(folder.path()).dumps(true).set("disk_limit_mb", 1);
    let (scope, mut drain) = builder.manual().unwrap();
    let (mut recorder, mut players) = (scope.recorder(), vec![connect(&scope, "first")]);
    for number in 0..6000 {
        if number == 2000 {
            players.extend((0..9).map(|_| connect(&scope, "later")));
        }
        players.iter().for_each(|player| send(&mut recorder, player, number));
        if number % 100 == 0 {
            drain.run();
            assert!(texts(folder.path()).concat().len() <= 1_000_000);
        }
    }
    drain.finish().unwrap();
    let texts = texts(folder.path());
    assert!(texts.iter().all(|text| text.starts_with(MARKER) && text.ends_with('\n')));
    assert_eq!(texts.iter().filter(|text| text.contains("= 5999")).count(), 10);
    assert!((700_000..=1_000_000).contains(&texts.concat().len()));
}

#[test]
fn a_dump_says_how_many_records_the_disk_did_not_take() {
    let (parent, logged) = (tempfile::tempdir().unwrap(), Logged::default());
    let folder = parent.path().join("logs");
    fs::write(&folder, "").unwrap();
    let builder = logged.builder().folder(&folder).dumps(true).set("capture", "on");
    let (scope, mut drain) = builder.manual().unwrap();
    let (mut recorder, alice) = (scope.recorder(), connect(&scope, "alice"));
    (0..5000).for_each(|number| send(&mut recorder, &alice, number));
    drain.run();
    fs::remove_file(&folder).unwrap();
    send(&mut recorder, &alice, 5000);
    drain.finish().unwrap_err();

    assert_eq!(logged.at(Level::Warning).len(), 1);
    let text = &texts(&folder)[0];
    let gap = text.lines().nth(1).unwrap();
    let lost = 5001 - text.matches("score").count();
    assert!(gap.contains("gap") && gap.contains(&format!(" {lost} records")), "{lost}: {gap}");
}

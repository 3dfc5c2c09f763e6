use tickscope_analysis::diff::{self, Run, Status};
use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::summary::Summary;
use tickscope_model::*;

use crate::common::{Script, Trees, ms};

/// Ten packets a second of 20 B.
fn script(seconds: i64, outline: &str) -> Script {
    let mut script = Script::new(Role::Server);
    let packet = Trees::default().packet(&mut script, Direction::Down, 20, outline);
    (0..seconds * 10).for_each(|step| script.packet(ms(step * 100), packet.clone()));
    script.add(ms(seconds * 1000), EventKind::Close { reason: String::new() });
    script
}

fn run(script: &Script) -> Run {
    let (summary, ledger) = script.play((Summary::new(), Ledger::new()));
    Run::new(summary.report(), ledger.report())
}

const SHIP: &str = "entity Ship 40\n  field x 30\n  field hp 7\n  field old 3";

#[test]
fn runs_of_other_lengths_and_more_players_compare_as_equal() {
    let mut crowd = script(30, SHIP);
    let twin = |event: &Event| Event { connection: Some(ConnectionId(1)), ..event.clone() };
    let twins: Vec<_> =
        crowd.events.iter().filter(|it| it.connection.is_some()).map(twin).collect();
    crowd.events.extend(twins);
    let report = diff::compare(&run(&script(5, SHIP)), &run(&crowd));
    assert_eq!((report.ledger.len(), report.b.connections), (4, 2));
    assert!(report.ledger.iter().all(|row| row.status == Status::Same));
    let rate = report.link.iter().find(|row| row.figure == "down.rate").unwrap();
    assert_eq!((rate.a, rate.change), (Some(1600.0), Some(0.0)));
}

#[test]
fn the_largest_change_is_first_and_new_and_vanished_fields_are_marked() {
    let after = "entity Ship 67\n  field x 30\n  field hp 32\n  field fresh 5";
    let report = diff::compare(&run(&script(5, SHIP)), &run(&script(8, after)));
    let rows = report.ledger.iter().map(|it| (it.path.join("/"), it.status, it.change_bits_per_s));
    let expected = [
        ("down/(unattributed)", Status::Changed, -270.0),
        ("down/Ship/hp", Status::Changed, 250.0),
        ("down/Ship/fresh", Status::New, 50.0),
        ("down/Ship/old", Status::Vanished, -30.0),
        ("down/Ship/x", Status::Same, 0.0),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected.map(|(a, b, c)| (a.to_owned(), b, c)));
    assert_eq!(report.groups[0].path, ["down", "Ship"]);
}

#[test]
fn what_one_run_does_not_break_down_or_see_has_not_vanished() {
    let mut both_ways = script(5, SHIP);
    both_ways.packet(ms(0), Packet::new(Direction::Up, 9));
    let mut one_way = script(5, "entity Ship 40");
    let info = one_way.info.clone().with_only_direction(Direction::Down);
    one_way.events[0].kind = EventKind::Open(info);
    let report = diff::compare(&run(&both_ways), &run(&one_way));
    assert_eq!(report.ledger.len(), 2);
    assert!(report.ledger.iter().all(|row| row.status == Status::Same));
    let up = report.link.iter().find(|row| row.figure == "up.rate").unwrap();
    assert_eq!((up.b, up.change), (None, None));
}

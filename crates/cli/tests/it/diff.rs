use crate::advise::arena;
use crate::export::ship;
use crate::tickscope;

#[test]
fn a_widened_field_is_the_first_row_in_every_form() {
    let folder = tempfile::tempdir().unwrap();
    let (a, b) = (arena(folder.path(), 6, 10), arena(folder.path(), 32, 14));
    let first = &tickscope!("diff", a, b, "--json").json()["ledger"][0];
    assert_eq!(first["path"].as_array().unwrap().last().unwrap(), "sector");
    assert_eq!((&first["a"]["mean_bits"], &first["b"]["mean_bits"]), (&6.0.into(), &32.0.into()));
    for run in [tickscope!("diff", a, b), tickscope!("diff", a, b, "--markdown")] {
        let row = run.text().lines().find(|line| line.contains("down/")).unwrap();
        assert!(row.contains("sector") && row.contains("6.0 → 32.0"), "{}", run.text());
    }
    assert!(tickscope!("diff", a, a).text().contains("The ledgers are the same."));
}

#[test]
fn new_and_vanished_fields_are_named_and_stay_text_in_markdown() {
    let folder = tempfile::tempdir().unwrap();
    let (a, b) = (ship(folder.path(), "a", "hp"), ship(folder.path(), "b", "`@all|<b>"));
    let run = tickscope!("diff", a, b, "--markdown");
    for row in [
        "| +20.0 B/s | new | - | 20.0 B/s | - → 16.0 | `` down/Ship/`@all\\|<b> `` |",
        "| -20.0 B/s | vanished | 20.0 B/s | - | 16.0 → - | `down/Ship/hp` |",
    ] {
        assert!(run.text().lines().any(|line| line == row), "{}", run.text());
    }
    assert!(tickscope!("diff", a, "nowhere").error().contains("nowhere: no such file"));
}

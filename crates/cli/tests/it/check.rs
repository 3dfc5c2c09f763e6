use std::fs;

use crate::advise::arena;
use crate::common::Run;
use crate::export::ship;
use crate::tickscope;

fn check(budget: impl AsRef<[u8]>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("budget.toml");
    fs::write(&path, budget).unwrap();
    tickscope!("check", ship(folder.path(), "run", "hp"), "--budget", path)
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Every limit is just what the recording has.
const EXACT: &str = r#"[down]
rate = "0.8 kbit/s"
packet_size = "10 B"
loss = 0

[findings]
problems = 0

[ledger]
"down/Ship/*" = "50 B/s"
"**/hp" = "16 bit"
"down/Ship" = "50 %"
"#;

#[test]
fn a_budget_holds_at_its_limits_however_it_is_saved() {
    let clean = check(EXACT);
    assert!(clean.text().ends_with("The budget holds.\n"));
    let utf16 = format!("\u{feff}{EXACT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        EXACT.replace(" = ", "\u{a0}= "),
        format!("\u{feff}\r\n{}", EXACT.replace('\n', "\r\n\r\n")),
        EXACT.replace("[down]\nrate", "[Down]\nRATE"),
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(check(bytes).text(), clean.text());
    }
}

#[test]
fn a_broken_limit_is_named_with_its_excess() {
    let run = check(EXACT.replace("0.8 kbit/s", "640 BIT/S").replace("50 B/s", "40B/s"));
    assert_eq!(run.status, Some(1));
    for row in [
        "BROKEN down.rate 800 BIT/S 640 BIT/S 160 BIT/S (25.0%) connection alice",
        "BROKEN down/Ship/* 50 B/s 40 B/s 10 B/s (25.0%) 2 paths, the largest down/Ship/x",
        "The budget is broken: 2 of 7 limits.",
    ] {
        assert!(words(&run.stdout).contains(row), "{}", run.stdout);
    }
}

#[test]
fn what_cannot_be_checked_is_an_error_and_never_a_pass() {
    for (budget, cause) in [
        (
            "[ledger]\n'Ship/hp' = '1 kB/s'",
            "line 2: `Ship/hp`: it matches nothing in the ledger; did you mean `down/Ship/hp`?",
        ),
        ("\nmissed_inputs = '1 %'", "line 2: `missed_inputs`: the recording lacks this figure"),
        ("up.loss = '1 %'", "line 1: `up.loss`: the recording lacks this figure"),
        ("findings.client-hitch = 0", "line 1: `findings.client-hitch`: the recording cannot show"),
    ] {
        let run = check(budget);
        assert_eq!(run.status, Some(2));
        assert!(run.stderr.contains(&format!("budget.toml: {cause}")), "{}", run.stderr);
    }
}

#[test]
fn a_bad_budget_gives_its_file_line_and_cause() {
    for (budget, cause) in [
        ("# nothing\n[down]", "it has no limits"),
        (
            "[down]\r\n\r\nrat = '1 kB/s'",
            "line 3: there is no limit `down.rat`; did you mean `down.rate`?",
        ),
        ("rate = '1 kB/s'", "line 1: there is no limit `rate`; `rate` goes under [down] or [up]"),
        ("[down]\nrate = 8000", "line 2: `down.rate` needs an amount such as \"64 kbit/s\""),
        ("[down]\nloss = '8 kB'", "line 2: `down.loss` needs an amount such as \"2 %\""),
        ("[down]\nrate = '8 kb/s'", "line 2: `down.rate`: `kb/s` may be bits or bytes"),
        ("[down]\nrate = 8 kB/s", "line 2: "),
        ("[down]\nloss = 0\nloss = 0", "line 3: duplicate key"),
    ] {
        let run = check(budget);
        assert!(run.error().contains(&format!("budget.toml: {cause}")), "{}", run.stderr);
    }
}

#[test]
fn a_first_budget_holds_until_a_field_is_widened() {
    let folder = tempfile::tempdir().unwrap();
    let (budget, today) = (folder.path().join("budget.toml"), arena(folder.path(), 16, 10));
    fs::write(&budget, tickscope!("check", today, "--init").text()).unwrap();
    assert_eq!(tickscope!("check", today, "--budget", budget, "--json").json()["passed"], true);
    let run = tickscope!("check", arena(folder.path(), 32, 10), "--budget", budget);
    assert_eq!(run.status, Some(1));
    assert!(run.stdout.lines().any(|it| it.starts_with("BROKEN") && it.contains("sector")));

    let odd = ship(folder.path(), "odd", "a/*\"\\\u{1b}é");
    fs::write(&budget, tickscope!("check", odd, "--init").text()).unwrap();
    assert!(tickscope!("check", odd, "--budget", budget).text().contains('é'));
}

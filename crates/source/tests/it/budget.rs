use tickscope_analysis::budget::{Check, Report, Status};
use tickscope_source::{Error, Selection, Source};

/// The arena's server, as release 0.1 wrote it to packed JSON Lines.
fn server() -> Source {
    Source::new("../cli/tests/released/0.1/server.jsonl.zst")
}

fn check(source: &Source, budget: &str) -> Report {
    let mut check = Check::new(budget.parse().unwrap());
    source.read(&mut check).unwrap();
    check.report()
}

#[test]
fn a_report_names_each_limit_that_does_not_hold() {
    let report = check(&server(), "down.rate = '1 MB/s'\nup.rate = '1 B/s'\nledger.dwon = '1 %'");
    let verdicts: Vec<_> = report.limits.iter().map(|limit| (limit.line, limit.status)).collect();
    assert_eq!(verdicts, [(3, Status::Unchecked), (2, Status::Broken), (1, Status::Holds)]);
    let text = report.to_string();
    assert!(!report.passed && text.lines().count() == 2, "{text}");
    assert!(text.contains("did you mean `down`?") && text.contains("over its limit of 1 B/s"));
}

#[test]
fn a_wrong_file_or_connection_is_an_error_of_its_own_kind() {
    let read = |source: Source| source.read(&mut Vec::new()).unwrap_err();
    assert!(matches!(read(Source::new("no such file")), Error::NotFound));
    assert!(matches!(read(Source::new("Cargo.toml")), Error::NotARecording(_)));
    let nobody = Selection::default().with_connection("nobody".to_owned());
    assert!(matches!(read(server().with_selection(nobody)), Error::NoSuchConnection(_)));
}

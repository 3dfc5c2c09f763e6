//! `dump`.

use crate::common::{Run, run, shared};
use crate::summary::players;
use crate::tickscope;

fn dump(flags: &str) -> Run {
    let arguments = ["dump", "-"].into_iter().chain(flags.split_whitespace());
    run(&arguments.map(AsRef::as_ref).collect::<Vec<_>>(), &players(&["ada", "bob"]))
}

#[test]
fn a_connection_and_a_range_can_be_chosen() {
    let expected = "\
# tickscope dump of connection #1, \"bob\", at the server
[0.400000] #1 received up: 11 bytes, seq 4
[0.600000] #1 received up: 11 bytes, seq 6, after 1 missing
";
    assert_eq!(dump("--connection bob --from 0.4 --to 0.7 --direction UP").text(), expected);
}

#[test]
fn a_filter_that_matches_nothing_or_makes_no_sense_says_so() {
    let nothing = dump("--direction down");
    assert_eq!((nothing.text(), nothing.stderr.as_str()), ("", "warning: no record matches\n"));
    for flags in ["--tick 9..3", "--tick soon", "--direction left"] {
        assert_eq!(dump(flags).status, Some(2), "{flags}");
    }
}

#[test]
fn the_json_is_one_event_a_line() {
    let lines = dump("--json --connection bob --from 0.4 --to 0.7");
    let mut sequences = Vec::new();
    for line in lines.text().lines() {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        if event["event"] == "packet" {
            assert_eq!(event["bytes"].as_u64(), Some(11));
            sequences.push(event["sequence"].as_u64().unwrap());
        }
    }
    assert_eq!(sequences, [4, 6]);
    assert_eq!(dump("--json --tick 3").status, Some(2));
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_demo_and_its_capture_have_the_same_dump() {
    let (demo, folder) = (shared("demos/short-2024.dem"), tempfile::tempdir().unwrap());
    let capture = folder.path().join("converted.tickscope");
    tickscope!("convert", demo, "-o", capture).text();
    assert!(tickscope!("dump", demo).text() == tickscope!("dump", capture).text());

    let origins = tickscope!("dump", demo, "--entity", "1", "--label", "m_vecorigin");
    let fields: Vec<_> =
        origins.text().lines().filter(|line| line.starts_with("\t\t\t\t")).collect();
    assert!(!fields.is_empty() && fields.iter().all(|line| line.contains("m_vecOrigin = ")));
}

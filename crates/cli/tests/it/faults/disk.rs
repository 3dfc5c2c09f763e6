//! A disk that is full, and a `convert` that is killed.

use std::io::Write;
use std::process::Stdio;

use tickscope_model::Tier;

use super::{Bench, files};
use crate::common::capture;
use crate::view::served::{Served, eventually};

/// No file may grow past 512 B. Without the signal, the write fails as it does on a full disk.
const NO_ROOM: &str = "trap '' XFSZ; ulimit -f 1";
const ENDINGS: [&str; 4] = ["tickscope", "jsonl", "csv", "pftrace"];

fn bench() -> Bench {
    Bench::with(capture(&files::arena(5, Tier::Packets)[1]))
}

#[test]
fn a_full_disk_is_an_error_that_leaves_no_file_and_spares_an_old_one() {
    let bench = bench();
    let converts = ENDINGS.map(|ending| ("convert in", format!("out.{ending}")));
    let others = [("graph in", "out.png"), ("view in", "out.html")];
    for (command, out) in converts.into_iter().chain(others.map(|it| (it.0, it.1.to_owned()))) {
        for has_old in [false, true] {
            if has_old {
                bench.write(&out, "old");
            }
            let before = bench.files();
            let run = bench.run_after(NO_ROOM, &format!("{command} -o {out}"));
            assert!(
                run.error().contains(&format!("cannot write {out}: File too large")),
                "{run:?}"
            );
            assert_eq!(bench.files(), before, "{out}");
        }
        assert_eq!(bench.read(&out), b"old");
    }
}

#[test]
fn parquet_tables_stay_as_they_were() {
    let bench = bench();
    for _ in ["without tables", "with tables"] {
        let before = bench.files();
        let run = bench.run_after(NO_ROOM, "convert in -o out.parquet");
        assert!(run.error().contains("cannot write out.parquet"), "{run:?}");
        assert!(run.error().contains("File too large"), "{run:?}");
        assert_eq!(bench.files(), before);
        bench.run("convert in -o out.parquet").text();
    }
}

#[test]
fn every_command_says_that_standard_output_is_full() {
    let bench = bench();
    bench.write("budget", "[down]\nloss = \"100 %\"");
    for line in [
        "summary in",
        "summary in --json",
        "bits in",
        "bits in --advise",
        "dump in",
        "graph in",
        "graph in -o -",
        "doctor in",
        "whatif in --set rate=9000",
        "diff in in",
        "check in --init",
        "check in --budget budget",
        "convert in --format tickscope -o -",
        "convert in --format jsonl -o -",
        "convert in --format csv -o -",
        "convert in --format perfetto -o -",
        "view in --no-open",
        "completions bash",
    ] {
        let run = bench.run_after("exec >/dev/full", line);
        let last = run.stderr.lines().last().unwrap_or_default();
        let says_why = last.starts_with("error: cannot write") && last.contains("No space left");
        assert!(run.status == Some(2) && says_why, "{line}: {run:?}");
    }
}

#[test]
fn the_demo_plays_on_and_then_fails_with_captures_that_open() {
    let bench = Bench::with("");
    let run = bench.run_after(NO_ROOM, "demo --seconds 1.2 --out .");
    let last = run.stderr.lines().last().unwrap();
    assert!(run.status == Some(2) && run.stderr.contains("recording goes on"), "{run:?}");
    assert!(last.starts_with("error: cannot write") && last.contains("File too large"), "{run:?}");
    for end in ["server", "client"] {
        let summary = bench.run(&format!("summary {end}.tickscope --json"));
        assert!(summary.json()["records_dropped"].as_u64() > Some(0), "{summary:?}");
        assert!(!summary.stderr.contains("damaged"), "{summary:?}");
    }
}

#[test]
fn an_upload_that_does_not_fit_is_refused_and_the_viewer_goes_on() {
    let (bench, upload) = (bench(), "POST /api/recordings?name=a");
    let served = Served::start_as(bench.program(NO_ROOM), &[]);
    // More than the sockets hold, so the answer comes while this is still being sent.
    let (status, why) = served.request(upload, "", &vec![0; 32 << 20]);
    let why = String::from_utf8(why).unwrap();
    assert!(status == 422 && why.starts_with("a: cannot write a temporary file: File"), "{why}");
    assert_eq!(served.request(upload, "", &capture(&[])), (200, b"0".to_vec()));
}

#[test]
fn a_killed_convert_leaves_nothing_under_the_outputs_name() {
    // Long enough for each format to have written some of it.
    let (whole, mut random) =
        (capture(&files::arena(20, Tier::Packets)[1]), fastrand::Rng::with_seed(1));
    for (ending, has_old) in ENDINGS.into_iter().zip([false, true, false, true]) {
        let (bench, out) = (Bench::with(""), format!("out.{ending}"));
        if has_old {
            bench.write(&out, "old");
        }
        let before = bench.files();
        let mut command = bench.program(":");
        let mut child =
            command.args(["convert", "-", "-o", &out]).stdin(Stdio::piped()).spawn().unwrap();
        // The pipe stays open, so it cannot finish.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(&whole[..random.usize(whole.len() * 3 / 4..whole.len())]).unwrap();
        let is_draft = |file: &(String, u64)| file.0.starts_with(".tickscope-");
        eventually(|| bench.files().into_iter().find(|file| is_draft(file) && file.1 > 0));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None);
        assert_eq!(Vec::from_iter(bench.files().into_iter().filter(|it| !is_draft(it))), before);
    }
}

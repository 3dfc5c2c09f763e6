//! What each release stored and printed, which every later one must honour. The files are in
//! `tests/released`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::tickscope;

fn releases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    releases
}

fn text(path: PathBuf) -> String {
    let bytes = fs::read(&path).unwrap();
    let is_packed = path.extension().is_some_and(|it| it == "zst");
    String::from_utf8(if is_packed { zstd::decode_all(&bytes[..]).unwrap() } else { bytes })
        .unwrap()
}

fn values(json: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(json).into_iter().map(Result::unwrap).collect()
}

/// Standard output, from a run in the release's folder.
fn run(release: &Path, line: &str) -> String {
    let mut program = Command::new(env!("CARGO_BIN_EXE_tickscope"));
    let output = program.current_dir(release).args(line.split(' ')).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{line}: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}

/// The first place at which `now` lacks something of `then`. It may have more fields.
fn difference(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(key, then)| {
            let place = now.get(key).map_or(Some(" is gone".into()), |now| difference(then, now));
            Some(format!(".{key}{}", place?))
        }),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            let place = |(at, (then, now))| Some(format!("[{at}]{}", difference(then, now)?));
            then.iter().zip(now).enumerate().find_map(place)
        }
        (Value::Array(then), Value::Array(now)) => {
            Some(format!(" had {} items, and has {}", then.len(), now.len()))
        }
        _ => (then != now).then(|| format!(" was {then}, and is {now}")),
    }
}

/// `value` with only its fields and their types: a figure may be corrected, and a text reworded.
fn fields(value: &Value, path: &str, found: &mut Vec<String>) {
    let kind = match value {
        Value::Object(object) => {
            object.iter().for_each(|(key, it)| fields(it, &format!("{path}.{key}"), found));
            "object"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| fields(item, &format!("{path}[]"), found));
            "list"
        }
        Value::String(_) => "text",
        Value::Number(_) => "number",
        Value::Bool(_) => "flag",
        // What was unknown may have become known.
        Value::Null => return found.push(path.to_owned()),
    };
    found.extend([path.to_owned(), format!("{path}: {kind}")]);
}

#[test]
fn each_stored_recording_gives_every_event_that_it_gave() {
    for release in releases() {
        for (stored, events) in [
            ("every-kind.tickscope", "every-kind.jsonl.zst"),
            ("every-kind.jsonl.zst", "every-kind.jsonl.zst"),
            ("client.tickscope", "client.jsonl.zst"),
            ("server.tickscope", "server.jsonl.zst"),
        ] {
            let then = values(&text(release.join(events)));
            let now = values(&run(&release, &format!("convert {stored} --format jsonl -o -")));
            assert!(then.len() > 500);
            assert_eq!(difference(&then.into(), &now.into()), None, "{stored}");
        }
    }
}

#[test]
fn each_command_line_prints_the_fields_that_it_printed() {
    for release in releases() {
        for line in text(release.join("commands.txt")).lines() {
            let (command, printed) = line.split_once(" > ").unwrap();
            let [then, now] = [text(release.join(printed)), run(&release, command)].map(|json| {
                let mut found = Vec::new();
                values(&json).iter().for_each(|value| fields(value, "", &mut found));
                std::collections::BTreeSet::from_iter(found)
            });
            assert!(then.len() > 10, "{command}");
            assert_eq!(Vec::from_iter(then.difference(&now)), [""; 0], "{command}");
        }
    }
}

#[test]
fn a_stored_text_dump_holds_the_packets_of_its_capture() {
    for release in releases() {
        let [dump, capture] = ["client.log.zst", "client.tickscope"].map(|file| {
            let summary = &values(&run(&release, &format!("summary {file} --json")))[0];
            let link = &summary["connections"][0];
            ["down", "up"].map(|way| ["packets", "bytes"].map(|it| link[way][it].as_u64().unwrap()))
        });
        assert_eq!(dump, capture);
    }
}

#[test]
fn each_command_has_the_flags_that_it_had() {
    for release in releases() {
        for line in text(release.join("flags.txt")).lines() {
            let (command, flags) = line.split_once(' ').unwrap();
            let help = tickscope!(command, "--help");
            let lines = help.text().lines().filter(|line| line.trim_start().starts_with('-'));
            let listed: Vec<_> = lines
                .flat_map(|line| line.split([' ', ',']).filter(|it| !it.is_empty()).take(2))
                .collect();
            let gone: Vec<_> = flags.split(' ').filter(|flag| !listed.contains(flag)).collect();
            assert_eq!(gone, [""; 0], "{command}");
        }
    }
}

#[test]
fn each_stored_setting_is_taken() {
    for release in releases() {
        let out = tempfile::tempdir().unwrap();
        let mut demo = Command::new(env!("CARGO_BIN_EXE_tickscope"));
        demo.args(["demo", "--headless", "--seconds", "1", "--out"]).arg(out.path());
        let output = demo.current_dir(&release).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        // The file's last line is wrong on purpose, which shows that it was read.
        let last = format!("line {}:", text(release.join("tickscope.toml")).lines().count());
        let warnings: Vec<_> = stderr.lines().filter(|it| it.contains("tickscope.toml")).collect();
        assert!(output.status.success() && !warnings.is_empty(), "{stderr}");
        assert!(warnings.iter().all(|warning| warning.contains(&last)), "{stderr}");
    }
}

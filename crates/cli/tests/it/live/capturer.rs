//! `watch` with scripts that stand in for `dumpcap` and `tcpdump`, and capture nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::watch::Traffic;
use super::{Running, await_line, program};
use crate::common::events;

const CAPTURES: &str = r#"echo $$ >pid; printf '%s\n' "$@" >arguments; cat game.pcap"#;

/// Runs `watch` in a folder whose two scripts come first on the path.
fn watch(dumpcap: &str, tcpdump: &str, flags: &[&str]) -> (TempDir, Running) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("game.pcap"), Traffic::default().play(1, 0..5_000, |_, _| true).pcap()).unwrap();
    for (name, script) in [("dumpcap", dumpcap), ("tcpdump", tcpdump)] {
        // A file that this process has open for writing may be inherited by another test's child,
        // and then cannot be run.
        let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#];
        assert!(
            Command::new("sh").args(write).arg(path(name)).arg(script).status().unwrap().success()
        );
        fs::set_permissions(path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = program(&[&["watch", "--json", "--save", "saved.tickscope"], flags].concat());
    command.env("PATH", format!("{}:/bin:/usr/bin", folder.path().display()));
    let running = Running::start(command.current_dir(&folder));
    (folder, running)
}

fn has_whole_file_and_no_child(folder: &TempDir) {
    let (events, is_whole) = events(&folder.path().join("saved.tickscope"));
    let packets =
        events.iter().filter(|it| matches!(it.kind, tickscope_model::EventKind::Packet(_)));
    assert_eq!((packets.count(), is_whole), (250 + 313, true));
    let probe = format!("kill -0 {}", fs::read_to_string(folder.path().join("pid")).unwrap());
    assert!(!Command::new("sh").args(["-c", &probe]).output().unwrap().status.success());
}

#[test]
fn each_signal_leaves_a_whole_file_and_no_child() {
    for (signal, status) in [("INT", Some(0)), ("TERM", Some(0)), ("HUP", None)] {
        let (folder, watch) = watch(&format!("{CAPTURES}; exec sleep 100"), "exit 1", &[]);
        await_line(&watch.stdout, |line| line.contains(r#"{"time_s":4.0"#));
        assert_eq!(watch.end_by(signal).status, status);
        has_whole_file_and_no_child(&folder);
    }
}

#[test]
fn a_capturer_that_dies_is_an_error_that_has_its_words() {
    let dies = "echo '7 packets dropped by kernel\ntcpdump: The interface went down' >&2; exit 1";
    let name = "$(touch run); x";
    let (folder, watch) = watch("exit 1", &format!("{CAPTURES}; {dies}"), &["-i", name]);
    let run = watch.finish();
    assert_eq!(run.status, Some(2));
    for words in ["tcpdump stopped early", "The interface went down", "tcpdump dropped 7 packets"] {
        assert!(run.stderr.contains(words), "{run:?}");
    }
    has_whole_file_and_no_child(&folder);
    let arguments = fs::read_to_string(folder.path().join("arguments")).unwrap();
    assert!(arguments.starts_with(&format!("-i\n{name}\n")) && !folder.path().join("run").exists());
}

#[test]
fn capturers_that_may_not_capture_give_what_to_grant() {
    let refuses = |name| format!("echo \"{name}: any: You don't have permission\" >&2; exit 1");
    let (folder, watch) = watch(&refuses("dumpcap"), &refuses("tcpdump"), &[]);
    let run = watch.finish();
    assert!(
        run.error().contains("tcpdump cannot capture (any: You don't have permission). To let it")
    );
    assert!(!folder.path().join("saved.tickscope").exists());
}

//! How files are opened and written, through `convert`.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;

use tickscope_model::*;

use crate::common::{capture, events, run, shared};
use crate::tickscope;

fn five_seconds() -> Vec<Event> {
    let open = EventKind::Open(ConnectionInfo::new(Role::Client, "server"));
    let packets = (1..50).map(|n| (n, EventKind::Packet(Packet::new(Direction::Down, n as u32))));
    std::iter::once((0, open))
        .chain(packets)
        .map(|(n, kind)| Event::new(Micros::from_millis(n * 100), ConnectionId(0), kind))
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_file_is_known_by_its_content_packed_or_piped() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.txt"), folder.path().join("out.tickscope"));
    let plain = capture(&five_seconds());
    for bytes in [gzip(&plain), zstd::encode_all(&plain[..], 1).unwrap(), plain] {
        fs::write(&input, &bytes).unwrap();
        tickscope!("convert", input, "-o", output).text();
        assert_eq!(events(&output), (five_seconds(), true));

        fs::remove_file(&output).unwrap();
        let [convert, stdin, flag] = ["convert", "-", "-o"].map(OsStr::new);
        run(&[convert, stdin, flag, output.as_os_str()], &bytes).text();
        assert_eq!(events(&output), (five_seconds(), true));
    }
}

#[test]
fn a_cut_file_gives_what_it_holds_and_its_copy_is_cut_too() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out.tickscope"));
    let plain = capture(&five_seconds());
    for bytes in [gzip(&plain), plain] {
        fs::write(&input, &bytes[..bytes.len() * 2 / 3]).unwrap();
        let run = tickscope!("convert", input, "-o", output);
        assert!(run.text().is_empty() && run.stderr.contains("cut short"), "{run:?}");
        let (kept, whole) = events(&output);
        assert!(!whole && kept.len() >= 20 && five_seconds().starts_with(&kept));
    }
}

#[test]
fn bad_input_gets_one_line_that_names_the_cause_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out.tickscope"));
    assert!(tickscope!("convert", input, "-o", output).error().ends_with("in: no such file"));
    assert!(tickscope!("convert", folder.path(), "-o", output).error().contains("a folder"));
    let endless = (0..5).fold(b"x".to_vec(), |bytes, _| gzip(&bytes));
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"Dear diary,\n", "text"),
        (&[7, 0, 9, 200, 1, 2, 3, 4], "no known format"),
        (&capture(&[])[..10], "inside its header"),
        (&gzip(b"hello")[..8], "gzip packing is cut short"),
        (&endless, "packed more than"),
    ] {
        fs::write(&input, bytes).unwrap();
        let run = tickscope!("convert", input, "-o", output);
        assert!(run.error().contains(cause), "{run:?}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes) = (folder.path().join("a.tickscope"), capture(&five_seconds()));
    fs::write(&file, &bytes).unwrap();
    let run = tickscope!("convert", file, "--to", "1", "-o", folder.path().join("./a.tickscope"));
    assert!(run.error().contains("is the input"));
    assert_eq!(fs::read(&file).unwrap(), bytes);
}

#[test]
#[cfg(target_os = "linux")]
fn nor_is_the_file_that_standard_input_is_redirected_from() {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes) = (folder.path().join("a.tickscope"), capture(&five_seconds()));
    fs::write(&file, &bytes).unwrap();
    let run = std::process::Command::new(env!("CARGO_BIN_EXE_tickscope"))
        .args(["convert", "-", "--to", "1", "-o"])
        .arg(&file)
        .stdin(fs::File::open(&file).unwrap())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&run.stderr).contains("is the input"), "{run:?}");
    assert_eq!(fs::read(&file).unwrap(), bytes);
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_demo_that_cannot_be_read_is_refused_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let files = fs::read_dir(shared("demos/refuse")).unwrap().map(|entry| entry.unwrap().path());
    let demos: Vec<_> = files.filter(|path| path.extension() == Some("dem".as_ref())).collect();
    assert!(!demos.is_empty());
    for demo in demos {
        let run = tickscope!("convert", demo, "-o", folder.path().join("out.tickscope"));
        assert!(!run.error().contains("no known format"), "{run:?}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn an_idle_servers_json_lines_are_no_bomb() {
    let file = crate::common::shared("faults/formats/idle-server.jsonl.zst");
    let report = tickscope!("bits", file, "--json", "--depth=1").json();
    assert_eq!((&report["count"], &report["truncated"]), (&1800.into(), &false.into()));
}

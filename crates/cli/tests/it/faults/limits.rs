//! Each limit, in each format that can go past it.

use tickscope_model::{Micros, limits};

use super::Bench;
use super::files::*;

const TOO_MANY_BYTES: u64 = limits::PACKET_BYTES as u64 + 1;
const TOO_MANY_SPANS: usize = (1 << 20) + 1;
const TOO_MANY_CONNECTIONS: usize = limits::OPEN_CONNECTIONS + 1;

/// The file is an error that names `limit`.
#[track_caller]
pub fn refused(file: impl AsRef<[u8]>, limit: &str) {
    let run = Bench::with(file).run("bits in");
    assert!(run.error().contains("limit") && run.error().contains(limit), "{run:?}");
}

/// The file gives what is within `limit`, with a warning that names it. Gives its packets.
#[track_caller]
pub fn warned(file: impl AsRef<[u8]>, limit: &str) -> u64 {
    let run = Bench::with(file).run("bits in --json --depth 1");
    let names_it = |line: &str| line.starts_with("warning") && line.contains(limit);
    assert!(run.stderr.lines().any(names_it), "{run:?}");
    run.json()["count"].as_u64().unwrap()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn dumped_packet(id: usize, bytes: u64) -> String {
    format!("[0.000000] #{id} received down: {bytes} bytes\n")
}

/// A label's row in a capture: a field with no scale.
pub fn label(name: &str) -> Vec<u8> {
    [&uints(&[name.len() as u64]), name.as_bytes(), &[5, 0, 0]].concat()
}

#[test]
fn a_capture() {
    let packet = |flags: u64, bytes: u64, more: &[(u64, &[u8])]| {
        let (flags, bytes) = (uints(&[flags]), uints(&[bytes]));
        let head = [(2, &[6][..]), (3, &[0]), (4, &[1]), (5, &flags), (6, &bytes)];
        capture_of_columns(&[&head, more].concat())
    };
    assert_eq!(Bench::with(packet(0, 5, &[])).run("bits in --json").json()["bits"], 40);
    refused(packet(0, TOO_MANY_BYTES, &[]), "16 MiB");
    refused(packet(1 << 8, 1, &[(13, &uints(&[TOO_MANY_SPANS as u64]))]), "1,048,576 spans");
    refused(capture_of_columns(&[(0, &label("a")), (14, &[0, 64, 0, 1])]), "64 levels");
    refused(capture_of_columns(&[(0, &label(&"a".repeat(257)))]), "256 bytes");
    let labels: Vec<_> = (0..=limits::LABELS).flat_map(|it| label(&it.to_string())).collect();
    refused(capture_of_columns(&[(0, &labels)]), "65,535 labels");
    refused(capture_of_frame(&zstd(b"a"), limits::BLOCK_BYTES as u64 + 1), "64 MiB");

    let each = |bytes: &[u8]| bytes.repeat(TOO_MANY_CONNECTIONS);
    let ids = uints(&Vec::from_iter(1..=TOO_MANY_CONNECTIONS as u64));
    let opens = [(2, &each(&[2])[..]), (3, &each(&[0])), (4, &ids), (34, &each(&[0; 6]))];
    refused(capture_of_columns(&opens), "65,536 connections");
}

#[test]
fn json_lines() {
    let packet = |keys: &str| format!("{JSONL_HEAD}{JSONL_PACKET}{keys}}}\n");
    let spans = |list: String| packet(&format!(r#""bytes":1,"spans":[{}]"#, &list[1..]));
    let span = |label: &str, depth| format!(r#",{{"label":"{label}","bits":0,"depth":{depth}}}"#);
    refused(packet(&format!(r#""bytes":{TOO_MANY_BYTES}"#)), "16 MiB");
    refused(spans(",0".repeat(TOO_MANY_SPANS)), "1048576 items");
    refused(spans(lines(65, |depth| span("a", depth))), "64 levels");
    refused(spans(span(&"a".repeat(257), 0)), "256 B");
    refused(packet(&" ".repeat(limits::BLOCK_BYTES)), "64 MiB");
}

/// Its spans are parsed one at a time.
#[test]
fn a_long_line_of_json_within_the_limits_is_read_whole() {
    let spans = r#"{"label":"a","bits":1,"odd":0},"#.repeat(10_000);
    let keys = format!(r#""spans":[{spans}{{"label":"b","bits":8}}],"bytes":1251"#);
    let run = Bench::with(format!("{JSONL_HEAD}{JSONL_PACKET}{keys}}}\n")).run("bits in --json");
    let fields = run.json()["children"][0]["children"].take();
    assert_eq!([0, 1].map(|at| fields[at]["bits"].as_u64()), [Some(10_000), Some(8)]);
    assert_eq!(run.stderr.matches("`odd` was ignored").count(), 1);
}

#[test]
fn a_pcap() {
    let (packet, huge) = (pcap_record(Micros::ZERO, 1, true, b"a"), TOO_MANY_BYTES as u32);
    let record = [0, 0, huge, huge].map(u32::to_le_bytes).concat();
    refused([pcap_head(), record.clone()].concat(), "16 MiB");
    assert_eq!(warned([pcap_head(), packet, record].concat(), "16 MiB"), 1);
    let section = [0x0a0d_0d0a, 28, 0x1a2b_3c4d, 1, u32::MAX, u32::MAX, 28, 6, huge + 3, 0];
    refused(section.map(u32::to_le_bytes).concat(), "16 MiB");
}

#[test]
fn a_qlog() {
    let start = QLOG_HEAD.to_owned() + &qlog_packet(0, "sent", 0, 40);
    assert_eq!(warned(start + &qlog_packet(1, "sent", 1, TOO_MANY_BYTES), "16 MiB"), 1);
}

#[test]
fn a_source_demo() {
    let mut demo = [&b"HL2DEMO\0"[..], &3_u32.to_le_bytes(), &24_u32.to_le_bytes()].concat();
    demo.resize(1_072, 0);
    demo.push(1);
    demo.resize(1_072 + 89, 0);
    demo.extend((TOO_MANY_BYTES as u32).to_le_bytes());
    refused(demo, "16 MiB");
}

#[test]
fn a_text_dump() {
    let start = DUMP_HEAD.to_owned() + &dumped_packet(0, 9);
    assert_eq!(warned(start.clone() + &dumped_packet(0, TOO_MANY_BYTES), "16 MiB"), 1);
    let level = |depth| format!("\t{}a (8 bits)\n", "\t".repeat(depth));
    assert_eq!(warned(start.clone() + &lines(65, level), "64 levels"), 1);
    assert_eq!(warned(format!("{start}\t{} (8 bits)\n", "a".repeat(257)), "256 B"), 1);
}

#[test]
#[ignore = "slow"]
fn too_many_connections_in_each_importer() {
    let open = |id| JSONL_HEAD.replace(":0", &format!(":{id}"));
    refused(lines(TOO_MANY_CONNECTIONS, open), "65536");

    let client = |number| pcap_record(Micros::ZERO, number, false, b"a");
    let scan = pcap_head().into_iter().chain((0..TOO_MANY_CONNECTIONS as u32).flat_map(client));
    assert_eq!(warned(Vec::from_iter(scan), "65536 conversations"), TOO_MANY_CONNECTIONS as u64);

    let packet = |id| format!("{{\"time\":0,\"name\":\"packet_sent\",\"group_id\":\"{id}\"}}\n");
    warned(QLOG_HEAD.to_owned() + &lines(TOO_MANY_CONNECTIONS, packet), "limit of 65536");

    let crowd = DUMP_HEAD.to_owned() + &lines(TOO_MANY_CONNECTIONS, |id| dumped_packet(id, 9));
    assert_eq!(warned(crowd, "limit of 65536"), limits::OPEN_CONNECTIONS as u64);
}

#[test]
#[ignore = "slow"]
fn too_many_labels_in_each_importer() {
    let spans = lines(limits::LABELS + 1, |it| format!(r#",{{"label":"{it}","bits":0}}"#));
    refused(
        format!("{JSONL_HEAD}{JSONL_PACKET}\"bytes\":1,\"spans\":[{}]}}", &spans[1..]),
        "65535",
    );

    let spans = lines(limits::LABELS + 1, |it| format!("\tf{it} (0 bits)\n"));
    refused([DUMP_HEAD, &dumped_packet(0, 9), &spans, &dumped_packet(0, 9)].concat(), "65535");
}

#[test]
fn a_budget() {
    let bench = Bench::with(JSONL_HEAD);
    for (budget, why) in [
        ("#".repeat(2 << 20), "limit of 1 MiB"),
        (format!("a = {}", "[".repeat(100_000)), "recurs"),
    ] {
        bench.write("budget", budget);
        let run = bench.run("check in --budget budget");
        assert!(run.error().contains(why), "{run:?}");
    }
}

//! Small files that ask for much memory, time or output.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;

use tickscope_model::{ConnectionId, ConnectionInfo, Event, EventKind, Micros, Note, Role, Sink};

use super::Bench;
use super::files::*;
use super::limits::{label, refused, warned};
use crate::common::capture;
use crate::view::served::Served;

const RATIO: &str = "500 times its size";

/// `head`, and then 512 MiB of `byte`. Both packings read frames that are joined as one.
fn bomb(pack: fn(&[u8]) -> Vec<u8>, head: &[u8], byte: u8) -> Vec<u8> {
    [pack(head), pack(&vec![byte; 1 << 20]).repeat(512)].concat()
}

#[test]
fn one_byte_over_and_over_is_refused_wherever_a_reader_would_go_on_with_it() {
    let jsonl = format!("{JSONL_HEAD}{{\"event\":\"note\",\"text\":\"");
    let run = Bench::with(bomb(zstd, b"", 0)).run("bits in");
    assert!(run.error().contains("no known format"), "{run:?}");
    refused(bomb(zstd, jsonl.as_bytes(), b'a'), "64 MiB");
    for pack in [gzip, zstd] {
        refused(bomb(pack, &announcement(OPENING, &[]), 0), RATIO);
    }
}

/// 256 MiB that pack to a few kilobytes, and give an event for each MiB.
fn padded_blocks() -> Vec<u8> {
    let note = Event::global(Micros::ZERO, EventKind::Note(Note { level: None, text: "a".into() }));
    zstd(&[capture(&[note]), vec![0; 1 << 20]].concat()).repeat(256)
}

#[test]
fn a_file_that_keeps_giving_events_is_read_however_well_it_packs() {
    let file = padded_blocks();
    assert!(file.len() < (256 << 20) / 1_000);
    let run = Bench::with(&file).run("dump in --json");
    assert_eq!(run.text().matches(r#""event":"note""#).count(), 256);
    // A second layer multiplies the ratio, past any that one packing can have.
    refused(zstd(&file), "40,000 times its size");
}

#[test]
#[ignore = "slow"]
fn an_endless_qlog_string_or_line_of_a_dump_is_refused() {
    refused(bomb(zstd, format!("{QLOG_HEAD}{{\"name\":\"").as_bytes(), b'a'), "4 MiB");
    refused(bomb(zstd, DUMP_HEAD.as_bytes(), b'a'), "16 MiB");
}

#[test]
fn so_is_a_bomb_inside_a_bomb_and_one_that_holds_nothing() {
    let inner = bomb(zstd, &announcement(OPENING, &[]), 0);
    refused(zstd(&zstd(&inner)), RATIO);
    // A skippable frame of 2 GiB, of which the inner layer gives no byte.
    refused(bomb(zstd, &[0x50, 0x2a, 0x4d, 0x18, 0xff, 0xff, 0xff, 0x7f], 0), RATIO);
    let run = Bench::with(gzip(&zstd(&gzip(&inner)))).run("bits in");
    assert!(run.error().contains("packed more than 3 times"), "{run:?}");
}

#[test]
fn a_zstd_window_of_two_gibibytes_is_refused() {
    let (header, one_raw_byte) = ([0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3], [9, 0, 0, b'{']);
    refused([&header[..], &one_raw_byte].concat(), "128 MiB");
}

#[test]
fn a_block_that_lies_about_its_size_is_damage() {
    // Each of its blocks is a run of 128 KiB in four bytes, which makes 8 GiB.
    let runs = [0x02, 0x00, 0x10, 0].repeat(1 << 16);
    let endless = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3][..], &runs, &[1, 0, 0]].concat();
    for (frame, said) in [(endless, 100), (zstd(b"a"), 64 << 20)] {
        assert_eq!(warned(capture_of_frame(&frame, said), "damaged block"), 0);
    }
}

#[test]
fn values_that_would_take_a_hundred_times_their_text_are_refused() {
    let list = format!("[{}0]", r#"{"":0},"#.repeat(140_000));
    for keys in [format!(r#""x":{list}"#), format!(r#""spans":[{{"x":{list}}}]"#)] {
        refused(format!("{JSONL_HEAD}{JSONL_PACKET}{keys}}}\n"), "262144 values");
    }
    refused(format!("{QLOG_HEAD}{{\"data\":{list}}}\n"), "262144 values");
}

/// Two packets of a million spans each, every one a vector in an instance of its own.
#[test]
#[ignore = "slow"]
fn so_is_a_block_whose_values_all_differ_in_kind() {
    const SPANS: usize = 1 << 20;
    let values = [uints(&[6 * SPANS as u64]), vec![0; 6 * SPANS]].concat();
    let (flags, counts) = (uints(&[1 << 8; 2]), uints(&[SPANS as u64; 2]));
    let file = capture_of_columns(&[
        (0, &label("a")),
        (2, &[6; 2]),
        (3, &[0; 2]),
        (4, &[1; 2]),
        (5, &flags),
        (6, &[1; 2]),
        (13, &counts),
        (14, &[0, 0, 7 * 2 + 1, 0]),
        (15, &vec![0; 2 * SPANS]),
        (16, &vec![2; 2 * SPANS]),
        (17, &values),
    ]);
    let run = Bench::with(file).run("dump in --direction up");
    assert!(run.error().contains("limit of 4,194,304 series"), "{run:?}");
}

/// A capture of these events, which our own writer packs to next to nothing.
fn capture_of(events: impl Iterator<Item = (u32, EventKind)>) -> Vec<u8> {
    let mut writer = tickscope_capture::Writer::new(Vec::new()).unwrap();
    events.for_each(|(id, kind)| writer.event(&Event::new(Micros::ZERO, ConnectionId(id), kind)));
    writer.finish().unwrap()
}

#[test]
fn names_and_settings_far_past_real_use_are_refused_and_large_ones_are_not() {
    let open =
        |name_bytes| EventKind::Open(ConnectionInfo::new(Role::Server, "n".repeat(name_bytes)));
    let set =
        |number: u32| EventKind::Setting { name: number.to_string(), value: "v".repeat(1 << 20) };
    let settings =
        |count| capture_of([(0, open(60_000))].into_iter().chain((0..count).map(|n| (0, set(n)))));
    let summary = Bench::with(settings(3)).run("summary in --json").json();
    assert_eq!(summary["connections"][0]["name"].as_str().unwrap().len(), 60_000);
    assert_eq!(summary["connections"][0]["settings"]["2"].as_str().unwrap().len(), 1 << 20);

    let names = capture_of((0..200).map(|id| (id, open(60_000))));
    let line = |id| {
        JSONL_HEAD
            .replace(":0", &format!(":{id}"))
            .replace("\"a\"", &format!("\"{}\"", "n".repeat(1 << 20)))
    };
    let packed_lines = zstd(String::from_iter((0..8).map(line)).as_bytes());
    let one_name = capture_of([(0, open(5 << 20))].into_iter());
    let settings = capture_of((0..90).flat_map(|id| [(id, open(1)), (id, set(0))]));
    for (file, limit) in [
        (names, "64 MiB of connections"),
        (settings, "64 MiB of connections"),
        (packed_lines, "64 MiB of connections"),
        (one_name, "4 MiB of text"),
    ] {
        let run = Bench::with(file).run("summary in");
        assert!(run.error().contains(limit), "{run:?}");
    }
}

#[test]
fn so_are_names_that_pack_well_in_another_format() {
    let name = "n".repeat(60_000);
    let open =
        |id| format!(r#"{{"event":"open","connection":{id},"role":"server","name":"{name}"}}"#);
    let lines: Vec<_> = (1..200).map(open).collect();
    refused(zstd((JSONL_HEAD.to_owned() + &lines.join("\n")).as_bytes()), "64 MiB of connections");
}

#[test]
fn many_small_frames_cost_no_memory_and_few_warnings() {
    let packet = format!("{JSONL_HEAD}{JSONL_PACKET}\"bytes\":5}}\n");
    for (pack, count) in [(gzip as fn(&[u8]) -> _, 2_000), (zstd, 200_000)] {
        let bench = Bench::with([pack(b"").repeat(count), pack(packet.as_bytes())].concat());
        assert_eq!(bench.run("bits in --json").json()["bits"], 40);
    }
    let empty_block = announcement(BLOCK, &[0, 1, 0, 0, 1, 0, 0, 0, 0, 0]);
    for frame in [announcement(OPENING, &[]), empty_block] {
        let run = Bench::with([announcement(OPENING, &[]), frame.repeat(50_000)].concat())
            .run("summary in");
        assert!(run.stderr.contains("more warnings") && run.stderr.lines().count() < 25);
    }
}

#[test]
fn the_viewer_refuses_an_upload_that_is_too_large_or_a_bomb_and_goes_on() {
    let (bench, line) = (Bench::with(""), "POST /api/recordings?name=a");
    let served = Served::start_as(bench.program(":"), &[]);
    let mut socket = TcpStream::connect(&served.host).unwrap();
    write!(socket, "{line} HTTP/1.0\r\nHost: {}\r\n", served.host).unwrap();
    write!(socket, "Content-Length: {}\r\n\r\n", 3_u64 << 30).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let answer = BufReader::new(socket).bytes().map(|byte| char::from(byte.unwrap()));
    assert!(answer.take_while(|&it| it != '`').collect::<String>().contains("limit of 2 GiB"));

    let (status, why) =
        served.request(line, "", &bomb(zstd, &[0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0x7f], 0));
    assert!(status == 422 && String::from_utf8(why).unwrap().contains(RATIO));
    assert_eq!(served.request(line, "", JSONL_HEAD.as_bytes()), (200, b"0".to_vec()));
}

#[test]
#[ignore = "slow"]
fn the_viewer_refuses_more_blocks_than_it_can_list() {
    let (bench, crumbs) = (Bench::with(""), announcement(LOST, &[0; 3]).repeat(2_000_001));
    let served = Served::start_as(bench.program(":"), &[]);
    let file = [announcement(OPENING, &[]), crumbs].concat();
    let (status, why) = served.request("POST /api/recordings?name=a", "", &file);
    assert!(status == 422 && String::from_utf8(why).unwrap().contains("2,000,000 blocks"));
}

//! `summary` of two ends.

use serde_json::Value as Json;

use crate::common::shared;
use crate::tickscope;

/// A little-endian pcap of microseconds, as a clock an hour ahead that gains 100 ppm would stamp it.
fn with_another_clock(mut file: Vec<u8>) -> Vec<u8> {
    assert_eq!(file[..4], [0xd4, 0xc3, 0xb2, 0xa1]);
    let (mut at, mut start) = (24, None);
    while at < file.len() {
        let word =
            |n: usize| u64::from(u32::from_le_bytes(file[at + 4 * n..][..4].try_into().unwrap()));
        let (time, length) = (word(0) * 1_000_000 + word(1), word(2));
        let time = time + 3_600_000_000 + (time - *start.get_or_insert(time)) / 10_000;
        let stamp = [time / 1_000_000, time % 1_000_000].map(|part| (part as u32).to_le_bytes());
        file[at..at + 8].copy_from_slice(stamp.as_flattened());
        at += 16 + length as usize;
    }
    file
}

fn number(json: &Json, pointer: &str) -> f64 {
    json.pointer(pointer).and_then(Json::as_f64).expect(pointer)
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_real_game_is_joined_through_a_relay_whatever_the_clocks() {
    let (client, server) = (shared("games/oa-pair.pcap"), shared("games/oa-pair.server.pcap"));
    let moved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&moved, with_another_clock(std::fs::read(&server).unwrap())).unwrap();
    for (server, offset_ms, drift_ppm) in
        [(server.as_path(), 0.0, 0.0), (moved.path(), 3.6e6, 100.0)]
    {
        let json = tickscope!("summary", client, server, "--json").json();
        assert_eq!(json, tickscope!("summary", server, client, "--json").json());
        let [it] = &json["connections"].as_array().unwrap()[..] else { panic!("{json}") };
        for (pointer, truth, tolerance) in [
            ("/down/lost", 25.0, 0.0),
            ("/up/lost", 79.0, 0.0),
            ("/joined/down/lost", 25.0, 0.0),
            ("/joined/up/lost", 79.0, 0.0),
            ("/rtt_ms/min", 40.0, 0.5),
            ("/joined/down/send_interval_ms/max", 303.2, 0.1),
            ("/joined/down/delay_ms/max", 35.8, 0.5),
            ("/joined/clock/wall_clock_offset_ms", offset_ms, 0.2),
            ("/joined/clock/drift_ppm", drift_ppm, 5.0),
        ] {
            assert!((number(it, pointer) - truth).abs() <= tolerance, "{pointer}: {it:#}");
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_range_goes_by_the_first_files_clock() {
    let (client, server) = (shared("games/oa-pair.pcap"), shared("games/oa-pair.server.pcap"));
    let json = tickscope!("summary", client, server, "--to", "1.9", "--json").json();
    let up = |figure| number(&json, &format!("/connections/0/up/{figure}"));
    assert!(up("lost") == 0.0 && (100.0..130.0).contains(&up("packets")), "{json:#}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn recordings_that_do_not_fit_say_so() {
    for (first, second, cause) in [
        ("oa-loss", "oa-pair.server", "do not belong together"),
        ("tw-clean", "oa-pair.server", "do not belong together"),
        ("oa-pair", "oa-pair", "same end, the client"),
        ("oa-pair.server", "oa-pair.server", "same end, the server"),
        ("oa-pair", "oa-clean", "same end, the client"),
    ] {
        let [first, second] = [first, second].map(|name| shared(&format!("games/{name}.pcap")));
        let run = tickscope!("summary", first, second);
        assert!(run.error().contains(cause), "{run:?}");
    }
}

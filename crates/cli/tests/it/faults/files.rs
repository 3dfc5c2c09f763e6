//! Inputs, byte by byte, that none of our own writers would make.

use std::io::Write;

use tickscope_arena::sim::{Setup, Simulation};
use tickscope_model::{Event, Micros, Tier};

/// The events of an arena's server and of its client.
pub fn arena(seconds: i64, tier: Tier) -> [Vec<Event>; 2] {
    let mut sim = Simulation::at_tier(Setup::default(), tier).unwrap();
    sim.set("bots=1").unwrap();
    sim.add_client("alice", "delay=20ms,loss=5%".parse().unwrap());
    let (mut server, mut client) = (Vec::new(), Vec::new());
    sim.run(Micros::from_secs(seconds), &mut server, &mut client);
    [server, client]
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 1).unwrap()
}

/// As a capture writes numbers.
pub fn uints(numbers: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut number in numbers.iter().copied() {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
    }
    bytes
}

pub const OPENING: u8 = 0;
pub const BLOCK: u8 = 1;
pub const CLOSING: u8 = 2;
pub const LOST: u8 = 3;

pub fn announcement(role: u8, fields: &[u64]) -> Vec<u8> {
    let body = [b"tickscope\x01", &[role][..], &uints(fields)].concat();
    let length = body.len() as u32 + 4;
    let bytes = [&[0x57, 0x2a, 0x4d, 0x18], &length.to_le_bytes(), &body[..]].concat();
    let checksum = twox_hash::XxHash64::oneshot(0, &bytes) as u32;
    [bytes, checksum.to_le_bytes().into()].concat()
}

/// A capture of one block, which says that `frame` unpacks to `unpacked` bytes.
pub fn capture_of_frame(frame: &[u8], unpacked: u64) -> Vec<u8> {
    let block = announcement(BLOCK, &[frame.len() as u64, unpacked, 0, 0, 1, 0, 0, 0, 0, 0]);
    [announcement(OPENING, &[]), block, frame.to_vec(), announcement(CLOSING, &[])].concat()
}

/// A capture of one block with these columns, which `docs/capture-format.md` numbers.
pub fn capture_of_columns(columns: &[(u64, &[u8])]) -> Vec<u8> {
    let column = |&(number, bytes): &(u64, &[u8])| {
        [&uints(&[number, bytes.len() as u64])[..], bytes].concat()
    };
    let block = columns.iter().map(column).collect::<Vec<_>>().concat();
    capture_of_frame(&zstd(&block), block.len() as u64)
}

pub const JSONL_HEAD: &str =
    "{\"event\":\"open\",\"connection\":0,\"role\":\"client\",\"name\":\"a\"}\n";
/// To be followed by more keys.
pub const JSONL_PACKET: &str =
    r#"{"event":"packet","connection":0,"time_us":0,"direction":"down","#;
pub const QLOG_HEAD: &str =
    "{\"qlog_version\":\"0.3\",\"trace\":{\"vantage_point\":{\"type\":\"client\"}}}\n";
pub const DUMP_HEAD: &str = "# tickscope dump of connection #0, \"a\", at the client\n";

pub fn qlog_packet(millis: i64, verb: &str, number: u64, bytes: u64) -> String {
    let data = format!(r#"{{"header":{{"packet_number":{number}}},"raw":{{"length":{bytes}}}}}"#);
    format!("{{\"time\":{millis},\"name\":\"transport:packet_{verb}\",\"data\":{data}}}\n")
}

/// The header of a pcap file of raw IP.
pub fn pcap_head() -> Vec<u8> {
    [0xa1b2_c3d4_u32, 0x0004_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat()
}

/// A record of a datagram between the server and the client with that number.
pub fn pcap_record(time: Micros, client: u32, is_down: bool, payload: &[u8]) -> Vec<u8> {
    let mut ends = [((0x0a00_0000 + client).to_be_bytes(), 50_000_u16), ([192, 0, 2, 1], 7_777)];
    ends.rotate_left(is_down.into());
    let length = 28 + payload.len() as u16;
    let head = [time.0 / 1_000_000, time.0 % 1_000_000, length.into(), length.into()];
    let ip = [0x4500, length, 0, 0, if is_down { 0x3211 } else { 0x4011 }, 0];
    let udp = [ends[0].1, ends[1].1, length - 20, 0];
    [
        &head.map(|word| (word as u32).to_le_bytes()).concat(),
        &ip.map(u16::to_be_bytes).concat(),
        &ends[0].0[..],
        &ends[1].0,
        &udp.map(u16::to_be_bytes).concat(),
        payload,
    ]
    .concat()
}

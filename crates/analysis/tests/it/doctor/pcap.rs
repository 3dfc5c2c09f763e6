//! Packet captures as lists of datagrams, to make and to alter.

use tickscope_analysis::doctor::{Doctor, Report};
use tickscope_import::{Format, Options};
use tickscope_model::Sink;

const LINK_RAW: u32 = 101;
const LINK_ETHERNET: u32 = 1;

/// One datagram between two ports on loopback, where no address tells the ends apart.
#[derive(Clone, Debug)]
pub struct Datagram {
    pub at: f64,
    pub ports: [u16; 2],
    pub payload: Vec<u8>,
}

/// Reads a little-endian pcap of UDP over IPv4 and Ethernet. Times count from its first frame.
pub fn parse(file: &[u8]) -> Vec<Datagram> {
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    assert_eq!((word(file, 0), word(file, 20)), (0xa1b2_c3d4, LINK_ETHERNET));
    let time = |record: &[u8]| f64::from(word(record, 0)) + f64::from(word(record, 4)) / 1e6;
    let (mut rest, mut datagrams) = (&file[24..], Vec::new());
    while !rest.is_empty() {
        let (record, next) = rest.split_at(16 + word(rest, 8) as usize);
        let udp = &record[16 + 14 + 20..];
        let ports = [0, 2].map(|at| u16::from_be_bytes([udp[at], udp[at + 1]]));
        let at = time(record) - time(&file[24..]);
        datagrams.push(Datagram { at, ports, payload: udp[8..].to_vec() });
        rest = next;
    }
    datagrams
}

/// Imports them, in the order of their times, which count from the first.
pub fn import<S: Sink>(datagrams: &[Datagram], mut sink: S) -> S {
    let mut datagrams: Vec<_> = datagrams.iter().collect();
    datagrams.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut file =
        [0xa1b2_c3d4, 4 << 16 | 2, 0, 0, 65_535, LINK_RAW].map(u32::to_le_bytes).concat();
    for Datagram { at, ports, payload } in datagrams {
        let (micros, length) = (((at + 1e5) * 1e6).round() as u64, 28 + payload.len() as u16);
        let record = [micros / 1_000_000, micros % 1_000_000, length.into(), length.into()];
        file.extend(record.map(|word| (word as u32).to_le_bytes()).as_flattened());
        let ip = [0x4500, length, 0, 0, 64 << 8 | 17, 0, 0x7f00, 1, 0x7f00, 1];
        file.extend(ip.map(u16::to_be_bytes).as_flattened());
        file.extend([ports[0], ports[1], length - 20, 0].map(u16::to_be_bytes).as_flattened());
        file.extend(payload);
    }
    tickscope_import::read(Format::Pcap, &mut &file[..], &Options::default(), &mut sink).unwrap();
    sink
}

pub fn diagnose(datagrams: &[Datagram]) -> Report {
    import(datagrams, Doctor::new()).report()
}

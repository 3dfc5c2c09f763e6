//! Writes captures byte by byte.

use std::net::{IpAddr, SocketAddr};

pub const CLIENT: &str = "127.0.0.1:4000";
pub const SERVER: &str = "127.0.0.1:50000";
pub const RAW_IP: u16 = 101;
pub const EPOCH_S: u64 = 1_700_000_000;

/// A frame and its time in microseconds.
pub type Timed = (u64, Vec<u8>);

pub fn udp_segment(from: SocketAddr, to: SocketAddr, payload: &[u8]) -> Vec<u8> {
    let header = [from.port(), to.port(), payload.len() as u16 + 8, 0].map(u16::to_be_bytes);
    [header.as_flattened(), payload].concat()
}

/// An IP packet of UDP. A fragment has an id, an offset, and whether more follow.
pub fn ip(
    from: IpAddr,
    to: IpAddr,
    ttl: u8,
    fragment: Option<(u16, u16, bool)>,
    body: &[u8],
) -> Vec<u8> {
    let (id, offset, more) = fragment.unwrap_or_default();
    match (from, to) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            let words =
                [0x4500, body.len() as u16 + 20, id, (offset / 8) | (u16::from(more) << 13)];
            let words = words.map(u16::to_be_bytes);
            [words.as_flattened(), &[ttl, 17, 0, 0], &from.octets(), &to.octets(), body].concat()
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            let words = [17 << 8, offset | u16::from(more), 0, id].map(u16::to_be_bytes);
            let (next, extension) =
                if fragment.is_some() { (44, words.as_flattened()) } else { (17, &[][..]) };
            let length = ((extension.len() + body.len()) as u16).to_be_bytes();
            let start = [0x60, 0, 0, 0, length[0], length[1], next, ttl];
            [&start[..], &from.octets(), &to.octets(), extension, body].concat()
        }
        _ => panic!("mixed families"),
    }
}

pub fn udp_with_ttl(from: &str, to: &str, ttl: u8, payload: &[u8]) -> Vec<u8> {
    let (from, to): (SocketAddr, SocketAddr) = (from.parse().unwrap(), to.parse().unwrap());
    ip(from.ip(), to.ip(), ttl, None, &udp_segment(from, to, payload))
}

pub fn udp(from: &str, to: &str, payload: &[u8]) -> Vec<u8> {
    udp_with_ttl(from, to, 64, payload)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub big_endian: bool,
    pub nanoseconds: bool,
    pub snap: Option<usize>,
}

impl Layout {
    pub fn number(self, value: u64, bytes: usize) -> Vec<u8> {
        let mut number = value.to_le_bytes()[..bytes].to_vec();
        if self.big_endian {
            number.reverse();
        }
        number
    }

    pub fn words(self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|&value| self.number(value, 4)).collect()
    }

    fn snapped(self, frame: &[u8]) -> &[u8] {
        &frame[..frame.len().min(self.snap.unwrap_or(usize::MAX))]
    }

    pub fn pcap(self, link_type: u16, frames: &[Timed]) -> Vec<u8> {
        let (magic, scale) = if self.nanoseconds { (0xa1b2_3c4d, 1_000) } else { (0xa1b2_c3d4, 1) };
        let mut file = [self.number(magic, 4), self.number(2, 2), self.number(4, 2)].concat();
        file.extend(self.words(&[0, 0, 65_535, link_type.into()]));
        for (time, frame) in frames {
            let (seconds, fraction) = (EPOCH_S + time / 1_000_000, time % 1_000_000 * scale);
            let kept = self.snapped(frame);
            file.extend(self.words(&[seconds, fraction, kept.len() as u64, frame.len() as u64]));
            file.extend(kept);
        }
        file
    }

    pub fn block(self, kind: u64, body: &[u8]) -> Vec<u8> {
        let padded = body.len().next_multiple_of(4);
        let length = padded as u64 + 12;
        let padding = vec![0; padded - body.len()];
        [&self.words(&[kind, length]), body, &padding, &self.words(&[length])].concat()
    }

    pub fn section(self) -> Vec<u8> {
        let body = [self.number(0x1a2b_3c4d, 4), self.number(1, 2), vec![0; 2], vec![0xff; 8]];
        self.block(0x0a0d_0d0a, &body.concat())
    }

    pub fn interface(self, link_type: u16, resolution: u8, offset_s: u64) -> Vec<u8> {
        let short = |value| self.number(value, 2);
        let body = [
            [short(link_type.into()), vec![0; 6]].concat(),
            [short(9), short(1), vec![resolution, 0, 0, 0]].concat(),
            [short(14), short(8), self.number(offset_s, 8), vec![0; 4]].concat(),
        ];
        self.block(1, &body.concat())
    }

    pub fn packet(self, interface: u64, units: u64, frame: &[u8]) -> Vec<u8> {
        let kept = self.snapped(frame);
        let head =
            self.words(&[interface, units >> 32, units, kept.len() as u64, frame.len() as u64]);
        self.block(6, &[&head, kept].concat())
    }

    pub fn pcapng(self, link_type: u16, frames: &[Timed]) -> Vec<u8> {
        let (resolution, scale) = if self.nanoseconds { (9, 1_000) } else { (6, 1) };
        let mut file = [self.section(), self.interface(link_type, resolution, 0)].concat();
        for (time, frame) in frames {
            file.extend(self.packet(0, (EPOCH_S * 1_000_000 + time) * scale, frame));
        }
        file
    }
}

/// A capture of raw IP, in the order of time.
pub fn capture(mut frames: Vec<Timed>) -> Vec<u8> {
    frames.sort_by_key(|&(time, _)| time);
    Layout::default().pcap(RAW_IP, &frames)
}

/// `count` steps of 20 ms between [`SERVER`] and [`CLIENT`], with any packets that each gives.
pub fn play(
    count: u32,
    mut down: impl FnMut(u32) -> Vec<Vec<u8>>,
    mut up: impl FnMut(u32) -> Vec<Vec<u8>>,
) -> Vec<Timed> {
    let mut frames = Vec::new();
    for step in 0..count {
        let time = u64::from(step) * 20_000;
        frames.extend(down(step).iter().map(|payload| (time, udp(SERVER, CLIENT, payload))));
        frames.extend(up(step).iter().map(|payload| (time + 7_000, udp(CLIENT, SERVER, payload))));
    }
    frames
}

/// Bytes that look like nothing, of a length that changes as a snapshot's does.
pub fn noise(seed: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    (0..random.usize(40..200)).map(|_| random.u8(..)).collect()
}

//! TCP's header (RFC 9293), with the options for selective acks (RFC 2018) and timestamps (RFC 7323).
//!
//! ```text
//! u16 ports ×2   u32 sequence   u32 ack   u4 header's words   u12 flags   u16 window
//! u16 checksum   u16 urgent   options: u8 kind, u8 length, value
//! ```

use tickscope_model::Micros;

use crate::Datagram;

pub(super) const FIN: u8 = 0x01;
pub(super) const SYN: u8 = 0x02;
pub(super) const RST: u8 = 0x04;
pub(super) const ACK: u8 = 0x10;

/// Less than a full segment on any path that carries IPv6.
pub(super) const SMALL_BYTES: usize = 1_200;

const HEADER_BYTES: usize = 20;
const END_OF_OPTIONS: u8 = 0;
const PADDING: u8 = 1;
const SACK: u8 = 5;
const TIMESTAMPS: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub time: Micros,
    pub side: usize,
    pub sequence: u32,
    pub ack: u32,
    pub flags: u8,
    pub window: u16,
    /// The sender's clock, and the value of the other end's that it echoes.
    pub timestamp: Option<u32>,
    pub echo: Option<u32>,
    sacks: &'a [u8],
    /// The size of its data, and as much of that as was captured.
    pub bytes: usize,
    pub data: &'a [u8],
}

impl<'a> Segment<'a> {
    /// Options that the snap length cut off are absent.
    #[inline]
    pub fn parse(datagram: &Datagram<'a>) -> Option<Self> {
        let (header, rest) = datagram.payload.split_first_chunk::<HEADER_BYTES>()?;
        let option_bytes = (usize::from(header[12] >> 4) * 4).checked_sub(HEADER_BYTES)?;
        let (mut options, data) = rest.split_at(option_bytes.min(rest.len()));
        let mut segment = Self {
            time: datagram.time,
            side: datagram.side,
            sequence: word(&header[4..]),
            ack: word(&header[8..]),
            flags: header[13],
            window: u16::from_be_bytes([header[14], header[15]]),
            timestamp: None,
            echo: None,
            sacks: &[],
            bytes: datagram.bytes,
            data: &data[..data.len().min(datagram.bytes)],
        };
        loop {
            options = match *options {
                [PADDING, ref rest @ ..] => rest,
                [kind, length @ 2..=u8::MAX, ..] if kind != END_OF_OPTIONS => {
                    let Some((option, rest)) = options.split_at_checked(length.into()) else {
                        break;
                    };
                    match (kind, &option[2..]) {
                        (SACK, blocks) => segment.sacks = blocks,
                        (TIMESTAMPS, value) if value.len() == 8 => {
                            segment.timestamp = Some(word(value));
                            segment.echo = Some(word(&value[4..]));
                        }
                        _ => {}
                    }
                    rest
                }
                _ => break,
            };
        }
        Some(segment)
    }

    pub fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    /// The sequence number of its data. A SYN takes up one before that.
    pub fn data_sequence(&self) -> u32 {
        self.sequence.wrapping_add(self.has(SYN).into())
    }

    /// The sequence numbers that it takes up.
    pub fn length(&self) -> i64 {
        self.bytes as i64 + i64::from(self.has(SYN)) + i64::from(self.has(FIN))
    }

    /// A hash by which it is known at the other end, whatever the snap length. Data would not do, since
    /// acks have none.
    pub fn fingerprint(&self) -> u64 {
        /// 2⁶⁴ divided by the golden ratio, which spreads near numbers far apart.
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let numbers = u64::from(self.sequence) << 32 | u64::from(self.ack);
        let rest = (self.bytes as u64) << 8 | u64::from(self.flags);
        let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(SPREAD).rotate_left(32);
        [numbers, rest, self.timestamp.unwrap_or(0).into()].into_iter().fold(0, mix)
    }

    /// The starts and ends of the ranges that it acknowledges selectively.
    pub fn sacks(&self) -> impl Iterator<Item = [u32; 2]> {
        self.sacks.as_chunks::<8>().0.iter().map(|block| [word(block), word(&block[4..])])
    }
}

/// Whether one timestamp is earlier than another, on a clock that wraps.
pub(super) fn is_earlier(timestamp: u32, other: u32) -> bool {
    (timestamp.wrapping_sub(other) as i32) < 0
}

fn word(bytes: &[u8]) -> u32 {
    u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])
}

/// The place in the stream that has this sequence number and is nearest to `near`.
pub(super) fn place(sequence: u32, near: i64) -> i64 {
    near + i64::from(sequence.wrapping_sub(near as u32) as i32)
}

//! RTCP, the reports that go with RTP (RFC 3550, section 6). All is big-endian.
//!
//! ```text
//! u8   version 2 (2 bits), padding (1), count of blocks (5)
//! u8   kind: 200 a sender's report, 201 a receiver's, up to 207
//! u16  length in words, less one
//! u32  the reporter's source
//! 20 B in a sender's report: its wall clock (u64), timestamp, packets and bytes
//! 24 B for each block: source, share lost of 256 (u8), all lost (u24), highest number, jitter, the middle
//!      of the last wall clock heard, and the time since then in 1/65,536 s
//! ```
//!
//! A datagram holds one or more of these. SRTCP encrypts all after the first eight bytes.

use tickscope_model::{Micros, Purpose};

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

const SENDER_REPORT: u8 = 200;
const RECEIVER_REPORT: u8 = 201;

pub(super) struct Report<'a> {
    first_byte: u8,
    kind: u8,
    words: u16,
    body: Bytes<'a>,
}

impl Report<'_> {
    pub fn source(&self) -> Result<u32, Stop> {
        { self.body }.u32_be()
    }
}

pub(super) fn report<'a>(bytes: &mut Bytes<'a>) -> Result<Report<'a>, Stop> {
    let ([first_byte, kind], words) = (bytes.array()?, bytes.u16_be()?);
    let blocks = u16::from(first_byte & 0x1f);
    let least_words = match kind {
        SENDER_REPORT => 6 + blocks * 6,
        RECEIVER_REPORT => 1 + blocks * 6,
        _ => 0,
    };
    require(first_byte >> 6 == 2 && (SENDER_REPORT..=207).contains(&kind) && words >= least_words)?;
    Ok(Report { first_byte, kind, words, body: bytes.take(usize::from(words) * 4)? })
}

/// Plain reports fill their datagram. SRTCP's are followed by an index and a tag.
fn is_encrypted(mut bytes: Bytes) -> bool {
    let mut outcome = Ok(());
    while bytes.left() > 0 && outcome.is_ok() {
        outcome = report(&mut bytes).map(drop);
    }
    outcome == Err(Stop::Malformed)
}

/// A block is believed only if it names one of the `peers_sources`, as ciphertext would not. That also
/// holds where a snap length hides whether the report is encrypted.
pub(super) fn read(
    datagram: &Datagram,
    peers_sources: &[u32],
    reading: &mut Reading,
) -> Result<(), Stop> {
    let mut bytes = Bytes::of(datagram);
    let is_encrypted = is_encrypted(bytes);
    reading.purpose(Purpose::Ping);
    reading.spans.open(Name::CONTROL);
    while bytes.left() > 0 {
        let report = report(&mut bytes)?;
        let spans = &mut reading.spans;
        spans.open(Name::message(match report.kind {
            SENDER_REPORT => "sender report",
            RECEIVER_REPORT => "receiver report",
            202 => "source description",
            203 => "goodbye",
            204 => "application",
            205 | 206 => "feedback",
            _ => "extended report",
        }));
        spans.field_of(Part::Control, "version and count", 8, report.first_byte);
        spans.field_of(Part::Control, "kind", 8, report.kind);
        spans.field_of(Part::Control, "length in words", 16, report.words);
        let mut body = report.body;
        if is_encrypted {
            spans.bytes(Name::overhead("encrypted"), body.left() + bytes.left(), Part::Control);
            break;
        }
        if report.kind <= RECEIVER_REPORT {
            read_blocks(&report, &mut body, peers_sources, reading)?;
        }
        reading.spans.bytes(Name::DATA, body.left(), Part::Control);
        reading.spans.close();
    }
    Ok(())
}

fn read_blocks(
    report: &Report,
    body: &mut Bytes,
    peers_sources: &[u32],
    reading: &mut Reading,
) -> Result<(), Stop> {
    let mut field = |name, bytes: u32, reading: &mut Reading| {
        let value = (0..bytes).try_fold(0, |value, _| Ok(value << 8 | u64::from(body.u8()?)))?;
        reading.spans.field_of(Part::Control, name, bytes * 8, value);
        Ok(value)
    };
    let reporter = field("source", 4, reading)? as u32;
    if report.kind == SENDER_REPORT {
        let clock = field("wall clock", 8, reading)?;
        reading.question(Space(reporter), ((clock >> 16) as u32).into());
        for name in ["timestamp", "packets sent", "bytes sent"] {
            field(name, 4, reading)?;
        }
    }
    for _ in 0..report.first_byte & 0x1f {
        let source = field("of source", 4, reading)? as u32;
        let lost = field("lost of 256", 1, reading)?;
        field("all lost", 3, reading)?;
        field("highest number", 4, reading)?;
        field("jitter", 4, reading)?;
        let clock = field("last report", 4, reading)? as u32;
        let held = Micros((field("time since", 4, reading)? as i64 * 1_000_000) >> 16);
        if peers_sources.contains(&source) {
            reading.reports_loss(lost as f64 / 256.0);
            // A reporter that has heard no report yet writes 0.
            let ack = Ack { held, ..Ack::new(Space(source), clock.into(), Proof::Newest) };
            reading.acks((clock != 0).then_some(ack));
        }
    }
    Ok(())
}

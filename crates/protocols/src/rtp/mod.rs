//! RTP and SRTP (RFC 3550), which carry voice chat and streamed games. All is big-endian.
//!
//! ```text
//! u8   version 2 (2 bits), padding (1), has an extension (1), count of contributors (4)
//! u8   marker (1), payload type (7)
//! u16  number, for each source apart
//! u32  timestamp, at a rate that the packets do not state
//! u32  source
//!      contributors, the extension after its u16 kind and u16 length in words, and the media
//! ```
//!
//! WebRTC sends RTCP, STUN and DTLS between the same ports, and their first bytes tell them apart
//! (RFC 7983).

mod control;

use tickscope_model::{LabelKind, Micros, Purpose, Sequence};

use crate::Datagram;
use crate::bytes::{Bytes, Stop, require};
use crate::dissector::{Candidate, Dissector, FEWEST_DATAGRAMS, counts_by_one, share};
use crate::matcher::{Ack, Proof, Space};
use crate::reading::{Later, Reading};
use crate::spans::{Name, Part, Spans};

/// The timestamps' rates in use, in Hz. The nearest two differ by 9%.
const CLOCK_RATES: [u32; 7] = [8_000, 16_000, 24_000, 32_000, 44_100, 48_000, 90_000];
const RATE_TOLERANCE: f64 = 0.03;
/// Over less than this, ordinary jitter could make one rate look like the next.
const SHORTEST_BASELINE: Micros = Micros::from_millis(400);
/// Some seconds of video, and a minute of voice.
const MAX_LOOKED_AT: usize = 4_096;
/// The sources that are remembered for each side. A large call forwards some dozens.
const MAX_SOURCES: usize = 128;
const STUN_COOKIE: u32 = 0x2112_a442;
const STUN: Space = Space(0);

/// Each field is by side.
#[derive(Clone, Default)]
struct Rtp {
    clocks: [Option<Clock>; 2],
    has_sought_clock: [bool; 2],
    sources: [Vec<u32>; 2],
}

/// Each source has a clock of its own, so only that of a side's busiest is passed on.
#[derive(Clone, Copy)]
struct Clock {
    source: u32,
    payload_type: u8,
    per_second: u32,
}

enum Content {
    Media(Media),
    Control { source: u32 },
    Stun { kind: u16, transaction: u64 },
    Dtls,
}

#[derive(Clone, Copy)]
struct Media {
    flags: u8,
    marker: bool,
    payload_type: u8,
    number: u16,
    timestamp: u32,
    source: u32,
    /// The contributors and the extension.
    extra_bytes: usize,
    media_bytes: usize,
}

#[derive(Clone, Copy)]
struct Arrival {
    time: Micros,
    side: usize,
    media: Media,
}

/// The packets of each source of each side, in the order of their arrival.
fn streams(arrivals: &mut [Arrival]) -> impl Iterator<Item = &[Arrival]> {
    let key = |arrival: &Arrival| (arrival.side, arrival.media.source);
    arrivals.sort_by_key(key);
    arrivals.chunk_by(move |a, b| key(a) == key(b))
}

pub(crate) fn recognise(sample: &[Datagram]) -> Candidate {
    let (mut arrivals, mut reporters, mut others) = (Vec::new(), Vec::new(), 0);
    for datagram @ &Datagram { time, side, .. } in sample {
        match parse(datagram) {
            Ok(Content::Media(media)) => arrivals.push(Arrival { time, side, media }),
            Ok(Content::Control { source }) => reporters.push((side, source)),
            Ok(Content::Stun { .. } | Content::Dtls) => others += 1,
            Err(_) => {}
        }
    }
    let is_mostly_control = reporters.len() > arrivals.len();
    let streams: Vec<_> = streams(&mut arrivals).filter(|stream| stream.len() > 1).collect();
    let is_media = |stream: &&[Arrival]| {
        counts_by_one(stream.iter().map(|arrival| arrival.media.number.into()))
            && stream.iter().any(|arrival| arrival.media.timestamp != stream[0].media.timestamp)
    };
    // Without media, the conversation may be RTCP on a port of its own.
    reporters.sort_unstable();
    let has_reporter =
        reporters.chunk_by(|a, b| a == b).any(|run| run.len() >= FEWEST_DATAGRAMS / 2);
    let is_proved = streams.iter().any(is_media) || (has_reporter && is_mostly_control);
    let fitting = streams.iter().map(|stream| stream.len()).sum::<usize>() + reporters.len();
    let fit = if is_proved { (fitting + others) as f64 / sample.len() as f64 } else { 0.0 };
    Candidate::new(Rtp::default(), fit, None)
}

/// The clock of a side's busiest source. Its rate is the usual one that most pairs of packets, half the
/// stream apart, agree with.
fn find_clock(side: usize, later: Later) -> Option<Clock> {
    let sent = later.take(MAX_LOOKED_AT).filter(|datagram| datagram.side == side);
    let mut arrivals: Vec<_> = sent
        .filter_map(|datagram| match parse(&datagram) {
            Ok(Content::Media(media)) => Some(Arrival { time: datagram.time, side, media }),
            _ => None,
        })
        .collect();
    let stream = streams(&mut arrivals).max_by_key(|stream| stream.len())?;
    let Media { source, payload_type, .. } = stream[stream.len() / 2].media;
    let pairs = || stream.iter().zip(&stream[stream.len() / 2..]);
    let per_second = CLOCK_RATES.into_iter().find(|&rate| {
        let agreeing = share(pairs(), |(early, late)| {
            let steps = late.media.timestamp.wrapping_sub(early.media.timestamp);
            let elapsed = late.time - early.time;
            let ratio = f64::from(steps) / f64::from(rate) / elapsed.as_secs_f64();
            elapsed >= SHORTEST_BASELINE && (ratio - 1.0).abs() <= RATE_TOLERANCE
        });
        agreeing > 0.5
    })?;
    Some(Clock { source, payload_type, per_second })
}

#[inline]
fn parse(datagram: &Datagram) -> Result<Content, Stop> {
    let mut bytes = Bytes::of(datagram);
    let [flags, second] = bytes.array()?;
    match (flags, second) {
        (0..=3, _) => {
            let (length, cookie) = (bytes.u16_be()?, bytes.u32_be()?);
            require(cookie == STUN_COOKIE && usize::from(length) + 12 == bytes.left())?;
            let transaction = u64::from_be_bytes(bytes.array()?);
            Ok(Content::Stun { kind: u16::from_be_bytes([flags, second]), transaction })
        }
        (20..=25, 0xfe) => Ok(Content::Dtls),
        (0x80..0xc0, 192..224) => {
            Ok(Content::Control { source: control::report(&mut Bytes::of(datagram))?.source()? })
        }
        (0x80..0xc0, _) => {
            let (number, timestamp, source) = (bytes.u16_be()?, bytes.u32_be()?, bytes.u32_be()?);
            let after_header = bytes.left();
            bytes.take(usize::from(flags & 0x0f) * 4)?;
            if flags & 0x10 != 0 {
                // An extension whose length was not captured is counted with the media.
                let words =
                    bytes.u32_be().or_else(|stop| require(stop == Stop::Cut).map(|()| 0))?;
                bytes.take(usize::from(words as u16) * 4)?;
            }
            Ok(Content::Media(Media {
                flags,
                marker: second & 0x80 != 0,
                payload_type: second & 0x7f,
                number,
                timestamp,
                source,
                extra_bytes: after_header - bytes.left(),
                media_bytes: bytes.left(),
            }))
        }
        _ => Err(Stop::Malformed),
    }
}

impl Dissector for Rtp {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        match parse(datagram)? {
            Content::Media(media) => {
                self.remember(datagram.side, media.source);
                if !std::mem::replace(&mut self.has_sought_clock[datagram.side], true) {
                    self.clocks[datagram.side] = find_clock(datagram.side, reading.later);
                }
                let clock = self.clocks[datagram.side].filter(|clock| {
                    (clock.source, clock.payload_type) == (media.source, media.payload_type)
                });
                clock.inspect(|clock| reading.clock(media.timestamp.into(), clock.per_second));
                reading.unreliable(Space(media.source), Sequence::from(media.number));
                match self.clocks[datagram.side] {
                    // Updates then all have the one clock, whichever stream is busiest later.
                    Some(_) if clock.is_some() => reading.purpose(Purpose::Update),
                    Some(_) => reading.purpose(Purpose::Message),
                    None => reading.data(Space(media.source), false),
                }
                describe(&media, &mut reading.spans);
            }
            Content::Control { source } => {
                self.remember(datagram.side, source);
                control::read(datagram, &self.sources[1 - datagram.side], reading)?;
            }
            Content::Stun { kind, transaction } => {
                // A binding request and its answer give a round trip even where the reports are encrypted.
                match kind {
                    0x0001 => reading.question(STUN, transaction.into()),
                    0x0101 => reading.ack(Ack::new(STUN, transaction.into(), Proof::Newest)),
                    _ => {}
                }
                reading.purpose(Purpose::Ping);
                reading.spans.open(Name::CONTROL);
                reading.spans.bytes(Name::message("STUN"), datagram.bytes, Part::Control);
            }
            Content::Dtls => {
                reading.purpose(Purpose::Message);
                reading.spans.bytes(Name::message("DTLS"), datagram.bytes, Part::Data);
            }
        }
        Ok(())
    }
}

impl Rtp {
    fn remember(&mut self, side: usize, source: u32) {
        let sources = &mut self.sources[side];
        if !sources.contains(&source) && sources.len() < MAX_SOURCES {
            sources.push(source);
        }
    }
}

fn describe(media: &Media, spans: &mut Spans) {
    spans.open(Name::HEADER);
    spans.field("version and flags", 8, media.flags);
    spans.field("marker", 1, media.marker);
    spans.field("payload type", 7, media.payload_type);
    spans.field("number", 16, media.number);
    spans.field("timestamp", 32, media.timestamp);
    spans.field("source", 32, media.source);
    spans.bytes(Name::overhead("extension"), media.extra_bytes, Part::Header);
    spans.close();
    spans.open(Name::new("payload type", LabelKind::Channel).numbered(media.payload_type.into()));
    spans.bytes(Name::DATA, media.media_bytes, Part::Data);
}

//! Opens gzip and zstd, and keeps the head of what is inside for finding its format.
//!
//! Unpacking streams, so it costs little memory at any ratio. The limits here are on its time.

use std::cell::{Cell, OnceCell};
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use tickscope_import::Format;
use tickscope_model::numbers::count;
use tickscope_model::panics::caught;
use tickscope_model::{Allowance, Event, Sink};

use crate::error::{Error, Result};
use crate::file::metered;

/// More layers than anyone makes by accident; a file can be made to unpack to itself.
const MAX_LAYERS: usize = 3;
/// zstd can hold 128 KiB in four bytes, so no file that is packed once reaches this ratio. Layers
/// multiply their ratios, and would otherwise let a kilobyte keep a reader busy for days.
const MAX_RATIO: u64 = 40_000;
/// An idle server's recording packs to a thousandth, and is worth reading since it keeps giving
/// events. This is the ratio past which a stretch that gives none is a bomb.
const MAX_RATIO_WITHOUT_EVENTS: u64 = 500;
/// So much may come whatever the ratio. It is twice the largest block or line that a reader takes.
const FREE_BYTES: u64 = 128 << 20;
/// What zstd says of a frame whose window is over its default limit.
const WINDOW_TOO_LARGE: &str = "requires too much memory";

/// A file's content, whatever it was packed in.
pub struct Unpacked<'a> {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + 'a>,
    shared: Rc<Shared>,
}

/// What the layers have in common.
#[derive(Default)]
struct Shared {
    /// How much of the file itself has been read.
    packed_bytes: Cell<u64>,
    /// How many events the content has given.
    events: Cell<u64>,
    /// Its format may rightly hold any amount that gives no event.
    may_be_barren: Cell<bool>,
    /// Why unpacking stopped early.
    fault: OnceCell<Fault>,
}

enum Fault {
    Damage(String),
    OverLimit(String),
}

impl<'a> Unpacked<'a> {
    pub fn new(file: impl Read + 'a) -> Result<Self> {
        let shared = Rc::<Shared>::default();
        let counts = Rc::clone(&shared);
        let mut rest: Box<dyn Read + 'a> =
            Box::new(metered(file, move |bytes| counts.packed_bytes.set(bytes)));
        for _ in 0..=MAX_LAYERS {
            let mut head = Vec::new();
            rest.by_ref().take(Format::HEAD_BYTES as u64).read_to_end(&mut head)?;
            let packing = Packing::of(&head);
            let head = Cursor::new(head);
            let Some(packing) = packing else {
                // Most of a pcap may be other traffic, such as a speed test's zeros.
                shared.may_be_barren.set(Format::detect(head.get_ref()) == Some(Format::Pcap));
                return Ok(Self { head, rest, shared });
            };
            let decoder = packing.decoder(head.chain(rest))?;
            let shared = Rc::clone(&shared);
            rest = Box::new(UntilFault {
                decoder,
                packing,
                shared,
                unpacked_bytes: 0,
                at_last_event: Mark::default(),
                ended: false,
            });
        }
        Err(Error::OverLimit(format!("it is packed more than {MAX_LAYERS} times over")))
    }

    /// The first bytes of the content.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// Lets the limits see what `sink` is given.
    pub fn watch<'s>(&self, sink: &'s mut dyn Sink) -> Watched<'s> {
        Watched {
            sink,
            shared: Rc::clone(&self.shared),
            allowance: Allowance::default(),
            broken_limit: None,
        }
    }

    /// Whether it is a recording, or an archive in which we could not see one.
    pub fn may_be_recording(&self) -> bool {
        let head = self.head();
        tickscope_capture::is_capture(head)
            || Format::detect(head).is_some()
            || other_packing(head).is_some()
    }

    /// Why the content ended before the file did.
    pub fn fault(&self) -> Option<String> {
        self.shared.fault.get().map(|(Fault::Damage(why) | Fault::OverLimit(why))| why.clone())
    }

    /// An error if the content ended at one of our limits.
    pub fn check_limits(&self) -> Result<()> {
        match self.shared.fault.get() {
            Some(Fault::OverLimit(why)) => {
                Err(Error::OverLimit(format!("{why}; if you trust it, unpack it and pipe that in")))
            }
            _ => Ok(()),
        }
    }

    /// What to tell the user when no reader knows the content.
    pub fn why_unknown(&self) -> String {
        let head = self.head();
        if let Some(packing) = other_packing(head) {
            return format!("this is {packing}: unpack it first");
        }
        let is_text =
            |head: &[u8]| head.iter().all(|byte| *byte >= b' ' || b"\t\r\n".contains(byte));
        let what = match head {
            [] => return self.fault().unwrap_or_else(|| "the file is empty".to_owned()),
            _ if is_text(head) => "this is text, not a recording",
            _ => "this is in no known format",
        };
        format!("{what} (`tickscope --help` lists the formats)")
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.rest.read(buffer),
            count => Ok(count),
        }
    }
}

/// A sink whose events are counted, and whose names and settings are bounded by the file's size.
pub struct Watched<'s> {
    sink: &'s mut dyn Sink,
    shared: Rc<Shared>,
    allowance: Allowance,
    broken_limit: Option<&'static str>,
}

impl Watched<'_> {
    /// An error if the events ended at a limit.
    pub fn check_limits(&self) -> Result<()> {
        let refuse = |limit| Err(Error::OverLimit(format!("it is over the limit of {limit}")));
        self.broken_limit.map_or(Ok(()), refuse)
    }
}

impl Sink for Watched<'_> {
    fn event(&mut self, event: &Event) {
        self.shared.events.update(|events| events + 1);
        if self.broken_limit.is_none() {
            match self.allowance.admit(event, self.shared.packed_bytes.get()) {
                Ok(()) => self.sink.event(event),
                Err(limit) => self.broken_limit = Some(limit),
            }
        }
    }

    fn is_done(&self) -> bool {
        self.broken_limit.is_some() || self.sink.is_done()
    }

    fn wants_spans(&self) -> bool {
        self.sink.wants_spans()
    }

    fn wants_contents(&self) -> bool {
        self.sink.wants_contents()
    }
}

/// What a file is, if it is packed in a way that we do not open.
fn other_packing(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'P', b'K', 3, 4, ..] => Some("a zip archive"),
        [b'B', b'Z', b'h', ..] => Some("packed with bzip2"),
        [0xfd, b'7', b'z', b'X', ..] => Some("packed with xz"),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is the skippable frame with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }
}

/// Ends where the packing is cut or damaged, so that such a file gives what it holds as any other
/// cut file does.
struct UntilFault<'a> {
    decoder: Box<dyn Read + 'a>,
    packing: Packing,
    shared: Rc<Shared>,
    unpacked_bytes: u64,
    at_last_event: Mark,
    ended: bool,
}

/// How far a layer had come at some moment.
#[derive(Clone, Copy, Default)]
struct Mark {
    events: u64,
    packed_bytes: u64,
    unpacked_bytes: u64,
}

impl UntilFault<'_> {
    /// The limit that this layer has gone past, if any.
    fn broken_limit(&mut self) -> Option<String> {
        let Shared { events, packed_bytes, may_be_barren, .. } = &*self.shared;
        let (events, packed_bytes) = (events.get(), packed_bytes.get());
        let now = Mark { events, packed_bytes, unpacked_bytes: self.unpacked_bytes };
        if events > self.at_last_event.events || may_be_barren.get() {
            self.at_last_event = now;
        }
        let is_over = |ratio: u64, since: Mark| {
            let allowed = ratio.saturating_mul(now.packed_bytes - since.packed_bytes);
            (now.unpacked_bytes - since.unpacked_bytes).saturating_sub(FREE_BYTES) > allowed
        };
        if is_over(MAX_RATIO_WITHOUT_EVENTS, self.at_last_event) {
            let ratio = MAX_RATIO_WITHOUT_EVENTS;
            return Some(format!(
                "it unpacks past the limit of {ratio} times its size with no event"
            ));
        }
        is_over(MAX_RATIO, Mark::default())
            .then(|| format!("it unpacks past the limit of {} times its size", count(MAX_RATIO)))
    }
}

impl Read for UntilFault<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let read = caught(|| self.decoder.read(buffer));
        let name = self.packing.name();
        let fault = match read.unwrap_or_else(|panic| Err(io::Error::other(panic))) {
            Ok(count) => {
                self.unpacked_bytes += count as u64;
                let Some(limit) = self.broken_limit() else { return Ok(count) };
                Fault::OverLimit(limit)
            }
            Err(error) if error.raw_os_error().is_some() => return Err(error),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Fault::Damage(format!("its {name} packing is cut short"))
            }
            Err(error) if error.to_string().contains(WINDOW_TOO_LARGE) => {
                Fault::OverLimit("its zstd window is over the limit of 128 MiB".to_owned())
            }
            Err(error) => Fault::Damage(format!("its {name} packing is damaged: {error}")),
        };
        self.shared.fault.get_or_init(|| fault);
        self.ended = true;
        Ok(0)
    }
}

//! Opens gzip and zstd, and keeps the head of what is inside for finding its format.

use std::cell::{Cell, OnceCell};
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use tickscope_import::Format;
use tickscope_model::panics::caught;

use crate::error::{Error, Result};

/// More layers than anyone makes by accident; a file can be made to unpack to itself.
const MAX_LAYERS: usize = 3;
/// Recordings pack to a tenth or a hundredth. A bomb packs to a thousandth in each layer.
const MAX_RATIO: u64 = 500;
/// So much may come of any file, whatever its ratio.
const FREE_BYTES: u64 = 16 << 20;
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
        let mut rest: Box<dyn Read + 'a> = Box::new(Counted { file, shared: Rc::clone(&shared) });
        for _ in 0..=MAX_LAYERS {
            let mut head = Vec::new();
            rest.by_ref().take(Format::HEAD_BYTES as u64).read_to_end(&mut head)?;
            let packing = Packing::of(&head);
            let head = Cursor::new(head);
            let Some(packing) = packing else { return Ok(Self { head, rest, shared }) };
            let decoder = packing.decoder(head.chain(rest))?;
            let shared = Rc::clone(&shared);
            rest =
                Box::new(UntilFault { decoder, packing, shared, unpacked_bytes: 0, ended: false });
        }
        Err(Error::OverLimit(format!("it is packed more than {MAX_LAYERS} times over")))
    }

    /// The first bytes of the content.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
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
        let is_text =
            |head: &[u8]| head.iter().all(|byte| *byte >= b' ' || b"\t\r\n".contains(byte));
        let what = match head {
            [] => return self.fault().unwrap_or_else(|| "the file is empty".to_owned()),
            [b'P', b'K', 3, 4, ..] => return "this is a zip archive: unpack it first".to_owned(),
            [b'B', b'Z', b'h', ..] => {
                return "this is packed with bzip2: unpack it first".to_owned();
            }
            [0xfd, b'7', b'z', b'X', ..] => {
                return "this is packed with xz: unpack it first".to_owned();
            }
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

struct Counted<R> {
    file: R,
    shared: Rc<Shared>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.shared.packed_bytes.update(|bytes| bytes + count as u64);
        Ok(count)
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
    ended: bool,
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
                if self.unpacked_bytes <= FREE_BYTES + MAX_RATIO * self.shared.packed_bytes.get() {
                    return Ok(count);
                }
                Fault::OverLimit(format!("it unpacks past the limit of {MAX_RATIO} times its size"))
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

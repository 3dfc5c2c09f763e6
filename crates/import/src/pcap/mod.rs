//! Packet captures: each conversation is a connection. `docs/pcap.md` says what they give.
//!
//! A frame passes [`container`], [`link`] and [`network`], loses its [`copies`], and waits in the
//! [`lookahead`]. When its conversation's first packet leaves that, [`judge`] opens a connection.

mod clock;
mod container;
mod copies;
mod counting;
mod ends;
mod ether_type;
mod fragments;
mod frames;
mod games;
mod importer;
mod judge;
mod lessons;
mod link;
mod live;
mod lookahead;
mod moves;
mod network;
mod outline;
mod profile;
mod remarks;
mod silence;
mod table;
mod wifi;

use std::io::Read;

use tickscope_model::{ReadReport, Sink};

use self::container::{Container, Step};
use self::frames::Frames;
pub use self::live::{LiveReader, Passed};
pub use self::outline::PcapOutline;
use crate::input::Window;
use crate::{Format, ImportError, Options};

pub(crate) fn read(
    input: &mut dyn Read,
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<ReadReport, ImportError> {
    let mut reader = PcapReader::new(options, sink);
    let ending = reader.read(input)?;
    let mut report = reader.finish()?;
    if let Some(ending) = ending {
        report.truncated = true;
        report.warnings.insert(0, ending);
    }
    Ok(report)
}

/// Reads one packet capture that may lie in several files.
#[doc(hidden)]
pub struct PcapReader<'a> {
    frames: Frames<'a>,
}

impl<'a> PcapReader<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn Sink) -> Self {
        Self { frames: Frames::new(options, sink) }
    }

    /// Reads the next file. If that is cut short or damaged, gives a warning that says where.
    pub fn read(&mut self, input: &mut dyn Read) -> Result<Option<String>, ImportError> {
        let mut window = Window::new(input);
        let mut container = Container::open(&mut window)?;
        self.frames.begin_file();
        let ending = self.read_on(&mut container, &mut window, |frames| !frames.is_done())?;
        self.frames.end_file(container.dropped());
        Ok(ending)
    }

    /// Takes frames while `goes_on`. After an error of the input, it can be called again.
    #[inline]
    fn read_on(
        &mut self,
        container: &mut Container,
        window: &mut Window,
        mut goes_on: impl FnMut(&mut Frames) -> bool,
    ) -> Result<Option<String>, ImportError> {
        Ok(loop {
            let offset = window.offset();
            if !goes_on(&mut self.frames) {
                break None;
            }
            match container.next(window)? {
                Step::Frame(frame) => self.frames.take(&frame),
                Step::Other => {}
                Step::End => break None,
                Step::Cut => {
                    break Some(format!(
                        "the capture is cut short: it is whole up to byte {offset}"
                    ));
                }
                Step::Damaged(cause) if self.frames.is_empty() => {
                    return Err(ImportError::Damaged { format: Format::Pcap, offset, cause });
                }
                Step::Damaged(cause) => {
                    break Some(format!(
                        "the capture is damaged at byte {offset}, and ends there: {cause}"
                    ));
                }
            }
        })
    }

    pub fn finish(self) -> Result<ReadReport, ImportError> {
        self.frames.finish()
    }
}

//! Packet captures: each UDP conversation is a connection. `docs/pcap.md` says what they give.

mod container;
mod ends;
mod fragments;
mod importer;
mod lookahead;
mod network;
mod table;

use std::io::Read;

use tickscope_model::{Event, EventKind, Micros, ReadReport, RecordingInfo, Sink};

use self::container::{Container, Frame, Step};
use self::importer::Importer;
use self::network::Content;
use crate::error::guarded;
use crate::input::Window;
use crate::{Format, ImportError, Options};

pub(crate) fn read(
    input: &mut dyn Read,
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<ReadReport, ImportError> {
    let mut window = Window::new(input);
    let mut container = Container::open(&mut window)?;
    let mut importer = Importer::new(options, sink);
    let (mut frames, mut report) = (Frames::default(), ReadReport::default());
    while !importer.sink().is_done() {
        let offset = window.offset();
        match container.next(&mut window)? {
            Step::Frame(frame) => {
                let content = guarded(Format::Pcap, offset, || network::dissect(&frame))?;
                frames.take(&frame, content, &mut importer);
            }
            Step::Other => {}
            Step::End => break,
            Step::Cut => {
                report
                    .truncate(format!("the capture is cut short: it is whole up to byte {offset}"));
                break;
            }
            Step::Damaged(cause) if frames.count == 0 => {
                return Err(ImportError::Damaged { format: Format::Pcap, offset, cause });
            }
            Step::Damaged(cause) => {
                report.truncate(format!(
                    "the capture is damaged at byte {offset}, and ends there: {cause}"
                ));
                break;
            }
        }
    }
    frames.finish(&mut report)?;
    importer.finish(&mut report);
    if container.dropped() > 0 {
        let count = container.dropped();
        report.warn(format!("the capturing program dropped {count} frames, which look like loss"));
    }
    Ok(report)
}

/// The capture's clock, and a count of what its frames held.
#[derive(Default)]
struct Frames {
    origin: Option<Micros>,
    now: Micros,
    count: u64,
    udp: u64,
    unreadable: u64,
    untimed: u64,
    /// A link type that is not read, and how many frames had such a type.
    unknown_link: (u16, u64),
}

impl Frames {
    #[inline]
    fn take(&mut self, frame: &Frame, content: Content, importer: &mut Importer) {
        if self.count == 0 {
            let source = Format::Pcap.name().to_owned();
            let recording = RecordingInfo::new(source).with_origin(frame.time);
            importer.sink().event(&Event::global(Micros::ZERO, EventKind::Recording(recording)));
        }
        self.count += 1;
        match frame.time {
            Some(time) => self.now = time - *self.origin.get_or_insert(time),
            None => self.untimed += 1,
        }
        match content {
            Content::Udp(datagram) => {
                self.udp += 1;
                importer.datagram(self.now, &datagram);
            }
            Content::LaterPiece(piece) => importer.fragments.add(self.now, piece),
            Content::Unreadable => self.unreadable += 1,
            Content::NotUdp => {}
            Content::UnknownLink => self.unknown_link = (frame.link_type, self.unknown_link.1 + 1),
        }
    }

    fn finish(self, report: &mut ReadReport) -> Result<(), ImportError> {
        let Self { count, unreadable, untimed, unknown_link: (link_type, unknown), .. } = self;
        if unknown > 0 && unknown == count {
            return Err(ImportError::Unsupported(format!(
                "this capture has link type {link_type}; only Ethernet, Linux cooked, loopback and \
                 raw IP can be read"
            )));
        }
        if self.udp == 0 {
            report.warn(format!("the capture holds no UDP, among {count} frames"));
        }
        if unknown > 0 {
            report
                .warn(format!("{unknown} frames were left out: link type {link_type} is not read"));
        }
        if unreadable > 0 {
            report.warn(format!(
                "{unreadable} frames were left out: their UDP header is cut or wrong"
            ));
        }
        if untimed > 0 {
            report.warn(format!("{untimed} frames have no time, and take that of the one before"));
        }
        Ok(())
    }
}

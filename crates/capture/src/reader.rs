use std::io::Read;

use tickscope_model::{Event, EventKind, Gap, Micros, ReadReport, Sink};

use crate::ReadError;
use crate::announcement::{Announcement, BlockInfo};
use crate::block::decode::BlockDecoder;
use crate::error::Fault;
use crate::scanner::{Found, Scanner};
use crate::unpack::{Unpacker, is_within_limit};

/// Streams the events of a capture into `sink`, until the input ends or the sink is done.
///
/// A capture that is cut short gives its whole blocks and is reported as truncated. A damaged block
/// is reported and skipped, and leaves a gap in the events. Captures joined end to end read as one.
pub fn read(input: &mut dyn Read, sink: &mut dyn Sink) -> Result<ReadReport, ReadError> {
    let reader = Reader {
        scanner: Scanner::new(input),
        unpacker: Unpacker::default(),
        decoder: BlockDecoder::default(),
        report: ReadReport::default(),
        newest: Micros::ZERO,
        gap: None,
        closed: true,
    };
    reader.run(sink)
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    unpacker: Unpacker,
    decoder: BlockDecoder,
    report: ReadReport,
    /// The end of the last good block.
    newest: Micros,
    /// What damage has cost since then.
    gap: Option<Gap>,
    /// The last announcement closed a capture.
    closed: bool,
}

impl Reader<'_> {
    fn run(mut self, sink: &mut dyn Sink) -> Result<ReadReport, ReadError> {
        while !sink.is_done() {
            let offset = self.scanner.offset();
            let goes_on = match self.scanner.announcement()? {
                Found::Announcement(announcement) => self.follow(announcement, offset, sink)?,
                Found::End | Found::Damage if offset == 0 => return Err(ReadError::NotACapture),
                Found::Cut if offset == 0 => return Err(ReadError::CutInHeader),
                Found::End if self.closed => false,
                Found::Damage if self.closed => self.skip_trailing_bytes(offset)?,
                Found::End | Found::Cut | Found::Damage => {
                    self.skip_damage(offset, None, "its announcement is unreadable")?
                }
            };
            if !goes_on {
                break;
            }
        }
        self.report_gap(self.newest, sink);
        Ok(self.report)
    }

    /// Says whether there is more to read.
    fn follow(
        &mut self,
        announcement: Announcement,
        offset: u64,
        sink: &mut dyn Sink,
    ) -> Result<bool, ReadError> {
        match announcement {
            Announcement::NewerFormat(version) => return Err(ReadError::NewerFormat(version)),
            Announcement::Unknown => {}
            Announcement::Opening => {
                if !std::mem::replace(&mut self.closed, false) {
                    self.report.truncate(format!(
                        "a capture is cut short at byte {offset}, where another begins"
                    ));
                }
                self.decoder.begin_capture();
            }
            Announcement::Closing => self.closed = true,
            Announcement::Missing(gap, until) => {
                self.decoder.skip_ahead();
                sink.event(&Event::global(until, EventKind::Gap(gap)));
            }
            Announcement::Block(info) => {
                self.closed = false;
                match self.block(&info, sink)? {
                    Ok(()) => self.newest = info.last,
                    Err(Fault::OverLimit(limit)) => {
                        return Err(ReadError::OverLimit { offset, limit });
                    }
                    Err(Fault::Malformed(why)) => {
                        return self.skip_damage(offset, Some(info.events), why);
                    }
                }
            }
        }
        Ok(true)
    }

    fn block(
        &mut self,
        info: &BlockInfo,
        sink: &mut dyn Sink,
    ) -> Result<Result<(), Fault>, ReadError> {
        if !is_within_limit(info) {
            return Ok(Err(Fault::BLOCK_SIZE));
        }
        let packed = self.scanner.peek(info.packed_bytes)?;
        if packed.len() < info.packed_bytes
            || self.unpacker.unpack(packed, info.unpacked_bytes).is_err()
        {
            return Ok(Err(Fault::CHECKSUM));
        }
        self.scanner.advance(info.packed_bytes);
        self.report_gap(info.first, sink);
        Ok(self.decoder.decode(self.unpacker.block(), info.packed_bytes, sink))
    }

    /// Goes on at the next announcement. With none, the capture was cut rather than damaged.
    fn skip_damage(
        &mut self,
        offset: u64,
        events: Option<u64>,
        why: &str,
    ) -> Result<bool, ReadError> {
        if !self.scanner.seek_announcement()? {
            let (end, seconds) = (self.scanner.offset(), self.newest.as_secs_f64());
            self.report.truncate(format!(
                "the capture is cut short at byte {end}; it is whole up to {seconds:.1} s"
            ));
            return Ok(false);
        }
        self.report.warn(format!("skipped the damaged block at byte {offset}: {why}"));
        self.decoder.skip_ahead();
        let gap = self.gap.get_or_insert(Gap { since: self.newest, records: Some(0) });
        gap.records = gap.records.zip(events).map(|(before, more)| before.saturating_add(more));
        Ok(true)
    }

    fn skip_trailing_bytes(&mut self, offset: u64) -> Result<bool, ReadError> {
        let goes_on = self.scanner.seek_announcement()?;
        let count = self.scanner.offset() - offset;
        self.report
            .warn(format!("skipped {count} bytes after the capture's end, at byte {offset}"));
        self.decoder.begin_capture();
        Ok(goes_on)
    }

    fn report_gap(&mut self, until: Micros, sink: &mut dyn Sink) {
        if let Some(gap) = self.gap.take() {
            sink.event(&Event::global(until.max(gap.since), EventKind::Gap(gap)));
        }
    }
}

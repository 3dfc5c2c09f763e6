//! The recent past as a capture's blocks in memory, to scroll back in and to save.

use std::collections::VecDeque;
use std::io::Write;

use anyhow::Result;
use tickscope_analysis::{Select, Selection};
use tickscope_capture::{Encoder, Writer};
use tickscope_graph::Overlay;
use tickscope_model::{ConnectionId, Event, Micros, Sink};

/// Hours of one player, or half a minute of 100,000 packets a second.
const MAX_BYTES: usize = 32 << 20;
/// Enough to fill the graph at ten updates a second.
pub const GRAPH_HISTORY: Micros = Micros::from_secs(64);
/// The stretch that the doctor examines at once.
pub const SAVED: Micros = Micros::from_secs(300);

#[derive(Default)]
pub struct Past {
    encoder: Encoder,
    /// Each with the latest time so far at its end.
    blocks: VecDeque<(Micros, Vec<u8>)>,
    bytes: usize,
    extent: Option<(Micros, Micros)>,
}

/// A whole capture of a part of the past. Its last block may go on after `until`.
pub struct Excerpt {
    capture: Vec<u8>,
    until: Micros,
}

impl Past {
    pub fn push(&mut self, event: &Event) {
        if !event.kind.is_definition() {
            if self.encoder.is_due(event.time, Micros::SECOND) {
                self.end_block();
            }
            let (first, last) = self.extent.unwrap_or((event.time, event.time));
            self.extent = Some((first, last.max(event.time)));
        }
        // An event that a capture cannot hold costs the past a second, and the live figures nothing.
        let _ = self.encoder.push(event);
    }

    pub fn extent(&self) -> Option<(Micros, Micros)> {
        self.extent
    }

    fn end_block(&mut self) {
        let (Some((first, last)), mut block) = (&mut self.extent, Vec::new()) else { return };
        if self.encoder.end_block(&mut block).is_ok() && !block.is_empty() {
            self.bytes += block.len();
            self.blocks.push_back((*last, block));
        }
        while let Some((end, oldest)) = self.blocks.pop_front_if(|_| self.bytes > MAX_BYTES) {
            (self.bytes, *first) = (self.bytes - oldest.len(), end);
        }
    }

    /// About `length` before `until`.
    pub fn before(&mut self, until: Micros, length: Micros) -> Excerpt {
        self.end_block();
        let [first, last] =
            [until - length, until].map(|time| self.blocks.partition_point(|block| block.0 < time));
        let mut capture = Vec::new();
        Encoder::opening(&mut capture);
        self.blocks.iter().take(last + 1).skip(first).for_each(|block| capture.extend(&block.1));
        Encoder::closing(&mut capture);
        Excerpt { capture, until }
    }
}

impl Excerpt {
    fn read(&self, sink: &mut dyn Sink) -> Result<()> {
        let mut until = Select::new(Selection::default().with_to(Some(self.until)), sink);
        tickscope_capture::read(&mut &self.capture[..], &mut until)?;
        Ok(())
    }

    pub fn graph(&self) -> Result<Overlay> {
        let (mut feed, overlay) = tickscope_graph::live();
        self.read(&mut feed)?;
        feed.advance_to(self.until);
        Ok(overlay)
    }

    pub fn save(&self, connection: ConnectionId, out: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::new(out)?;
        tickscope::redact(|sink| self.read(sink), vec![connection], &mut writer)?;
        writer.finish()?;
        Ok(())
    }
}

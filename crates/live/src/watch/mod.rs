//! `tickscope watch`: a pcap stream, from a capturer or from standard input, to events.

mod capturer;
mod stream;

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use tickscope_import::{ImportError, LiveReader, Options};
use tickscope_linksim::Conditions;
use tickscope_model::Micros;
use tickscope_source::Store;

use crate::worker::Keeper;
use crate::{Board, Status, Worker};
use capturer::Capturer;
use stream::Stream;

/// Where the traffic comes from.
pub struct Traffic {
    stream: Stream,
    capturer: Option<Capturer>,
    port: Option<u16>,
}

/// How a watch ended.
pub struct Watched {
    /// The last status, which has every event.
    pub status: Arc<Status>,
    /// What the user should know of the capture.
    pub warnings: Vec<String>,
    /// Why it ended before it was asked to, unless standard input simply ran out.
    pub failure: Option<anyhow::Error>,
}

impl Traffic {
    /// The pcap stream on standard input.
    pub fn of_standard_input(port: Option<u16>) -> Result<Self> {
        Ok(Self { stream: Stream::of(io::stdin(), stream::FOR_PIPE)?, capturer: None, port })
    }

    /// Starts `dumpcap` or else `tcpdump`. An error says what to install or to grant.
    pub fn capture(interface: Option<&str>, port: Option<u16>, tcp: bool) -> Result<Self> {
        let (capturer, stream) = Capturer::start(interface, &capturer::filter(port, tcp))?;
        Ok(Self { stream, capturer: Some(capturer), port })
    }

    /// What it is read from, for the user.
    pub fn name(&self) -> &'static str {
        self.capturer.as_ref().map_or("standard input", |capturer| capturer.name)
    }

    /// Reads it into `board` and `store`, for at most `length` of its own time.
    pub fn watch(
        mut self,
        options: Options,
        length: Option<Micros>,
        mut board: Board,
        store: Option<Arc<Store>>,
    ) -> Result<Worker<Watched>> {
        Ok(Worker::spawn(move |stopping| {
            let (name, port) = (self.name(), self.port);
            let mut sink = (&mut board, Keeper::new(store));
            let mut reader = LiveReader::new(&options, port, &mut sink);
            let mut input = Input { traffic: &mut self, stopping, has_ended: false };
            let read = reader.follow(&mut input, length.unwrap_or(Micros::MAX));
            let was_stopped = stopping.load(Relaxed);
            let has_died = input.has_ended && !was_stopped;
            let finished = reader.finish();
            drop(sink);
            let (dropped, death) = self.capturer.map(|it| it.end(has_died)).unwrap_or_default();
            let ending = match read {
                // It ended before its header was whole.
                Err(ImportError::CutInHeader { .. } | ImportError::WrongFormat(_))
                    if was_stopped || death.is_some() =>
                {
                    None
                }
                read => read.context(name)?.filter(|_| !was_stopped),
            };
            let warnings =
                ending.into_iter().chain(finished.context(name)?.warnings).chain(dropped);
            Ok(Watched { status: board.finish(), warnings: warnings.collect(), failure: death })
        })?)
    }
}

/// The stream, which ends once the watch is stopped.
struct Input<'a> {
    traffic: &'a mut Traffic,
    stopping: &'a AtomicBool,
    has_ended: bool,
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Traffic { stream, capturer, .. } = self.traffic;
        // A capturer is read to its end, for what it still holds.
        if self.stopping.load(Relaxed) && !capturer.as_mut().is_some_and(Capturer::stop) {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        stream.read(buffer).inspect(|&count| self.has_ended = count == 0)
    }
}

/// What the page may ask of a watch, which changes nothing.
pub struct Onlooker;

impl tickscope_viewer::Host for Onlooker {
    fn link(&self) -> Option<Conditions> {
        None
    }

    fn run(&self, _: &str) -> Result<String> {
        anyhow::bail!("`watch` only listens, so it has no settings")
    }
}

//! Reads a server's recording and those of its clients, and joins them.

use anyhow::{Context, Result, ensure};
use tickscope_analysis::join::{End, JoinedSink, Pairings, Spool};
use tickscope_model::{Micros, ReadReport, Sink};
use tickscope_source::{Source, Store};

use super::{Input, meter, warn_of};
use crate::output;

/// The chosen part of a recording, which can be read any number of times.
pub struct Rereadable {
    input: Input,
    pub source: Source,
    /// What came through a pipe is kept in a temporary capture.
    copy: Option<Store>,
}

impl Rereadable {
    pub fn new(input: Input, source: &Source) -> Result<Self> {
        let copy = || input.apply(source)?.store(&mut meter()).with_context(|| source.to_string());
        let copy = (!source.can_be_reread()).then(copy).transpose()?;
        Ok(Self { input, source: source.clone(), copy })
    }

    /// Reads it for the first time, and prints its warnings. Tells whether it is cut short.
    pub fn read_first(&self, sink: &mut dyn Sink) -> Result<bool> {
        let report = self.read(sink)?;
        warn_of(&self.source, &report.warnings);
        Ok(report.truncated)
    }

    pub fn read(&self, sink: &mut dyn Sink) -> Result<ReadReport> {
        let Some(copy) = &self.copy else { return self.input.read_quietly(&self.source, sink) };
        copy.replay(0..copy.block_count(), sink)?;
        Ok(copy.report())
    }
}

/// Recordings that have been read once, in order to be joined.
pub struct Ends {
    pub files: Vec<Rereadable>,
    ends: Vec<End>,
    spool: Spool,
    /// The range that the flags choose, on the first file's clock.
    range: [Option<Micros>; 2],
    /// One of the files is cut short.
    pub truncated: bool,
}

impl Input {
    /// Reads each file, into its sink too where `sinks` has one. Only whole files show how their
    /// packets and clocks relate, so a range of time is left to [`Ends::join`].
    pub fn read_ends(&self, sources: &[Source], sinks: &mut [impl Sink]) -> Result<Ends> {
        let pipes = sources.iter().filter(|source| source.is_standard_input()).count();
        ensure!(pipes < 2, "standard input can be read only once: name the other end's file");
        self.check_range()?;
        let spool = Spool::new(tempfile::tempfile().context(NO_ROOM)?);
        let range = [self.from, self.to];
        let mut all = Ends { files: Vec::new(), ends: Vec::new(), spool, range, truncated: false };
        for (place, source) in sources.iter().enumerate() {
            let connection = self.connection.clone().filter(|_| place == 0);
            let input = Self { connection, from: None, to: None, ..self.clone() };
            let (file, mut end) = (Rereadable::new(input, source)?, End::spooled(&all.spool));
            all.truncated |= match sinks.get_mut(place) {
                Some(sink) => file.read_first(&mut (&mut end, sink))?,
                None => file.read_first(&mut end)?,
            };
            all.spool.check().context(NO_ROOM)?;
            all.files.push(file);
            all.ends.push(end);
        }
        Ok(all)
    }
}

const NO_ROOM: &str = "cannot keep the packets in a temporary file; TMPDIR chooses its folder";

impl Ends {
    /// Pairs their connections, warns of the files that have none, and gives the pairs to `view`.
    pub fn join<T>(&self, view: impl FnOnce(&Pairings) -> Result<T>) -> Result<T> {
        let ends: Vec<_> = self.ends.iter().collect();
        let mut pairings = Pairings::find(&ends).with_context(|| match &self.files[..] {
            [first, second] => format!("{} and {}", first.source, second.source),
            all => format!("{} and {} other files", all[0].source, all.len() - 1),
        })?;
        let flags = &self.files[0].input;
        for (place, file) in self.files.iter().enumerate() {
            let is_joined = pairings.all().iter().any(|pair| pair.in_file(place).is_some());
            if !is_joined && flags.connection.is_none() {
                let name = &file.source;
                output::warn(format_args!(
                    "{name}: left out, since the server's file has none of its connections"
                ));
            }
        }
        pairings.narrow(self.range);
        let first = &self.files[0].source;
        ensure!(
            !pairings.all().is_empty(),
            "{first}: the range holds no packet of a joined connection"
        );
        let answer = view(&pairings)?;
        self.spool.check().context(NO_ROOM)?;
        Ok(answer)
    }

    /// Reads them all again, side by side.
    pub fn stream(&self, pairings: &Pairings, sink: &mut dyn JoinedSink) -> Result<()> {
        pairings.stream(|file, sink| self.files[file].read(sink).map(drop), sink)
    }
}

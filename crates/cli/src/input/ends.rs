//! Reads the recordings of two ends, and joins them.

use std::path::Path;

use anyhow::{Context, Result, bail};
use tickscope_analysis::join::{End, Joined, join};
use tickscope_model::Sink;

use super::{Input, name_of};
use crate::output;
use crate::table::count;

/// Two recordings that belong together.
pub struct Ends {
    pub joined: Joined,
    /// Either file is cut short.
    pub truncated: bool,
}

impl Input {
    /// Streams each file into its sink, and joins the two. The flags choose a part of the first
    /// file; the second's sink gets all its connections over the same stretch of time.
    pub fn read_ends(&self, paths: [&Path; 2], sinks: [&mut dyn Sink; 2]) -> Result<Ends> {
        let ([first_path, second_path], [first_sink, second_sink]) = (paths, sinks);
        let has_range = self.from.or(self.to).is_some();
        if second_path == Path::new("-") && (has_range || first_path == second_path) {
            bail!("standard input can be read only once: name the other end's file");
        }
        let whole = Self { connection: None, from: None, to: None, ..self.clone() };
        let (mut first, mut second) = (End::new(), End::new());
        let mut truncated = self.read(first_path, &mut (&mut first, first_sink))?.truncated;
        truncated |= match has_range {
            true => whole.read(second_path, &mut second)?.truncated,
            false => whole.read(second_path, &mut (&mut second, &mut *second_sink))?.truncated,
        };
        for (path, _) in paths.iter().zip([&first, &second]).filter(|(_, end)| end.is_full()) {
            let (name, limit) = (name_of(path), count(End::MAX_RECORDS));
            output::warn(format_args!(
                "{name}: only its first {limit} packets and inputs are joined; \
                 name it first, and choose a part with --connection or --from"
            ));
        }
        let both = || format!("{} and {}", name_of(first_path), name_of(second_path));
        let joined = join(&first, &second).with_context(both)?;
        if let Some(pair) = joined.pairs.first().filter(|_| has_range) {
            let [from, to] = [self.from, self.to].map(|time| Some(pair.on_second_clock(time?)));
            Self { from, to, ..whole }.read_quietly(second_path, second_sink)?;
        }
        Ok(Ends { joined, truncated })
    }
}

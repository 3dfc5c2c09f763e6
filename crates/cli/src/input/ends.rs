//! Reads the recordings of two ends, and joins them.

use anyhow::{Context, Result, bail};
use tickscope_analysis::join::{End, Joined, join};
use tickscope_model::Sink;
use tickscope_source::Source;

use super::Input;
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
    pub fn read_ends(&self, sources: [&Source; 2], sinks: [&mut dyn Sink; 2]) -> Result<Ends> {
        let ([first_source, second_source], [first_sink, second_sink]) = (sources, sinks);
        let has_range = self.from.or(self.to).is_some();
        if second_source.is_standard_input() && (has_range || first_source.is_standard_input()) {
            bail!("standard input can be read only once: name the other end's file");
        }
        let whole = Self { connection: None, from: None, to: None, ..self.clone() };
        let (mut first, mut second) = (End::new(), End::new());
        let mut truncated = self.read(first_source, &mut (&mut first, first_sink))?.truncated;
        truncated |= match has_range {
            true => whole.read(second_source, &mut second)?.truncated,
            false => whole.read(second_source, &mut (&mut second, &mut *second_sink))?.truncated,
        };
        for (name, _) in sources.iter().zip([&first, &second]).filter(|(_, end)| end.is_full()) {
            let limit = count(End::MAX_RECORDS);
            output::warn(format_args!(
                "{name}: only its first {limit} packets and inputs are joined; \
                 name it first, and choose a part with --connection or --from"
            ));
        }
        let both = || format!("{first_source} and {second_source}");
        let joined = join(&first, &second).with_context(both)?;
        if let Some(pair) = joined.pairs.first().filter(|_| has_range) {
            let [from, to] = [self.from, self.to].map(|time| Some(pair.on_second_clock(time?)));
            Self { from, to, ..whole }.read_quietly(second_source, second_sink)?;
        }
        Ok(Ends { joined, truncated })
    }
}

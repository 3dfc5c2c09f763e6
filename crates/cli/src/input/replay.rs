//! Reads a recording in order to replay it.

use anyhow::{Context, Result};
use tickscope_analysis::replay::{Recording, ReplayError};
use tickscope_model::{ConnectionId, Discard, Sink};
use tickscope_source::Source;

use super::Input;
use crate::output;
use crate::table::count;

/// A recording, and the connection in it that is to be replayed.
pub struct Replayable {
    pub recording: Recording,
    pub connection: ConnectionId,
    /// Either file is cut short.
    pub truncated: bool,
}

impl Input {
    /// Reads the chosen part of `source`, with the link that `other_end` and it show together. Of
    /// several connections it takes the busiest, and says so.
    pub fn read_replayable(
        &self,
        source: &Source,
        other_end: Option<&Source>,
    ) -> Result<Replayable> {
        let (mut recording, name) = (Recording::new(), source.to_string());
        let (truncated, pairs) = match other_end {
            None => (self.read(source, &mut recording)?.truncated, None),
            Some(other_end) => {
                let sinks: [&mut dyn Sink; 2] = [&mut recording, &mut Discard];
                let ends = self.read_ends([source, other_end], sinks)?;
                (ends.truncated, Some(ends.joined.pairs))
            }
        };
        pairs.iter().flatten().for_each(|pair| recording.join(pair));
        if recording.is_full() {
            output::warn(format_args!(
                "{name}: only its first {} events are replayed; choose a part with --connection or --from",
                count(Recording::MAX_RECORDS)
            ));
        }
        let mut choices = recording.connections();
        if let Some(pairs) = &pairs {
            choices.retain(|&(id, _)| pairs.iter().any(|pair| pair.in_first() == id));
        }
        let &(connection, called) =
            choices.first().ok_or(ReplayError::TooLittlePlay).with_context(|| name.clone())?;
        if choices.len() > 1 {
            output::warn(format_args!(
                "{name}: of its {} connections, #{} `{called}` is the busiest; choose another with --connection",
                count(choices.len()),
                connection.0
            ));
        }
        Ok(Replayable { recording, connection, truncated })
    }
}

//! Reads one connection of a recording in order to replay it.

use anyhow::{Context, Result};
use tickscope_analysis::replay::{FEWEST_UPDATES, JoinedLink, ReplayError};
use tickscope_analysis::summary::Summary;
use tickscope_model::numbers::count;
use tickscope_model::{ConnectionId, Sink};
use tickscope_source::Source;

use super::Input;
use super::ends::Rereadable;
use crate::output;

/// The connection that is to be replayed.
pub struct Replayable<'a> {
    pub connection: ConnectionId,
    /// Its link, where another file is of its other end.
    pub link: Option<JoinedLink<'a>>,
    /// Streams the first file into a sink.
    pub read: &'a dyn Fn(&mut dyn Sink) -> Result<()>,
    /// One of the files is cut short.
    pub truncated: bool,
}

impl Input {
    /// Gives `replay` the busiest connection of the first source. Where there are other sources, it
    /// is the busiest that one of them holds too.
    pub fn replay<T>(
        &self,
        sources: &[Source],
        replay: impl FnOnce(Replayable) -> Result<T>,
    ) -> Result<T> {
        let mut summary = [Summary::new()];
        if let [source] = sources {
            let file = Rereadable::new(self.clone(), source)?;
            let truncated = file.read_first(&mut summary[0])?;
            let connection = busiest(source, &summary[0], |_| true)?;
            let read = &|sink: &mut dyn Sink| file.read(sink).map(drop);
            return replay(Replayable { connection, link: None, read, truncated });
        }
        let ends = self.read_ends(sources, &mut summary)?;
        ends.join(|pairings| {
            let pairing = |id| pairings.all().iter().find(|pair| pair.in_file(0) == Some(id));
            let connection = busiest(&sources[0], &summary[0], |id| pairing(id).is_some())?;
            let link = pairing(connection).and_then(|pair| JoinedLink::new(pairings, pair, 0));
            let read = &|sink: &mut dyn Sink| {
                ends.files[0].read(&mut pairings.shared_part(0, sink)).map(drop)
            };
            replay(Replayable { connection, link, read, truncated: ends.truncated })
        })
    }
}

/// Of several connections it takes the busiest, and says so.
fn busiest(
    source: &Source,
    summary: &Summary,
    is_wanted: impl Fn(ConnectionId) -> bool,
) -> Result<ConnectionId> {
    let report = summary.report();
    let playable = report.connections.iter().filter(|connection| {
        connection.down.packets.max(connection.up.packets) >= Some(FEWEST_UPDATES as u64)
    });
    let mut choices: Vec<_> =
        playable.filter_map(|choice| Some((ConnectionId(choice.id?), &choice.name))).collect();
    choices.retain(|&(id, _)| is_wanted(id));
    let &(connection, called) =
        choices.first().ok_or(ReplayError::TooLittlePlay).with_context(|| source.to_string())?;
    if choices.len() > 1 {
        output::warn(format_args!(
            "{source}: of its {} connections, #{} `{called}` is the busiest; choose another with --connection",
            count(choices.len()),
            connection.0
        ));
    }
    Ok(connection)
}

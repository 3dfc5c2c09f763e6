//! The doctor's findings on a client's recording, once its server's is open too.

use anyhow::Result;
use parking_lot::Mutex;
use tickscope_analysis::doctor::{Chart, Report, diagnose_both};
use tickscope_analysis::join::{End, join};
use tickscope_source::Store;

use super::pass::EVENTS_JOINED;

/// The name of the server's recording, and the report on the two.
pub type Diagnosis = (String, Report);

/// How many of the library's recordings have been tried, and what came of it.
#[derive(Default)]
pub struct BothEnds(Mutex<(usize, Option<Diagnosis>)>);

impl BothEnds {
    /// `all` has the name and the events of each recording that is open.
    pub fn of<'a>(
        &self,
        ours: &Store,
        all: impl Iterator<Item = (&'a str, &'a Store)>,
    ) -> Result<Option<Diagnosis>> {
        let (tried, found) = &mut *self.0.lock();
        for (name, other) in all.skip(*tried) {
            *tried += 1;
            if found.is_none() && !std::ptr::eq(other, ours) {
                *found = diagnose(ours, other)?.map(|report| (name.to_owned(), report));
            }
        }
        Ok(found.clone())
    }
}

fn diagnose(client: &Store, server: &Store) -> Result<Option<Report>> {
    let all = |store: &Store| 0..store.block_count();
    let fits = |store: &Store| !store.is_growing() && store.events_in(all(store)) <= EVENTS_JOINED;
    if !fits(client) || !fits(server) {
        return Ok(None);
    }
    let [mut first, mut second] = [(); 2].map(|()| (End::new(), Chart::new()));
    client.replay(all(client), &mut first)?;
    server.replay(all(server), &mut second)?;
    // The report is on the client's clock, and of no other player of the server's.
    let joined = join(&first.0, &second.0).ok().filter(|it| it.pairs[0].client_is_first);
    Ok(joined.map(|joined| diagnose_both(&joined, [&first.1, &second.1])))
}

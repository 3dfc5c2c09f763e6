//! The doctor's findings on a client's recording, once its server's is open too.

use anyhow::Result;
use parking_lot::Mutex;
use tickscope_analysis::doctor::{JoinedDoctor, Report};
use tickscope_analysis::join::{End, Pairings, Spool};
use tickscope_model::Sink;
use tickscope_source::Store;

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
    if client.is_growing() || server.is_growing() {
        return Ok(None);
    }
    let stores = [client, server];
    let read =
        |file: usize, sink: &mut dyn Sink| stores[file].replay(0..stores[file].block_count(), sink);
    let spool = Spool::new(tempfile::tempfile()?);
    let [mut first, mut second] = [(); 2].map(|()| End::spooled(&spool));
    read(0, &mut first)?;
    read(1, &mut second)?;
    // The report is on the client's clock, and of no other player of the server's.
    let pairings = Pairings::find(&[&first, &second]).ok();
    let Some(pairings) = pairings.filter(|found| found.all()[0].client_file == 0) else {
        return Ok(None);
    };
    let mut doctor = JoinedDoctor::new();
    pairings.stream(read, &mut doctor)?;
    spool.check()?;
    Ok(Some(doctor.report()))
}

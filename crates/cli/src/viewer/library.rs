//! The recordings that the page can show: those named on the command line, those dropped on it, and
//! each run of each game that is watched. Nothing else can be asked for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde::Serialize;
use tickscope_analysis::diff::{self, Run};

use super::both_ends::BothEnds;
use super::game::{Game, Status};
use super::ledger::Ledgers;
use super::store::Store;
use super::survey::{self, Survey};
use super::timeline::Timeline;
use super::{Part, ends, lock};
use crate::input::{Input, name_of, warn_of};

#[derive(Default)]
pub struct Library {
    /// A recording's number is its place here.
    recordings: Mutex<Vec<Arc<Recording>>>,
    pub(super) joins: ends::Joins,
    /// The bytes of the files that were dropped on the page, and of those on their way.
    pub(super) uploaded: Mutex<u64>,
}

pub struct Recording {
    pub number: usize,
    pub name: String,
    pub store: Arc<Store>,
    pub(super) game: Option<Arc<Game>>,
    pub(super) timeline: Timeline,
    pub(super) ledgers: Ledgers,
    pub(super) survey: Survey,
    both_ends: BothEnds,
}

#[derive(Debug, Serialize)]
pub(super) struct Entry {
    name: String,
    extent: Option<(f64, f64)>,
    warnings: Vec<String>,
    game: Option<Status>,
}

#[derive(Debug, Serialize)]
pub(super) struct Comparison {
    progress: Option<f64>,
    report: Option<diff::Report>,
}

impl Library {
    /// Opens the files, and prints their warnings.
    pub fn of_files(paths: &[impl AsRef<Path>], input: &Input) -> Result<Self> {
        let library = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let store = Store::open(path, input)?;
            warn_of(path, &store.report().warnings);
            library.add(name_of(&shortest_name(path, paths)), store, None);
        }
        Ok(library)
    }

    pub(super) fn add(
        &self,
        name: String,
        store: Store,
        game: Option<Arc<Game>>,
    ) -> Arc<Recording> {
        let mut recordings = lock(&self.recordings);
        let (number, store) = (recordings.len(), Arc::new(store));
        let (timeline, ledgers, survey, both_ends) = Default::default();
        let recording =
            Arc::new(Recording { number, name, store, game, timeline, ledgers, survey, both_ends });
        recordings.push(Arc::clone(&recording));
        recording
    }

    pub fn get(&self, number: usize) -> Result<Arc<Recording>> {
        lock(&self.recordings).get(number).cloned().context("no such recording is open")
    }

    pub(super) fn survey(&self, recording: &Recording) -> Result<survey::Answer> {
        recording.survey.answer(&recording.store, recording.both_ends.of(self, recording)?)
    }

    pub fn all(&self) -> Vec<Arc<Recording>> {
        lock(&self.recordings).clone()
    }
}

/// As much of the end of `path` as tells it from the others: two runs often have files of one name.
fn shortest_name(path: &Path, all: &[impl AsRef<Path>]) -> PathBuf {
    let mut ends = (0..path.iter().count()).rev().map(|skip| path.iter().skip(skip).collect());
    let is_its_own =
        |end: &PathBuf| all.iter().filter(|it| it.as_ref().ends_with(end)).count() == 1;
    ends.find(is_its_own).unwrap_or_else(|| path.to_owned())
}

impl Recording {
    pub(super) fn entry(&self) -> Entry {
        self.store.flush();
        let extent = self.store.extent();
        Entry {
            name: self.name.clone(),
            extent: extent.map(|(first, last)| (first.as_secs_f64(), last.as_secs_f64())),
            warnings: self.store.report().warnings,
            game: self.game.as_ref().map(|game| game.status()),
        }
    }

    /// How `other` differs from this one.
    pub(super) fn compare(&self, other: &Self) -> Result<Comparison> {
        Ok(match (self.run()?, other.run()?) {
            (Ok(a), Ok(b)) => Comparison { progress: None, report: Some(diff::compare(&a, &b)) },
            (a, b) => {
                let shares = [a, b].map(|run| run.err().unwrap_or(1.0));
                Comparison { progress: Some((shares[0] + shares[1]) / 2.0), report: None }
            }
        })
    }

    /// Its summary and ledger, or else the share that has been read.
    fn run(&self) -> Result<Result<Run, f64>> {
        let summary = match self.survey.summary(&self.store)? {
            Ok(summary) => summary,
            Err(progress) => return Ok(Err(progress / 2.0)),
        };
        let ledger = self.ledgers.of(&self.store, &Part::default())?;
        let progress = 0.5 + ledger.progress.unwrap_or(1.0) / 2.0;
        Ok(ledger.report.map(|ledger| Run::new(summary, ledger)).ok_or(progress))
    }
}

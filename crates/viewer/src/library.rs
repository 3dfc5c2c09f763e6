//! The recordings that the page can show: those named on the command line, those dropped on it, and
//! each run of each game that is watched. Nothing else can be asked for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tickscope_source::{Source, Store};

use super::ends;
use super::game::Game;
use super::recording::Recording;
use super::survey;

/// The recordings that the page can show.
#[derive(Default)]
pub struct Library {
    /// A recording's number is its place here.
    recordings: Mutex<Vec<Arc<Recording>>>,
    pub(crate) joins: ends::Joins,
    /// The bytes of the files that were dropped on the page, and of those on their way.
    pub(crate) uploaded: Mutex<u64>,
}

impl Library {
    /// The recordings at `sources`, each as `open` gives it.
    pub fn of_files(sources: &[Source], open: impl Fn(&Source) -> Result<Store>) -> Result<Self> {
        let library = Self::default();
        let paths: Vec<_> = sources.iter().map(|source| &source.paths()[0]).collect();
        for (source, path) in sources.iter().zip(&paths) {
            library.add(Source::new(shortest_name(path, &paths)).to_string(), open(source)?, None);
        }
        Ok(library)
    }

    /// The events of each recording, in the order of their numbers.
    pub fn stores(&self) -> Vec<Arc<Store>> {
        self.recordings.lock().iter().map(|recording| Arc::clone(&recording.store)).collect()
    }

    pub(crate) fn add(
        &self,
        name: String,
        store: impl Into<Arc<Store>>,
        game: Option<Arc<Game>>,
    ) -> Arc<Recording> {
        let mut recordings = self.recordings.lock();
        let (number, store) = (recordings.len(), store.into());
        let (timeline, ledgers, survey, both_ends) = Default::default();
        let recording =
            Arc::new(Recording { number, name, store, game, timeline, ledgers, survey, both_ends });
        recordings.push(Arc::clone(&recording));
        recording
    }

    pub(crate) fn get(&self, number: usize) -> Result<Arc<Recording>> {
        self.recordings.lock().get(number).cloned().context("no such recording is open")
    }

    pub(crate) fn survey(&self, recording: &Recording) -> Result<survey::Answer> {
        let all = self.all();
        let all = all.iter().map(|other| (other.name.as_str(), &*other.store));
        recording.survey.answer(&recording.store, recording.both_ends.of(&recording.store, all)?)
    }

    pub(crate) fn all(&self) -> Vec<Arc<Recording>> {
        self.recordings.lock().clone()
    }
}

/// As much of the end of `path` as tells it from the others: two runs often have files of one name.
fn shortest_name(path: &Path, all: &[impl AsRef<Path>]) -> PathBuf {
    let mut ends = (0..path.iter().count()).rev().map(|skip| path.iter().skip(skip).collect());
    let is_its_own =
        |end: &PathBuf| all.iter().filter(|it| it.as_ref().ends_with(end)).count() == 1;
    ends.find(is_its_own).unwrap_or_else(|| path.to_owned())
}

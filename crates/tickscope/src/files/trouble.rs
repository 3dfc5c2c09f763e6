//! Tells the user once that the disk has failed, however many writes that costs.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::log::Notices;

/// Failures closer together than this are one spell of trouble. A nearly full disk takes some writes.
const SPELL: Duration = Duration::from_secs(60);

pub(crate) struct Trouble {
    notices: Notices,
    last: Option<Instant>,
    first_error: Option<io::Error>,
}

impl Trouble {
    pub fn new(notices: Notices) -> Self {
        Self { notices, last: None, first_error: None }
    }

    /// What a write to `place` gave, if it worked.
    pub fn check<T>(&mut self, result: io::Result<T>, place: &Path) -> Option<T> {
        let name = |error| cannot_write(place, &error);
        result.map_err(name).map_err(|error| self.report(error)).ok()
    }

    pub fn report(&mut self, error: io::Error) {
        if self.last.replace(Instant::now()).is_none_or(|last| last.elapsed() > SPELL) {
            self.notices.warn(format!("{error}; what is lost is counted, and recording goes on"));
        }
        self.first_error.get_or_insert(error);
    }

    /// Tells of something that cost no records.
    pub fn warn(&self, warning: String) {
        self.notices.warn(warning);
    }

    pub fn take_first_error(&mut self) -> io::Result<()> {
        self.first_error.take().map_or(Ok(()), Err)
    }
}

pub(crate) fn cannot_write(place: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", place.display()))
}

//! A progress bar on standard error, for a file that takes long enough to need one.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);

/// Shows how far a file has been read. Nothing is drawn unless standard error is a terminal.
pub struct Meter {
    length: Option<u64>,
    opened: Instant,
    bar: Option<ProgressBar>,
}

impl Meter {
    pub fn new(length: Option<u64>) -> Self {
        Self { length, opened: Instant::now(), bar: None }
    }

    pub fn show(&mut self, position: u64) {
        if self.bar.is_none() && self.opened.elapsed() >= QUIET_FOR && !crate::output::has_begun() {
            self.bar = Some(self.new_bar());
        }
        if let Some(bar) = &self.bar {
            bar.set_position(position);
        }
    }

    fn new_bar(&self) -> ProgressBar {
        let (bar, template) = match self.length {
            Some(length) => (
                ProgressBar::new(length),
                "{bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            ),
            None => (ProgressBar::no_length(), "{decimal_bytes} read"),
        };
        let style = ProgressStyle::with_template(template);
        bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear)
    }
}

/// A file with a [`Meter`].
pub struct Progress {
    file: Box<dyn Read>,
    position: u64,
    meter: Meter,
}

impl Progress {
    pub fn new(file: impl Read + 'static, length: Option<u64>) -> Self {
        Self { file: Box::new(file), position: 0, meter: Meter::new(length) }
    }
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        self.meter.show(self.position);
        Ok(count)
    }
}

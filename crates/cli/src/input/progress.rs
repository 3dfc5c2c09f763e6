//! A progress bar on standard error, for a file that takes long enough to need one.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(500);

/// Files that are read side by side advance together, so one bar stands for them all.
static THE_BAR: Mutex<()> = Mutex::new(());

/// Shows how far a file has been read. Nothing is drawn unless standard error is a terminal.
pub fn meter() -> impl FnMut(u64, Option<u64>) {
    let (opened, mut shown) = (Instant::now(), None);
    move |position, length| {
        if shown.is_none() && opened.elapsed() >= QUIET_FOR && !crate::output::has_begun() {
            shown = THE_BAR.try_lock().ok().map(|turn| (new_bar(length), turn));
        }
        if let Some((bar, _turn)) = &shown {
            bar.set_position(position);
        }
    }
}

fn new_bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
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

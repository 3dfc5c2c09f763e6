//! When a server's ticks are due, and how evenly they have run.

use std::collections::VecDeque;

use tickscope::{Micros, Recorder, ServerTick};

use crate::report::Warning;
use crate::snapshot::Statistics;

/// A server that is further behind than this lets the rest of the time go.
const MAX_CATCH_UP: Micros = Micros::from_millis(500);
/// The frames over which the deviation is taken.
const FRAMES: usize = 50;
/// The smoothed number of ticks in an update that is worth a warning.
const BATCH_WARNING: f32 = 1.2;

#[derive(Debug)]
pub struct Ticker {
    pub interval: Micros,
    pub due: Micros,
    /// The start of the update that is running, and its ticks so far.
    update: Option<(Micros, u16)>,
    last_start: Option<Micros>,
    frame_times: VecDeque<Micros>,
    mean_batch: f32,
    batched: Warning,
}

impl Ticker {
    pub fn new(now: Micros, interval: Micros) -> Self {
        Self {
            interval,
            due: now,
            update: None,
            last_start: None,
            frame_times: VecDeque::with_capacity(FRAMES),
            mean_batch: 1.0,
            batched: Warning::default(),
        }
    }

    /// Whether another tick is to run. An update runs only those that were due when it began.
    pub fn advance(&mut self, now: Micros) -> bool {
        if self.update.is_none() && now >= self.due {
            self.due = self.due.max(now - MAX_CATCH_UP);
            self.update = Some((now, 0));
        }
        let Some((_, ticks)) = self.update.as_mut().filter(|(start, _)| *start >= self.due) else {
            return false;
        };
        *ticks += 1;
        self.due += self.interval;
        true
    }

    /// Ends the update, if one has run, and gives the statistics for its snapshots.
    pub fn finish(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        tick: u32,
    ) -> Option<Statistics> {
        let (start, batched) = self.update.take()?;
        let work = now - start;
        recorder.server_tick(start, ServerTick::new(tick).with_work(work).with_batched(batched));
        self.mean_batch += (f32::from(batched) - self.mean_batch) / 4.0;
        if self.mean_batch >= BATCH_WARNING {
            self.mean_batch = 1.0;
            let template = "batched ticks: the server fell behind, and ran {} in one update";
            self.batched.log(recorder, now, None, template, &[batched.into()]);
        }

        let frame_time = self.last_start.replace(start).map_or(self.interval, |last| start - last);
        self.frame_times.truncate(FRAMES - 1);
        self.frame_times.push_front(frame_time);
        let times = || self.frame_times.iter().map(|time| time.0 as f64);
        let count = self.frame_times.len() as f64;
        let mean = times().sum::<f64>() / count;
        let variance = times().map(|time| (time - mean).powi(2)).sum::<f64>() / count;
        Some(Statistics {
            frame_excess: frame_time - self.interval,
            frame_deviation: Micros(variance.sqrt() as i64),
            work,
            ..Statistics::default()
        })
    }
}

//! The figures of the game above the link: inputs, frames and the server's updates.

use tickscope_model::{EventKind, Figure, InputStage, Micros, Sample, ServerTick};

use super::{FramesReport, InputsReport, ServerReport};
use crate::meaning;
use crate::{Distribution, Percentiles, ratio};

/// What one connection's end knows of the game.
#[derive(Debug, Default)]
pub(super) struct Game {
    sampled: u64,
    sent: u64,
    late: u64,
    executed: u64,
    missed: u64,
    reported_totals: [Option<u64>; TOTALS.len()],
    margins: Distribution,
    /// In hundredths of a tick, since a reported margin may be a mean.
    reported_margins: Distribution,
    frames: Distribution,
    interpolating: u64,
    extrapolated: u64,
    corrections: u64,
    server_frames: Distribution,
    /// The sum and count of the reported loss down, loss up and choke down.
    reported_shares: [(f64, f64); 3],
}

const TOTALS: [Figure; 3] = [Figure::MissedInputs, Figure::OsDrops, Figure::SendQueueDrops];
const SHARES: [Figure; 3] = [Figure::LossDown, Figure::LossUp, Figure::ChokeDown];

impl Game {
    pub fn observe(&mut self, kind: &EventKind) {
        match kind {
            EventKind::Input(input) => match input.stage {
                InputStage::Sampled => self.sampled += 1,
                InputStage::Sent => self.sent += 1,
                InputStage::Arrived { margin } => {
                    self.late += u64::from(margin < 0);
                    self.margins.add(margin.into());
                }
                InputStage::Executed => self.executed += 1,
                InputStage::Missed => self.missed += 1,
                _ => {}
            },
            EventKind::Frame(frame) => {
                self.frames.add_time(frame.duration);
                if let Some(extrapolates) = meaning::extrapolates(frame) {
                    self.interpolating += 1;
                    self.extrapolated += u64::from(extrapolates);
                }
            }
            EventKind::Correction(_) => self.corrections += 1,
            EventKind::Sample(sample) if sample.value.is_finite() => self.sample(*sample),
            _ => {}
        }
    }

    fn sample(&mut self, Sample { figure, value }: Sample) {
        if let Some(index) = SHARES.iter().position(|&it| it == figure) {
            let (sum, count) = &mut self.reported_shares[index];
            (*sum, *count) = (*sum + value.clamp(0.0, 1.0), *count + 1.0);
        } else if let Some(index) = TOTALS.iter().position(|&it| it == figure) {
            let total = self.reported_totals[index].get_or_insert(0);
            *total = total.saturating_add(value as u64);
        } else if figure == Figure::InputMargin {
            self.reported_margins.add((value * 100.0).round() as i64);
        } else if figure == Figure::ServerFrameTime {
            self.server_frames.add_time(Micros::from_millis_f64(value));
        }
    }

    /// The sum of what the stack reported as `figure`, which is a count.
    pub fn reported_total(&self, figure: Figure) -> Option<u64> {
        self.reported_totals[TOTALS.iter().position(|&it| it == figure)?]
    }

    /// The mean of what the stack reported as `figure`, which is a share.
    pub fn reported_share(&self, figure: Figure) -> Option<f64> {
        let (sum, count) = self.reported_shares[SHARES.iter().position(|&it| it == figure)?];
        ratio(sum, count)
    }

    pub fn server_frame_ms(&self) -> Option<Percentiles> {
        self.server_frames.millis()
    }

    pub fn inputs(&self) -> InputsReport {
        let (arrived, ticks) = (self.margins.count(), self.executed + self.missed);
        let (missed, among) = match ticks {
            0 => (self.reported_total(Figure::MissedInputs), self.sampled),
            _ => (Some(self.missed), ticks),
        };
        InputsReport {
            sampled: (self.sampled > 0).then_some(self.sampled),
            sent: (self.sent > 0).then_some(self.sent),
            arrived: (arrived > 0).then_some(arrived),
            late: (arrived > 0).then_some(self.late),
            executed: (ticks > 0).then_some(self.executed),
            missed,
            missed_percent: missed.and_then(|missed| ratio(missed as f64 * 100.0, among as f64)),
            margin_ticks: self.margins.percentiles().or(self.reported_margins.in_units_of(100.0)),
        }
    }

    pub fn frames(&self) -> Option<FramesReport> {
        Some(FramesReport {
            frame_ms: self.frames.millis()?,
            extrapolated: (self.interpolating > 0).then_some(self.extrapolated),
            extrapolated_percent: ratio(
                self.extrapolated as f64 * 100.0,
                self.interpolating as f64,
            ),
            corrections: (self.corrections > 0).then_some(self.corrections),
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Server {
    updates: u64,
    batched: u64,
    previous: Option<Micros>,
    intervals: Distribution,
    work: Distribution,
}

impl Server {
    pub fn tick(&mut self, start: Micros, tick: &ServerTick) {
        self.updates += 1;
        self.batched += u64::from(tick.batched > 1);
        if let Some(previous) = self.previous.replace(start).filter(|&previous| previous <= start) {
            self.intervals.add_time(start - previous);
        }
        if let Some(work) = tick.work {
            self.work.add_time(work);
        }
    }

    pub fn interrupt(&mut self) {
        self.previous = None;
    }

    pub fn report(&self) -> Option<ServerReport> {
        (self.updates > 0).then(|| ServerReport {
            updates: self.updates,
            batched: self.batched,
            interval_ms: self.intervals.millis(),
            work_ms: self.work.millis(),
        })
    }
}

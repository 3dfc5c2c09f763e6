use std::collections::VecDeque;

use tickscope::Micros;

use crate::protocol::ticks_between;

/// Where a target has been, for lag compensation. `N` is 2 or 3; the first two axes are horizontal.
///
/// ```
/// use tickscope_netcode::{Micros, Trail};
///
/// let mut trail = Trail::new(Micros::from_millis(15));
/// trail.record(10, Some([0.0, 0.0]));
/// trail.record(12, Some([8.0, 2.0]));
/// // A server takes the tick from `Server::rewind_tick`, and the distance from `Server::unlag`.
/// assert_eq!(trail.at(11, 64.0), Some([4.0, 1.0]));
/// ```
#[derive(Clone, Debug)]
pub struct Trail<const N: usize> {
    /// Newest first. A dead target has no position.
    records: VecDeque<(u32, Option<[f32; N]>)>,
    capacity: usize,
}

impl<const N: usize> Trail<N> {
    /// A trail that covers a second, the longest `sv_maxunlag`, at one record for each `tick`.
    pub fn new(tick: Micros) -> Self {
        let capacity = (Micros::SECOND.0 / tick.0.max(1_000)) as usize + 2;
        Self { records: VecDeque::with_capacity(capacity), capacity }
    }

    /// The target is at `position` after `tick`, or is dead.
    pub fn record(&mut self, tick: u32, position: Option<[f32; N]>) {
        self.records.truncate(self.capacity - 1);
        self.records.push_front((tick, position));
    }

    /// Where it was on `tick`: between the records around it, and never beyond the oldest or the
    /// newest. If it has died or teleported since, it is not to be rewound, and there is no answer.
    /// A teleport is a horizontal step of more than `teleport_distance` between two records.
    pub fn at(&self, tick: u32, teleport_distance: f32) -> Option<[f32; N]> {
        let mut later = None::<(u32, [f32; N])>;
        for &(then, position) in &self.records {
            let position = position?;
            let (later_tick, later_position) = later.unwrap_or((then, position));
            let moved = position.iter().zip(later_position).take(2).map(|(a, b)| (a - b).powi(2));
            if moved.sum::<f32>() > teleport_distance.powi(2) {
                return None;
            }
            if ticks_between(then, tick) >= 0 {
                let span = ticks_between(then, later_tick).max(1);
                let fraction = ticks_between(then, tick) as f32 / span as f32;
                let blend =
                    |axis| position[axis] + (later_position[axis] - position[axis]) * fraction;
                return Some(std::array::from_fn(|axis: usize| blend(axis)));
            }
            later = Some((then, position));
        }
        later.map(|(_, position)| position)
    }
}

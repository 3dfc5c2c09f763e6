//! The capture's clock, made to run forwards.

use tickscope_model::Micros;

use super::container::Frame;

/// The queues of one network card hand their frames over out of order by less than this.
const DISORDER: Micros = Micros::from_millis(20);
/// dumpcap writes the frames of several interfaces in turns, of up to about a second each.
const DISORDER_OF_INTERFACES: Micros = Micros::from_secs(5);
/// A time service steps a running machine's clock by less than this. A longer way back is more likely
/// the start of an earlier file that was appended to a later one.
const LONGEST_STEP: Micros = Micros::from_secs(3);
/// The time that a step back is given, so that what follows it is plainly later.
const SEAM: Micros = Micros::from_millis(1);

#[derive(Default)]
pub(super) struct Clock {
    /// What is taken off the file's times.
    origin: Option<Micros>,
    /// The time of the last frame.
    pub now: Micros,
    /// The latest time of any frame, and that frame's interface.
    pub latest: Micros,
    latest_interface: u32,
    pub untimed: u64,
}

/// The file's time went back.
#[derive(Clone, Copy)]
pub(super) struct StepBack {
    pub at: Micros,
    pub by: Micros,
}

impl StepBack {
    /// Whether what follows is another stretch of the traffic, and not its continuation.
    pub fn is_another_part(self) -> bool {
        self.by > LONGEST_STEP
    }
}

impl Clock {
    #[inline]
    pub fn advance(&mut self, frame: &Frame) -> Option<StepBack> {
        let Some(time) = frame.time else {
            self.untimed += 1;
            return None;
        };
        self.now = time - *self.origin.get_or_insert(time);
        let step = StepBack { at: self.latest, by: self.latest - self.now };
        let is_same_interface = frame.interface == self.latest_interface;
        let is_step = step.by > if is_same_interface { DISORDER } else { DISORDER_OF_INTERFACES };
        if is_step {
            self.now = self.latest + SEAM;
            self.origin = Some(time - self.now);
        }
        if self.now >= self.latest {
            (self.latest, self.latest_interface) = (self.now, frame.interface);
        }
        is_step.then_some(step)
    }
}

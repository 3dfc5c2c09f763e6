//! Where the events and the warnings of a file go.

use tickscope_model::{Labels, Micros, ReadReport, Sink};

/// What all the traces of a file share.
pub(super) struct Output<'a> {
    pub sink: &'a mut dyn Sink,
    pub labels: Labels,
    pub unsized_packets: u64,
    pub overfull_packets: u64,
    pub report: ReadReport,
    pub connections: u32,
    /// Set at the first event, to its time on the wall clock if that is known.
    pub origin: Option<Option<Micros>>,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        let (labels, report) = Default::default();
        Self {
            sink,
            labels,
            unsized_packets: 0,
            overfull_packets: 0,
            report,
            connections: 0,
            origin: None,
        }
    }

    /// Whether there was any packet, and the warnings.
    pub fn finish(mut self) -> (bool, ReadReport) {
        for (count, what) in [
            (
                self.unsized_packets,
                "packets whose size the qlog does not give, and whose bytes are not counted",
            ),
            (self.overfull_packets, "packets smaller than their frames, whose frames are left out"),
        ] {
            if count > 0 {
                self.report.warn(format!("{what}: {count}"));
            }
        }
        (self.connections > 0, self.report)
    }
}

//! What events mean, where several views ask and must get one answer.

use tickscope_model::{Frame, Micros, RecordingInfo};

/// Whether a frame had no snapshot to move towards.
pub(crate) fn extrapolates(frame: &Frame) -> Option<bool> {
    let by_depth = frame.buffer_depth.map(|depth| depth < Micros::ZERO);
    frame.interpolation.map(|fraction| fraction > 1.0).or(by_depth)
}

/// Whether a packet capture gave the events: its times are the wire's, and its roles are guesses.
pub(crate) fn is_pcap(recording: &RecordingInfo) -> bool {
    recording.source == "pcap"
}

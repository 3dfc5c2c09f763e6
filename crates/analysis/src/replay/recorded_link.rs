//! What a recording shows of its link.

use tickscope_model::trace::LinkTrace;

/// The link that a connection was played over.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RecordedLink {
    /// What it did to each packet. The link simulator plays this.
    pub trace: LinkTrace,
    /// What the recording does not show, and what stands in for it. One sentence each.
    pub assumptions: Vec<String>,
    /// For each direction, whether the fates of its packets are known.
    pub(super) shows: [bool; 2],
    pub(super) has_rtt: bool,
}

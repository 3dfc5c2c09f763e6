//! One rule for each cause.

mod bufferbloat;
mod choke;
mod client_hitch;
mod clock_drift;
mod deep_buffer;
mod distance;
mod duplication;
mod fragmentation;
mod head_of_line;
mod jitter;
mod late_input;
mod loss;
mod misprediction;
mod missing_updates;
mod mtu;
mod needs;
mod network_stall;
mod outage;
mod pauses;
mod polling_delay;
mod recorder_overflow;
mod server_hitch;
mod server_timer;
mod short_interp;
mod socket_backlog;

use super::case::Case;
use super::notebook::Notebook;

/// Roots come before the symptoms that they can explain.
const RULES: [fn(&Case, &mut Notebook); 23] = [
    recorder_overflow::check,
    bufferbloat::check,
    client_hitch::check,
    server_timer::check,
    server_hitch::check,
    socket_backlog::check,
    network_stall::check,
    mtu::check,
    outage::check,
    choke::check,
    loss::check,
    fragmentation::check,
    jitter::check,
    missing_updates::check,
    distance::check,
    duplication::check,
    polling_delay::check,
    head_of_line::check,
    clock_drift::check,
    deep_buffer::check,
    late_input::check,
    short_interp::check,
    misprediction::check,
];

pub(super) fn apply(case: &Case) -> Notebook {
    let mut notebook = Notebook::default();
    RULES.iter().for_each(|rule| rule(case, &mut notebook));
    notebook
}

use std::fmt;

use super::values::{self, Problem};
use crate::Faults;

/// A key of the text form of [`Conditions`](crate::Conditions). It prints as a line of help.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Key {
    /// What stands before the `=`.
    pub name: &'static str,
    /// A value that it takes.
    pub example: &'static str,
    /// What it does.
    pub help: &'static str,
    /// With no value, it restores the default.
    pub(super) set: fn(&mut Faults, Option<&str>) -> Result<(), Problem>,
    pub(super) get: fn(&Faults) -> Option<String>,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<21}{}", format!("{}={}", self.name, self.example), self.help)
    }
}

macro_rules! key {
    ($name:literal = $example:literal, $field:ident, $parse:expr, $print:expr, $help:literal) => {
        Key {
            name: $name,
            example: $example,
            help: $help,
            set: |faults, value| {
                faults.$field = value.map_or(Ok(Faults::default().$field), $parse)?;
                Ok(())
            },
            get: |faults| Option::from(faults.$field).map($print),
        }
    };
}

#[rustfmt::skip]
pub(super) static KEYS: [Key; 13] = [
    key!("delay" = "40ms", delay, values::time, values::print_time,
        "one-way delay; the round trip is the sum of both directions"),
    key!("jitter" = "10ms", jitter, values::time, values::print_time,
        "each packet's delay varies evenly by up to this, either way"),
    key!("loss" = "5%", loss, values::share, values::print_share,
        "share of packets lost at random"),
    key!("burst" = "5%", burst, values::share, values::print_share,
        "share of packets lost in runs"),
    key!("burst-length" = "8", burst_length, values::packets, |length: f64| length.to_string(),
        "mean packets in such a run (default 5)"),
    key!("outage" = "400ms/5s", outage, values::schedule, values::print_schedule,
        "lose everything for 400 ms of every 5 s; 400ms@2s is once, at 2 s"),
    key!("stall" = "300ms/5s", stall, values::schedule, values::print_schedule,
        "hold everything, then let it go at once; timed like outage"),
    key!("duplicate" = "2%", duplicate, values::share, values::print_share,
        "share of packets that arrive twice"),
    key!("reorder" = "2%", reorder, values::share, values::print_share,
        "share of packets held back, so that later ones pass them"),
    key!("reorder-delay" = "30ms", reorder_delay, values::time, values::print_time,
        "how long those are held back (default 60ms)"),
    key!("bandwidth" = "256kbit", bandwidth, values::bandwidth, values::print_bandwidth,
        "cap in kbit, Mbit, B/s or kB/s, with 28 B of header a packet"),
    key!("queue" = "1s", queue, values::queue, values::print_queue,
        "time or bytes that may wait for the cap (default 500ms)"),
    key!("mtu" = "1200", mtu, values::mtu, |bytes: u32| bytes.to_string(),
        "lose packets with more bytes of UDP payload than this"),
];

/// What other tools call the same faults.
pub(super) const OTHER_NAMES: [(&str, &str); 9] = [
    ("latency", "delay"),
    ("lag", "delay"),
    ("drop", "loss"),
    ("burst-loss", "burst"),
    ("dup", "duplicate"),
    ("duplication", "duplicate"),
    ("reordering", "reorder"),
    ("rate", "bandwidth"),
    ("bw", "bandwidth"),
];

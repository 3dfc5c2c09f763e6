//! What a trace says of its clock and its peer, and where its stack departs from the drafts.

use std::net::SocketAddr;

use serde_json::Value;
use tickscope_model::Micros;

use super::record::{integer, number};

/// What a trace's times count from, on the wall clock.
#[derive(Clone, Copy)]
pub(super) enum Reference {
    /// Time 0.
    Epoch(Micros),
    /// The times are of a clock with no known epoch, and logging began about now.
    Start(Micros),
}

impl Reference {
    /// The current draft has an object where the earlier ones have a number.
    pub fn new(reference_time: &Value) -> Option<Self> {
        let date = |key| {
            let date = chrono::DateTime::parse_from_rfc3339(reference_time[key].as_str()?).ok()?;
            Some(Micros(date.timestamp_micros()))
        };
        // Times that count from 1970 tell the date themselves, or have been made anonymous.
        let epoch = date("epoch").filter(|&epoch| epoch != Micros::ZERO);
        let epoch = epoch.or(number(reference_time).and_then(wall_clock));
        epoch.map(Self::Epoch).or(date("wall_clock_time").map(Self::Start))
    }

    /// The wall clock at a trace's first event, whose time is `written`.
    pub fn began(self, written: Micros) -> Micros {
        match self {
            Self::Epoch(epoch) => epoch + written,
            Self::Start(start) => start,
        }
    }
}

/// Stacks count from the Unix epoch in seconds, milliseconds or microseconds, whatever their unit.
pub(super) fn wall_clock(count: f64) -> Option<Micros> {
    let mut readings = [1e6, 1e3, 1.0].into_iter().map(|unit| count * unit);
    readings.find(|micros| (1.4e15..4e15).contains(micros)).map(|micros| Micros(micros as i64))
}

/// An address from the event `connection_started`.
#[derive(Clone, Copy)]
pub(super) struct FarEnd {
    pub address: SocketAddr,
    /// The earlier drafts give a destination, and at a server stacks disagree on which end that is.
    pub is_remote: bool,
}

impl FarEnd {
    pub fn new(data: &Value) -> Option<Self> {
        let read = |end: &Value, ip: &str, port: &str, is_remote| {
            let port = integer(&end[port])?.try_into().ok()?;
            Some(Self {
                address: SocketAddr::new(end[ip].as_str()?.parse().ok()?, port),
                is_remote,
            })
        };
        read(&data["remote"], "ip_v4", "port_v4", true)
            .or_else(|| read(&data["remote"], "ip_v6", "port_v6", true))
            .or_else(|| read(data, "dst_ip", "dst_port", false))
    }
}

/// The unit of `ack_delay`. It should be milliseconds, but quiche and neqo log the number on the wire
/// ÷ 1000, without the peer's exponent (RFC 9000, 19.3).
#[derive(Clone, Copy)]
pub(super) struct AckDelayUnit {
    is_unscaled: bool,
    peer_exponent: u64,
}

impl Default for AckDelayUnit {
    /// The exponent is 3 unless the peer names another (RFC 9000, 18.2).
    fn default() -> Self {
        Self { is_unscaled: false, peer_exponent: 3 }
    }
}

impl AckDelayUnit {
    const MOST_EXPONENT: u64 = 20;
    /// A program on quiche titles its traces as it likes, but no other stack has these names for ciphers.
    const QUICHES_CIPHERS: [&str; 3] = ["AES128_GCM", "AES256_GCM", "ChaCha20_Poly1305"];

    /// Takes a trace's title, or the name of its point of view.
    pub fn learn_name(&mut self, name: &Value) {
        let name = name.as_str().unwrap_or_default();
        self.is_unscaled |= name.starts_with("neqo-") || name.starts_with("quiche-");
    }

    /// Takes the event `parameters_set`.
    pub fn learn_parameters(&mut self, data: &Value) {
        let cipher = data["tls_cipher"].as_str().unwrap_or_default();
        let cipher = cipher.trim_start_matches("Some(").trim_end_matches(')');
        self.is_unscaled |= Self::QUICHES_CIPHERS.contains(&cipher);
        if data["owner"] == "remote" || data["initiator"] == "remote" {
            let exponent = integer(&data["ack_delay_exponent"])
                .filter(|&exponent| exponent <= Self::MOST_EXPONENT);
            self.peer_exponent = exponent.unwrap_or(self.peer_exponent);
        }
    }

    pub fn millis(self) -> f64 {
        if self.is_unscaled { (1u64 << self.peer_exponent) as f64 } else { 1.0 }
    }
}

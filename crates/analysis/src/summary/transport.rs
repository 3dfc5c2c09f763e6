//! The figures that only a packet capture has: TCP's waits, ICMP's errors, and changes of address.

use tickscope_model::{Figure, Sample};

/// What kept the data of a TCP connection waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TcpReport {
    /// Server to client.
    pub down: TcpWaits,
    /// Client to server.
    pub up: TcpWaits,
    /// The part of the waits for Nagle's algorithm that the receiver added by delaying its acks.
    pub delayed_acks: Option<Waits>,
}

/// What kept the data of one direction waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct TcpWaits {
    /// Behind a hole, until a lost or overtaken segment came.
    pub blocked: Waits,
    /// In the sender, until its last small segment was acked. Absent unless the capture proves that.
    pub nagle: Option<Waits>,
    /// For a receiver that had stopped reading.
    pub window_closed: Waits,
}

/// How often something had to wait, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Waits {
    /// How often.
    pub times: u64,
    /// All of them together.
    pub total_ms: f64,
    /// The longest.
    pub longest_ms: f64,
}

/// The ICMP errors about a connection's packets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct IcmpReport {
    /// About packets from the server to the client.
    pub down: IcmpErrors,
    /// About packets from the client to the server.
    pub up: IcmpErrors,
}

/// The ICMP errors about the packets of one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct IcmpErrors {
    /// Those that say that a packet was too big for the path.
    pub too_big: u64,
    /// The least size of IP packet that they say it carries.
    pub mtu: Option<u32>,
    /// Those that say that nothing listens at the port.
    pub port_closed: u64,
    /// Those that say that there is no way there, or that a firewall forbids it.
    pub unreachable: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Transport {
    pub tcp: TcpReport,
    pub icmp: IcmpReport,
    pub address_changes: u64,
}

impl Transport {
    /// Counts the sample if its figure is one of these.
    pub fn sample(&mut self, Sample { figure, value }: Sample) {
        let Self { tcp, icmp, address_changes } = self;
        match figure {
            Figure::BlockedDown => tcp.down.blocked.add(value),
            Figure::BlockedUp => tcp.up.blocked.add(value),
            Figure::NagleDown => tcp.down.nagle.get_or_insert_default().add(value),
            Figure::NagleUp => tcp.up.nagle.get_or_insert_default().add(value),
            Figure::DelayedAck => tcp.delayed_acks.get_or_insert_default().add(value),
            Figure::WindowClosedDown => tcp.down.window_closed.add(value),
            Figure::WindowClosedUp => tcp.up.window_closed.add(value),
            Figure::TooBigDown => icmp.down.add_too_big(value),
            Figure::TooBigUp => icmp.up.add_too_big(value),
            Figure::PortClosedDown => count(&mut icmp.down.port_closed, value),
            Figure::PortClosedUp => count(&mut icmp.up.port_closed, value),
            Figure::UnreachableDown => count(&mut icmp.down.unreachable, value),
            Figure::UnreachableUp => count(&mut icmp.up.unreachable, value),
            Figure::AddressChanges => count(address_changes, value),
            _ => {}
        }
    }
}

fn count(total: &mut u64, more: f64) {
    *total = total.saturating_add(more as u64);
}

impl Waits {
    fn add(&mut self, millis: f64) {
        self.times += 1;
        self.total_ms += millis;
        self.longest_ms = self.longest_ms.max(millis);
    }
}

impl IcmpErrors {
    fn add_too_big(&mut self, mtu: f64) {
        self.too_big += 1;
        let stated = Some(mtu as u32).filter(|&mtu| mtu > 0);
        self.mtu = self.mtu.into_iter().chain(stated).min();
    }
}

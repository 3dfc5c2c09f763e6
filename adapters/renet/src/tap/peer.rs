use tickscope::{Choke, Connection, Micros};

use super::flight::Flight;
use super::reliable::Crossings;

/// What the tap knows of one connection. Its lists follow the order of the channels.
#[derive(Debug)]
pub(super) struct Peer {
    pub connection: Connection,
    pub flight: Flight,
    pub choke: Unreported,
    pub queues: Vec<Queue>,
    pub sent: Vec<Crossings>,
    pub received: Vec<Crossings>,
}

impl Peer {
    pub fn new(connection: Connection, sending_channels: usize, receiving_channels: usize) -> Self {
        let crossings = |count| (0..count).map(|_| Crossings::default()).collect();
        Self {
            connection,
            flight: Flight::default(),
            choke: Unreported::default(),
            queues: vec![Queue::default(); sending_channels],
            sent: crossings(sending_channels),
            received: crossings(receiving_channels),
        }
    }
}

/// The bytes that have passed through one sending channel.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Queue {
    /// The channel's free memory before the present call to renet.
    pub free_before: usize,
    /// What the present flush carries, resends left out.
    pub flushed: usize,
    /// Reliable: what has been sent and still takes memory, because it awaits an ack.
    pub unacked: usize,
}

/// Choke that no packet has carried yet.
#[derive(Debug, Default)]
pub(super) struct Unreported {
    pub flushes: u32,
    pub since: Micros,
    pub due: bool,
}

impl Unreported {
    /// What the next packet of the present flush is to carry.
    #[inline]
    pub fn take_if_due(&mut self) -> Option<Choke> {
        std::mem::take(&mut self.due).then(|| Choke::times(std::mem::take(&mut self.flushes)))
    }

    /// For a packet that leaves when no update does: a keep-alive, or the last of a connection.
    #[cfg(feature = "netcode")]
    pub fn take_any(&mut self) -> Option<Choke> {
        self.due = self.flushes > 0;
        self.take_if_due()
    }
}

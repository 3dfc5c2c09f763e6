use tickscope::Connection;

use super::budget::{Queue, Unreported};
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

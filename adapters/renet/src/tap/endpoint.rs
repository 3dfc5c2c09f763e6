use renet::{ClientId, RenetClient, RenetServer};

/// Either end of renet: a [`RenetServer`], or a [`RenetClient`], which has one peer whatever the id.
pub trait Endpoint: sealed::Calls {}

impl Endpoint for RenetClient {}
impl Endpoint for RenetServer {}

mod sealed {
    use super::ClientId;

    pub trait Calls {
        fn packets(&mut self, peer: ClientId) -> Vec<Vec<u8>>;
        fn process(&mut self, peer: ClientId, packet: &[u8]);
        fn free_bytes(&self, peer: ClientId, channel: u8) -> usize;
        fn is_open(&self, peer: ClientId) -> bool;
    }
}

impl sealed::Calls for RenetClient {
    fn packets(&mut self, _: ClientId) -> Vec<Vec<u8>> {
        self.get_packets_to_send()
    }

    fn process(&mut self, _: ClientId, packet: &[u8]) {
        self.process_packet(packet);
    }

    fn free_bytes(&self, _: ClientId, channel: u8) -> usize {
        self.channel_available_memory(channel)
    }

    fn is_open(&self, _: ClientId) -> bool {
        !self.is_disconnected()
    }
}

impl sealed::Calls for RenetServer {
    fn packets(&mut self, peer: ClientId) -> Vec<Vec<u8>> {
        self.get_packets_to_send(peer).unwrap_or_default()
    }

    fn process(&mut self, peer: ClientId, packet: &[u8]) {
        // The only error is a client that has left, whose last packets nobody wants.
        let _ = self.process_packet_from(packet, peer);
    }

    fn free_bytes(&self, peer: ClientId, channel: u8) -> usize {
        self.channel_available_memory(peer, channel)
    }

    fn is_open(&self, peer: ClientId) -> bool {
        self.is_connected(peer)
    }
}

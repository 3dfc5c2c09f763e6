use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use tickscope::Scope;
use tickscope::model::settings::Settings;

use super::socket::Socket;
use crate::ArenaServer;

/// An arena server on a UDP socket. Dropping it says goodbye to its clients.
#[derive(Debug)]
pub struct UdpServer {
    game: ArenaServer,
    socket: Socket,
    address: SocketAddr,
    scope: Scope,
    table: Settings,
}

impl UdpServer {
    /// Listens on `address`; port 0 takes a free one. The arena has no encryption and lets anyone
    /// in, so give it an address that only those you trust can reach.
    pub fn bind(address: SocketAddr, scope: &Scope, seed: u64) -> io::Result<Self> {
        let (socket, table) = (Socket::bind(address, scope)?, scope.settings());
        let game = ArenaServer::new(scope.now(), scope, &table, seed, 1);
        Ok(Self { game, address: socket.address()?, socket, scope: scope.clone(), table })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The game.
    pub fn game(&self) -> &ArenaServer {
        &self.game
    }

    /// Sleeps until the next tick is due, and runs one update.
    pub fn update(&mut self) -> io::Result<()> {
        let Self { game, socket, scope, table, .. } = self;
        thread::sleep((game.net().next_tick_at() - scope.now()).to_duration());
        if scope.refresh_settings(table) {
            game.configure(scope.now(), table);
        }
        socket.drain(|from, datagram, at| {
            let now = scope.now();
            // The kit records and logs what it refuses.
            let _ = game.receive(now, from, datagram, Some(now - at));
        })?;
        game.update(scope.now());
        game.flush(scope.now(), |to, datagram| socket.send(to, datagram));
        Ok(())
    }

    /// Runs until `stop` is set.
    pub fn run(mut self, stop: &AtomicBool) -> io::Result<()> {
        while !stop.load(Relaxed) {
            self.update()?;
        }
        Ok(())
    }
}

impl Drop for UdpServer {
    fn drop(&mut self) {
        let send = |&to: &SocketAddr, datagram: &[u8]| self.socket.send(to, datagram);
        self.game.net_mut().disconnect_all(self.scope.now(), "the server stopped", send);
    }
}

//! The arena over real UDP, on the real clock.
//!
//! Each end takes its time and its settings from its [`Scope`], and follows changes to them while it
//! runs. Build the scope with [`settings::register`](crate::settings::register).

mod client;
mod server;
mod socket;

use std::io;
use std::net::Ipv4Addr;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

pub use client::UdpClient;
pub use server::UdpServer;
use tickscope::{Micros, Scope};
use tickscope_netcode::{Disconnect, Status};

use crate::Pilot;

/// Plays a scripted client called `player` against a server over loopback, for `duration`.
///
/// `each_frame` runs on this thread after each of the client's frames, and may end the game; the
/// time that it takes is the frame's. If the connection ended before the game did, that gives why.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use tickscope::{Micros, Scope};
/// use tickscope_arena::{settings, udp};
///
/// let scope = || settings::register(Scope::builder()).manual();
/// let ((server, _server_drain), (client, _client_drain)) = (scope()?, scope()?);
/// let mut has_spawned = false;
/// udp::play_loopback(&server, &client, 1, Micros::from_secs(10), |player| {
///     has_spawned = player.game().scene().me.is_some();
///     if has_spawned { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
/// })?;
/// assert!(has_spawned);
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn play_loopback(
    server: &Scope,
    client: &Scope,
    seed: u64,
    duration: Micros,
    mut each_frame: impl FnMut(&mut UdpClient) -> ControlFlow<()>,
) -> io::Result<Option<Disconnect>> {
    let mut host = UdpServer::bind((Ipv4Addr::LOCALHOST, 0).into(), server, seed)?;
    let (address, stop) = (host.address(), &AtomicBool::new(false));
    thread::scope(|threads| {
        // Stops the server however this thread leaves, or the scope would wait for it for ever.
        let stopper = StopOnDrop(stop);
        let serve = move || {
            while !stop.load(Relaxed) {
                host.update()?;
            }
            // One more, to read the goodbye.
            host.update()
        };
        let serving =
            thread::Builder::new().name("arena-server".to_owned()).spawn_scoped(threads, serve)?;
        let mut player = UdpClient::connect(address, client, "player", seed)?;
        let end = client.now() + duration;
        let ended_early = loop {
            player.frame(Pilot::Script)?;
            if let Status::Disconnected(why) = player.game().net().status() {
                break Some(why.clone());
            }
            if each_frame(&mut player).is_break() || client.now() >= end {
                break None;
            }
            player.wait_for_frame();
        };
        drop((player, stopper));
        serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(ended_early)
    })
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

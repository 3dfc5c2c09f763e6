use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use tickscope::model::settings::Settings;
use tickscope::{Level, Micros, Scope};
use tickscope_linksim::{Conditions, Direction, ParseError, Relay, RunningRelay};

use super::socket::Socket;
use crate::{ArenaClient, Pilot, settings};

/// The longest that a client waits for its goodbye to cross the simulated link.
const MAX_LINGER: Micros = Micros::SECOND;

/// An arena client on a UDP socket. Dropping it says goodbye to the server.
///
/// Its packets pass through a relay on loopback, which has the faults that the setting `link` names.
#[derive(Debug)]
pub struct UdpClient {
    game: ArenaClient,
    socket: Socket,
    relay: RunningRelay,
    relay_address: SocketAddr,
    scope: Scope,
    table: Settings,
    /// The text of `link` that was last looked at.
    link: String,
    next_frame: Micros,
    /// The datagrams that it has handed to the relay.
    sent: u64,
}

impl UdpClient {
    /// Begins to connect to `server`. The seed is that of the script and of the link.
    pub fn connect(server: SocketAddr, scope: &Scope, name: &str, seed: u64) -> io::Result<Self> {
        let table = scope.settings();
        let link = table.text(&settings::LINK).to_owned();
        let bad_link = |error: ParseError| io::Error::new(ErrorKind::InvalidInput, error);
        let relay = Relay::bind(server, link.parse().map_err(bad_link)?, seed)?.spawn()?;
        let relay_address = relay.address();
        let socket = Socket::bind((relay_address.ip(), 0).into(), scope)?;
        let now = scope.now();
        let game = ArenaClient::new(now, scope, &table, seed, name, server);
        let scope = scope.clone();
        Ok(Self {
            game,
            socket,
            relay,
            relay_address,
            scope,
            table,
            link,
            next_frame: now,
            sent: 0,
        })
    }

    /// The game, which has the scene to draw.
    pub fn game(&self) -> &ArenaClient {
        &self.game
    }

    /// The simulated link.
    pub fn relay(&self) -> &RunningRelay {
        &self.relay
    }

    /// Runs one frame. It never waits.
    pub fn frame(&mut self, pilot: Pilot) -> io::Result<()> {
        if self.scope.refresh_settings(&mut self.table) {
            self.game.configure(self.scope.now(), &self.table);
            self.shape_link();
        }
        let Self { game, socket, scope, relay_address, sent, .. } = self;
        socket.drain(|from, datagram, at| {
            if from == *relay_address {
                let now = scope.now();
                // The kit records and logs what it refuses.
                let _ = game.receive(now, datagram, Some(now - at));
            }
        })?;
        game.frame(scope.now(), pilot, |datagram| {
            *sent += 1;
            socket.send(*relay_address, datagram);
        });
        Ok(())
    }

    /// Sleeps until the next frame is due by `fps_max`, for a client with no window to pace it.
    pub fn wait_for_frame(&mut self) {
        let frame_time = Micros::from_secs_f64(1.0 / self.table.number(&settings::FPS));
        let now = self.scope.now();
        self.next_frame = (self.next_frame + frame_time).max(now);
        thread::sleep((self.next_frame - now).to_duration());
    }

    fn shape_link(&mut self) {
        let text = self.table.text(&settings::LINK).to_owned();
        if text == self.link {
            return;
        }
        self.link = text;
        match self.link.parse::<Conditions>() {
            Ok(conditions) => self.relay.set_conditions(conditions),
            Err(error) => {
                let ((recorder, _), error) = (self.game.net_mut().recorder(), error.to_string());
                let (template, values) = ("the link stays as it was: {}", [error.as_str().into()]);
                recorder.log(self.scope.now(), None, Level::Warning, template, &values);
            }
        }
    }
}

impl Drop for UdpClient {
    fn drop(&mut self) {
        let now = self.scope.now();
        self.game.net_mut().disconnect(now, "the player quit", |datagram| {
            self.sent += 1;
            self.socket.send(self.relay_address, datagram);
        });
        let is_crossing = || {
            let up = self.relay.counts(Direction::Up);
            up.dropped + up.delivered - up.duplicated < self.sent
        };
        while is_crossing() && self.scope.now() - now < MAX_LINGER {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

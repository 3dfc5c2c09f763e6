//! The client: a person's or a script's input in, a scene out.

mod scene;

use std::net::SocketAddr;

pub use scene::{Scene, ScenePlayer, Standing, Tracer};
use tickscope::model::settings::Settings;
use tickscope::model::text::truncate;
use tickscope::{Micros, Scope};
use tickscope_netcode::{Client, EntityId, Prediction, ReceiveError, SendError};

use crate::brain::Brain;
use crate::entities::{Command, protocol};
use crate::messages::{MAX_CHAT_BYTES, Rpc};
use crate::{ArenaMessage, Pickup, Player, Rocket, settings};
use scene::News;

/// What a person is pressing. Take the default, which is nothing, and set its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Controls {
    /// −1 is left, and 1 right.
    pub x: i8,
    /// −1 is up, and 1 down.
    pub y: i8,
    /// Where to aim, in degrees: see [`map::bearing`](crate::map::bearing).
    pub aim: f32,
    /// Fire the rifle.
    pub fire: bool,
    /// Fire a rocket.
    pub rocket: bool,
}

/// Who plays a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Pilot {
    /// A seeded script that walks, shoots and chats.
    #[default]
    Script,
    /// A person.
    Human(Controls),
}

/// The arena's client, with no socket and no clock.
///
/// ```
/// use tickscope::{Micros, Scope};
/// use tickscope_arena::{ArenaClient, ArenaServer, Pilot, settings};
///
/// let ((scope, _drain), table) = (Scope::builder().manual()?, settings::table());
/// // No socket is opened: the address is only a name.
/// let address = "192.0.2.1:27015".parse()?;
/// let mut server = ArenaServer::new(Micros::ZERO, &scope, &table, 1, 1);
/// let mut client = ArenaClient::new(Micros::ZERO, &scope, &table, 1, "alice", address);
///
/// for now in (0..1_000).step_by(5).map(Micros::from_millis) {
///     client.frame(now, Pilot::Script, |bytes| server.receive(now, address, bytes, None).unwrap());
///     server.update(now);
///     server.flush(now, |_, bytes| client.receive(now, bytes, None).unwrap());
/// }
/// assert_eq!(client.scene().me.map(|me| me.name), Some("alice"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ArenaClient {
    net: Client<ArenaMessage>,
    prediction: Option<Prediction<Player, Command>>,
    brain: Brain,
    news: News,
    /// The rifle and the rocket were pressed in a frame that had no tick.
    pressed: (bool, bool),
    speed_error: f32,
    reliable_state: bool,
}

impl ArenaClient {
    /// A client of `server` that records into `scope`. The seed is its script's.
    pub fn new(
        now: Micros,
        scope: &Scope,
        table: &Settings,
        seed: u64,
        name: &str,
        server: SocketAddr,
    ) -> Self {
        let mut client = Self {
            net: Client::new(now, scope, protocol(), name, &server),
            prediction: None,
            brain: Brain::new(seed),
            news: News::default(),
            pressed: (false, false),
            speed_error: 0.0,
            reliable_state: false,
        };
        client.configure(now, table);
        client
    }

    /// Takes the settings in `table`.
    pub fn configure(&mut self, now: Micros, table: &Settings) {
        self.net.configure(now, table);
        self.speed_error = table.number(&settings::SPEED_ERROR) as f32;
        self.reliable_state = table.flag(&settings::RELIABLE_STATE);
    }

    /// The kit's client, which has the connection's status and the entities.
    pub fn net(&self) -> &Client<ArenaMessage> {
        &self.net
    }

    /// The kit's client, to change.
    pub fn net_mut(&mut self) -> &mut Client<ArenaMessage> {
        &mut self.net
    }

    /// Takes a datagram, as [`Client::receive`] does.
    pub fn receive(
        &mut self,
        now: Micros,
        datagram: &[u8],
        socket_wait: Option<Micros>,
    ) -> Result<(), ReceiveError> {
        self.net.receive(now, datagram, socket_wait)
    }

    /// Runs one frame, once its datagrams have been taken.
    pub fn frame(&mut self, now: Micros, pilot: Pilot, send: impl FnMut(&[u8])) {
        self.net.begin_frame(now);
        while let Some(ArenaMessage(message)) = self.net.poll() {
            self.news.take(now, message);
        }
        self.news.age(now);
        if let Pilot::Human(controls) = pilot {
            self.pressed = (self.pressed.0 || controls.fire, self.pressed.1 || controls.rocket);
        }
        if self.prediction.is_none() {
            let own = self.net.latest::<Player>().find(|player| player.owned);
            self.prediction = own.map(|own| Prediction::new(own.id));
        }
        self.play(pilot);
        self.net.end_frame(now, send);
    }

    fn play(&mut self, pilot: Pilot) {
        let (Some(tick), Some(mut prediction)) = (self.net.tick_interval(), self.prediction.take())
        else {
            while self.net.next_tick().is_some() {}
            return;
        };
        let seconds = tick.as_secs_f64() as f32;
        let predicted_seconds = seconds * (1.0 + self.speed_error);
        let step = |player: &mut Player, command: &Command| player.step(command, predicted_seconds);
        prediction.reconcile(&mut self.net, step);
        while let Some((tick, me)) = self.net.next_tick().zip(prediction.state()) {
            let mut command = match pilot {
                Pilot::Script => self.follow_script(&me, seconds),
                Pilot::Human(Controls { x, y, aim, fire, rocket }) => {
                    let pressed = std::mem::take(&mut self.pressed);
                    let (fire, rocket) = (fire || pressed.0, rocket || pressed.1);
                    Command { x, y, aim, fire, rocket, view_lag: 0 }
                }
            };
            if command.fire {
                command.view_lag = self.net.view_lag().try_into().unwrap_or(u16::MAX);
            }
            self.net.set_input(Some(prediction.entity()), &command);
            prediction.advance(tick, &command, step);
            if self.reliable_state {
                // A full queue means a dead link, which times out.
                let _ = self.net.send(ArenaMessage(Rpc::Beat));
            }
        }
        self.prediction = Some(prediction);
    }

    fn follow_script(&mut self, me: &Player, seconds: f32) -> Command {
        if self.brain.wants_target() {
            let others = self.net.view::<Player>().filter(|other| !other.owned);
            self.brain.choose_target(me.position, others.map(|one| (one.id, one.state.position)));
        }
        if let Some(text) = self.brain.chatter(seconds, 20.0) {
            let _ = self.say(text);
        }
        let target = self.brain.target.and_then(|target| self.net.view_of::<Player>(target));
        self.brain.think(me, target.map(|target| target.state.position), seconds)
    }

    /// Sends a line of chat, cut to 120 bytes.
    fn say(&mut self, text: &str) -> Result<(), SendError> {
        let text = truncate(text, MAX_CHAT_BYTES).to_owned();
        self.net.send(ArenaMessage(Rpc::Chat { player: 0, text }))
    }

    /// What to draw for the last frame.
    pub fn scene(&self) -> Scene<'_> {
        let named =
            |id: EntityId, player| ScenePlayer { id, name: self.news.name(id.index), player };
        let others = self.net.view::<Player>().filter(|other| !other.owned);
        Scene {
            me: self.prediction.as_ref().and_then(|me| Some(named(me.entity(), me.state()?))),
            others: others.map(|other| named(other.id, other.state)).collect(),
            rockets: self.net.view::<Rocket>().map(|rocket| rocket.state).collect(),
            pickups: self.net.view::<Pickup>().map(|pickup| pickup.state).collect(),
            ..self.news.scene()
        }
    }
}

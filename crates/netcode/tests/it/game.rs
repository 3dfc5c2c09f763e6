//! A server and one client over a simulated link.

use tickscope::analysis::summary::{ConnectionReport, Summary};
use tickscope::model::settings::Settings;
use tickscope::model::{Direction, Event, EventKind, Packet};
use tickscope::{Drain, Level, Micros, Scope, Sink};
use tickscope_linksim::Link;
use tickscope_netcode::{
    Client, ClientId, EntityId, Message, Protocol, ReceiveError, Server, ServerEvent, State, Ticks,
    Wire, settings,
};

pub const ADDRESS: u64 = 7;

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(importance = 4.0)]
pub struct Ship {
    #[state(step = 0.125, predicted)]
    pub x: f32,
    pub cargo: i32,
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
pub struct Rock {
    pub mass: f32,
    pub cracked: bool,
}

/// An input that names the tick that it was made for.
#[derive(State, Clone, Copy, Debug, PartialEq)]
pub struct Stamp(pub u32);

#[derive(State, Clone, Copy, Debug, PartialEq)]
pub struct Bulky(pub [f32; 32]);

#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub struct Letter {
    pub number: u32,
    #[wire(max = 5_000)]
    pub text: String,
}

impl Message for Letter {}

pub fn letter(number: u32, bytes: usize) -> Letter {
    Letter { number, text: "lorem ipsum ".chars().cycle().take(bytes).collect() }
}

pub fn protocol() -> Protocol {
    Protocol::new(1).entity::<Ship>().entity::<Rock>().input::<Stamp>().input::<Bulky>()
}

pub type TestServer = Server<Letter, u64>;
pub type TestClient = Client<Letter>;

/// What one end recorded, and what it was handed.
pub struct End {
    pub scope: Scope,
    drain: Drain,
    pub events: Vec<Event>,
    pub datagrams: Vec<Vec<u8>>,
    pub letters: Vec<Letter>,
    pub errors: Vec<ReceiveError>,
}

impl End {
    pub fn new() -> Self {
        let (scope, drain) =
            Scope::builder().buffer_bytes(1 << 20).log_to(|_, _| {}).manual().unwrap();
        Self { scope, drain, events: vec![], datagrams: vec![], letters: vec![], errors: vec![] }
    }

    pub fn drain(&mut self) {
        self.drain.run_with(&mut self.events);
    }

    pub fn view<S: Sink>(&self, mut sink: S) -> S {
        self.events.iter().for_each(|event| sink.event(event));
        sink
    }

    pub fn summary(&self) -> ConnectionReport {
        let mut report = self.view(Summary::new()).report();
        assert_eq!(report.gaps, 0);
        report.connections.remove(0)
    }

    pub fn packets(&self, direction: Direction) -> impl Iterator<Item = (Micros, &Packet)> {
        self.events.iter().filter_map(move |event| match &event.kind {
            EventKind::Packet(packet) if packet.direction == direction => {
                Some((event.time, packet))
            }
            _ => None,
        })
    }

    pub fn log(&self, level: Level) -> Vec<&str> {
        let lines = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Note(note) if note.level == Some(level) => Some(note.text.as_str()),
            _ => None,
        });
        lines.collect()
    }
}

pub struct Game {
    pub now: Micros,
    pub server: TestServer,
    pub client: TestClient,
    pub at_server: End,
    pub at_client: End,
    pub link: Link,
    /// Who has joined and left.
    pub comings: Vec<ServerEvent<Letter>>,
    pub hidden: Vec<EntityId>,
    pub frame_time: Micros,
    pub server_runs: bool,
    pub client_reads: bool,
    table: Settings,
    next_frame: Micros,
}

impl Game {
    pub fn new(link: &str, assignments: &str) -> Self {
        Self::with_ticks(link, assignments, Ticks::default())
    }

    pub fn with_ticks(link: &str, assignments: &str, ticks: Ticks) -> Self {
        let (now, at_server, at_client) = (Micros::ZERO, End::new(), End::new());
        let mut game = Self {
            now,
            server: Server::new(now, &at_server.scope, protocol(), ticks),
            client: Client::new(now, &at_client.scope, protocol(), "alice", &0),
            at_server,
            at_client,
            link: Link::new(link.parse().unwrap(), 1),
            comings: Vec::new(),
            hidden: Vec::new(),
            frame_time: Micros::from_millis(4),
            server_runs: true,
            client_reads: true,
            table: settings::table(),
            next_frame: now,
        };
        game.set(assignments);
        game
    }

    /// Runs until the client has joined, and its clock has settled.
    pub fn joined(mut self) -> Self {
        self.run(1_500);
        assert_eq!(self.comings, [ServerEvent::Joined(self.player())]);
        self
    }

    pub fn player(&self) -> ClientId {
        self.server.clients().next().expect("no client has joined").id()
    }

    pub fn set(&mut self, assignments: &str) {
        for assignment in assignments.split_whitespace() {
            assert!(!self.table.assign(assignment).unwrap().clamped);
        }
        self.server.configure(self.now, &self.table);
        self.client.configure(self.now, &self.table);
    }

    pub fn set_link(&mut self, link: &str) {
        self.link.set_conditions(self.now, link.parse().unwrap());
    }

    pub fn spawn(&mut self, state: &impl State) -> EntityId {
        self.server.world_mut().spawn(state, None).unwrap()
    }

    pub fn run(&mut self, millis: i64) {
        self.play(millis, |_, _| {}, |_, _| {});
    }

    /// Runs with a [`Stamp`] for each tick, and gives each tick with the one that the server ran.
    pub fn stamp(&mut self, millis: i64) -> Vec<(u32, u32)> {
        let (player, mut ran) = (self.player(), Vec::new());
        self.play(
            millis,
            |server, tick| ran.extend(server.input(player, None).map(|Stamp(made)| (tick, made))),
            |client, tick| client.set_input(None, &Stamp(tick)),
        );
        ran
    }

    /// Runs, and calls each end's closure for each of its ticks.
    pub fn play(
        &mut self,
        millis: i64,
        mut server_tick: impl FnMut(&mut TestServer, u32),
        mut client_tick: impl FnMut(&mut TestClient, u32),
    ) {
        for left in (0..millis).rev() {
            if self.server_runs {
                self.update(&mut server_tick);
            }
            if self.now >= self.next_frame {
                self.next_frame = self.now + self.frame_time;
                self.frame(&mut client_tick);
            }
            self.now += Micros::from_millis(1);
            if left % 50 == 0 {
                self.at_server.drain();
                self.at_client.drain();
            }
        }
    }

    fn update(&mut self, each_tick: &mut impl FnMut(&mut TestServer, u32)) {
        let Self { now, server, link, at_server, hidden, .. } = self;
        while let Some(datagram) = link.receive(*now, Direction::Up) {
            at_server.datagrams.push(datagram.bytes.to_vec());
            let taken =
                server.receive(*now, &ADDRESS, datagram.bytes, Some(*now - datagram.arrived));
            at_server.errors.extend(taken.err());
        }
        while let Some(event) = server.poll() {
            match event {
                ServerEvent::Message(_, letter) => at_server.letters.push(letter),
                other => self.comings.push(other),
            }
        }
        while let Some(tick) = server.next_tick(*now) {
            each_tick(server, tick);
        }
        let relevance = |_, entity| if hidden.contains(&entity) { 0.0 } else { 1.0 };
        server.flush(*now, relevance, |_, bytes| {
            link.send(*now, Direction::Down, bytes);
        });
    }

    fn frame(&mut self, each_tick: &mut impl FnMut(&mut TestClient, u32)) {
        let Self { now, client, link, at_client, .. } = self;
        while let Some(datagram) = link.receive(*now, Direction::Down) {
            at_client.datagrams.push(datagram.bytes.to_vec());
            let taken = client.receive(*now, datagram.bytes, Some(*now - datagram.arrived));
            at_client.errors.extend(taken.err());
        }
        client.begin_frame(*now);
        if self.client_reads {
            at_client.letters.extend(std::iter::from_fn(|| client.poll()));
        }
        while let Some(tick) = client.next_tick() {
            each_tick(client, tick);
        }
        client.end_frame(*now, |bytes| {
            link.send(*now, Direction::Up, bytes);
        });
    }
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected} ± {tolerance}");
}

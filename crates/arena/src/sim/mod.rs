//! The arena on a virtual clock: fast, seeded, and with any fault of the network or of a machine.

mod ends;
mod host;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

pub use ends::{SimClient, SimServer};
pub use host::Host;
pub use tickscope::model::Discard;
use tickscope::model::settings::{Applied, SettingError, Settings};
use tickscope::{Drain, Micros, Scope, Sink, Tier};
use tickscope_linksim::{Conditions, Link};

use crate::{ArenaClient, ArenaServer, settings};

/// The scopes are drained this often, in the simulation's time.
const DRAIN_INTERVAL: Micros = Micros::from_millis(100);

/// How a [`Simulation`] begins. Take the default, and set its fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// Decides the game, the scripts and the links. The same seed gives the same events.
    pub seed: u64,
    /// The number of the server's first tick. One near `u32::MAX` makes the ticks wrap.
    pub first_tick: u32,
    /// The settings of both ends, from [`settings::table`].
    pub settings: Settings,
    /// The server's machine.
    pub server: Host,
}

impl Default for Setup {
    fn default() -> Self {
        Self { seed: 1, first_tick: 1, settings: settings::table(), server: Host::default() }
    }
}

/// A server and its clients. Change their settings, machines and links between runs.
#[non_exhaustive]
pub struct Simulation {
    /// The server.
    pub server: SimServer,
    clients: Vec<SimClient>,
    now: Micros,
    random: fastrand::Rng,
    settings: Settings,
    client_scope: Scope,
    drains: [Drain; 2],
}

impl Simulation {
    /// A simulation with no clients yet, that records into two scopes from
    /// [`ScopeBuilder::manual`](tickscope::ScopeBuilder::manual). All clients share the second.
    pub fn new(setup: Setup, server: (Scope, Drain), clients: (Scope, Drain)) -> Self {
        let Setup { seed, first_tick, settings, server: host } = setup;
        let mut random = fastrand::Rng::with_seed(seed);
        let start = host.clock(Micros::ZERO);
        let game = ArenaServer::new(start, &server.0, &settings, random.u64(..), first_tick);
        Self {
            server: SimServer::new(game, host, settings.clone(), random.u64(..)),
            clients: Vec::new(),
            now: Micros::ZERO,
            random,
            settings,
            client_scope: clients.0,
            drains: [server.1, clients.1],
        }
    }

    /// As [`Self::new`], with scopes at `tier` that write no files and print no log.
    pub fn at_tier(setup: Setup, tier: Tier) -> io::Result<Self> {
        let quiet = || Scope::builder().tier(tier).log_to(|_, _| {});
        Ok(Self::new(setup, quiet().manual()?, quiet().buffer_bytes(2 << 20).manual()?))
    }

    /// Adds a scripted client on a healthy machine, and gives it. Its link's outages and stalls count
    /// from the start of the simulation.
    pub fn add_client(&mut self, name: &str, link: Conditions) -> &mut SimClient {
        self.add_client_on(Host::default(), name, link)
    }

    /// As [`Self::add_client`], on `host`.
    pub fn add_client_on(&mut self, host: Host, name: &str, link: Conditions) -> &mut SimClient {
        let [script, fates, frames] = [(); 3].map(|()| self.random.u64(..));
        let (now, scope, table) = (host.clock(self.now), &self.client_scope, self.settings.clone());
        let game = ArenaClient::new(now, scope, &table, script, name, ends::SERVER_ADDRESS);
        let client = SimClient::new(self.now, game, (host, Link::new(link, fates)), table, frames);
        self.clients.push_mut(client)
    }

    /// The clients, in the order in which they were added, which is that of their connections in
    /// their scope. The server's are in the order of arrival: match them by name.
    pub fn clients(&self) -> &[SimClient] {
        &self.clients
    }

    /// The clients, to change.
    pub fn clients_mut(&mut self) -> &mut [SimClient] {
        &mut self.clients
    }

    /// The simulation's time, which starts at zero.
    pub fn now(&self) -> Micros {
        self.now
    }

    /// Changes a setting by `NAME=VALUE`, at the server and at every client, present and future.
    pub fn set(&mut self, assignment: &str) -> Result<Applied, SettingError> {
        self.server.set(assignment)?;
        self.clients.iter_mut().try_for_each(|client| client.set(assignment).map(drop))?;
        self.settings.assign(assignment)
    }

    /// Changes the conditions of every client's link. Outages and stalls count from now.
    pub fn set_link(&mut self, link: Conditions) {
        self.clients.iter_mut().for_each(|client| client.link.set_conditions(self.now, link));
    }

    /// Runs for `duration`, and gives each end's events to its sink. Labels and connections are
    /// defined only once, so pass the same sinks to every run.
    pub fn run(&mut self, duration: Micros, server: &mut dyn Sink, clients: &mut dyn Sink) {
        let end = self.now + duration;
        let wake = |(index, client): (usize, &SimClient)| Reverse((client.wakes_at(), index));
        let mut frames: BinaryHeap<_> = self.clients.iter().enumerate().map(wake).collect();
        while self.now < end {
            let pause = end.min(self.now + DRAIN_INTERVAL);
            loop {
                let update = self.server.wakes_at();
                match frames.peek_mut().filter(|next| next.0.0 < update.min(pause)) {
                    Some(mut next) => {
                        let (time, index) = next.0;
                        self.clients[index].frame(time);
                        *next = wake((index, &self.clients[index]));
                    }
                    None if update < pause => self.server.update(update, &mut self.clients),
                    None => break,
                }
            }
            self.now = pause;
            self.drain(server, clients);
        }
    }

    /// Ends every connection, gives the last events to the sinks, and completes the scopes' files.
    pub fn finish(mut self, server: &mut dyn Sink, clients: &mut dyn Sink) -> io::Result<()> {
        self.clients.iter_mut().for_each(|client| client.close(self.now));
        self.server.close(self.now, &mut self.clients);
        self.drain(server, clients);
        let [server, clients] = self.drains.map(Drain::finish);
        server.and(clients)
    }

    fn drain(&mut self, server: &mut dyn Sink, clients: &mut dyn Sink) {
        self.drains[0].run_with(server);
        self.drains[1].run_with(clients);
    }
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Simulation").field("now", &self.now).finish_non_exhaustive()
    }
}

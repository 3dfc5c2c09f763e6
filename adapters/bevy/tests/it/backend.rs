//! A backend that counts what it carries.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::connected_client::NetworkId;
use tickscope::model::{Event, EventKind};
use tickscope::{Scope, ScopeBuilder, Sink};
use tickscope_bevy::TickscopePlugin;
use tickscope_conformance::Count;

pub const TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
struct Events(Arc<Mutex<Vec<Event>>>);

impl Sink for Events {
    fn event(&mut self, event: &Event) {
        self.0.lock().unwrap().push(event.clone());
    }
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub scope: fn(ScopeBuilder) -> ScopeBuilder,
    pub plugin: fn(TickscopePlugin) -> TickscopePlugin,
    pub game: fn(&mut App),
}

pub const PLAIN: Setup = Setup { scope: |it| it, plugin: |it| it, game: |_| {} };

pub struct End {
    pub app: App,
    events: Events,
    pub folder: tempfile::TempDir,
}

impl End {
    fn new(setup: Setup) -> Self {
        let (mut app, events, folder) =
            (App::new(), Events::default(), tempfile::tempdir().unwrap());
        let scope = Scope::builder().environment(false).folder(folder.path()).log_to(|_, _| {});
        let plugin = TickscopePlugin::new((setup.scope)(scope.sink(events.clone()))).unwrap();
        app.add_plugins((
            (setup.plugin)(plugin.simulated_clock()),
            MinimalPlugins,
            StatesPlugin,
            RepliconPlugins,
        ))
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
        (setup.game)(&mut app);
        app.finish();
        Self { app, events, folder }
    }

    /// Exits the app, and gives its recording.
    pub fn finish(&mut self) -> Vec<Event> {
        self.app.world_mut().write_message(AppExit::Success);
        self.app.world_mut().run_schedule(Last);
        self.events.0.lock().unwrap().clone()
    }
}

pub struct Client {
    pub end: End,
    /// At the server.
    pub entity: Entity,
    /// What the server sent and what of it was delivered, and what the client sent.
    pub sent: Count,
    pub delivered: Count,
    pub up: Count,
    /// Mutations to drop, from the next on.
    pub drops: u32,
}

pub struct Network {
    pub server: End,
    pub clients: Vec<Client>,
}

fn add(count: &mut Count, bytes: usize) {
    *count.packets.get_or_insert(0) += 1;
    count.bytes += bytes as u64;
}

impl Network {
    pub fn new(setup: Setup, clients: u64) -> Self {
        let mut server = End::new(setup);
        let world = server.app.world_mut();
        world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        let connect = |id| {
            let entity = world.spawn((ConnectedClient { max_size: 1200 }, NetworkId::new(id))).id();
            let mut end = End::new(setup);
            end.app.world_mut().resource_mut::<NextState<_>>().set(ClientState::Connected);
            let [sent, delivered, up] = default();
            Client { end, entity, sent, delivered, up, drops: 0 }
        };
        let mut network = Self { clients: (1..=clients).map(connect).collect(), server };
        network.run(3);
        network
    }

    pub fn world(&mut self) -> &mut World {
        self.server.app.world_mut()
    }

    /// In each round the server reads what the clients sent in the round before.
    pub fn run(&mut self, rounds: usize) {
        for _ in 0..rounds {
            let mut at_server = self.server.app.world_mut().resource_mut::<ServerMessages>();
            for client in &mut self.clients {
                let mut messages = client.end.app.world_mut().resource_mut::<ClientMessages>();
                for (channel, bytes) in messages.drain_sent() {
                    at_server.insert_received(client.entity, channel, bytes);
                }
            }
            self.server.app.update();
            self.deliver();
            for client in &mut self.clients {
                client.end.app.update();
                let messages = client.end.app.world().resource::<ClientMessages>();
                messages.iter_sent().for_each(|(_, bytes)| add(&mut client.up, bytes.len()));
            }
        }
    }

    fn deliver(&mut self) {
        let mut at_server = self.server.app.world_mut().resource_mut::<ServerMessages>();
        for (entity, channel, bytes) in at_server.drain_sent() {
            let client = self.clients.iter_mut().find(|it| it.entity == entity).unwrap();
            add(&mut client.sent, bytes.len());
            if channel == 1 && client.drops > 0 {
                client.drops -= 1;
                continue;
            }
            add(&mut client.delivered, bytes.len());
            let mut messages = client.end.app.world_mut().resource_mut::<ClientMessages>();
            messages.insert_received(channel, bytes);
        }
    }
}

/// A server's recording of one client.
pub fn only(events: &[Event], id: u64) -> Vec<Event> {
    let name = format!("client {id}");
    let opens = |it: &&Event| matches!(&it.kind, EventKind::Open(info) if info.name == name);
    let id = events.iter().find(opens).unwrap().connection;
    events.iter().filter(|it| it.connection.is_none() || it.connection == id).cloned().collect()
}

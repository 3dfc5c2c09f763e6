use std::time::Duration;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::shared::backend::connected_client::NetworkId;
use tickscope::model::Direction;
use tickscope::model::settings::names;
use tickscope::{ConnectionInfo, Micros, Role};

use crate::ending::Ending;
use crate::recording::Recording;
use crate::wire::Crossing;
use crate::{Recorded, clock};

/// When the frame began, and the tick then.
#[derive(Resource, Default)]
struct FrameStart(Micros, u32);

pub(crate) fn add(app: &mut App) {
    let [plugin] = app.get_added_plugins::<ServerPlugin>()[..] else { return };
    let fixed = [
        FixedFirst.intern(),
        FixedPreUpdate.intern(),
        FixedUpdate.intern(),
        FixedPostUpdate.intern(),
        FixedLast.intern(),
    ];
    if plugin.tick_schedule.is_some_and(|schedule| fixed.contains(&schedule)) {
        app.add_systems(
            First,
            record_tick_interval.after(clock::advance).run_if(in_state(ServerState::Running)),
        );
    }
    app.init_resource::<FrameStart>()
        .add_systems(First, start_frame.after(clock::advance))
        .add_systems(
            PreUpdate,
            (open, receive)
                .chain()
                .after(ServerSystems::ReceivePackets)
                .before(ServerSystems::Receive),
        )
        .add_systems(
            PostUpdate,
            (open, send).chain().after(ServerSystems::Send).before(ServerSystems::SendPackets),
        )
        .add_systems(Last, (record_tick, sample_and_close).in_set(Ending::Frame));
}

type Unrecorded = (With<ConnectedClient>, Without<Recorded>);

fn open(world: &mut World, clients: &mut QueryState<(Entity, Option<&NetworkId>), Unrecorded>) {
    let new: Vec<_> = clients.iter(world).map(|(it, id)| (it, id.map(NetworkId::get))).collect();
    for (entity, id) in new {
        let name = id.map_or_else(|| format!("client {entity}"), |id| format!("client {id}"));
        #[cfg(feature = "renet")]
        let of_transport = id.and_then(|id| crate::renet::server_connection(world, id));
        #[cfg(not(feature = "renet"))]
        let of_transport = None;
        world.resource_scope(|world, mut recording: Mut<Recording>| {
            recording.open(world, entity, of_transport, ConnectionInfo::new(Role::Server, name));
        });
    }
}

fn with_messages(world: &mut World, run: impl FnOnce(&mut World, &mut Recording, &ServerMessages)) {
    world.resource_scope(|world, mut recording: Mut<Recording>| {
        world.resource_scope(|world, messages: Mut<ServerMessages>| {
            run(world, &mut recording, &messages);
        });
    });
}

fn receive(world: &mut World) {
    with_messages(world, |world, recording, messages| {
        let direction = Direction::Up;
        for channel in 0..world.resource::<RepliconChannels>().client_channels().len() {
            for (client, bytes) in messages.iter_received(channel) {
                recording.record(world, client, Crossing { direction, channel, bytes });
            }
        }
    });
}

fn send(world: &mut World) {
    with_messages(world, |world, recording, messages| {
        recording.describer.forget_measures();
        let direction = Direction::Down;
        for (client, channel, bytes) in messages.iter_sent() {
            recording.record(world, client, Crossing { direction, channel, bytes });
        }
    });
}

fn start_frame(mut start: ResMut<FrameStart>, recording: Res<Recording>, tick: Res<ServerTick>) {
    *start = FrameStart(recording.now(), tick.get());
}

fn record_tick(
    mut start: ResMut<FrameStart>,
    mut recording: ResMut<Recording>,
    tick: Res<ServerTick>,
) {
    let (FrameStart(began, before), tick) = (&mut *start, tick.get());
    // A server that stops goes back to tick 0.
    if let Ok(batched @ 1..) = u16::try_from(tick.wrapping_sub(std::mem::replace(before, tick))) {
        let work = recording.clock.simulated().is_none().then(|| recording.now() - *began);
        recording.recorder.server_tick(
            *began,
            tickscope::ServerTick::new(tick).with_work(work).with_batched(batched),
        );
    }
}

fn record_tick_interval(
    mut recorded: Local<Duration>,
    mut recording: ResMut<Recording>,
    (fixed, pace): (Res<Time<Fixed>>, Res<Time<Virtual>>),
) {
    let seconds = fixed.timestep().as_secs_f64() / pace.relative_speed_f64();
    if let Ok(interval) = Duration::try_from_secs_f64(seconds)
        && std::mem::replace(&mut *recorded, interval) != interval
    {
        let now = recording.now();
        recording.recorder.setting(now, None, names::TICK_INTERVAL, seconds);
    }
}

fn sample_and_close(
    mut recording: ResMut<Recording>,
    clients: Query<(Entity, &ConnectedClientStats), With<ConnectedClient>>,
) {
    clients.iter().for_each(|(client, stats)| recording.sample(client, stats));
    recording.close("disconnected", |it, role| role == Role::Server && !clients.contains(it));
}

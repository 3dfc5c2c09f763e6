//! A game with no sign of tickscope in it: ships that orbit, shots that come and go, and chat.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use serde::{Deserialize, Serialize};

const SHIPS: u8 = 12;

#[derive(Component, Serialize, Deserialize)]
pub struct Ship(pub u8);

#[derive(Component, Serialize, Deserialize)]
pub struct Shot;

#[derive(Component, Serialize, Deserialize, Default)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

#[derive(Message, Serialize, Deserialize)]
pub struct Steer {
    turn: i8,
}

#[derive(Event, Serialize, Deserialize)]
pub struct Chat {
    text: String,
}

pub fn plugin(app: &mut App) {
    let serving = in_state(ServerState::Running);
    app.insert_resource(Time::<Fixed>::from_hz(60.0))
        .replicate::<Ship>()
        .replicate::<Shot>()
        .replicate::<Position>()
        .add_client_message::<Steer>(Channel::Unreliable)
        .add_server_event::<Chat>(Channel::Ordered)
        .add_systems(OnEnter(ServerState::Running), launch)
        .add_systems(FixedUpdate, (fly, shoot_and_chat).run_if(serving))
        .add_systems(FixedUpdate, steer.run_if(in_state(ClientState::Connected)));
}

fn launch(mut commands: Commands) {
    commands.spawn_batch((0..SHIPS).map(|number| (Replicated, Ship(number), Position::default())));
}

fn fly(time: Res<Time>, mut things: Query<(&mut Position, Option<&Ship>)>) {
    for (mut position, ship) in &mut things {
        let Some(&Ship(number)) = ship else {
            position.x += 4.0;
            continue;
        };
        let orbit = 4.0 + f32::from(number);
        let place = Vec2::from_angle(time.elapsed_secs() * 6.0 / orbit + orbit) * orbit * 15.0;
        *position = Position { x: place.x, y: place.y };
    }
}

fn shoot_and_chat(mut tick: Local<u32>, shots: Query<Entity, With<Shot>>, mut commands: Commands) {
    *tick += 1;
    if tick.is_multiple_of(8) {
        commands.spawn((Replicated, Shot, Position::default()));
    }
    if tick.is_multiple_of(90) {
        shots.iter().for_each(|shot| commands.entity(shot).despawn());
        let message = Chat { text: format!("round {} is over", *tick / 90) };
        commands.server_trigger(ToClients { targets: SendTargets::All, message });
    }
}

fn steer(mut steering: MessageWriter<Steer>) {
    steering.write(Steer { turn: 1 });
}

//! The example game's client in a window, under the net graph. Its server runs in a thread, behind
//! the link simulator. The keys 0 to 4 set `net_graph`.
//!
//! ```text
//! cargo run -p tickscope-bevy-window -- [LINK [SCREENSHOT.png]]
//! ```

#[path = "../../examples/headless/game.rs"]
mod game;
#[path = "../../examples/headless/network.rs"]
mod network;
#[cfg(feature = "renderer")]
mod screenshot;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bevy::prelude::*;
use tickscope_bevy::{Scope, TickscopePlugin, TickscopeSettings};
use tickscope_linksim::Relay;

use game::{Position, Shot};

const SERVER_FRAME: Duration = Duration::from_micros(16_667);

fn main() -> Result<AppExit> {
    let mut arguments = std::env::args().skip(1);
    let link = arguments.next().as_deref().unwrap_or("loss=3%,delay=30ms,jitter=8ms").parse()?;
    let relay = Relay::bind(serve()?, link, 1)?.spawn()?;

    let mut app = App::new();
    app.add_plugins(DefaultPlugins);
    let mut app =
        network::recorded(app, TickscopePlugin::new(Scope::builder().set("net_graph", 4))?);
    let address = relay.address();
    app.add_systems(Startup, move |world: &mut World| {
        world.spawn(Camera2d);
        network::connect(world, 1, address)
    })
    .add_systems(Update, (show, choose_level));
    #[cfg(feature = "renderer")]
    if let Some(path) = arguments.next() {
        screenshot::take_and_exit(&mut app, path);
    }
    Ok(app.run())
}

fn serve() -> Result<SocketAddr> {
    let (started, address) = std::sync::mpsc::channel();
    let server = std::thread::spawn(move || -> Result {
        let mut app = network::headless(TickscopePlugin::new(Scope::builder())?);
        started.send(network::listen(app.world_mut(), 60_000)?)?;
        let mut due = Instant::now();
        loop {
            app.update();
            due = (due + SERVER_FRAME).max(Instant::now());
            std::thread::sleep(due - Instant::now());
        }
    });
    // The address fails to come only if the server has ended, with its error.
    address.recv().or_else(|ended| server.join().unwrap_or(Ok(())).and(Err(ended.into())))
}

fn show(things: Query<(Entity, &Position, Has<Shot>), Changed<Position>>, mut commands: Commands) {
    for (entity, position, is_shot) in &things {
        let (color, side) =
            if is_shot { (Color::WHITE, 4.0) } else { (Color::srgb(0.3, 0.7, 1.0), 14.0) };
        let place = Transform::from_xyz(position.x, position.y, 0.0);
        commands.entity(entity).insert((Sprite::from_color(color, Vec2::splat(side)), place));
    }
}

fn choose_level(
    keys: Res<ButtonInput<KeyCode>>,
    mut settings: ResMut<TickscopeSettings>,
) -> Result {
    use KeyCode::{Digit0, Digit1, Digit2, Digit3, Digit4};
    let levels = [Digit0, Digit1, Digit2, Digit3, Digit4];
    if let Some(level) = levels.iter().position(|&key| keys.just_pressed(key)) {
        settings.set("net_graph", level)?;
    }
    Ok(())
}

//! A small game: players walk in circles, and sometimes talk.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    tick: u32,
    players: Vec<Player>,
}

#[derive(Serialize, Deserialize)]
struct Player {
    id: u16,
    position: [f32; 2],
    health: u8,
    target: Option<u16>,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Level { name: String, tiles: Vec<u8> },
    Chat { from: u16, text: String },
}

#[derive(Serialize, Deserialize)]
pub struct Input {
    tick: u32,
    aim: f32,
    fire: bool,
}

/// Every fifth second more players are in view, and the snapshot grows from 250 B to 900 B.
pub fn snapshot(tick: u32) -> Snapshot {
    let in_view = if tick / 60 % 5 == 1 { 72 } else { 20 };
    let player = |id: u16| {
        let angle = tick as f32 / 60.0 + f32::from(id);
        let position = [angle.cos() * 40.0, angle.sin() * 40.0];
        Player { id, position, health: 100, target: id.is_multiple_of(3).then_some(id + 1) }
    };
    Snapshot { tick, players: (0..in_view).map(player).collect() }
}

/// Larger than a packet, so renet slices it.
pub fn level() -> Event {
    Event::Level {
        name: "courtyard".to_owned(),
        tiles: (0..4000).map(|n| (n % 251) as u8).collect(),
    }
}

pub fn chat(tick: u32) -> Option<Event> {
    tick.is_multiple_of(30).then(|| Event::Chat { from: 3, text: format!("still here at {tick}") })
}

pub fn input(tick: u32) -> Input {
    Input { tick, aim: tick as f32 / 100.0, fire: tick.is_multiple_of(20) }
}

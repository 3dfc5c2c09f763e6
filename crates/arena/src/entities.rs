//! What is replicated, what a player sends, and the step that both ends run.

use std::fmt;

use tickscope_netcode::state::{Codec, FieldValue};
use tickscope_netcode::{Category, Protocol, State};

use crate::map;

/// A player's speed, in units a second.
const SPEED: f32 = 240.0;

/// The arena's types of entity and input.
pub fn protocol() -> Protocol {
    Protocol::new(1).entity::<Player>().entity::<Rocket>().entity::<Pickup>().input::<Command>()
}

/// A player or a bot.
#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(category = Category::OTHER_PLAYERS, importance = 4.0)]
#[non_exhaustive]
pub struct Player {
    /// Its centre.
    #[state(step = 0.25, predicted)]
    pub position: [f32; 2],
    /// Where it aims, in degrees.
    #[state(step = 1.0, wrap = 360.0)]
    pub aim: f32,
    /// From 100 down.
    pub health: u8,
    /// Takes half of each hit while it lasts.
    pub armor: u8,
    /// The rockets that it carries.
    pub rockets: u8,
    /// Counts its lives, each of which begins somewhere else.
    #[state(teleport)]
    pub life: u8,
}

impl Player {
    /// Moves and aims for a tick of `seconds`. The server runs this, and the client predicts with it.
    pub(crate) fn step(&mut self, command: &Command, seconds: f32) {
        let [x, y] = [command.x, command.y].map(|axis| f32::from(axis.signum()));
        let length = SPEED * seconds / (x * x + y * y).sqrt().max(1.0);
        self.position = map::slide(self.position, [x * length, y * length]);
        self.aim = command.aim;
    }
}

/// A rocket in flight.
#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(importance = 2.0)]
#[non_exhaustive]
pub struct Rocket {
    /// Where it is.
    #[state(step = 0.25)]
    pub position: [f32; 2],
    /// Where it is going, in degrees.
    #[state(step = 1.0, wrap = 360.0)]
    pub heading: f32,
}

/// Something to walk over.
#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pickup {
    /// Where it lies.
    #[state(step = 0.25)]
    pub position: [f32; 2],
    /// What it gives.
    pub kind: PickupKind,
    /// False for a while after it was taken.
    pub available: bool,
}

/// What a [`Pickup`] gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PickupKind {
    /// Health.
    #[default]
    Health,
    /// Armor.
    Armor,
    /// Rockets.
    Rockets,
}

impl FieldValue for PickupKind {
    const CODEC: Codec = Codec::Unsigned;

    fn to_wire(self) -> i32 {
        self as i32
    }

    fn from_wire(number: i32) -> Self {
        match number {
            1 => Self::Armor,
            2 => Self::Rockets,
            _ => Self::Health,
        }
    }
}

/// A player's input for one tick.
#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
#[state(display)]
pub struct Command {
    /// −1 is left, and 1 right.
    pub x: i8,
    /// −1 is up, and 1 down.
    pub y: i8,
    /// Where to aim, in degrees.
    #[state(step = 1.0, wrap = 360.0)]
    pub aim: f32,
    /// Fire the rifle, which hits at once.
    pub fire: bool,
    /// Fire a rocket.
    pub rocket: bool,
    /// While firing the rifle, how many ticks old the player's view is.
    pub view_lag: u16,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x:{} y:{} aim:{}", self.x, self.y, self.aim)?;
        if self.fire {
            write!(f, " fire lag:{}", self.view_lag)?;
        }
        if self.rocket { f.write_str(" rocket") } else { Ok(()) }
    }
}

//! Plays the game, for a bot or for a scripted client.

use tickscope_netcode::EntityId;

use crate::Player;
use crate::entities::Command;
use crate::map::{self, PLAYER_RADIUS, Point};

const SIGHT: f32 = 550.0;
/// Degrees a second.
const TURN_SPEED: f32 = 300.0;
const CHATTER: [&str; 6] =
    ["nice shot", "rockets in the middle", "was that lag?", "behind you", "gg", "need health"];

#[derive(Clone, Debug)]
pub struct Brain {
    random: fastrand::Rng,
    command: Command,
    pub target: Option<EntityId>,
    /// Seconds until it chooses a new way, and a new target.
    walk_for: f32,
    watch_for: f32,
}

impl Brain {
    pub fn new(seed: u64) -> Self {
        let (random, command) = (fastrand::Rng::with_seed(seed), Command::default());
        Self { random, command, target: None, walk_for: 0.0, watch_for: 0.0 }
    }

    pub fn wants_target(&self) -> bool {
        self.watch_for <= 0.0
    }

    /// Takes the nearest of `others` that is in sight.
    pub fn choose_target(&mut self, me: Point, others: impl Iterator<Item = (EntityId, Point)>) {
        let seen =
            others.map(|(id, at)| (id, at, map::distance(me, at))).filter(|&(_, at, far)| {
                far < SIGHT && map::reach(me, map::direction(map::bearing(me, at))) > far
            });
        self.target = seen.min_by(|a, b| a.2.total_cmp(&b.2)).map(|(id, ..)| id);
        self.watch_for = 0.5 + self.random.f32();
    }

    /// The input for a tick of `seconds`. `target` is where its target seems to be.
    pub fn think(&mut self, me: &Player, target: Option<Point>, seconds: f32) -> Command {
        (self.walk_for, self.watch_for) = (self.walk_for - seconds, self.watch_for - seconds);
        let command = &mut self.command;
        let ahead = map::advance(me.position, [command.x, command.y].map(f32::from), 6.0);
        if self.walk_for <= 0.0 || !map::is_free(ahead, PLAYER_RADIUS) {
            (command.x, command.y) = (self.random.i8(-1..=1), self.random.i8(-1..=1));
            self.walk_for = 0.5 + 1.5 * self.random.f32();
        }
        let wanted = target.map_or(command.aim, |target| map::bearing(me.position, target));
        let error = (wanted - command.aim + 180.0).rem_euclid(360.0) - 180.0;
        let most = TURN_SPEED * seconds;
        command.aim = (command.aim + error.clamp(-most, most)).rem_euclid(360.0);
        let on_target = target.is_some() && error.abs() < 12.0;
        command.rocket = on_target && me.rockets > 0;
        command.fire = on_target && !command.rocket;
        *command
    }

    /// Now and then, something to say.
    pub fn chatter(&mut self, seconds: f32, mean_pause: f32) -> Option<&'static str> {
        (self.random.f32() < seconds / mean_pause).then(|| self.random.choice(CHATTER))?
    }
}

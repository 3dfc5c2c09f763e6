//! What a window draws.

use std::collections::{HashMap, VecDeque};

use tickscope::Micros;
use tickscope::model::text::printable;
use tickscope_netcode::EntityId;

use crate::map::{self, Point};
use crate::messages::Rpc;
use crate::{Pickup, Player, Rocket, Score};

const TRACER_LIFE: Micros = Micros::from_millis(200);
const FEED_LINES: usize = 8;

/// All that there is to draw in one frame, besides the [map](crate::map). Its text is printable.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scene<'a> {
    /// This client's player, predicted. There is none until the server has sent it.
    pub me: Option<ScenePlayer<'a>>,
    /// The others, interpolated.
    pub others: Vec<ScenePlayer<'a>>,
    /// The rockets, interpolated.
    pub rockets: Vec<Rocket>,
    /// The pickups, also those that are not available.
    pub pickups: Vec<Pickup>,
    /// The last rifle shots.
    pub tracers: Vec<Tracer>,
    /// Roughly where the players are, also those out of view.
    pub radar: Vec<Point>,
    /// The best players, best first.
    pub standings: Vec<Standing<'a>>,
    /// The last lines of chat and of kills, oldest first.
    pub feed: Vec<&'a str>,
}

/// A player in a [`Scene`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ScenePlayer<'a> {
    /// Its entity.
    pub id: EntityId,
    /// Its name.
    pub name: &'a str,
    /// Its state.
    pub player: Player,
}

/// A row of the scoreboard.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Standing<'a> {
    /// Whose.
    pub name: &'a str,
    /// Their score.
    pub score: Score,
}

/// The trace of a rifle shot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tracer {
    /// The index of the shooter's entity.
    pub player: u16,
    /// Where it began.
    pub from: Point,
    /// Where it ended.
    pub to: Point,
    /// Whether it hit a player.
    pub hit: bool,
    /// From 0 in the frame in which it came, to 1 when it is gone.
    pub age: f32,
}

/// What the server's messages have said.
#[derive(Debug, Default)]
pub struct News {
    names: HashMap<u16, String>,
    scores: Vec<Score>,
    sectors: Vec<u8>,
    feed: VecDeque<String>,
    tracers: VecDeque<(Micros, Tracer)>,
}

impl News {
    pub fn take(&mut self, now: Micros, message: Rpc) {
        let line = match message {
            Rpc::Chat { player, text } => {
                format!("{}: {}", self.name(player), printable(&text))
            }
            Rpc::Kill { killer, victim } => {
                format!("{} killed {}", self.name(killer), self.name(victim))
            }
            Rpc::Names { rows } => {
                let rows = rows.iter().map(|row| (row.player, printable(&row.name).into_owned()));
                return self.names.extend(rows);
            }
            Rpc::Scoreboard { rows } => return self.scores = rows,
            Rpc::Radar(radar) => return self.sectors = radar.sectors,
            Rpc::Shot { player, from, to, hit } => {
                return self.tracers.push_back((now, Tracer { player, from, to, hit, age: 0.0 }));
            }
            _ => return,
        };
        if self.feed.len() == FEED_LINES {
            self.feed.pop_front();
        }
        self.feed.push_back(line);
    }

    pub fn age(&mut self, now: Micros) {
        while self.tracers.pop_front_if(|(since, _)| now - *since > TRACER_LIFE).is_some() {}
        for (since, tracer) in &mut self.tracers {
            tracer.age = (now - *since).0 as f32 / TRACER_LIFE.0 as f32;
        }
    }

    pub fn name(&self, player: u16) -> &str {
        self.names.get(&player).map_or("?", String::as_str)
    }

    /// A scene with no entities in it.
    pub fn scene(&self) -> Scene<'_> {
        let standing = |&score: &Score| Standing { name: self.name(score.player), score };
        Scene {
            tracers: self.tracers.iter().map(|&(_, tracer)| tracer).collect(),
            radar: self.sectors.iter().copied().map(map::sector_centre).collect(),
            standings: self.scores.iter().map(standing).collect(),
            feed: self.feed.iter().map(String::as_str).collect(),
            ..Scene::default()
        }
    }
}

//! Draws the game: the whole map, with the scores beside it.

use macroquad::prelude::*;
use tickscope::model::text::printable;
use tickscope_arena::map::{self, Point};
use tickscope_arena::netcode::Status;
use tickscope_arena::{ArenaClient, PickupKind, Scene, ScenePlayer};

use crate::text;

const BACKDROP: Color = Color::from_hex(0x14_17_1d);
const FLOOR: Color = Color::from_hex(0x22_27_30);
const GRID: Color = Color::from_hex(0x28_2e_39);
const WALL: Color = Color::from_hex(0x4b_55_66);
const INK: Color = Color::from_hex(0xd0_d6_df);
const FAINT: Color = Color::from_hex(0x85_8e_9c);
const ME: Color = Color::from_hex(0x5a_a9_ff);
const OTHER: Color = Color::from_hex(0xe8_79_6b);
const HEALTH: Color = Color::from_hex(0x74_cf_8a);
const ARMOR: Color = Color::from_hex(0xb0_9c_f0);
const FIRE: Color = Color::from_hex(0xff_c4_66);
/// The width beside the map, for the scores and the net graph.
const SIDEBAR: f32 = 420.0;

/// Where the map lies in the window.
pub struct View {
    corner: Vec2,
    scale: f32,
}

impl View {
    pub fn fitting_window() -> Self {
        let (size, edge) = (Vec2::from(map::SIZE), 10.0);
        let room = vec2(
            (screen_width() - SIDEBAR).max(screen_width() * 0.6),
            screen_height() - text::LINE * 3.0,
        );
        let scale = ((room - edge) / size).min_element().max(0.01);
        Self { corner: vec2(edge, edge), scale }
    }

    pub fn on_map(&self, in_window: Vec2) -> Point {
        ((in_window - self.corner) / self.scale).into()
    }

    fn in_window(&self, point: Point) -> Vec2 {
        self.corner + Vec2::from(point) * self.scale
    }

    pub fn draw(&self, game: &ArenaClient) {
        let scene = game.scene();
        clear_background(BACKDROP);
        self.ground();
        self.things(&scene);
        scene.others.iter().for_each(|other| self.player(other, OTHER));
        scene.me.iter().for_each(|me| self.player(me, ME));
        // All text comes last, so that macroquad can draw it in one batch.
        for one in scene.others.iter().chain(&scene.me) {
            let below = vec2(-text::width(one.name) / 2.0, map::PLAYER_RADIUS * self.scale + 2.0);
            text::draw(one.name, self.in_window(one.player.position) + below, FAINT);
        }
        self.scores(&scene);
        self.status(game, &scene);
    }

    fn block(&self, min: Point, max: Point, color: Color) {
        let (corner, size) = (self.in_window(min), self.in_window(max) - self.in_window(min));
        draw_rectangle(corner.x, corner.y, size.x.max(1.0), size.y.max(1.0), color);
    }

    fn line(&self, from: Point, to: Point, thickness: f32, color: Color) {
        let (from, to) = (self.in_window(from), self.in_window(to));
        draw_line(from.x, from.y, to.x, to.y, thickness, color);
    }

    fn ground(&self) {
        let [width, height] = map::SIZE;
        self.block([0.0; 2], map::SIZE, FLOOR);
        let marks = |length: f32| (1..(length / 100.0) as u32).map(|mark| mark as f32 * 100.0);
        marks(width).for_each(|x| self.block([x, 0.0], [x, height], GRID));
        marks(height).for_each(|y| self.block([0.0, y], [width, y], GRID));
        map::WALLS.iter().for_each(|wall| self.block(wall.min, wall.max, WALL));
    }

    fn things(&self, scene: &Scene) {
        for pickup in &scene.pickups {
            let (sides, color) = match pickup.kind {
                PickupKind::Health => (4, HEALTH),
                PickupKind::Armor => (6, ARMOR),
                PickupKind::Rockets => (3, FIRE),
                _ => (5, INK),
            };
            let (at, alpha) =
                (self.in_window(pickup.position), if pickup.available { 1.0 } else { 0.15 });
            draw_poly(at.x, at.y, sides, 12.0 * self.scale, -90.0, color.with_alpha(alpha));
        }
        for tracer in &scene.tracers {
            let color = if tracer.hit { FIRE } else { INK };
            self.line(tracer.from, tracer.to, 1.5, color.with_alpha(0.7 * (1.0 - tracer.age)));
        }
        for rocket in &scene.rockets {
            let at = self.in_window(rocket.position);
            self.line(
                rocket.position,
                ahead(rocket.position, rocket.heading, -45.0),
                3.0,
                FIRE.with_alpha(0.35),
            );
            draw_circle(at.x, at.y, 6.0 * self.scale, FIRE);
        }
    }

    fn player(&self, &ScenePlayer { player, .. }: &ScenePlayer, color: Color) {
        let (at, radius) = (self.in_window(player.position), map::PLAYER_RADIUS);
        self.line(player.position, ahead(player.position, player.aim, radius * 1.8), 3.0, INK);
        draw_circle(at.x, at.y, radius * self.scale, color);
        let [left, top] = [player.position[0] - radius, player.position[1] - radius - 12.0];
        let health = f32::from(player.health.min(100)) / 100.0;
        self.block([left, top], [left + 2.0 * radius, top + 5.0], BACKDROP);
        self.block([left, top], [left + 2.0 * radius * health, top + 5.0], HEALTH);
    }

    fn scores(&self, scene: &Scene) {
        let left = self.in_window(map::SIZE).x + 20.0;
        let header = (format!("{:<16} {:>5} {:>6}", "player", "kills", "deaths"), FAINT);
        let rows = scene.standings.iter().take(8).map(|row| {
            let is_me = scene.me.is_some_and(|me| me.id.index == row.score.player);
            let line =
                format!("{:<16.16} {:>5} {:>6}", row.name, row.score.kills, row.score.deaths);
            (line, if is_me { ME } else { INK })
        });
        let feed = scene.feed.iter().rev().take(4).rev().map(|&line| (line.to_owned(), FAINT));
        let lines = [header].into_iter().chain(rows).chain([(String::new(), INK)]).chain(feed);
        for (number, (line, color)) in lines.enumerate() {
            text::draw(&line, vec2(left, self.corner.y + number as f32 * text::LINE), color);
        }
    }

    fn status(&self, game: &ArenaClient, scene: &Scene) {
        let line = match (game.net().status(), scene.me) {
            (Status::Disconnected(why), _) => {
                printable(&format!("disconnected: {why}")).into_owned()
            }
            (_, None) => "connecting".to_owned(),
            (_, Some(ScenePlayer { player, .. })) => {
                format!(
                    "health {:<3}  armor {:<3}  rockets {:<2}",
                    player.health, player.armor, player.rockets
                )
            }
        };
        let corner = vec2(self.corner.x, self.in_window(map::SIZE).y + 8.0);
        text::draw(&line, corner, INK);
        let all_keys = "` opens the console   WASD moves   the mouse aims and fires";
        let fits = text::width(all_keys) < map::SIZE[0] * self.scale;
        let keys = if fits { all_keys } else { "` opens the console" };
        text::draw(keys, corner + vec2(0.0, text::LINE), FAINT);
    }
}

fn ahead(from: Point, degrees: f32, distance: f32) -> Point {
    (Vec2::from(from) + Vec2::from(map::direction(degrees)) * distance).into()
}

//! Measures what the net graph costs a game: `cargo run --release -p tickscope-graph --example graph_cost`.

#[path = "../tests/it/traffic.rs"]
mod traffic;

use std::hint::black_box;
use std::time::{Duration, Instant};

use tickscope_graph::{Feed, Options, Overlay, Screen, settings};
use tickscope_model::settings::{SettingError, Settings};
use tickscope_model::{ConnectionId, Micros};
use traffic::Busy;

const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES: usize = 5_000;

/// A game that has run for some time.
struct Game {
    traffic: Busy,
    feed: Feed,
    overlay: Overlay,
    times: Vec<Duration>,
    primitives: usize,
}

impl Game {
    fn after(seconds: i64) -> Self {
        let (mut feed, overlay) = tickscope_graph::live();
        let mut traffic = Busy::open(ConnectionId(0), &mut feed);
        traffic.run(Micros::from_secs(seconds), &mut feed);
        Self { traffic, feed, overlay, times: Vec::new(), primitives: 0 }
    }

    fn frame(&mut self, table: &Settings) {
        self.traffic.step(&mut self.feed);
        let start = Instant::now();
        let list = black_box(self.overlay.draw(
            None,
            &Options::from_settings(table),
            Screen::new(1920, 1080),
        ));
        self.times.push(start.elapsed());
        self.primitives += list.rects.len() + list.texts.len();
    }
}

fn main() -> Result<(), SettingError> {
    let mut table = Settings::with(settings::ALL);
    println!("The draw list at 1920x1080, with 66 packets a second on a bad link\n");
    println!("level  after     primitives  median µs  p99 µs  of a 60 Hz frame");
    for level in ["1", "4"] {
        table.set("net_graph", level)?;
        let mut games = [("a minute", Game::after(60)), ("an hour", Game::after(3600))];
        // In turns, so that both meet the same load on the machine.
        for _ in 0..FRAMES {
            games.iter_mut().for_each(|(_, game)| game.frame(&table));
        }
        for (age, mut game) in games {
            game.times.sort();
            let (median, p99) = (game.times[FRAMES / 2], game.times[FRAMES * 99 / 100]);
            println!(
                "{level:<5}  {age:<8}  {:>10}  {:>9.1}  {:>6.1}  {:>15.2}%",
                game.primitives / FRAMES,
                median.as_secs_f64() * 1e6,
                p99.as_secs_f64() * 1e6,
                median.div_duration_f64(FRAME) * 100.0
            );
        }
    }
    Ok(())
}

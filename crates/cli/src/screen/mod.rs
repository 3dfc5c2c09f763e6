//! The live screen of `demo`, `graph --connect`, `watch` and `relay`: the net graph, and beneath it
//! the players and the doctor's findings. It can pause, scroll back, and save what it shows.

mod footer;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tickscope_graph::paint::terminal::{self, Key, LiveTerminal, Style};
use tickscope_graph::{Options, Overlay};
use tickscope_live::{Status, View};
use tickscope_model::Micros;
use tickscope_model::numbers::seconds;
use tickscope_model::settings::Settings;

use crate::files::{self, Content};
pub use footer::headline;

pub const SHORT_SEEK: Micros = Micros::from_secs(5);
pub const LONG_SEEK: Micros = Micros::from_secs(60);
/// The most rows of a graph that is printed once the screen has gone.
const PRINTED_ROWS: u16 = 24;

pub struct Screen {
    terminal: LiveTerminal,
    view: View,
    status: Arc<Status>,
    /// A line that stays above the findings, such as where to connect.
    pub caption: Option<String>,
    /// The moment that is shown in place of the present, and its graph.
    paused: Option<(Micros, Overlay)>,
}

impl Screen {
    /// Takes over the terminal. `table` has the display settings, and `help` is the caller's hint.
    pub fn open(table: Settings, help: &str, view: View) -> Result<Self> {
        let help = format!("space pause  arrows [ ] scroll  s save  {help}");
        let terminal = LiveTerminal::open(table, &help).context("cannot use the terminal")?;
        Ok(Self { terminal, status: view.status(), view, caption: None, paused: None })
    }

    /// Goes over to another board.
    pub fn show(&mut self, view: View) {
        (self.view, self.paused) = (view, None);
    }

    /// Whether there is a terminal. A pipe gets plain text once a second.
    pub fn is_interactive(&self) -> bool {
        self.terminal.is_interactive()
    }

    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    /// Shows `text` on the bottom line for a few seconds.
    pub fn say(&mut self, text: &str) {
        self.terminal.answer(text);
    }

    /// Draws a frame at once.
    pub fn draw(&mut self, title: &str) -> Result<()> {
        self.frame(title, LiveTerminal::draw)
    }

    /// Draws a frame, and takes a key. `console` answers a line that is no display setting.
    pub fn step(
        &mut self,
        title: &str,
        console: impl FnOnce(&str) -> String,
    ) -> Result<ControlFlow<()>> {
        let done = match self.frame(title, LiveTerminal::step)? {
            Some(Key::Quit) => return Ok(ControlFlow::Break(())),
            Some(Key::Character(' ')) if self.is_paused() => self.seek(Micros::MAX),
            Some(Key::Character(' ')) => self.seek(Micros::ZERO),
            Some(Key::Left) => self.seek(-SHORT_SEEK),
            Some(Key::Right) => self.seek(SHORT_SEEK),
            Some(Key::Character('[')) => self.seek(-LONG_SEEK),
            Some(Key::Character(']')) => self.seek(LONG_SEEK),
            Some(Key::Home) => self.seek(Micros::MIN),
            Some(Key::Character('s')) => self.save(),
            Some(Key::Command(line)) => {
                self.say(&console(&line));
                Ok(())
            }
            _ => Ok(()),
        };
        done.unwrap_or_else(|error| self.say(&format!("{error:#}")));
        Ok(ControlFlow::Continue(()))
    }

    /// The present graph as lines that can stay on the terminal.
    pub fn graph(&mut self, table: &Settings) -> Vec<String> {
        let (columns, rows) = terminal::size();
        let cells = tickscope_graph::Screen::cells(columns, rows.min(PRINTED_ROWS));
        let list = self.view.overlay.draw(
            self.terminal.connection(),
            &Options::from_settings(table),
            cells,
        );
        terminal::lines(list, Style::of_stdout())
    }

    fn frame<T>(
        &mut self,
        title: &str,
        draw: fn(&mut LiveTerminal, &mut Overlay, &str) -> std::io::Result<T>,
    ) -> Result<T> {
        if !self.is_paused() {
            self.status = self.view.status();
        }
        self.terminal.offer(self.status.rows.iter().map(|row| row.id).collect());
        let mut footer = Vec::from_iter(self.caption.clone());
        footer.extend(footer::lines(&self.status, self.terminal.connection()));
        self.terminal.set_footer(&footer);
        let drawn = match &mut self.paused {
            Some((at, graph)) => {
                let title = format!("paused at {}   {title}", seconds(at.as_secs_f64()));
                draw(&mut self.terminal, graph, &title)
            }
            None => draw(&mut self.terminal, &mut self.view.overlay, title),
        };
        drawn.context("cannot use the terminal")
    }

    /// Pauses so far from the moment on the screen. Past the end, it follows the game again.
    fn seek(&mut self, by: Micros) -> Result<()> {
        let Some((first, last)) = self.view.extent() else { return Ok(()) };
        let at = (self.paused.as_ref().map_or(last, |paused| paused.0) + by).max(first);
        self.paused = if at > last { None } else { Some((at, self.view.graph_at(at)?)) };
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let connection = self.terminal.connection().context("there is nothing to save yet")?;
        let (_, last) = self.view.extent().context("there is nothing to save yet")?;
        let at = self.paused.as_ref().map_or(last, |paused| paused.0);
        let mut names = (1..).map(|number| PathBuf::from(format!("lag-{number}.tickscope")));
        let path = names.find(|path| !path.exists()).unwrap_or_default();
        files::write(&path, Content::Recording, &[], |out| self.view.save(connection, at, out))?;
        self.say(&format!(
            "saved {}: this connection alone, with no addresses or contents",
            path.display()
        ));
        Ok(())
    }
}

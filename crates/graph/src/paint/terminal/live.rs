use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use tickscope_model::ConnectionId;
use tickscope_model::settings::{SettingError, Settings};
use tickscope_model::text::printable;

use super::{BACKDROP, Style, lines, size, stdout_takes_escapes};
use crate::{Options, Overlay, Screen, settings};

/// The other screen, with no cursor and no wrapping; and back.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
const FRAME: Duration = Duration::from_millis(50);
const PIPED_FRAME: Duration = Duration::from_secs(1);
const ANSWER_STAYS: Duration = Duration::from_secs(5);

/// What the user pressed or typed, and the terminal did not handle itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// `q`, Escape or Control-C.
    Quit,
    /// The left arrow.
    Left,
    /// The right arrow.
    Right,
    /// Home.
    Home,
    /// Any other character.
    Character(char),
    /// A line typed after `:` that names no display setting.
    Command(String),
}

/// The graph on the whole of a terminal, redrawn as it changes and as the window does.
///
/// Keys 1 to 4 choose the level, Tab goes to the next connection, and `:` takes a setting. Where
/// standard output is no terminal, it prints plain text once a second. Dropping it restores the
/// terminal.
///
/// ```no_run
/// use tickscope_graph::paint::terminal::{Key, LiveTerminal};
/// use tickscope_graph::settings;
/// use tickscope_model::settings::Settings;
///
/// let (feed, mut overlay) = tickscope_graph::live();
/// // Give `feed` to the scope as a sink, and run the game on other threads.
/// let mut table = Settings::with(settings::ALL);
/// table.set("net_graph", "4")?;
/// let mut terminal = LiveTerminal::open(table, "")?;
/// while terminal.step(&mut overlay, "my server")? != Some(Key::Quit) {}
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LiveTerminal {
    settings: Settings,
    help: String,
    style: Style,
    is_interactive: bool,
    connection: Option<ConnectionId>,
    /// The connections that the caller offers, best first, and whether the user has chosen among them.
    offered: Option<Vec<ConnectionId>>,
    has_chosen: bool,
    footer: Vec<String>,
    /// The lines on the screen, so that only those that change are sent.
    shown: Vec<String>,
    last_printed: Instant,
    typed: Option<String>,
    answer: Option<(Instant, String)>,
}

impl LiveTerminal {
    /// Takes over the terminal. It begins with the display settings in `table`, and leaves the others
    /// to the caller. `help` names the caller's own keys, on the bottom line.
    pub fn open(table: Settings, help: &str) -> io::Result<Self> {
        let mut settings = Settings::with(settings::ALL);
        for setting in settings::ALL {
            settings
                .set(setting.name, &table.value(setting).to_string())
                .map_err(io::Error::other)?;
        }
        let terminal = Self {
            settings,
            help: format!("q quit  1-4 level  tab next  : set  {help}"),
            style: Style::of_stdout(),
            is_interactive: stdout_takes_escapes()
                && crossterm::terminal::enable_raw_mode().is_ok(),
            connection: None,
            offered: None,
            has_chosen: false,
            footer: Vec::new(),
            shown: Vec::new(),
            last_printed: Instant::now(),
            typed: None,
            answer: None,
        };
        if terminal.is_interactive {
            send(ENTER)?;
        }
        Ok(terminal)
    }

    /// Whether there is a terminal, and so keys.
    pub fn is_interactive(&self) -> bool {
        self.is_interactive
    }

    /// Has Tab go through these connections. The first is shown until the user chooses another.
    #[doc(hidden)]
    pub fn offer(&mut self, connections: Vec<ConnectionId>) {
        let is_kept =
            self.has_chosen && self.connection.is_some_and(|id| connections.contains(&id));
        if !is_kept {
            (self.connection, self.has_chosen) = (connections.first().copied(), false);
        }
        self.offered = Some(connections).filter(|offered| !offered.is_empty());
    }

    /// The connection that is shown.
    #[doc(hidden)]
    pub fn connection(&self) -> Option<ConnectionId> {
        self.connection
    }

    /// Shows `lines` beneath the graph, on at most half of the screen.
    #[doc(hidden)]
    pub fn set_footer(&mut self, lines: &[String]) {
        self.footer = lines.iter().map(|line| printable(line).into_owned()).collect();
    }

    fn connections(&self, overlay: &Overlay) -> Vec<(ConnectionId, String)> {
        let all = overlay.connections();
        let Some(offered) = &self.offered else { return all };
        let mut names: HashMap<_, _> = all.into_iter().collect();
        offered.iter().filter_map(|id| names.remove_entry(id)).collect()
    }

    /// Draws the graph under `title`, then waits up to 50 ms for a key.
    pub fn step(&mut self, overlay: &mut Overlay, title: &str) -> io::Result<Option<Key>> {
        if self.is_interactive || self.last_printed.elapsed() >= PIPED_FRAME {
            self.draw(overlay, title)?;
        }
        if !self.is_interactive {
            std::thread::sleep(FRAME);
            return Ok(None);
        }
        if !event::poll(FRAME)? {
            return Ok(None);
        }
        Ok(match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key, overlay),
            Event::Resize(..) => {
                self.shown.clear();
                None
            }
            _ => None,
        })
    }

    /// Shows the answer to a [`Key::Command`] on the bottom line for a few seconds.
    pub fn answer(&mut self, text: &str) {
        let text = text.lines().collect::<Vec<_>>().join("; ");
        self.answer = Some((Instant::now(), printable(&text).into_owned()));
    }

    /// Draws the graph under `title` at once.
    pub fn draw(&mut self, overlay: &mut Overlay, title: &str) -> io::Result<()> {
        let (columns, rows) = size();
        let connections = self.connections(overlay);
        let place = connections.iter().position(|&(id, _)| Some(id) == self.connection);
        let place = place.unwrap_or(0);
        self.connection = connections.get(place).map(|&(id, _)| id);
        let whose = match connections.get(place) {
            None => "no connection yet".to_owned(),
            Some((_, name)) if connections.len() == 1 => name.clone(),
            Some((_, name)) => format!("{name} ({} of {})", place + 1, connections.len()),
        };
        let title = printable(&format!("{whose}   {title}")).into_owned();

        let footer = &self.footer[..self.footer.len().min(usize::from(rows / 2))];
        let graph_rows = rows.saturating_sub(2 + footer.len() as u16);
        let options = Options::from_settings(&self.settings);
        let list = overlay.draw(self.connection, &options, Screen::cells(columns, graph_rows));
        let graph = lines(list, self.style);
        if !self.is_interactive {
            self.last_printed = Instant::now();
            return send(&format!("{title}\n{}\n\n", [&graph, footer].concat().join("\n")));
        }

        // With wrapping off, the end of a long line would pile up in the last column.
        let fit = |line: &String| line.chars().take(columns.into()).collect::<String>();
        let mut screen = vec![fit(&title)];
        screen.resize(1 + usize::from(graph_rows).saturating_sub(graph.len()), String::new());
        screen.extend(graph);
        screen.extend(footer.iter().chain([&self.bottom_line()]).map(fit));
        screen.truncate(rows.into());
        let pen = match self.style {
            Style::Color => format!("\x1b[38;5;250;48;5;{BACKDROP}m"),
            Style::Plain => String::new(),
        };
        let changed =
            screen.iter().enumerate().filter(|&(row, line)| self.shown.get(row) != Some(line));
        let update: String =
            changed.map(|(row, line)| format!("\x1b[{}H{pen}\x1b[2K{line}", row + 1)).collect();
        self.shown = screen;
        send(&update)
    }

    fn bottom_line(&self) -> String {
        match (&self.typed, &self.answer) {
            (Some(typed), _) => format!(":{typed}_"),
            (None, Some((when, answer))) if when.elapsed() < ANSWER_STAYS => answer.clone(),
            (None, _) => self.help.clone(),
        }
    }

    fn press(&mut self, key: KeyEvent, overlay: &Overlay) -> Option<Key> {
        if key.modifiers == KeyModifiers::CONTROL {
            return (key.code == KeyCode::Char('c')).then_some(Key::Quit);
        }
        match (&mut self.typed, key.code) {
            (Some(_), KeyCode::Enter) => return self.typed.take().and_then(|line| self.run(line)),
            (Some(_), KeyCode::Esc) => self.typed = None,
            (Some(typed), KeyCode::Backspace) => drop(typed.pop()),
            (Some(typed), KeyCode::Char(character)) if !character.is_control() => {
                typed.push(character);
            }
            (Some(_), _) => {}
            (None, KeyCode::Char(':')) => self.typed = Some(String::new()),
            (None, KeyCode::Char(level @ '1'..='4')) => {
                return self.run(format!("net_graph {level}"));
            }
            (None, KeyCode::Tab) => self.turn(overlay, 1),
            (None, KeyCode::BackTab) => self.turn(overlay, -1),
            (None, KeyCode::Char('q') | KeyCode::Esc) => return Some(Key::Quit),
            (None, KeyCode::Char(character)) => return Some(Key::Character(character)),
            (None, KeyCode::Left) => return Some(Key::Left),
            (None, KeyCode::Right) => return Some(Key::Right),
            (None, KeyCode::Home) => return Some(Key::Home),
            (None, _) => {}
        }
        None
    }

    /// Sets or shows a setting of the terminal's table, or hands the line on.
    fn run(&mut self, line: String) -> Option<Key> {
        let line = line.trim();
        let (name, value) = line.split_once([' ', '=']).unwrap_or((line, ""));
        let value = value.trim_start_matches([' ', '=']);
        let answer = if value.is_empty() {
            let found = self.settings.find(name);
            found.map(|(setting, value)| format!("{} = {value}: {}", setting.name, setting.help))
        } else {
            self.settings.set(name, value).map(|applied| applied.to_string())
        };
        // If the caller has nothing to say to a line that is handed on, this error stays.
        self.answer(&answer.clone().unwrap_or_else(|error| error.to_string()));
        let is_foreign = matches!(answer, Err(SettingError::UnknownName { .. }));
        is_foreign.then(|| Key::Command(line.to_owned()))
    }

    fn turn(&mut self, overlay: &Overlay, step: isize) {
        let connections = self.connections(overlay);
        if let Some(place) = connections.iter().position(|&(id, _)| Some(id) == self.connection) {
            let next = (place as isize + step).rem_euclid(connections.len() as isize);
            (self.connection, self.has_chosen) = (Some(connections[next as usize].0), true);
        }
    }
}

impl Drop for LiveTerminal {
    fn drop(&mut self) {
        if self.is_interactive {
            // A terminal that has gone needs no restoring.
            let _ = send(LEAVE);
            let _ = crossterm::terminal::disable_raw_mode();
        }
    }
}

fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

//! The client's net graph while the demo plays, with a console that reaches both ends.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::Result;
use tickscope::{Micros, Scope, ScopeBuilder};
use tickscope_arena::settings::LINK;
use tickscope_graph::paint::terminal::{self, Key, LiveTerminal, Style};
use tickscope_graph::{Feed, Options, Overlay, settings};
use tickscope_linksim::Conditions;
use tickscope_model::settings::Settings;
use tickscope_model::text::printable;

use crate::output;

const HELP: &str = "(try :link loss=20% or :cl_updaterate 66)";
/// The log lines that are kept until the terminal is free again. The captures have them all.
const LOG_LINES: usize = 100;
/// The most rows of the graph that stays above the report.
const LAST_ROWS: u16 = 24;

pub struct Screen {
    feed: Feed,
    overlay: Overlay,
    display: Settings,
    log: (SyncSender<String>, Receiver<String>),
    /// The graph as the game ended, before the goodbyes.
    last: Vec<String>,
}

impl Screen {
    pub fn new() -> Self {
        let (feed, overlay) = tickscope_graph::live();
        let (display, log) = (Settings::with(settings::ALL), mpsc::sync_channel(LOG_LINES));
        Self { feed, overlay, display, log, last: Vec::new() }
    }

    /// Takes the client's events, and both ends' log lines, which would tear the graph.
    pub fn attach(&self, [server, client]: [ScopeBuilder; 2]) -> [ScopeBuilder; 2] {
        [server, client.sink(self.feed.clone())].map(|end| {
            let log = self.log.0.clone();
            end.log_to(move |level, line| drop(log.try_send(format!("{}: {line}", level.name()))))
        })
    }

    /// Draws until the game is over or the user quits. `table` has the display settings.
    pub fn show(
        &mut self,
        table: &Settings,
        ends @ [_, client]: [&Scope; 2],
        duration: Micros,
        is_over: impl Fn() -> bool,
    ) -> Result<()> {
        for setting in settings::ALL {
            self.display.set(setting.name, &table.find(setting.name)?.1.to_string())?;
        }
        let mut terminal = LiveTerminal::open(self.display.clone(), HELP)?;
        let mut live = client.settings();
        while !is_over() {
            client.refresh_settings(&mut live);
            let (now, end) = (client.now().min(duration).as_secs_f64(), duration.as_secs_f64());
            let title = format!("{now:.0} of {end} s   link {}", live.text(&LINK));
            match terminal.step(&mut self.overlay, &title)? {
                Some(Key::Quit) => break,
                Some(Key::Command(line)) => terminal.answer(&console(ends, &line)),
                _ => {}
            }
            if client.now() < duration {
                self.keep_last();
            }
        }
        Ok(())
    }

    fn keep_last(&mut self) {
        let (columns, rows) = terminal::size();
        let screen = tickscope_graph::Screen::cells(columns, rows.min(LAST_ROWS));
        let list = self.overlay.draw(None, &Options::from_settings(&self.display), screen);
        self.last = terminal::lines(list, Style::of_stdout());
    }

    /// Prints what the terminal would otherwise forget: the log, and the last graph.
    pub fn leave(self) -> io::Result<()> {
        for line in self.log.1.try_iter() {
            let _ = writeln!(io::stderr(), "{}", printable(&line));
        }
        let mut out = output::stdout();
        self.last.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out)?;
        out.flush()
    }
}

/// Runs a line at both ends, and gives the client's answer.
fn console([server, client]: [&Scope; 2], line: &str) -> String {
    let before = client.settings().text(&LINK).to_owned();
    let answer = server.console(line).and(client.console(line));
    // To a scope, any text is a value of `link`.
    if let Err(error) = client.settings().text(&LINK).parse::<Conditions>() {
        let _ = [server, client].map(|end| end.set(LINK.name, &before));
        return error.to_string();
    }
    answer.unwrap_or_else(|error| error.to_string())
}

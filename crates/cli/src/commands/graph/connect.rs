//! `tickscope graph --connect`.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use tickscope_analysis::{Select, Selection};
use tickscope_capture::random_access::BlockReader;
use tickscope_graph::Feed;
use tickscope_graph::paint::terminal::{Key, LiveTerminal};
use tickscope_model::Micros;
use tickscope_model::numbers::seconds;
use tickscope_model::settings::Settings;
use tickscope_source::Store;
use tickscope_viewer::{Library, Target, attach, feed_net_graph, net_graph_history};

use super::{Args, LONG_SEEK, SHORT_SEEK};
use crate::commands::game_flags;
use crate::output;

const HELP: &str = "space pause  arrows 5 s  [ ] 60 s";

pub fn run(args: &Args, address: SocketAddr, table: Settings) -> Result<()> {
    ensure!(args.input.from.or(args.input.to).is_none(), "--from and --to need a FILE");
    args.game.check(&[])?;
    let (library, mut terminal) = (Arc::new(Library::default()), LiveTerminal::open(table, HELP)?);
    // Nobody could tell a pipe to stop waiting.
    let target = Target { patient: terminal.is_interactive(), ..args.game.target(address) };
    let _pending = game_flags::flush_before_ending(&library);
    let game = attach(&library, target)?;
    let (feed, mut overlay) = tickscope_graph::live();
    let show = |run| Shown::new(library.stores().swap_remove(run), &feed, args.input.selection());
    let mut run = game.status().recording;
    let mut shown = show(run);
    loop {
        let status = game.status();
        if shown.paused_at.is_none() && run != status.recording {
            run = status.recording;
            shown = show(run);
        }
        shown.follow()?;
        let title = format!("{address}   {}", shown.title(status.trouble.as_deref()));
        if status.trouble.is_some() && !terminal.is_interactive() {
            terminal.draw(&mut overlay, &title)?;
            break;
        }
        match terminal.step(&mut overlay, &title)? {
            Some(Key::Quit) => break,
            Some(Key::Character(' ')) if shown.paused_at.is_some() => shown.seek(Micros::MAX)?,
            Some(Key::Character(' ')) => shown.seek(Micros::ZERO)?,
            Some(Key::Left) => shown.seek(-SHORT_SEEK)?,
            Some(Key::Right) => shown.seek(SHORT_SEEK)?,
            Some(Key::Character('[')) => shown.seek(-LONG_SEEK)?,
            Some(Key::Character(']')) => shown.seek(LONG_SEEK)?,
            Some(Key::Home) => shown.seek(Micros::MIN)?,
            Some(Key::Command(line)) => {
                terminal.answer(&game.run(&line).unwrap_or_else(|error| format!("{error:#}")));
            }
            _ => {}
        }
    }
    drop(terminal);
    for store in library.stores() {
        store.flush();
        store.report().warnings.iter().for_each(output::warn);
    }
    shown.graph.no_match().iter().for_each(output::warn);
    Ok(())
}

/// One run of the game, and how much of it the graph has been given.
struct Shown {
    store: Arc<Store>,
    feed: Feed,
    selection: Selection,
    graph: Select<Feed>,
    reader: BlockReader,
    blocks_fed: usize,
    paused_at: Option<Micros>,
}

impl Shown {
    fn new(store: Arc<Store>, feed: &Feed, selection: Selection) -> Self {
        feed.reset();
        let (feed, graph) = (feed.clone(), Select::new(selection.clone(), feed.clone()));
        let reader = BlockReader::default();
        Self { store, feed, selection, graph, reader, blocks_fed: 0, paused_at: None }
    }

    fn follow(&mut self) -> Result<()> {
        let store = &self.store;
        if self.paused_at.is_none() {
            store.flush();
            while self.blocks_fed < store.block_count() {
                store.read_block(&mut self.reader, self.blocks_fed, &mut self.graph)?;
                self.blocks_fed += 1;
            }
        }
        Ok(())
    }

    /// Pauses so far from the moment on the screen. Past the end, it follows the game again.
    fn seek(&mut self, by: Micros) -> Result<()> {
        let store = Arc::clone(&self.store);
        let Some((first, last)) = store.extent() else { return Ok(()) };
        let at = (self.paused_at.unwrap_or(last) + by).max(first);
        *self = Self::new(Arc::clone(&store), &self.feed, self.selection.clone());
        if at > last {
            self.blocks_fed = net_graph_history(&store, last).start;
            return Ok(());
        }
        self.paused_at = Some(at);
        feed_net_graph(&store, at, None, &mut self.graph)?;
        self.feed.advance_to(at);
        Ok(())
    }

    fn title(&self, trouble: Option<&str>) -> String {
        let now = self.paused_at.or(self.store.extent().map(|(_, last)| last));
        let state = if self.paused_at.is_some() { "paused" } else { trouble.unwrap_or("live") };
        now.map_or(state.to_owned(), |now| format!("{}   {state}", seconds(now.as_secs_f64())))
    }
}

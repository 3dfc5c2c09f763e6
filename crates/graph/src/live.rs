//! The graph of a running game: fed on one thread, drawn on another.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use tickscope_model::{ConnectionId, Event, Micros, Sink};

use crate::{DrawList, NetGraph, Options, Readout, Screen};

/// The feed holds the lock for one event, far less than these tries take.
const TRIES: usize = 64;
/// Past so many connections, a game keeps only a short history of those that nobody has looked at.
const CROWD: usize = 16;

/// The two halves of a live graph. Give the [`Feed`] to the scope as a sink, and keep the
/// [`Overlay`] where the game draws.
pub fn live() -> (Feed, Overlay) {
    let graph = Arc::new(Mutex::new(NetGraph::with_crowd(CROWD)));
    (Feed { graph: Arc::clone(&graph) }, Overlay { graph, list: DrawList::default() })
}

/// The half of a live graph that takes events.
#[derive(Clone, Debug)]
pub struct Feed {
    graph: Arc<Mutex<NetGraph>>,
}

impl Feed {
    /// Forgets everything, as when a replay starts again.
    pub fn reset(&self) {
        *lock(&self.graph) = NetGraph::with_crowd(CROWD);
    }

    /// As [`NetGraph::advance_to`].
    pub fn advance_to(&self, now: Micros) {
        lock(&self.graph).advance_to(now);
    }
}

impl Sink for Feed {
    fn event(&mut self, event: &Event) {
        lock(&self.graph).event(event);
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

/// The half of a live graph that the game draws from. A clone reads the same graph.
#[derive(Clone, Debug)]
pub struct Overlay {
    graph: Arc<Mutex<NetGraph>>,
    list: DrawList,
}

impl Overlay {
    /// The graph of `connection` as it stands; with none, of the first that is open.
    ///
    /// This never blocks: should the feed be in the way, it gives the list of the frame before. It
    /// allocates only in the first frame, and when the graph grows wider or gains a category.
    pub fn draw(
        &mut self,
        connection: Option<ConnectionId>,
        options: &Options,
        screen: Screen,
    ) -> &DrawList {
        if options.level == 0 {
            self.list.clear();
        } else if let Some(mut graph) = try_lock(&self.graph) {
            graph.watch(connection);
            graph.draw(connection, options, screen, &mut self.list);
        }
        &self.list
    }

    /// As [`NetGraph::readout`]. This waits for the feed to finish its event.
    pub fn readout(&self, connection: Option<ConnectionId>) -> Option<Readout> {
        lock(&self.graph).readout(connection)
    }

    /// As [`NetGraph::connections`], for a menu. This allocates, and waits for the feed to finish
    /// its event.
    pub fn connections(&self) -> Vec<(ConnectionId, String)> {
        lock(&self.graph).connections().map(|(id, name)| (id, name.to_owned())).collect()
    }
}

/// A panic elsewhere leaves at worst a wrong column, which is no reason to stop drawing.
fn lock(graph: &Mutex<NetGraph>) -> MutexGuard<'_, NetGraph> {
    graph.lock().unwrap_or_else(PoisonError::into_inner)
}

fn try_lock(graph: &Mutex<NetGraph>) -> Option<MutexGuard<'_, NetGraph>> {
    (0..TRIES).find_map(|_| match graph.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => {
            std::hint::spin_loop();
            None
        }
    })
}

#[cfg(test)]
mod tests {
    use tickscope_model::{ConnectionInfo, EventKind, Role};

    use super::*;

    #[test]
    fn a_feed_that_is_in_the_way_does_not_block_the_game() {
        let (mut feed, mut overlay) = live();
        let open = EventKind::Open(ConnectionInfo::new(Role::Client, "me"));
        feed.event(&Event::new(Micros::ZERO, ConnectionId(0), open));
        let options = Options::default().with_level(4);
        let before = overlay.draw(None, &options, Screen::new(640, 480)).clone();
        assert!(!before.is_empty());

        let _held = lock(&feed.graph);
        assert_eq!(overlay.draw(None, &options, Screen::new(1920, 1080)), &before);
    }
}

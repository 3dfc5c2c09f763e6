use tickscope_analysis::link::{Connections, Followed, is_possible};
use tickscope_model::{ConnectionId, Direction, Event, EventKind, Figure, Micros, Sink};

use crate::history::{COLUMNS, Categories, History, KnownRates, ServerClock, ServerFrame, WINDOW};
use crate::layout::{Scene, lay_out};
use crate::{DrawList, Options, Readout, Screen};

/// What is kept of a connection in a crowd, until somebody looks at it.
const SHORT_HISTORY: usize = 64;
/// So many connections can still be drawn after they have closed.
const CLOSED_KEPT: usize = 16;
/// Threads record slightly out of order. A step back of more than this is the clock's own.
const CLOCK_STEP: Micros = Micros::SECOND;

/// Takes a recording's events, and draws the graph of any of its connections as it then stands.
///
/// Its memory depends on the number of open connections, and not on the recording's length.
#[derive(Clone, Debug)]
pub struct NetGraph {
    histories: Connections<History>,
    /// A connection that opens when this many are open gets a short history.
    crowd: usize,
    now: Option<Micros>,
    categories: Categories,
    /// What has been said of all connections.
    rates: KnownRates,
    server: ServerFrame,
    server_clock: ServerClock,
}

impl Default for NetGraph {
    fn default() -> Self {
        Self::with_crowd(256)
    }
}

impl NetGraph {
    /// A graph that has seen no event.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with_crowd(crowd: usize) -> Self {
        Self {
            histories: Connections::keeping_closed(CLOSED_KEPT),
            crowd,
            now: None,
            categories: Categories::default(),
            rates: KnownRates::default(),
            server: ServerFrame::default(),
            server_clock: ServerClock::default(),
        }
    }

    /// Replaces `list` with the graph of `connection`; with none, of the first of
    /// [`Self::connections`]. The list is empty if there is no such connection, or the graph is off.
    pub fn draw(
        &self,
        connection: Option<ConnectionId>,
        options: &Options,
        screen: Screen,
        list: &mut DrawList,
    ) {
        list.clear();
        let Some(shown) = self.history(connection).filter(|_| options.level > 0) else { return };
        let ((now, readout), history) = (self.figures(shown), &shown.state);
        if !options.only_when_poor || history.is_poor(now, &readout, options) {
            let scene = Scene { history, categories: &self.categories, readout: &readout, options };
            lay_out(&scene, &screen, list);
        }
    }

    /// The figures that [`Self::draw`] prints.
    pub fn readout(&self, connection: Option<ConnectionId>) -> Option<Readout> {
        Some(self.figures(self.history(connection)?).1)
    }

    /// The connections that can be drawn, with their names made printable: the open ones, oldest
    /// first, and then a few that have closed, latest first.
    pub fn connections(&self) -> impl Iterator<Item = (ConnectionId, &str)> {
        let open = self.histories.iter().filter(|connection| connection.closed.is_none());
        let all = open.chain(self.histories.closed());
        all.map(|connection| (connection.id, connection.state.name.as_str()))
    }

    /// The open connection that has had the most packets from the server. With none open, the
    /// closed one that has.
    pub fn busiest(&self) -> Option<ConnectionId> {
        let rank = |connection: &&Followed<History>| {
            let traffic = connection.link.totals(Direction::Down);
            (connection.closed.is_none(), traffic.map_or(0, |traffic| traffic.packets))
        };
        Some(self.histories.iter().rev().max_by_key(rank)?.id)
    }

    /// The time of the newest event, which is the moment that the graph shows.
    pub fn now(&self) -> Option<Micros> {
        self.now
    }

    /// Says that nothing more happened up to `now`, so that rates fall in a silence.
    pub fn advance_to(&mut self, now: Micros) {
        self.now = self.now.max(Some(now));
    }

    /// Keeps the whole history of `connection` from now on, also in a crowd.
    pub(crate) fn watch(&mut self, connection: Option<ConnectionId>) {
        if let Some(history) = self.choose(connection).and_then(|id| self.histories.get_mut(id)) {
            history.state.keep = COLUMNS;
        }
    }

    fn choose(&self, connection: Option<ConnectionId>) -> Option<ConnectionId> {
        connection.or_else(|| Some(self.connections().next()?.0))
    }

    fn history(&self, connection: Option<ConnectionId>) -> Option<&Followed<History>> {
        self.histories.get(self.choose(connection)?)
    }

    fn figures(&self, connection: &Followed<History>) -> (Micros, Readout) {
        let now = connection.closed.or(self.now).unwrap_or_default();
        let server = self.server.or(self.server_clock.frame());
        (now, connection.state.readout(&connection.link, now, server))
    }

    fn follow(&mut self, event: &Event) {
        let (is_crowded, rates) = (self.histories.open_count() >= self.crowd, self.rates);
        let keep = if is_crowded { SHORT_HISTORY } else { COLUMNS };
        self.histories.follow(
            event,
            |info| History::new(info, rates, keep),
            |connection, facts| {
                if let EventKind::Open(_) = event.kind {
                    connection.link.keep_window(WINDOW);
                    // Most of a crowd are stray flows, whose queues need never grow.
                    if !is_crowded {
                        connection.link.reserve();
                    }
                }
                if connection.closed.is_none() {
                    connection.state.event(event, facts, &connection.link);
                }
            },
        );
    }

    /// A client's frames, settings and samples need not name its connection.
    fn of_all(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Setting { name, value } => self.rates.set(name, value),

            EventKind::Sample(sample) if is_possible(sample) => match sample.figure {
                Figure::ServerFrameTime | Figure::ServerFrameDeviation => {
                    return self.server.add(sample);
                }
                Figure::ServerWork | Figure::OsDrops | Figure::SendQueueDrops => return,
                _ => {}
            },
            EventKind::Frame(_) => {}
            _ => return,
        }
        for connection in self.histories.iter_mut().filter(|open| open.closed.is_none()) {
            let facts = connection.link.read(event);
            connection.state.event(event, &facts, &connection.link);
        }
    }
}

impl Sink for NetGraph {
    fn event(&mut self, event: &Event) {
        if !event.kind.is_definition() {
            let is_straggler =
                |now: &Micros| (Micros::ZERO..CLOCK_STEP).contains(&(*now - event.time));
            self.now = self.now.filter(is_straggler).or(Some(event.time));
        }
        self.server_clock.observe(event);
        match &event.kind {
            EventKind::Category(style) => return self.categories.style(style),
            EventKind::ServerTick(_) => return,
            EventKind::Packet(packet) if packet.direction == Direction::Down => {
                self.categories.note_use(&packet.categories);
            }
            _ => {}
        }
        self.follow(event);
        if event.connection.is_none() {
            self.of_all(event);
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use tickscope_model::{ConnectionInfo, Role};

    use super::*;

    #[test]
    fn connections_that_have_closed_make_no_crowd() {
        let event = |id, kind| Event::new(Micros::ZERO, ConnectionId(id), kind);
        let open = |id| event(id, EventKind::Open(ConnectionInfo::new(Role::Client, "me")));
        let mut graph = NetGraph::with_crowd(1);
        graph.event(&open(0));
        graph.event(&event(0, EventKind::Close { reason: String::new() }));
        graph.event(&open(1));
        graph.event(&open(2));
        let kept = [1, 2].map(|id| graph.histories.get(ConnectionId(id)).unwrap().state.keep);
        assert_eq!(kept, [COLUMNS, SHORT_HISTORY]);
    }
}

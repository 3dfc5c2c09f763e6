//! What has passed each side of the relay and is still to be recorded, and what has gone wrong.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tickscope_linksim::{Seen, Tap};
use tickscope_model::{Direction, Micros, Role};

/// Past this, the recording has fallen seconds behind, and gets a gap. Forwarding goes on.
const MAX_BYTES: usize = 64 << 20;
/// The sentences that wait for a reader.
const MAX_NEWS: usize = 100;

pub struct Journal {
    pub server: SocketAddr,
    pub most_clients: usize,
    /// The wall clock at time zero, since the Unix epoch.
    pub origin: Micros,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    page: Page,
    unsent: [u64; 2],
    /// Why the server cannot be reached, until it answers.
    server_trouble: Option<String>,
    has_turned_away: bool,
    news: Vec<String>,
}

/// What has passed since the last one was taken, in the order of time.
#[derive(Default)]
pub struct Page {
    pub entries: Vec<Entry>,
    pub bytes: Vec<u8>,
    /// The changes of the link.
    pub notes: Vec<(Micros, String)>,
    /// What came after its last entry is missing.
    pub has_overflowed: bool,
}

pub struct Entry {
    pub time: Micros,
    /// The side of the link at which it was seen.
    pub side: Role,
    pub client: SocketAddr,
    pub direction: Direction,
    pub kind: Kind,
    /// Where it is in the page's bytes.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Datagram,
    Segment,
    PortClosed,
}

impl Journal {
    pub fn new(server: SocketAddr, most_clients: usize) -> Self {
        let origin = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into();
        Self { server, most_clients, origin, started: Instant::now(), state: Mutex::default() }
    }

    pub fn now(&self) -> Micros {
        self.started.elapsed().into()
    }

    /// A tap for a UDP relay.
    pub fn tap(self: &Arc<Self>) -> Tap {
        let journal = Arc::clone(self);
        Tap::new(move |client, seen| journal.add(client, Kind::Datagram, seen))
    }

    pub fn add(&self, client: SocketAddr, kind: Kind, seen: Seen) {
        let mut state = self.state.lock();
        let (side, direction, kind, bytes) = match seen {
            Seen::Entered(Direction::Up, bytes) => (Role::Client, Direction::Up, kind, bytes),
            Seen::Left(Direction::Up, bytes) => (Role::Server, Direction::Up, kind, bytes),
            Seen::Entered(Direction::Down, bytes) => (Role::Server, Direction::Down, kind, bytes),
            Seen::Left(Direction::Down, bytes) => (Role::Client, Direction::Down, kind, bytes),
            Seen::Unsent(direction, error) => return state.unsent(direction, error),
            Seen::TurnedAway(error) => return state.turn_away(client, error, self.most_clients),
            Seen::Refused(error) => {
                state.lose_server(self.server, error);
                if error.kind() != ErrorKind::ConnectionRefused || matches!(kind, Kind::Segment) {
                    return;
                }
                (Role::Client, Direction::Up, Kind::PortClosed, &[][..])
            }
        };
        if matches!((kind, seen), (Kind::Datagram, Seen::Entered(Direction::Down, _))) {
            state.find_server(self.server);
        }
        let page = &mut state.page;
        page.has_overflowed |= page.bytes.len() + size_of_val(&page.entries[..]) > MAX_BYTES;
        if !page.has_overflowed {
            // The time is read under the lock, so that the entries of all threads are in order.
            let (time, start) = (self.now(), page.bytes.len());
            page.bytes.extend_from_slice(bytes);
            let bytes = start..page.bytes.len();
            page.entries.push(Entry { time, side, client, direction, kind, bytes });
        }
    }

    pub fn server_answers(&self) {
        self.state.lock().find_server(self.server);
    }

    pub fn note(&self, text: String) {
        self.state.lock().page.notes.push((self.now(), text));
    }

    /// Takes the page in exchange for the last, whose room is used again. Gives the time that it ends.
    pub fn turn(&self, page: &mut Page) -> Micros {
        page.entries.clear();
        page.bytes.clear();
        page.has_overflowed = false;
        let mut state = self.state.lock();
        std::mem::swap(&mut state.page, page);
        self.now()
    }

    pub fn unsent(&self, direction: Direction) -> u64 {
        self.state.lock().unsent[direction.index()]
    }

    pub fn trouble(&self) -> Option<String> {
        self.state.lock().server_trouble.clone()
    }

    pub fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().news)
    }
}

impl State {
    fn tell(&mut self, news: String) {
        if self.news.len() < MAX_NEWS {
            self.news.push(news);
        }
    }

    fn lose_server(&mut self, server: SocketAddr, error: &io::Error) {
        if self.server_trouble.is_none() {
            let trouble = match error.kind() {
                ErrorKind::ConnectionRefused => {
                    format!("the server at {server} is down: nothing listens there")
                }
                _ => format!("the server at {server} cannot be reached: {error}"),
            };
            self.tell(format!("{trouble}; the relay goes on trying"));
            self.server_trouble = Some(trouble);
        }
    }

    fn find_server(&mut self, server: SocketAddr) {
        if self.server_trouble.take().is_some() {
            self.tell(format!("the server at {server} answers again"));
        }
    }

    fn unsent(&mut self, direction: Direction, error: &io::Error) {
        self.unsent[direction.index()] += 1;
        if self.unsent[direction.index()] == 1 {
            self.tell(format!("the system would not send a packet {direction} ({error}); such packets count as dropped"));
        }
    }

    fn turn_away(&mut self, client: SocketAddr, error: &io::Error, most_clients: usize) {
        if !std::mem::replace(&mut self.has_turned_away, true) {
            let why = match error.kind() {
                ErrorKind::QuotaExceeded => {
                    format!("the relay is at its limit of {most_clients}, which --max-clients sets")
                }
                _ => error.to_string(),
            };
            self.tell(format!(
                "the client {client} is turned away, as any more will be without a word: {why}"
            ));
        }
    }
}

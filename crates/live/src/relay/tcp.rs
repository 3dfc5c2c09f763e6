//! The relay for TCP. It ends each connection itself, so it can only make bytes late.
//!
//! The simulated link lies between its two sockets, where no real segment travels. So it sends its
//! own across: a handshake, each read as a segment, and an ack for that. These are what is recorded.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tickscope_linksim::{Conditions, Counts, Fate, Faults, Link, Seen};
use tickscope_model::{Direction, Micros};

use super::journal::{Journal, Kind};
use crate::worker::POLL;

const FIN: u8 = 0x01;
const SYN: u8 = 0x02;
const RST: u8 = 0x04;
const ACK: u8 = 0x10;
const HEADER_BYTES: usize = 20;
/// The data of a full segment over Ethernet.
const SEGMENT_BYTES: usize = 1_448;
/// With this many segments on their way, the sender is read no further, and so has to wait.
const WINDOW_SEGMENTS: usize = 1_024;
/// What the link will not take, as in an outage, is offered again after this.
const RETRY: Micros = Micros::from_millis(5);
const LONGEST_CONNECT: Duration = Duration::from_secs(10);

/// `link` without the faults that a stream cannot suffer.
pub fn possible(mut link: Conditions) -> Conditions {
    for direction in Direction::BOTH {
        let (wanted, mut kept) = (link[direction], Faults::default());
        (kept.delay, kept.jitter, kept.outage) = (wanted.delay, wanted.jitter, wanted.outage);
        (kept.stall, kept.bandwidth) = (wanted.stall, wanted.bandwidth);
        link[direction] = kept;
    }
    link
}

/// Says what [`possible`] leaves out, if anything.
pub fn impossible(link: Conditions) -> Option<String> {
    let (wanted, kept) = (link.to_string(), possible(link).to_string());
    let left_out: Vec<_> =
        wanted.split(',').filter(|it| !kept.split(',').any(|kept| kept == *it)).collect();
    (!left_out.is_empty()).then(|| {
        format!(
            "{} cannot be simulated on TCP, and is left out: a stream has no packets to lose, repeat \
             or reorder. `stall=200ms/5s` shows what a loss does to one",
            left_out.join(",")
        )
    })
}

pub struct TcpRelay {
    journal: Arc<Journal>,
    /// The pattern of new clients' links, and the clients.
    links: Mutex<(Link, Vec<Weak<Client>>)>,
    counts: Mutex<[Counts; 2]>,
    stopping: AtomicBool,
}

struct Client {
    relay: Arc<TcpRelay>,
    address: SocketAddr,
    socket: TcpStream,
    server: OnceLock<TcpStream>,
    link: Mutex<Link>,
    /// By direction.
    ways: Mutex<[Way; 2]>,
    changed: Condvar,
    /// The directions that have ended. A reset ends both.
    ended: AtomicUsize,
}

#[derive(Default)]
struct Way {
    /// Each segment, with the time that it was sent.
    segments: VecDeque<(Micros, Vec<u8>)>,
    /// The sequence numbers after all that has been sent, and after all that has arrived.
    sent: u32,
    arrived: u32,
}

impl TcpRelay {
    pub fn spawn(
        listener: TcpListener,
        pattern: Link,
        seed: u64,
        journal: Arc<Journal>,
    ) -> io::Result<Arc<Self>> {
        let links = Mutex::new((pattern, Vec::new()));
        let relay =
            Arc::new(Self { journal, links, counts: Mutex::default(), stopping: false.into() });
        let running = Arc::clone(&relay);
        // Nothing can wake a thread that waits for a client, so it ends with the next or the process.
        thread::Builder::new().spawn(move || {
            for number in (0..).take_while(|_| !running.stopping.load(Relaxed)) {
                match listener.accept() {
                    Ok((socket, address)) => {
                        if let Err(error) =
                            running.admit(socket, address, seed.wrapping_add(number))
                        {
                            running.journal.add(address, Kind::Segment, Seen::TurnedAway(&error));
                        }
                    }
                    // The client has gone again, or files are short until another does.
                    Err(_) => thread::sleep(POLL),
                }
            }
        })?;
        Ok(relay)
    }

    fn admit(
        self: &Arc<Self>,
        socket: TcpStream,
        address: SocketAddr,
        seed: u64,
    ) -> io::Result<()> {
        let (pattern, clients) = &mut *self.links.lock();
        clients.retain(|client| client.strong_count() > 0);
        if clients.len() >= self.journal.most_clients {
            return Err(ErrorKind::QuotaExceeded.into());
        } else if self.stopping.load(Relaxed) {
            return Ok(());
        }
        socket.set_nodelay(true)?;
        let (relay, link) = (Arc::clone(self), Mutex::new(pattern.reseeded(seed)));
        let (server, ways, changed, ended) = Default::default();
        let client =
            Arc::new(Client { relay, address, socket, server, link, ways, changed, ended });
        clients.push(Arc::downgrade(&client));
        // The recording tells two uses of the same ports apart by their first numbers.
        client.ways.lock()[Direction::Up.index()].sent = self.journal.now().0 as u32;
        client.send(Direction::Up, SYN, &[]);
        Direction::BOTH
            .into_iter()
            .try_for_each(|direction| client.spawn(direction, Client::deliver))
    }

    pub fn conditions(&self) -> Conditions {
        self.links.lock().0.conditions()
    }

    pub fn set_conditions(&self, conditions: Conditions) {
        let ((pattern, clients), now) = (&mut *self.links.lock(), self.journal.now());
        pattern.set_conditions(now, conditions);
        for client in clients.iter().filter_map(Weak::upgrade) {
            client.link.lock().set_conditions(now, conditions);
        }
    }

    pub fn counts(&self, direction: Direction) -> Counts {
        self.counts.lock()[direction.index()]
    }

    pub fn stop(&self) {
        self.stopping.store(true, Relaxed);
        self.links.lock().1.iter().filter_map(Weak::upgrade).for_each(|client| client.end());
    }
}

impl Client {
    fn spawn(
        self: &Arc<Self>,
        direction: Direction,
        work: fn(&Arc<Self>, Direction),
    ) -> io::Result<()> {
        let client = Arc::clone(self);
        let thread = thread::Builder::new().spawn(move || work(&client, direction));
        thread.map(drop).inspect_err(|_| self.end())
    }

    /// The socket to which what travels in `direction` is written.
    fn receiver(&self, direction: Direction) -> Option<&TcpStream> {
        if direction == Direction::Down { Some(&self.socket) } else { self.server.get() }
    }

    fn has_ended(&self) -> bool {
        self.ended.load(Relaxed) >= 2
    }

    fn end(&self) {
        self.ended.store(2, Relaxed);
        for socket in Direction::BOTH.into_iter().filter_map(|way| self.receiver(way)) {
            // Its peer may have closed it first.
            let _ = socket.shutdown(Shutdown::Both);
        }
        drop(self.ways.lock());
        self.changed.notify_all();
    }

    /// Puts a segment on the link.
    fn send(&self, direction: Direction, flags: u8, data: &[u8]) {
        let (mut ways, journal) = (self.ways.lock(), &self.relay.journal);
        let ack = ways[direction.reverse().index()].arrived;
        let way = &mut ways[direction.index()];
        // An ack covers all before it, so one can be spared.
        if self.has_ended()
            || flags == ACK && data.is_empty() && way.segments.len() >= WINDOW_SEGMENTS
        {
            return;
        }
        // No ports, five words of header, an open window, and no checksum.
        let words = [0, way.sent, ack, 5 << 28 | u32::from(flags) << 16 | 0xffff, 0];
        let segment = [words.map(u32::to_be_bytes).as_flattened(), data].concat();
        way.sent = way.sent.wrapping_add(length(flags, data));
        self.relay.counts.lock()[direction.index()].sent_bytes += data.len() as u64;
        journal.add(self.address, Kind::Segment, Seen::Entered(direction, &segment));
        way.segments.push_back((journal.now(), segment));
        self.changed.notify_all();
    }

    /// Sends what the sender writes, until it has no more.
    fn read(self: &Arc<Self>, direction: Direction) {
        let Some(mut sender) = self.receiver(direction.reverse()) else { return };
        let mut buffer = [0; SEGMENT_BYTES];
        while !self.has_ended() {
            match sender.read(&mut buffer) {
                Ok(0) => return self.send(direction, FIN | ACK, &[]),
                Ok(count) => self.send(direction, ACK, &buffer[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => return self.send(direction, RST, &[]),
            }
            let is_full = |ways: &mut [Way; 2]| {
                ways[direction.index()].segments.len() >= WINDOW_SEGMENTS && !self.has_ended()
            };
            self.changed.wait_while(&mut self.ways.lock(), is_full);
        }
    }

    /// Hands each segment to the receiver when it is due, and never before an earlier one.
    fn deliver(self: &Arc<Self>, direction: Direction) {
        let (mut offered, mut has_failed) = (Micros::ZERO, false);
        while let Some((sent, segment)) = self.next(direction) {
            offered = offered.max(sent);
            loop {
                let mut link = self.link.lock();
                let fate = link.send(offered, direction, &segment[HEADER_BYTES..]);
                // Only its fate is wanted of the link, since that would let segments pass each other.
                while link.receive(Micros::MAX, direction).is_some() {}
                drop(link);
                offered += if matches!(fate, Fate::Dropped(_)) { RETRY } else { Micros::ZERO };
                let due = if let Fate::Arrives { at, .. } = fate { at } else { offered };
                thread::sleep((due - self.relay.journal.now()).to_duration());
                if self.has_ended() {
                    return;
                } else if matches!(fate, Fate::Arrives { .. }) {
                    break;
                }
            }
            self.relay.journal.add(self.address, Kind::Segment, Seen::Left(direction, &segment));
            if self.arrive(direction, &segment).is_err()
                && !std::mem::replace(&mut has_failed, true)
            {
                // The sender learns of it after all that is already on its way there.
                self.send(direction.reverse(), RST, &[]);
            }
        }
    }

    fn next(&self, direction: Direction) -> Option<(Micros, Vec<u8>)> {
        let mut ways = self.ways.lock();
        let is_empty =
            |ways: &mut [Way; 2]| ways[direction.index()].segments.is_empty() && !self.has_ended();
        self.changed.wait_while(&mut ways, is_empty);
        self.changed.notify_all();
        ways[direction.index()].segments.pop_front().filter(|_| !self.has_ended())
    }

    /// Does to the receiver's socket what the segment says, and answers it.
    fn arrive(self: &Arc<Self>, direction: Direction, segment: &[u8]) -> io::Result<()> {
        let (header, data) = segment.split_at(HEADER_BYTES);
        let (sequence, flags) = (u32::from_be_bytes([4, 5, 6, 7].map(|at| header[at])), header[13]);
        self.ways.lock()[direction.index()].arrived = sequence.wrapping_add(length(flags, data));
        if flags == SYN {
            return self.connect();
        } else if flags == RST {
            self.end();
            return Ok(());
        } else if length(flags, data) == 0 {
            return Ok(());
        }
        self.send(direction.reverse(), ACK, &[]);
        let mut receiver = self.receiver(direction).ok_or(ErrorKind::NotConnected)?;
        receiver.write_all(data)?;
        self.relay.counts.lock()[direction.index()].delivered_bytes += data.len() as u64;
        if flags & SYN != 0 {
            self.spawn(Direction::Up, Self::read)?;
        } else if flags & FIN != 0 {
            receiver.shutdown(Shutdown::Write)?;
            if self.ended.fetch_add(1, Relaxed) > 0 {
                self.end();
            }
        }
        Ok(())
    }

    fn connect(self: &Arc<Self>) -> io::Result<()> {
        let journal = &self.relay.journal;
        let server = TcpStream::connect_timeout(&journal.server, LONGEST_CONNECT)
            .inspect_err(|error| journal.add(self.address, Kind::Segment, Seen::Refused(error)))?;
        journal.server_answers();
        self.server.get_or_init(|| server).set_nodelay(true)?;
        self.send(Direction::Down, SYN | ACK, &[]);
        self.spawn(Direction::Down, Self::read)
    }
}

/// The sequence numbers that a segment takes up.
fn length(flags: u8, data: &[u8]) -> u32 {
    data.len() as u32 + u32::from(flags & (SYN | FIN) != 0)
}

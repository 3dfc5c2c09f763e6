//! Makes one stream of joined recordings: in order of time, on the server's clock and under the
//! server's connection ids, with each packet's journey.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::Peekable;
use std::sync::mpsc::sync_channel;

use rustc_hash::FxHashMap;
use tickscope_model::{
    ConnectionId, Depth, Direction, Event, EventKind, Micros, Role, Sink, Visit,
};

use super::pairing::Stretch;
use super::{Joined, Journey, Pairing, Pairings};

/// A reader hands on this many events at a time.
const BATCH: usize = 256;

/// A view of joined recordings.
#[doc(hidden)]
pub trait JoinedSink {
    /// Takes a joined connection. They all come before the first event.
    fn pairing(&mut self, pairing: &Pairing);

    /// Takes an event that was recorded at `end`. A packet of a joined connection comes with its
    /// journey at the end that sent it.
    ///
    /// The server's events include those of its other connections. A client's include only joined
    /// connections, and each of those also gets the events of the client's whole recording.
    fn event(&mut self, end: Role, event: &Event, journey: Option<&Journey>);
}

/// What one recording has of the pairings.
struct Part {
    /// For each joined connection, its place among the pairings and the end that it is.
    joined: FxHashMap<ConnectionId, (usize, Role)>,
    /// The time that any of them has in common with its other end.
    shared: Stretch,
}

impl Part {
    fn new(pairings: &[Pairing], file: usize) -> Self {
        let (mut joined, mut shared) = (FxHashMap::default(), None::<Stretch>);
        for (place, pairing) in pairings.iter().enumerate() {
            for role in [Role::Client, Role::Server] {
                let seat = pairing.seat(role);
                if seat.file == file {
                    joined.insert(seat.id, (place, role));
                    let Stretch { from, to } = shared.unwrap_or(seat.shared);
                    let (from, to) = (from.min(seat.shared.from), to.max(seat.shared.to));
                    shared = Some(Stretch { from, to });
                }
            }
        }
        Self { joined, shared: shared.unwrap_or(Stretch::ALL) }
    }

    fn find(&self, event: &Event) -> Option<(usize, Role)> {
        self.joined.get(&event.connection?).copied()
    }

    fn needs(&self, pairings: &[Pairing], event: &Event) -> bool {
        let seat = self.find(event).map(|(place, role)| pairings[place].seat(role));
        seat.map_or(self.shared, |seat| seat.shared).needs(event)
    }
}

impl Pairings<'_> {
    /// Whether the recording at `file` runs well beyond the time that it shares with the other end.
    pub fn is_longer(&self, file: usize) -> bool {
        let joined = Part::new(self.all(), file).joined;
        joined
            .into_values()
            .any(|(place, role)| self.all()[place].seat(role).shared != Stretch::ALL)
    }

    /// Gives `sink` only that shared time of the recording at `file`.
    pub fn shared_part(&self, file: usize, mut sink: impl Sink) -> impl Sink {
        let part = Part::new(self.all(), file);
        Visit(Depth::of(&sink), move |event| {
            if part.needs(self.all(), event) {
                sink.event(event);
            }
        })
    }

    /// Reads all recordings side by side into `sink`. `read` is called for each on a thread of its
    /// own, and must give the same events as that recording's [`End`](super::End) had.
    pub fn stream<E: Send>(
        &self,
        read: impl Fn(usize, &mut dyn Sink) -> Result<(), E> + Sync,
        sink: &mut dyn JoinedSink,
    ) -> Result<(), E> {
        let pairings = of_one_server(self.all().iter().copied());
        let is_joined = |&file: &usize| pairings.iter().any(|pair| pair.in_file(file).is_some());
        std::thread::scope(|scope| {
            let (mut readers, mut files, read) = (Vec::new(), Vec::new(), &read);
            for file in (0..self.ends.len()).filter(is_joined) {
                let (channel, batches) = sync_channel(1);
                readers.push(scope.spawn(move || {
                    // The other side hangs up only when it panics.
                    let (mut batch, send) = (Vec::new(), |batch| drop(channel.send(batch)));
                    let mut gather = Visit(Depth::HEADERS, |event| {
                        batch.push(event.clone());
                        if batch.len() == BATCH {
                            send(std::mem::take(&mut batch));
                        }
                    });
                    read(file, &mut gather).map(|()| send(batch))
                }));
                files.push((file, batches.into_iter().flatten()));
            }
            merge(&pairings, files, |pairing, direction| self.journeys(pairing, direction), sink);
            readers.into_iter().try_for_each(|reader| {
                reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

impl Joined {
    /// The stream of two recordings that are in memory, in the order in which they were joined.
    #[doc(hidden)]
    pub fn replay(&self, events: [&[Event]; 2], sink: &mut dyn JoinedSink) {
        let pairings = of_one_server(self.pairs.iter().map(|pair| pair.pairing));
        let files = events.iter().map(|events| events.iter().cloned()).enumerate().collect();
        let journeys = |pairing: &Pairing, direction| {
            let seats = |pairing: &Pairing| (pairing.server_file, pairing.server);
            let pair = self.pairs.iter().find(|pair| seats(&pair.pairing) == seats(pairing));
            pair.map_or(&[][..], |pair| pair.journeys(direction)).iter().copied()
        };
        merge(&pairings, files, journeys, sink);
    }
}

/// Those whose server is the first one's. Ids would clash if two recordings both held servers.
fn of_one_server(pairings: impl Iterator<Item = Pairing>) -> Vec<Pairing> {
    let mut server = None;
    pairings.filter(|pair| *server.get_or_insert(pair.server_file) == pair.server_file).collect()
}

fn merge<J: Iterator<Item = Journey>>(
    pairings: &[Pairing],
    files: Vec<(usize, impl Iterator<Item = Event>)>,
    journeys_of: impl Fn(&Pairing, Direction) -> J,
    sink: &mut dyn JoinedSink,
) {
    let Some(server_file) = pairings.first().map(|pairing| pairing.server_file) else { return };
    pairings.iter().for_each(|pairing| sink.pairing(pairing));
    let mut files: Vec<_> = files
        .into_iter()
        .map(|(file, events)| (file == server_file, Part::new(pairings, file), events.peekable()))
        .collect();
    let mut journeys = FxHashMap::<(usize, Direction), Peekable<J>>::default();
    let mut queue: BinaryHeap<_> = (0..files.len()).map(|at| Reverse((Micros::MIN, at))).collect();
    while let Some(Reverse((now, at))) = queue.pop() {
        let (is_server, part, events) = &mut files[at];
        let Some(next) = events.peek() else { continue };
        // A client's event of no joined connection goes by the clock of any that is.
        let clock = part.find(next).or_else(|| part.joined.values().next().copied());
        let time = match clock.filter(|_| !*is_server) {
            Some((place, _)) => pairings[place].clock.to_server(next.time),
            None => next.time,
        };
        if time > now && !next.kind.is_definition() {
            queue.push(Reverse((time, at)));
            continue;
        }
        queue.push(Reverse((now, at)));
        let Some(event) = events.next() else { continue };
        let is_needed = part.needs(pairings, &event);
        match part.find(&event) {
            Some((place, role)) => {
                let (pairing, time) = (&pairings[place], event.time);
                let Some(event) = translate(pairing, role, event) else { continue };
                let mut journey = None;
                if matches!(&event.kind, EventKind::Packet(sent) if sent.direction == role.sends())
                {
                    let key = (place, role.sends());
                    let rest = journeys.entry(key);
                    let rest = rest.or_insert_with(|| journeys_of(pairing, key.1).peekable());
                    journey = rest.next_if(|journey| journey.origin.time == time);
                    if rest.peek().is_none() {
                        journeys.remove(&key);
                    }
                }
                let journey = journey.map(|journey| Journey {
                    sent: pairing.clock.to_server(journey.sent),
                    ..journey
                });
                if is_needed {
                    sink.event(role, &event, journey.as_ref());
                }
            }
            None if is_needed && *is_server => sink.event(Role::Server, &event, None),
            None if is_needed && event.connection.is_none() => {
                for &(place, role) in part.joined.values() {
                    let event = translate(&pairings[place], role, event.clone());
                    event.inspect(|event| sink.event(role, event, None));
                }
            }
            None => {}
        }
    }
}

/// An event of one end, in the terms of the stream.
fn translate(pairing: &Pairing, role: Role, mut event: Event) -> Option<Event> {
    let seat = pairing.seat(role);
    let retime = |time| if role == Role::Client { pairing.clock.to_server(time) } else { time };
    (event.time, event.connection) = (retime(event.time), Some(pairing.server));
    match &mut event.kind {
        EventKind::Open(info) => {
            info.role = role;
            if seat.is_mirrored {
                info.only_direction = info.only_direction.map(Direction::reverse);
            }
        }
        EventKind::Packet(packet) if seat.is_mirrored => {
            packet.direction = packet.direction.reverse();
        }
        EventKind::Gap(gap) => gap.since = retime(gap.since),
        // These were worked out for packets that this end did not send after all.
        EventKind::Fate(_) if seat.is_miscast => return None,
        _ => {}
    }
    Some(event)
}

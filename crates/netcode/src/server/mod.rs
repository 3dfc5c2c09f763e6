//! The server's end of every connection.

mod admission;
mod peer;
mod ticker;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

pub use peer::Peer;
use tickscope::model::settings::Settings;
use tickscope::{Micros, Recorder, Scope};
use tickscope_timing::{DEFAULT_TICK, Limits, Unlag};

use crate::channel::{Arrival, Io};
use crate::commands::DecodedCommands;
use crate::settings::{self, Options};
use crate::snapshot::{Encoder, Statistics, World};
use crate::{
    Address, ClientId, Disconnect, EntityId, Message, Protocol, ReceiveError, SendError, State,
    TICK_RANGE,
};
use peer::Heard;
use ticker::Ticker;

/// How a server counts time. It cannot change while the server runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ticks {
    /// The length of a tick, which is clamped to [`TICK_RANGE`]. Clients learn it on connecting.
    pub interval: Micros,
    /// The number of the first tick. Ticks wrap.
    pub first: u32,
}

impl Ticks {
    /// Ticks of this length, counted from 1.
    pub const fn new(interval: Micros) -> Self {
        Self { interval, first: 1 }
    }

    /// The same, counted from `first`.
    #[must_use]
    pub const fn with_first(self, first: u32) -> Self {
        Self { first, ..self }
    }
}

/// Ticks of 15 ms.
impl Default for Ticks {
    fn default() -> Self {
        Self::new(DEFAULT_TICK)
    }
}

/// Something that a server's game must know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent<M> {
    /// A client has connected.
    Joined(ClientId),
    /// It sent a message.
    Message(ClientId, M),
    /// It is gone. Its entities stay until the game despawns them.
    Left(ClientId, Disconnect),
}

/// A game server with no socket and no clock. `M` is the game's [`Message`], and `A` the transport's
/// [`Address`]. The [crate's example](crate) shows its loop.
#[derive(Debug)]
pub struct Server<M, A = SocketAddr> {
    io: Io,
    world: World,
    ticker: Ticker,
    /// In the order of their ids.
    peers: Vec<Peer<M, A>>,
    by_address: HashMap<A, ClientId>,
    clients_admitted: u64,
    refusals: Vec<(A, u16, &'static str)>,
    events: VecDeque<ServerEvent<M>>,
    encoder: Encoder,
    decoded: DecodedCommands,
    limits: Limits,
    unlag: Unlag,
    max_clients: usize,
    /// The time of the tick that is running.
    now: Micros,
}

impl<M: Message, A: Address> Server<M, A> {
    /// A server with default settings that records into `scope`. Its first tick is due `now`.
    pub fn new(now: Micros, scope: &Scope, protocol: Protocol, ticks: Ticks) -> Self {
        let interval = ticks.interval.clamp(*TICK_RANGE.start(), *TICK_RANGE.end());
        let ticks_a_second = (Micros::SECOND.0 / interval.0) as i32;
        let defaults = Settings::default();
        let mut server = Self {
            io: Io::new(scope, Options::from_settings(&defaults)),
            world: World::new(protocol, ticks.first.wrapping_sub(1), ticks_a_second),
            ticker: Ticker::new(now, interval),
            peers: Vec::new(),
            by_address: HashMap::new(),
            clients_admitted: 0,
            refusals: Vec::new(),
            events: VecDeque::new(),
            encoder: Encoder::default(),
            decoded: DecodedCommands::new(),
            limits: Limits::default(),
            unlag: Unlag::default(),
            max_clients: 0,
            now,
        };
        server.configure(now, &defaults);
        server
    }

    /// Takes the `sv_` and `net_` settings from `table`, and tells clients of new clamps.
    pub fn configure(&mut self, now: Micros, table: &Settings) {
        self.io.port.options = Options::from_settings(table);
        self.encoder.budget_bits = table.number(&settings::SNAPSHOT_BUDGET) as u32 * 8;
        self.max_clients = table.number(&settings::MAX_CLIENTS) as usize;
        (self.limits, self.unlag) = (Limits::from_settings(table), Unlag::from_settings(table));
        self.peers.iter_mut().for_each(|peer| peer.clamp(&mut self.io, now, &self.limits));
    }

    /// Takes a datagram, between updates. Give `socket_wait`, how long ago it reached the socket, if
    /// the transport knows: otherwise that time counts as the network's.
    pub fn receive(
        &mut self,
        now: Micros,
        from: &A,
        datagram: &[u8],
        socket_wait: Option<Micros>,
    ) -> Result<(), ReceiveError> {
        let arrival = Arrival { now, socket_wait };
        let id = match self.by_address.get(from) {
            Some(&id) => Some(id),
            None => self.admit(arrival, from, datagram)?,
        };
        let Some(id) = id else { return Ok(()) };
        let index = self.index_of(id).ok_or(ReceiveError::NoConnection)?;
        let Self { io, world, decoded, limits, .. } = self;
        let peer = &mut self.peers[index];
        match peer.receive(io, arrival, datagram, world, decoded, limits) {
            Ok(Heard::Nothing) => {}
            Ok(Heard::Joined) => self.events.push_back(ServerEvent::Joined(id)),
            Ok(Heard::Goodbye(reason)) => self.remove(now, index, Disconnect::ByPeer(reason)),
            Err(error) => {
                let connection = &peer.channel.connection;
                io.port.refused(arrival, connection, datagram);
                peer.refusals.refused(&mut io.port.recorder, now, connection, error);
                return Err(error);
            }
        }
        Ok(())
    }

    /// The next thing that has happened. Take them all in each update.
    pub fn poll(&mut self) -> Option<ServerEvent<M>> {
        self.events.pop_front().or_else(|| {
            self.peers.iter_mut().find_map(|peer| {
                Some(ServerEvent::Message(peer.id, peer.channel.incoming.inbox.pop()?))
            })
        })
    }

    /// When the next tick is due.
    pub fn next_tick_at(&self) -> Micros {
        self.ticker.due
    }

    /// Begins the next tick if it is due, and gives its number. Call it until it gives none, run the
    /// game for each, and then [`Self::flush`]. One update makes up for at most half a second.
    pub fn next_tick(&mut self, now: Micros) -> Option<u32> {
        self.peers.iter_mut().for_each(|peer| peer.channel.record_fragments(&mut self.io));
        self.ticker.advance(now).then(|| {
            (self.now, self.world.tick) = (now, self.world.tick.wrapping_add(1));
            self.world.tick
        })
    }

    /// The tick that is running, or that ran last.
    pub fn tick(&self) -> u32 {
        self.world.tick
    }

    /// A client's input for this tick and for `target`; if that has not come, the newest before it.
    /// There is none before its first. Panics on a type that is not an input of the [`Protocol`].
    pub fn input<I: State>(&mut self, client: ClientId, target: Option<EntityId>) -> Option<I> {
        let stream = (self.world.protocol.input_kind::<I>(), target);
        let index = self.index_of(client)?;
        let Peer { inputs, channel, .. } = &mut self.peers[index];
        let recorder = &mut self.io.port.recorder;
        inputs
            .run(recorder, self.now, &channel.connection, stream, self.world.tick)
            .map(|v| I::load(v))
    }

    /// The tick to judge a client's shot against, by its latency plus its lerp. `view_lag` is the
    /// [`Client::view_lag`](crate::Client::view_lag) that it put in the input, which is believed
    /// only if it is within 200 ms of that.
    pub fn rewind_tick(&self, client: ClientId, view_lag: u32) -> u32 {
        let (now, tick) = (self.world.tick, self.ticker.interval);
        let Some(peer) = self.client(client) else { return now };
        let lerp = peer.rates().lerp();
        let claimed = now.wrapping_sub(view_lag).wrapping_add(Unlag::whole_ticks(lerp, tick));
        self.unlag.target_tick(now, claimed, peer.input_latency(tick), lerp, tick)
    }

    /// The rules of lag compensation in effect.
    pub fn unlag(&self) -> Unlag {
        self.unlag
    }

    /// The entities.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The entities, to change.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Queues a message that arrives once, and in order with the others sent this way.
    pub fn send(&mut self, client: ClientId, message: M) -> Result<(), SendError> {
        let index = self.index_of(client).ok_or(SendError::NoConnection)?;
        self.peers[index].channel.outbox.push_reliable(message)
    }

    /// Queues a message that goes with the next snapshot, and is lost if that is.
    pub fn send_unreliable(&mut self, client: ClientId, message: M) -> Result<(), SendError> {
        let index = self.index_of(client).ok_or(SendError::NoConnection)?;
        self.peers[index].channel.outbox.push_unreliable(message)
    }

    /// Ends an update, and sends each client a snapshot if one is due. The time since
    /// [`Self::next_tick`] began the update is recorded as its work.
    ///
    /// `relevance` multiplies an entity's importance for a client. At 0 that client does not have it.
    pub fn flush(
        &mut self,
        now: Micros,
        mut relevance: impl FnMut(ClientId, EntityId) -> f32,
        mut send: impl FnMut(&A, &[u8]),
    ) {
        self.answer_hellos(now, &mut send);
        let finished = self.ticker.finish(&mut self.io.port.recorder, now, self.world.tick);
        let Some(statistics) = finished else { return };
        for index in (0..self.peers.len()).rev() {
            if self.peers[index].channel.end_frame(&mut self.io, now) {
                self.remove(now, index, Disconnect::TimedOut);
            }
        }
        let Self { io, world, encoder, .. } = self;
        for peer in self.peers.iter_mut().filter(|peer| peer.joined) {
            peer.queue_rates();
            let Peer { id, address, channel, inputs, known, .. } = peer;
            inputs.forget_despawned(world);
            let setup = channel.sent.newest_applied.is_none();
            channel.send_if_due(
                io,
                now,
                setup,
                |draft| {
                    let (input_margin, missed_inputs) = (inputs.margin.take(), inputs.missed);
                    let statistics = Statistics { input_margin, missed_inputs, ..statistics };
                    encoder.write(draft, world, (*id, known), statistics, &mut relevance)?;
                    Ok(Some(world.tick))
                },
                &mut |bytes| send(address, bytes),
            );
        }
    }

    /// The clients that have joined, oldest first.
    pub fn clients(&self) -> impl Iterator<Item = &Peer<M, A>> {
        self.peers.iter().filter(|peer| peer.joined)
    }

    /// One client, while it is connected.
    pub fn client(&self, client: ClientId) -> Option<&Peer<M, A>> {
        self.index_of(client).map(|index| &self.peers[index])
    }

    /// The server's recorder, for the game's own notes and samples.
    pub fn recorder(&mut self) -> &mut Recorder {
        &mut self.io.port.recorder
    }

    fn index_of(&self, client: ClientId) -> Option<usize> {
        self.peers.binary_search_by_key(&client, |peer| peer.id).ok()
    }
}

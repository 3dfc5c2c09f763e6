//! One client, at the server.

use tickscope::{Connection, Level, Micros};
use tickscope_timing::{Lead, Limits, Rates};

use crate::channel::{Arrival, Channel, Control, Framing, Handshake, Io, Order, WireRates};
use crate::commands::{DecodedCommands, Inputs};
use crate::protocol::ticks_between;
use crate::report::{self, Warning};
use crate::snapshot::{ClientWorld, World};
use crate::{ClientId, Message, ReceiveError};

/// One client of a [`Server`](crate::Server).
#[derive(Debug)]
pub struct Peer<M, A> {
    pub(super) id: ClientId,
    pub(super) address: A,
    pub(super) channel: Channel<M>,
    /// It has answered the welcome, so it is at its address. Until then it gets nothing else.
    pub(super) joined: bool,
    pub(super) owes_welcome: bool,
    pub(super) inputs: Inputs,
    pub(super) known: ClientWorld,
    pub(super) refusals: Warning,
    wanted: Rates,
    granted: Rates,
    /// The client has yet to be told what it is granted.
    owes_rates: bool,
    /// The smoothed margin of its newest inputs, in ticks.
    mean_margin: Option<f64>,
}

/// What a datagram meant for the connection.
pub(super) enum Heard {
    Nothing,
    Joined,
    Goodbye(String),
}

impl<M, A> Peer<M, A> {
    /// Its id.
    pub fn id(&self) -> ClientId {
        self.id
    }

    /// Where it is.
    pub fn address(&self) -> &A {
        &self.address
    }

    /// Its connection in the recording, which has its name.
    pub fn connection(&self) -> &Connection {
        &self.channel.connection
    }

    /// What it gets, after the server's clamps.
    pub fn rates(&self) -> Rates {
        self.granted
    }

    /// The smoothed round trip, without the time that either end held the packets.
    pub fn rtt(&self) -> Option<Micros> {
        self.channel.sent.rtt
    }

    /// The time from a snapshot's leaving to the running of an input that answers it.
    pub(super) fn input_latency(&self, tick: Micros) -> Micros {
        let wait = (self.mean_margin.unwrap_or(0.0) + 1.0).max(0.0) * tick.0 as f64;
        self.rtt().unwrap_or_default() + Micros(wait as i64)
    }
}

impl<M: Message, A> Peer<M, A> {
    pub(super) fn new(
        id: ClientId,
        address: A,
        channel: Channel<M>,
        wanted: Rates,
        granted: Rates,
    ) -> Self {
        Self {
            id,
            address,
            channel,
            joined: false,
            owes_welcome: false,
            inputs: Inputs::default(),
            known: ClientWorld::default(),
            refusals: Warning::default(),
            wanted,
            granted,
            owes_rates: false,
            mean_margin: None,
        }
    }

    pub(super) fn receive(
        &mut self,
        io: &mut Io,
        arrival: Arrival,
        wire: &[u8],
        world: &World,
        decoded: &mut DecodedCommands,
        limits: &Limits,
    ) -> Result<Heard, ReceiveError> {
        let framing = Framing::read(wire)?;
        if framing.session != self.channel.session {
            return Err(ReceiveError::NoConnection);
        }
        let Some(sequence) = framing.sequence else {
            self.channel.record_fragments(io);
            let is_clients = |handshake: &Handshake| {
                matches!(handshake, Handshake::Hello { .. } | Handshake::Goodbye { .. })
            };
            let connection = &self.channel.connection;
            return match Handshake::receive(io, arrival, connection, (framing, wire), is_clients)? {
                Handshake::Goodbye { reason } => Ok(Heard::Goodbye(reason)),
                _ => {
                    self.owes_welcome = !self.joined;
                    Ok(Heard::Nothing)
                }
            };
        };

        let (arrival_tick, mut newest) = (world.tick.wrapping_add(1), None);
        let receipt =
            self.channel.receive(io, arrival, (framing, wire), sequence, |reader, _, _| {
                newest = decoded.read(reader, world, self.id, arrival_tick)?;
                Ok(newest)
            })?;
        let Some(receipt) = receipt else { return Ok(Heard::Nothing) };
        let (recorder, now) = (&mut io.port.recorder, arrival.now);
        let connection = &self.channel.connection;
        self.inputs.commit(recorder, now, connection, decoded, receipt.sequence, arrival_tick);
        if let (Order::Newest, Some(newest)) = (receipt.order, newest) {
            let margin = ticks_between(arrival_tick, newest);
            self.inputs.margin = Some(margin);
            let mean = self.mean_margin.get_or_insert(margin.into());
            *mean += (f64::from(margin) - *mean) / 8.0;
        }
        self.obey_controls(io, now, limits);
        if std::mem::replace(&mut self.joined, true) {
            return Ok(Heard::Nothing);
        }
        io.port.recorder.log(now, Some(self.connection()), Level::Debug, "joined", &[]);
        Ok(Heard::Joined)
    }

    fn obey_controls(&mut self, io: &mut Io, now: Micros, limits: &Limits) {
        while let Some(control) = self.channel.incoming.inbox.controls.pop_front() {
            match control {
                Control::Rates(WireRates(wanted)) => {
                    self.wanted = wanted;
                    self.clamp(io, now, limits);
                }
                Control::Lead { target_margin, commands_per_packet } => {
                    let lead = Lead { target_margin, commands_per_packet };
                    report::lead(&mut io.port.recorder, now, self.connection(), lead);
                }
                Control::Nothing => {}
            }
        }
    }

    /// Grants what `limits` allow of what it wants.
    pub(super) fn clamp(&mut self, io: &mut Io, now: Micros, limits: &Limits) {
        let granted = limits.clamp(self.wanted);
        if granted != self.granted {
            (self.granted, self.owes_rates) = (granted, true);
            self.channel.pacer.set_rates(granted.update_rate, granted.rate);
            report::rates(&mut io.port.recorder, now, self.connection(), &granted);
        }
    }

    pub(super) fn queue_rates(&mut self) {
        if self.owes_rates {
            let granted = Control::Rates(WireRates(self.granted));
            self.owes_rates = self.channel.outbox.push_control(granted).is_err();
        }
    }
}

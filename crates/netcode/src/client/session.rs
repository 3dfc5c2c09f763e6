//! A client that the server has welcomed.

use tickscope::model::settings::Settings;
use tickscope::{Figure, Level, Micros, Recorder};
use tickscope_timing::{Lead, Rates};

use super::clocks::Clocks;
use crate::channel::{Arrival, Channel, Control, Framing, Io, Order, WireRates};
use crate::commands::Commands;
use crate::snapshot::{DecodedSnapshot, Replica};
use crate::{Message, Protocol, ReceiveError, report};

#[derive(Debug)]
pub struct Session<M> {
    pub channel: Channel<M>,
    pub clocks: Clocks,
    pub commands: Commands,
    pub replica: Replica,
    pub granted: Rates,
    pub lead: Lead,
    /// What the server has been told.
    asked: Option<Rates>,
    announced: Option<Lead>,
    snapshot: DecodedSnapshot,
    missed_inputs: u32,
}

impl<M: Message> Session<M> {
    /// `asked` is what every hello asked for, unless they differed.
    pub fn new(
        recorder: &mut Recorder,
        now: Micros,
        channel: Channel<M>,
        clocks: Clocks,
        (asked, granted): (Option<Rates>, Rates),
        table: &Settings,
    ) -> Self {
        let lead = Lead::from_settings(table, granted.command_rate, clocks.interval);
        recorder.log(now, Some(&channel.connection), Level::Debug, "connected", &[]);
        report::tick_interval(recorder, now, &channel.connection, clocks.interval);
        report::rates(recorder, now, &channel.connection, &granted);
        report::lead(recorder, now, &channel.connection, lead);
        Self {
            channel,
            clocks,
            commands: Commands::default(),
            replica: Replica::default(),
            granted,
            lead,
            asked,
            announced: None,
            snapshot: DecodedSnapshot::default(),
            missed_inputs: 0,
        }
    }

    pub fn receive(
        &mut self,
        io: &mut Io,
        arrival: Arrival,
        datagram: (Framing, &[u8]),
        sequence: u16,
        protocol: &Protocol,
        table: &Settings,
    ) -> Result<(), ReceiveError> {
        let Self { channel, clocks, snapshot, replica, .. } = self;
        let receipt =
            channel.receive(io, arrival, datagram, sequence, |reader, tally, order| {
                let unwrap = |low_bits| clocks.unwrap(arrival.now, low_bits);
                snapshot.read(reader, tally, protocol, replica, unwrap)?;
                match order {
                    Order::Newest if snapshot.lacks_baseline => {
                        Err(ReceiveError::Invalid("it builds on a snapshot that never came"))
                    }
                    Order::Newest if Some(snapshot.tick) <= clocks.newest_snapshot() => {
                        Err(ReceiveError::Invalid("its tick is not after the last one's"))
                    }
                    _ => Ok(Some(snapshot.tick as u32)),
                }
            })?;
        let Some(receipt) = receipt else { return Ok(()) };
        let (recorder, now) = (&mut io.port.recorder, arrival.now);
        if receipt.order == Order::Newest {
            replica.apply(snapshot, clocks.view_tick.unwrap_or(f64::MIN));
            clocks.observe(arrival.at_socket(), snapshot.tick, receipt.echo);
            self.commands.seen(recorder, now, &channel.connection, snapshot.tick as u32);
            self.report_snapshot(recorder, now, protocol);
        }
        while let Some(control) = self.channel.incoming.inbox.controls.pop_front() {
            if let Control::Rates(WireRates(granted)) = control {
                self.granted = granted;
                self.channel.pacer.set_rates(granted.command_rate, granted.rate);
                report::rates(recorder, now, &self.channel.connection, &granted);
                self.choose_lead(recorder, now, table);
            }
        }
        Ok(())
    }

    fn report_snapshot(&mut self, recorder: &mut Recorder, now: Micros, protocol: &Protocol) {
        let (snapshot, of) = (&self.snapshot, Some(&self.channel.connection));
        let statistics = snapshot.statistics;
        let missed = statistics.missed_inputs.wrapping_sub(self.missed_inputs);
        self.missed_inputs = statistics.missed_inputs;
        let frame_time = self.clocks.interval + statistics.frame_excess;
        for (figure, value) in [
            (Figure::ServerFrameTime, Some(frame_time.as_millis_f64())),
            (Figure::ServerFrameDeviation, Some(statistics.frame_deviation.as_millis_f64())),
            (Figure::ServerWork, Some(statistics.work.as_millis_f64())),
            (Figure::InputMargin, statistics.input_margin.map(f64::from)),
            (Figure::MissedInputs, Some(missed.into())),
        ] {
            value.into_iter().for_each(|value| recorder.sample(now, of, figure, value));
        }

        if recorder.scope().level() > Level::Debug {
            return;
        }
        let tick = (snapshot.tick as u32).into();
        for &index in &snapshot.despawns {
            recorder.log(now, of, Level::Debug, "tick {}: despawn of {}", &[tick, index.into()]);
        }
        for entity in &snapshot.entities {
            let name = protocol.entities[usize::from(entity.kind)].name;
            let kind = name.map_or(entity.kind.into(), Into::into);
            let template = "tick {}: received entity {} of type {}";
            recorder.log(now, of, Level::Debug, template, &[tick, entity.index.into(), kind]);
        }
    }

    pub fn choose_lead(&mut self, recorder: &mut Recorder, now: Micros, table: &Settings) {
        let lead = Lead::from_settings(table, self.granted.command_rate, self.clocks.interval);
        if std::mem::replace(&mut self.lead, lead) != lead {
            report::lead(recorder, now, &self.channel.connection, lead);
        }
    }

    /// Sends a command packet if one is due, and tells whether it did.
    pub fn send(
        &mut self,
        io: &mut Io,
        now: Micros,
        wanted: Rates,
        send: &mut dyn FnMut(&[u8]),
    ) -> bool {
        let outbox = &mut self.channel.outbox;
        if self.asked != Some(wanted)
            && outbox.push_control(Control::Rates(WireRates(wanted))).is_ok()
        {
            self.asked = Some(wanted);
        }
        let Lead { target_margin, commands_per_packet } = self.lead;
        if self.announced != Some(self.lead)
            && outbox.push_control(Control::Lead { target_margin, commands_per_packet }).is_ok()
        {
            self.announced = Some(self.lead);
        }
        let tick = self.clocks.sampled.map(|tick| tick as u32);
        let commands = |draft: crate::channel::Draft<'_, '_, '_>| {
            self.commands.write(draft, tick, commands_per_packet as usize)
        };
        self.channel.send_if_due(io, now, tick.is_none(), commands, send)
    }
}

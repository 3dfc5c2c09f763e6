//! What both ends say about a connection, besides its packets.

use tickscope::model::settings::names;
use tickscope::{Connection, Level, Micros, Recorder, Scalar};
use tickscope_timing::{Lead, Rates};

use crate::{Disconnect, ReceiveError};

/// A warning that is logged at most once in five seconds.
#[derive(Debug, Default)]
pub struct Warning {
    last: Option<Micros>,
}

impl Warning {
    const QUIET: Micros = Micros::from_secs(5);

    pub fn log(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        connection: Option<&Connection>,
        template: &'static str,
        values: &[Scalar<'_>],
    ) {
        if self.is_due(now) {
            recorder.log(now, connection, Level::Warning, template, values);
        }
    }

    pub fn refused(
        &mut self,
        recorder: &mut Recorder,
        now: Micros,
        connection: &Connection,
        error: ReceiveError,
    ) {
        if error != ReceiveError::NoConnection && self.is_due(now) {
            let text = error.to_string();
            let values = [text.as_str().into()];
            recorder.log(now, Some(connection), Level::Warning, "dropped a packet ({})", &values);
        }
    }

    fn is_due(&mut self, now: Micros) -> bool {
        let due = self.last.is_none_or(|last| now - last >= Self::QUIET);
        if due {
            self.last = Some(now);
        }
        due
    }
}

pub fn tick_interval(recorder: &mut Recorder, now: Micros, connection: &Connection, tick: Micros) {
    recorder.setting(now, Some(connection), names::TICK_INTERVAL, tick.as_secs_f64());
}

pub fn rates(recorder: &mut Recorder, now: Micros, connection: &Connection, rates: &Rates) {
    let of = Some(connection);
    recorder.setting(now, of, names::RATE, rates.rate);
    recorder.setting(now, of, names::UPDATE_RATE, rates.update_rate);
    recorder.setting(now, of, names::COMMAND_RATE, rates.command_rate);
    recorder.setting(now, of, names::INTERP, rates.interp.as_secs_f64());
    recorder.setting(now, of, names::INTERP_RATIO, rates.interp_ratio);
    recorder.setting(now, of, names::LERP, rates.lerp().as_secs_f64());
    let values = [
        rates.rate.into(),
        rates.update_rate.into(),
        rates.command_rate.into(),
        rates.lerp().as_millis_f64().into(),
    ];
    let template = "granted rate {}, cl_updaterate {}, cl_cmdrate {} and a lerp of {} ms";
    recorder.log(now, of, Level::Debug, template, &values);
}

pub fn lead(recorder: &mut Recorder, now: Micros, connection: &Connection, lead: Lead) {
    recorder.setting(now, Some(connection), names::TARGET_MARGIN, lead.target_margin);
    recorder.setting(now, Some(connection), names::COMMANDS_PER_PACKET, lead.commands_per_packet);
}

pub fn closed(recorder: &mut Recorder, now: Micros, connection: &Connection, why: &Disconnect) {
    let level = if *why == Disconnect::TimedOut { Level::Notify } else { Level::Debug };
    let text = why.to_string();
    recorder.log(now, Some(connection), level, "disconnected: {}", &[text.as_str().into()]);
    recorder.disconnect(now, connection, text);
}

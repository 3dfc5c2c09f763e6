//! The life of each input, from the key press to its result.

use std::collections::BTreeMap;

use tickscope_model::{InputStage, Micros};

use super::clock::Clock;
use super::end::Track;
use super::{Journey, PacketFate};

/// When an input took each step, on the client's clock. A step that was not recorded is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputLife {
    /// Its input type and target entity.
    pub stream: u32,
    /// The tick that it is for.
    pub tick: u32,
    /// The client read it from the player.
    pub sampled: Option<Micros>,
    /// Its first copy left the client.
    pub sent: Option<Micros>,
    /// Its first copy reached the server.
    pub arrived: Option<Micros>,
    /// Its tick less the server's tick at that moment.
    pub margin: Option<i32>,
    /// The server ran its tick with it.
    pub executed: Option<Micros>,
    /// The server ran its tick without it.
    pub missed: Option<Micros>,
    /// The packet that showed the client its result left the server.
    pub answered: Option<Micros>,
    /// The client received that result.
    pub seen: Option<Micros>,
}

pub(super) fn lives(
    client: &Track,
    server: &Track,
    clock: &Clock,
    down: &[Journey],
) -> Vec<InputLife> {
    let read = down.iter().filter_map(|journey| match journey.fate {
        PacketFate::Arrived { place, overtaken: false, .. } => Some((place.time, journey.sent)),
        _ => None,
    });
    let mut read: Vec<_> = read.collect();
    read.sort_unstable();

    let mut lives = BTreeMap::new();
    let at_server = server.inputs.iter().map(|&(time, input)| (clock.to_client(time), input));
    for (time, input) in client.inputs.iter().copied().chain(at_server) {
        let (stream, tick) = (input.stream, input.tick);
        let life =
            lives.entry((stream, tick)).or_insert(InputLife { stream, tick, ..Default::default() });
        let step = match input.stage {
            InputStage::Sampled => &mut life.sampled,
            InputStage::Sent => &mut life.sent,
            InputStage::Arrived { margin } => {
                life.margin.get_or_insert(margin);
                &mut life.arrived
            }
            InputStage::Executed => &mut life.executed,
            InputStage::Missed => &mut life.missed,
            InputStage::Seen => &mut life.seen,
            _ => continue,
        };
        step.get_or_insert(time);
    }
    for life in lives.values_mut() {
        let Some((ran, seen)) = life.executed.or(life.missed).zip(life.seen) else { continue };
        let newest = read[..read.partition_point(|&(time, _)| time <= seen)].last();
        life.answered = newest.map(|&(_, sent)| sent).filter(|&sent| sent >= ran);
    }
    lives.into_values().collect()
}

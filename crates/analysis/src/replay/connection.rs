//! One connection of a [`Recording`](super::Recording), and its updates in the order that they left.

use tickscope_model::settings::names;
use tickscope_model::{ConnectionInfo, Direction, Micros};

use super::recorded_link::RecordedLink;
use crate::history::{History, Transmission};
use crate::meaning;
use crate::stats::quantile;

/// A connection with fewer packets than this is a stray datagram or a query, and no player.
pub const FEWEST_UPDATES: usize = 20;

#[derive(Clone, Debug)]
pub(super) struct Connection {
    pub info: ConnectionInfo,
    pub history: History,
    /// Its link, as both ends together show it.
    pub joined: Option<RecordedLink>,
}

/// A packet of steady play, at its place in the sender's rhythm.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    /// How many updates left before it, the lost ones too.
    pub number: i64,
    /// Its place in [`Connection::packets`].
    pub index: usize,
}

impl Connection {
    pub fn packets(&self, direction: Direction) -> &[Transmission] {
        self.history.packets(direction).all()
    }

    /// The packets of steady play.
    pub fn in_play(&self, direction: Direction) -> impl DoubleEndedIterator<Item = &Transmission> {
        self.packets(direction).iter().filter(|packet| !packet.setup)
    }

    pub fn packet_counts(&self) -> [usize; 2] {
        Direction::BOTH.map(|direction| self.in_play(direction).count())
    }

    pub fn is_playable(&self) -> bool {
        self.packet_counts().iter().any(|&count| count >= FEWEST_UPDATES)
    }

    pub fn header_bytes(&self) -> u32 {
        meaning::header_bytes(&self.info)
    }

    /// The size of a packet with the UDP and IP headers of all its fragments.
    pub fn wire_bytes(&self, packet: &Transmission) -> u32 {
        packet.bytes.saturating_add(self.header_bytes() * u32::from(packet.datagrams))
    }

    /// The length of the server's tick, if it is recorded.
    pub fn tick(&self) -> Option<Micros> {
        let seconds = self.history.settings.get(names::TICK_INTERVAL)?;
        Some(Micros::from_secs_f64(seconds)).filter(|&tick| tick > Micros::ZERO)
    }

    pub fn least_rtt(&self) -> Option<Micros> {
        self.history.trips.iter().map(|trip| trip.value.rtt).min()
    }

    /// The packets that begin updates, in the order in which they left.
    pub fn beats(&self, direction: Direction) -> Vec<Beat> {
        let packets = self.packets(direction);
        let is_beat = |index: &usize| packets[*index].begins_update && !packets[*index].setup;
        let beats = (0..packets.len()).filter(is_beat);
        let numbered = beats.clone().filter(|&index| packets[index].number.is_some()).count();
        if numbered * 2 <= beats.clone().count() {
            return beats.zip(0..).map(|(index, number)| Beat { number, index }).collect();
        }
        let entry = |index: usize| Some((packets[index].number?, index));
        let mut order: Vec<_> = (0..packets.len()).filter_map(entry).collect();
        order.sort_unstable();
        order.retain(|&(_, index)| !packets[index].setup);
        let are_all_updates = order.len() == numbered;
        // Each update's place, its time since the last, and the numbers that are missing between.
        let (mut steps, mut missing, mut previous, mut last_time) = (Vec::new(), 0i64, None, None);
        for (number, index) in order {
            let step = previous.replace(number).map_or(1, |last| number.saturating_sub(last));
            missing = missing.saturating_add(step - 1);
            if is_beat(&index) {
                let time = packets[index].sender_time.unwrap_or(packets[index].time);
                let gap = (time - last_time.replace(time).unwrap_or(time)).0 as f64;
                steps.push((index, gap, std::mem::take(&mut missing)));
            }
        }
        // Where acks are numbered too, only the time tells how many of those were updates.
        let unbroken = steps.iter().filter(|&&(_, _, missing)| missing == 0);
        let usual = quantile(unbroken.map(|&(_, gap, _)| gap), 0.5).filter(|_| !are_all_updates);
        let mut number = -1i64;
        let beat = |(index, gap, missing): (usize, f64, i64)| {
            let due = usual.map_or(missing, |usual| (gap / usual - 1.0).round() as i64);
            number = number.saturating_add(due.min(missing).max(0)).saturating_add(1);
            Beat { number, index }
        };
        steps.into_iter().map(beat).collect()
    }
}

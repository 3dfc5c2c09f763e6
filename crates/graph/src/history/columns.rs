//! Turns the facts of each packet and loss into columns.

use tickscope_analysis::link::{self, Facts, LinkTracker, LossBasis, Observation};
use tickscope_model::{Direction, Micros, Packet, Purpose, Role};

use super::{Arrival, History};

impl History {
    /// Takes a packet of the way down.
    pub(super) fn packet(
        &mut self,
        time: Micros,
        packet: &Packet,
        facts: &Facts,
        link: &LinkTracker,
    ) {
        let Some(about) = facts.packet.filter(|about| !about.is_copy) else { return };
        let number = match facts.observation {
            Observation::Received { arrival: link::Arrival::Stray, .. } => return,
            Observation::Received { arrival, .. } => arrival.number(),
            Observation::Sent { number, .. } => number,
            _ => return,
        };
        let latency_ms = self.latency_ms(link, time);
        let place = match number {
            // Only an update earns a column without a number, and only once.
            None if about.purpose != Purpose::Update || packet.setup => return,
            None if !about.begins_update => self.packets.newest_place(),
            Some(number) if Some(number) <= self.packets.newest_number() => {
                let Some(place) = self.packets.place_of(number) else { return };
                let column = self.packets.column(place);
                let was_passed_over =
                    matches!(column.arrival, Arrival::Unrecorded | Arrival::Skipped);
                if was_passed_over && about.completes {
                    (column.arrival, column.latency_ms) = (Arrival::Arrived, latency_ms);
                }
                let is_resend = about.resent == Some(true) && self.role == Role::Server;
                Some(place).filter(|_| was_passed_over || !is_resend)
            }
            _ => {
                // A sender's own numbers skip only where choke uses them up.
                let skips = self.role == Role::Server && self.hole == Arrival::Skipped;
                let passed = if skips { Arrival::Skipped } else { Arrival::Unrecorded };
                self.packets.advance(time, number, passed, self.keep).latency_ms = latency_ms;
                self.packets.newest_place()
            }
        };
        if let Some(place) = place {
            self.packets.add_payload(place, packet);
        }
    }

    /// Marks columns with what the link has since learnt of them.
    pub(super) fn learn(&mut self, time: Micros, facts: &Facts, link: &LinkTracker) {
        for loss in link.losses().iter().filter(|loss| loss.direction == Direction::Down) {
            let Some(first) = loss.number else { continue };
            let arrival = match (loss.count > 0, loss.basis) {
                (true, LossBasis::Hole) => self.hole,
                (true, _) => Arrival::Dropped,
                (false, LossBasis::Hole) if facts.unrecorded.is_some() => Arrival::Unrecorded,
                (false, _) => Arrival::Arrived,
            };
            let latency_ms = self.latency_ms(link, time).filter(|_| arrival == Arrival::Arrived);
            for column in self.packets.numbered(first..first + loss.count.abs()) {
                (column.arrival, column.latency_ms) = (arrival, latency_ms.or(column.latency_ms));
            }
        }
        let Some(latency_ms) = facts.rtt().and_then(|_| self.latency_ms(link, time)) else {
            return;
        };
        let place = match (facts.observation, self.role) {
            (Observation::Fate(verdict), Role::Server) => self.packets.place_of(verdict.number),
            // The ack came in the newest packet.
            (Observation::Fate(_), Role::Client) => self.packets.newest_place(),
            _ => None,
        };
        if let Some(place) = place {
            self.packets.column(place).latency_ms = Some(latency_ms);
        }
    }

    fn latency_ms(&self, link: &LinkTracker, now: Micros) -> Option<u16> {
        self.fresh_rtt(link, now).map(|rtt| rtt.as_millis_f64() as u16)
    }
}

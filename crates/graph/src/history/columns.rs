//! Turns what the link tracker says of each packet and fate into columns.

use tickscope_analysis::link::Arrival::{Fragment, Late, New, Unnumbered};
use tickscope_analysis::link::Observation;
use tickscope_model::{Micros, Packet, Role};

use super::{Arrival, History};

impl History {
    pub(super) fn packet(&mut self, time: Micros, packet: &Packet, observation: Observation) {
        let behind = match observation {
            Observation::Received {
                arrival: New { number, missing, after_incomplete }, ..
            } => {
                if let Some(column) = self.packets.behind(0).filter(|_| after_incomplete) {
                    column.arrival = Arrival::Dropped;
                }
                self.advance(time, Some(number), missing)
            }
            Observation::Received { arrival: Fragment { .. }, .. } => 0,
            Observation::Received { arrival: Late { behind, recovered, .. }, .. } => {
                let latency_ms = self.latency_ms(time);
                if let Some(column) = self.packets.behind(behind)
                    && (recovered || column.arrival == Arrival::Unrecorded)
                {
                    (column.arrival, column.latency_ms) = (Arrival::Arrived, latency_ms);
                }
                behind
            }
            Observation::Sent { number: Some(number), .. } => {
                match self.packets.newest_number().filter(|&newest| number <= newest) {
                    Some(newest) => return self.sent_again(newest.abs_diff(number), packet),
                    None if self.hole == Arrival::Skipped => {
                        self.advance(time, Some(number), u64::MAX)
                    }
                    None => self.advance(time, Some(number), 0),
                }
            }
            // Where others have numbers, a packet without one is no update.
            Observation::Sent { number: None, .. }
            | Observation::Received { arrival: Unnumbered, .. }
                if self.packets.newest_number().is_none() && !packet.setup =>
            {
                self.advance(time, None, 0)
            }
            _ => return,
        };
        self.packets.add_payload(behind, packet);
    }

    /// Adds the column for a new packet, and those for the numbers that it passed over. Of those, up
    /// to `missing` are holes, and the rest were not recorded. Gives 0, for the newest column.
    fn advance(&mut self, time: Micros, number: Option<i64>, missing: u64) -> u64 {
        let step = number.zip(self.packets.newest_number()).map(|(new, old)| new.abs_diff(old));
        let passed = step.unwrap_or(0).saturating_sub(1);
        let holes = missing.min(passed);
        self.packets.extend(time, Arrival::Unrecorded, passed - holes, self.keep);
        self.packets.extend(time, self.hole, holes, self.keep);
        self.packets.extend(time, Arrival::Arrived, 1, self.keep);
        if let Some(number) = number {
            self.packets.number_newest(number);
        }
        let latency_ms = self.latency_ms(time);
        if let Some(column) = self.packets.behind(0) {
            column.latency_ms = latency_ms;
        }
        0
    }

    /// A number left again: as a further fragment, as a resend, or recorded out of its turn.
    fn sent_again(&mut self, behind: u64, packet: &Packet) {
        let Some(column) = self.packets.behind(behind) else { return };
        let was_passed_over = matches!(column.arrival, Arrival::Unrecorded | Arrival::Skipped);
        if was_passed_over {
            column.arrival = Arrival::Arrived;
        }
        if was_passed_over || packet.fragment.is_some() {
            self.packets.add_payload(behind, packet);
        }
    }

    /// Marks columns with what the link has since learnt of them.
    pub(super) fn learn(&mut self, time: Micros, observation: Observation) {
        let latency_ms = observation.rtt().and_then(|_| self.latency_ms(time));
        let column = match (observation, self.role) {
            (Observation::Interrupted { since, .. }, Role::Client) => {
                return self.packets.excuse(since);
            }
            (Observation::Fate(verdict), Role::Server) => {
                let Some(column) = self.packets.behind(verdict.behind) else { return };
                column.arrival = if verdict.lost { Arrival::Dropped } else { Arrival::Arrived };
                Some(column)
            }
            // The ack came in the newest packet.
            (Observation::Fate(_), Role::Client) => self.packets.behind(0),
            _ => None,
        };
        if let Some(column) = column.filter(|_| latency_ms.is_some()) {
            column.latency_ms = latency_ms;
        }
    }

    fn latency_ms(&self, now: Micros) -> Option<u16> {
        self.fresh_rtt(now).map(|rtt| rtt.as_millis_f64() as u16)
    }
}

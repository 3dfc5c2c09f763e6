//! Tells ENet's throttle from loss.
//!
//! When its round trip rises, an ENet sender discards a share of its unreliable commands after it has
//! numbered them. Among the capturing host's own numbers a hole can be nothing else. Among the peer's it
//! looks like loss, except that the throttle spares reliable commands, and the path does not.

use tickscope_model::Micros;

use super::command::{self, Command};
use crate::Datagram;
use crate::reading::Later;

/// How far ahead the evidence is gathered, and how long a sign of the throttle holds. ENet takes about
/// this long to recover, at 2 steps of 32 for each ack.
const WINDOW: Micros = Micros::from_secs(3);
/// How long one look ahead serves, which bounds its cost.
const LOOK_EVERY: Micros = Micros::from_millis(250);
/// A path that drops reliable commands this near in time explains the holes by itself.
const NEAR: Micros = Micros::from_secs(1);
/// The throttle acts only when delay varies; a busy host alone makes it vary by about this much.
const UNSTEADY_MS: i64 = 15;
/// The holes are the throttle's if a path would spare so many reliable commands less often than this.
const LEAST_CHANCE: f64 = 0.002;
const MAX_LOOKED_AT: usize = 1_024;

#[derive(Clone, Default)]
pub(super) struct Throttle {
    looked_at: Option<Micros>,
    /// When the capturing host last skipped a number. Both ends have one setting and one round trip.
    own_skip_at: Option<Micros>,
    active_until: Option<Micros>,
    /// The times, past and ahead, at which a reliable command of the peer's was last found missing.
    dropped_at: Option<Micros>,
    /// The peer's unreliable commands that are still to come.
    coming: Vec<Place>,
}

/// An unreliable command's channel, the reliable number before it, and its own number.
pub(super) type Place = (u8, u16, u16);

impl Throttle {
    pub fn own_skip(&mut self, time: Micros) {
        self.own_skip_at = Some(time);
    }

    /// How many of the `absent` numbers just before `place` the peer never sent.
    pub fn skipped(
        &mut self,
        datagram: &Datagram,
        has_checksum: bool,
        later: Later,
        place: Place,
        absent: u16,
    ) -> u32 {
        let now = datagram.time;
        if self.looked_at.is_none_or(|then| (now - then).abs() >= LOOK_EVERY) {
            self.look_ahead(datagram, has_checksum, later);
        }
        let path_drops = self.dropped_at.is_some_and(|then| (now - then).abs() <= NEAR);
        if path_drops || self.active_until.is_none_or(|until| now > until) {
            return 0;
        }
        let (channel, reliable, number) = place;
        let is_coming =
            |&back: &u16| self.coming.contains(&(channel, reliable, number.wrapping_sub(back)));
        (1..=absent.min(MAX_LOOKED_AT as u16)).filter(|back| !is_coming(back)).count() as u32
    }

    fn look_ahead(&mut self, first: &Datagram, has_checksum: bool, later: Later) {
        let now = first.time;
        self.looked_at = Some(now);
        self.coming.clear();
        let mut own = Vec::new();
        let mut reliable: Vec<Stamped> = Vec::new();
        for datagram in later.take(MAX_LOOKED_AT).take_while(|each| each.time - now <= WINDOW) {
            let Ok((header, commands)) = command::parse(&datagram, has_checksum) else { continue };
            let is_peers = datagram.side == first.side;
            for command in commands.map_while(Result::ok).filter(|_| !header.is_compressed) {
                if let Some(place) = place(&command) {
                    if is_peers { &mut self.coming } else { &mut own }.push(place);
                } else if let Some(sent) = header.time.filter(|_| is_peers && command.wants_ack()) {
                    let (channel, number) = (command.channel, command.reliable);
                    reliable.push(Stamped { channel, number, sent, time: datagram.time });
                }
            }
        }
        if let Some(time) = first_drop(&reliable).filter(|&time| time - now <= NEAR) {
            self.dropped_at = Some(time);
        }
        let own_skips =
            holes(&mut own) > 0 || self.own_skip_at.is_some_and(|then| now - then <= WINDOW);
        let missing = holes(&mut self.coming) as f64;
        let spared = (1.0 - missing / (missing + self.coming.len() as f64).max(1.0))
            .powi(reliable.len() as i32);
        if own_skips
            || (spared < LEAST_CHANCE && first_drop(&reliable).is_none() && is_unsteady(&reliable))
        {
            self.active_until = Some(now + WINDOW);
        }
    }
}

/// A reliable command of the peer's, with the peer's clock and the capture's.
struct Stamped {
    channel: u8,
    number: u16,
    sent: u16,
    time: Micros,
}

/// Unsequenced commands share one count, which takes the place of a channel here.
pub(super) fn place(command: &Command) -> Option<Place> {
    match command.kind {
        command::Kind::Unsequenced { number } => Some((command::CONNECTION_CHANNEL, 0, number)),
        _ => Some((command.channel, command.reliable, command.unreliable_number()?)),
    }
}

fn holes(places: &mut [Place]) -> usize {
    places.sort_unstable();
    let same_run =
        places.windows(2).filter(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1));
    let steps = same_run.map(|pair| usize::from(pair[1].2 - pair[0].2));
    // A longer step is the counter's wrap.
    steps.filter(|&step| step < MAX_LOOKED_AT).map(|step| step.saturating_sub(1)).sum()
}

/// When a command first showed that the one before it was dropped: no copy of that was sent earlier.
fn first_drop(reliable: &[Stamped]) -> Option<Micros> {
    let shows_drop = |later: &&Stamped| {
        let sent_before = |back: u16| {
            reliable.iter().any(|other| {
                (other.channel, other.number) == (later.channel, later.number.wrapping_sub(back))
                    && later.sent.wrapping_sub(other.sent) < 0x8000
            })
        };
        !sent_before(1) && (sent_before(2) || sent_before(3))
    };
    // The number before the last few may only have been overtaken.
    let settled = &reliable[..reliable.len().saturating_sub(2)];
    settled.iter().find(shows_drop).map(|command| command.time)
}

fn is_unsteady(reliable: &[Stamped]) -> bool {
    let Some(first) = reliable.first() else { return false };
    let transit = reliable.iter().map(|each| {
        (each.time - first.time).0 / 1_000 - i64::from(each.sent.wrapping_sub(first.sent) as i16)
    });
    transit.clone().max().unwrap_or(0) - transit.min().unwrap_or(0) > UNSTEADY_MS
}

//! Gives a part of a recording the messages that its packets carry, wherever those were made.

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_model::{Event, EventKind, Micros, Sink};

use super::{MEMORY, Messages, heap_bytes};

/// [`look_back`] follows no more messages than this, which is more than a view keeps alive.
const MAX_FOLLOWED: usize = 1 << 20;

/// The messages that a selection's sink has not seen, or may forget because the packets that keep
/// them alive are not selected.
#[derive(Debug, Default)]
pub(crate) struct HeldMessages(Messages<Held>);

#[derive(Debug)]
struct Held {
    event: Event,
    /// When the sink last saw it, or saw a packet carry it.
    seen: Option<Micros>,
}

impl HeldMessages {
    /// Takes an event before `sink` does, which is only if it `is_selected`. A selected packet's
    /// messages go to `sink` first, if it does not have them.
    #[inline]
    pub fn event(&mut self, event: &Event, is_selected: bool, sink: &mut impl Sink) {
        let now = event.time;
        match &event.kind {
            EventKind::Message(message) if sink.wants_spans() => {
                let held = Held { event: event.clone(), seen: is_selected.then_some(now) };
                self.0.insert(message.id, now, heap_bytes(&message.spans), held);
            }
            EventKind::Packet(packet) => {
                for part in &packet.parts {
                    if let Some(held) = self.0.carry(part.message, now)
                        && is_selected
                        && held.seen.replace(now).is_none_or(|seen| now - seen > MEMORY)
                    {
                        held.event.time = now;
                        held.event.connection.take_if(|&mut id| Some(id) != event.connection);
                        sink.event(&held.event);
                    }
                }
            }
            _ => {}
        }
    }
}

/// The time from which a reader that seeks must feed a [`Select`](crate::Select) that begins at
/// `from`, so that it has every message that is alive then.
///
/// `read` gives a sink at least the events from one time up to another. It is called for the 30
/// seconds before `from`, and further back for as long as a message is carried and not yet found.
pub fn look_back<E>(
    from: Micros,
    mut read: impl FnMut(Micros, Micros, &mut dyn Sink) -> Result<(), E>,
) -> Result<Micros, E> {
    let (made, missing) = Default::default();
    let mut search =
        Search { from, start: from - MEMORY, end: from, made, missing, earliest: from };
    // Most messages are sent at once, so a short step finds them.
    let mut step = Micros::SECOND;
    loop {
        let start = search.start;
        read(start, search.end, &mut search)?;
        search.missing.retain(|_, first_carried| *first_carried - MEMORY < start);
        let Some(&first_carried) = search.missing.values().min() else {
            return Ok(search.earliest);
        };
        (search.start, search.end) = ((start - step).max(first_carried - MEMORY), start);
        step = step * 2;
    }
}

struct Search {
    from: Micros,
    /// The stretch that is being read.
    start: Micros,
    end: Micros,
    /// The messages that were made in the first stretch, which ends at `from`.
    made: FxHashSet<u64>,
    /// The others that were carried in it, each with the earliest time at which one was seen to be.
    missing: FxHashMap<u64, Micros>,
    /// When the oldest message that is alive at `from` was made.
    earliest: Micros,
}

impl Sink for Search {
    fn event(&mut self, event: &Event) {
        if !(self.start..self.end).contains(&event.time) {
            return;
        }
        let is_first_stretch = self.end == self.from;
        let takes_more = is_first_stretch && self.made.len() + self.missing.len() < MAX_FOLLOWED;
        match &event.kind {
            EventKind::Message(message) => {
                if self.missing.remove(&message.id).is_some() || is_first_stretch {
                    self.earliest = self.earliest.min(event.time);
                }
                self.made.extend(takes_more.then_some(message.id));
            }
            EventKind::Packet(packet) => {
                for part in &packet.parts {
                    if let Some(first_carried) = self.missing.get_mut(&part.message) {
                        *first_carried = event.time.min(*first_carried);
                    } else if takes_more && !self.made.contains(&part.message) {
                        self.missing.insert(part.message, event.time);
                    }
                }
            }
            _ => {}
        }
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

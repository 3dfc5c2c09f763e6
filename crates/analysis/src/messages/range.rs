//! Gives a part of a recording the messages that its packets carry, wherever those were made.

use tickscope_model::{Event, EventKind, Micros, Sink};

use super::{MEMORY, Messages, heap_bytes};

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

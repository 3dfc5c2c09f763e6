//! Turns marks into a span tree.

use tickscope_model::{
    Event, EventKind, LabelId, MessagePart, Micros, Sink, Span, TreeBuilder, Value,
};

use crate::label;
use crate::marks::scalar::take_value;
use crate::marks::word;

/// Defines the process's labels in one scope's stream, as each is first used there.
#[derive(Default)]
pub(super) struct StreamLabels {
    by_process_id: Vec<Option<LabelId>>,
    defined: u16,
}

impl StreamLabels {
    #[inline]
    pub fn id(&mut self, process_id: u16, sink: &mut dyn Sink) -> LabelId {
        match self.by_process_id.get(usize::from(process_id)) {
            Some(&Some(id)) => id,
            _ => self.define(process_id, sink),
        }
    }

    #[cold]
    fn define(&mut self, process_id: u16, sink: &mut dyn Sink) -> LabelId {
        let (index, id) = (usize::from(process_id), LabelId(self.defined));
        // Only a checkpoint of another packet can turn a value into a mark with no real label.
        let Some(info) = label::describe(process_id) else {
            return self.id(label::UNATTRIBUTED, sink);
        };
        if self.by_process_id.len() <= index {
            self.by_process_id.resize(index + 1, None);
        }
        self.by_process_id[index] = Some(id);
        self.defined += 1;
        sink.event(&Event::global(Micros::ZERO, EventKind::Label(id, info)));
        id
    }
}

#[derive(Default)]
pub(super) struct TreeDecoder {
    pub labels: StreamLabels,
    tree: TreeBuilder,
    /// The value of each open group.
    group_values: Vec<Option<Value>>,
    /// For each run of appended marks: where it began, and how many groups were open there.
    origins: Vec<(u32, usize)>,
}

impl TreeDecoder {
    pub fn decode(
        &mut self,
        marks: &[u64],
        spans: &mut Vec<Span>,
        parts: &mut Vec<MessagePart>,
        sink: &mut dyn Sink,
    ) {
        parts.clear();
        let mut words = marks.iter().copied();
        while let Some(mark) = words.next().map(word::unpack) {
            match mark.operation {
                word::LEAF => {
                    let label = self.labels.id(mark.label, sink);
                    self.tree.leaf(label, mark.number, take_value(mark.value_type, &mut words));
                }
                word::OPEN | word::OPEN_INSTANCE => {
                    let instance = if mark.operation == word::OPEN { None } else { words.next() };
                    self.tree.open(self.labels.id(mark.label, sink), instance);
                    self.group_values.push(None);
                }
                word::CLOSE => self.close(),
                word::AT => self.skip_to(mark.number, sink),
                word::CLOSE_AT => {
                    if self.tree.group_is_empty() {
                        self.tree.widen(self.bits_until(mark.number));
                    } else {
                        self.skip_to(mark.number, sink);
                    }
                    self.close();
                }
                word::GROUP_VALUE => {
                    let value = take_value(mark.value_type, &mut words);
                    if let Some(slot) = self.group_values.last_mut() {
                        *slot = value;
                    }
                }
                word::MESSAGE_PART => {
                    let (Some(message), Some(place)) = (words.next(), words.next()) else { break };
                    let span = self.tree.span_count();
                    self.tree.leaf(self.labels.id(mark.label, sink), mark.number, None);
                    if self.tree.span_count() > span {
                        let (offset_bits, resent) = ((place >> 1) as u32, place & 1 == 1);
                        parts.push(MessagePart { span: span as u32, message, offset_bits, resent });
                    }
                }
                word::PUSH_ORIGIN => {
                    self.origins.push((self.tree.position(), self.group_values.len()))
                }
                _ => self.pop_origin(),
            }
        }
        while !self.origins.is_empty() || !self.group_values.is_empty() {
            self.pop_origin();
        }
        self.tree.finish_into(spans);
    }

    /// Appended marks can neither close the groups around them nor leave their own open.
    fn groups_outside(&self) -> usize {
        self.origins.last().map_or(0, |&(_, groups)| groups)
    }

    fn pop_origin(&mut self) {
        while self.group_values.len() > self.groups_outside() {
            self.close();
        }
        self.origins.pop();
    }

    #[inline]
    fn close(&mut self) {
        if self.group_values.len() > self.groups_outside() {
            let value = self.group_values.pop().flatten();
            if let Some(group) = self.tree.close() {
                group.value = value;
            }
        }
    }

    fn bits_until(&self, position: u32) -> u32 {
        let origin = self.origins.last().map_or(0, |&(origin, _)| origin);
        origin.saturating_add(position).saturating_sub(self.tree.position())
    }

    fn skip_to(&mut self, position: u32, sink: &mut dyn Sink) {
        let bits = self.bits_until(position);
        if bits > 0 {
            self.tree.leaf(self.labels.id(label::UNATTRIBUTED, sink), bits, None);
        }
    }
}

use std::collections::HashMap;
use std::fmt;

use crate::{Event, EventKind, LabelId, LabelInfo, LabelKind, Micros, Sink, limits};

type LabelKey = (String, LabelKind, Option<u64>, bool);

/// The labels of one stream. A source fills it with [`Self::intern`]; a view, as a [`Sink`].
#[derive(Clone, Debug, Default)]
pub struct Labels {
    by_id: Vec<Option<LabelInfo>>,
    ids: HashMap<LabelKey, LabelId>,
}

impl Labels {
    /// The id of `label`. A new one is defined in `sink` first.
    pub fn intern(&mut self, label: LabelInfo, sink: &mut dyn Sink) -> Result<LabelId, LabelsFull> {
        let key = (label.name.clone(), label.kind, label.scale.map(f64::to_bits), label.estimated);
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        if self.by_id.len() >= limits::LABELS {
            return Err(LabelsFull);
        }
        let id = LabelId(self.by_id.len() as u16);
        sink.event(&Event::global(Micros::ZERO, EventKind::Label(id, label.clone())));
        self.by_id.push(Some(label));
        self.ids.insert(key, id);
        Ok(id)
    }

    /// What `id` stands for, if it has been defined.
    #[inline]
    pub fn get(&self, id: LabelId) -> Option<&LabelInfo> {
        self.by_id.get(usize::from(id.0))?.as_ref()
    }

    /// The name of `id`, or `(unknown)` if it has not been defined.
    pub fn name(&self, id: LabelId) -> &str {
        self.get(id).map_or("(unknown)", |label| &label.name)
    }
}

impl Sink for Labels {
    fn event(&mut self, event: &Event) {
        if let EventKind::Label(id, label) = &event.kind {
            let index = usize::from(id.0);
            if self.by_id.len() <= index {
                self.by_id.resize(index + 1, None);
            }
            self.by_id[index] = Some(label.clone());
        }
    }
}

/// A stream has more than [`limits::LABELS`] labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelsFull;

impl fmt::Display for LabelsFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "more labels than the limit of {}", limits::LABELS)
    }
}

impl std::error::Error for LabelsFull {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_defined_once_and_a_view_learns_it() {
        let (mut source, mut events) = (Labels::default(), Vec::new());
        let health = LabelInfo::new("health", LabelKind::Field);
        let id = source.intern(health.clone(), &mut events).unwrap();
        assert_eq!(source.intern(health, &mut events), Ok(id));
        assert_eq!(events.len(), 1);

        let mut view = Labels::default();
        view.event(&events[0]);
        assert_eq!(view.name(id), "health");
    }

    #[test]
    fn the_label_past_the_limit_is_refused() {
        let (mut labels, mut view) = (Labels::default(), Labels::default());
        let mut add =
            |n: usize| labels.intern(LabelInfo::new(&n.to_string(), LabelKind::Field), &mut view);
        assert!((0..limits::LABELS).all(|n| add(n).is_ok()));
        assert_eq!(add(limits::LABELS), Err(LabelsFull));
    }
}

//! Labels, which a line gives by number or by name. A name needs no definition.

use std::collections::HashMap;

use serde_json::Value as Parsed;
use tickscope_jsonl::{Json, NO_LABEL_ID, Problem};
use tickscope_model::{
    Event, EventKind, LabelId, LabelInfo, LabelKind, Labels, LabelsFull, Micros, Sink, Span, limits,
};

#[derive(Default)]
pub(super) struct LabelTable {
    defined: Labels,
    /// The first label of each name.
    by_name: HashMap<String, LabelId>,
    /// No id below this is free.
    first_free: u16,
    /// The names that the present line is the first to use, in the order of their first use.
    new: Vec<(LabelId, LabelInfo)>,
}

impl LabelTable {
    /// Takes a `label` line, and gives it an id if it has none.
    pub fn define(&mut self, id: &mut LabelId, label: &LabelInfo) -> Result<(), Problem> {
        check_length(&label.name)?;
        if *id == NO_LABEL_ID {
            *id = match self.by_name.get(&label.name) {
                Some(&id) if self.defined.get(id) == Some(label) => id,
                Some(_) => return Err(format!("the label `{}` is in use already", label.name)),
                None => self.free_id()?,
            };
        }
        if let Some(old) = self.defined.get(*id).filter(|&old| old != label) {
            return Err(format!("label {} is defined already, as `{}`", id.0, old.name));
        }
        self.add(*id, label.clone());
        Ok(())
    }

    /// The label that `json` stands for. A new name is one of `kind`.
    pub fn find(&mut self, json: &Parsed, kind: LabelKind) -> Result<LabelId, Problem> {
        let Parsed::String(name) = json else {
            let id = LabelId(u16::read("label", json)?);
            let undefined = || format!("label {} has not been defined", id.0);
            return self.defined.get(id).map(|_| id).ok_or_else(undefined);
        };
        if let Some(&id) = self.by_name.get(name) {
            return Ok(id);
        }
        check_length(name)?;
        let (id, label) = (self.free_id()?, LabelInfo::new(name, kind));
        self.add(id, label.clone());
        self.new.push((id, label));
        Ok(id)
    }

    /// Defines the present line's new names in `sink`. One whose first span has children is a group.
    pub fn announce(&mut self, spans: &[Span], sink: &mut dyn Sink) {
        let mut pairs = spans.windows(2);
        for (id, mut label) in std::mem::take(&mut self.new) {
            if pairs
                .find(|pair| pair[0].label == id)
                .is_some_and(|pair| pair[1].depth > pair[0].depth)
            {
                label.kind = LabelKind::Group;
            }
            sink.event(&self.add(id, label));
        }
    }

    fn add(&mut self, id: LabelId, label: LabelInfo) -> Event {
        self.by_name.entry(label.name.clone()).or_insert(id);
        let event = Event::global(Micros::ZERO, EventKind::Label(id, label));
        self.defined.event(&event);
        event
    }

    fn free_id(&mut self) -> Result<LabelId, Problem> {
        let mut ids = self.first_free..limits::LABELS as u16;
        let free = ids.find(|&id| self.defined.get(LabelId(id)).is_none());
        self.first_free = free.ok_or_else(|| LabelsFull.to_string())?;
        Ok(LabelId(self.first_free))
    }
}

fn check_length(name: &str) -> Result<(), Problem> {
    if name.len() > limits::LABEL_BYTES {
        return Err(format!("a label is over the limit of {} B", limits::LABEL_BYTES));
    }
    Ok(())
}

//! Labels, which a line gives by number or by name. A name needs no definition.

use std::collections::HashMap;

use serde_json::Value as Json;
use tickscope_model::{
    Event, EventKind, LabelId, LabelInfo, LabelKind, Labels, LabelsFull, Micros, Sink, limits,
};

use super::object::{Object, Problem, convert};

#[derive(Default)]
pub(super) struct LabelTable {
    defined: Labels,
    /// The first label of each name.
    by_name: HashMap<String, LabelId>,
    /// No id below this is free.
    first_free: u16,
}

impl LabelTable {
    /// Reads a `label` line.
    pub fn define(&mut self, object: &mut Object) -> Result<EventKind, Problem> {
        let kind = object.choice("kind", LabelKind::ALL, LabelKind::name)?;
        let label = named(&object.need::<String>("name")?, kind.unwrap_or(LabelKind::Field))?
            .with_scale(object.get("scale")?)
            .with_estimated(object.or_default("estimated")?);
        let same = |id: &LabelId| self.defined.get(*id) == Some(&label);
        let id = match object.get::<u16>("id")? {
            Some(id) if usize::from(id) >= limits::LABELS => return Err(LabelsFull.to_string()),
            Some(id) => LabelId(id),
            None => match self.by_name.get(&label.name) {
                Some(id) if same(id) => *id,
                Some(_) => return Err(format!("the label `{}` is in use already", label.name)),
                None => self.free_id()?,
            },
        };
        if let Some(old) = self.defined.get(id).filter(|&old| *old != label) {
            return Err(format!("label {} is defined already, as `{}`", id.0, old.name));
        }
        Ok(self.add(id, label).kind)
    }

    /// The label that `json` stands for. A new name is defined in `sink`, as one of `kind`.
    pub fn find(
        &mut self,
        json: &Json,
        kind: LabelKind,
        sink: &mut dyn Sink,
    ) -> Result<LabelId, Problem> {
        let Json::String(name) = json else {
            let id = LabelId(convert("label", json)?);
            let undefined = || format!("label {} has not been defined", id.0);
            return self.defined.get(id).map(|_| id).ok_or_else(undefined);
        };
        if let Some(&id) = self.by_name.get(name) {
            return Ok(id);
        }
        let id = self.free_id()?;
        sink.event(&self.add(id, named(name, kind)?));
        Ok(id)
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

fn named(name: &str, kind: LabelKind) -> Result<LabelInfo, Problem> {
    if name.len() > limits::LABEL_BYTES {
        return Err(format!("a label is over the limit of {} B", limits::LABEL_BYTES));
    }
    Ok(LabelInfo::new(name, kind))
}

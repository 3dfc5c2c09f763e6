use std::ops::RangeInclusive;

use tickscope_model::{Direction, LabelKind};

use super::commands::whole_number;
use super::tree::Line;

/// Narrows a dump to the records that meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only what travels, or was meant to travel, this way.
    pub direction: Option<Direction>,
    /// Only what belongs to these ticks.
    pub ticks: Option<RangeInclusive<u32>>,
    /// Only this entity: its updates, despawns and commands, and when it was held back.
    pub entity: Option<u64>,
    /// Only the spans of this name, in any letter case.
    pub label: Option<String>,
}

/// What a record is about, as far as a filter asks. It fails a condition on what it lacks.
#[derive(Default)]
pub(super) struct Subject<'a> {
    pub direction: Option<Direction>,
    pub tick: Option<u32>,
    pub entity: Option<u64>,
    pub label: Option<&'a str>,
}

impl Filter {
    pub(super) fn accepts(&self, subject: &Subject) -> bool {
        self.accepts_packet(subject.direction, subject.tick)
            && (self.entity.is_none() || self.entity == subject.entity)
            && (self.label.is_none() || subject.label.is_some_and(|name| self.is_label(name)))
    }

    pub(super) fn accepts_packet(&self, direction: Option<Direction>, tick: Option<u32>) -> bool {
        (self.direction.is_none() || self.direction == direction)
            && self.ticks.as_ref().is_none_or(|ticks| tick.is_some_and(|it| ticks.contains(&it)))
    }

    pub(super) fn looks_at_spans(&self) -> bool {
        self.entity.is_some() || self.label.is_some()
    }

    pub(super) fn is_label(&self, name: &str) -> bool {
        self.label.as_ref().is_some_and(|label| label.eq_ignore_ascii_case(name))
    }

    /// Cuts a tree down to the spans asked for, with all above and below them. Gives whether any is left.
    pub(super) fn prune(&self, root: &mut Line) -> bool {
        self.keep(root, self.entity.is_none(), self.label.is_none())
    }

    fn keep(&self, line: &mut Line, in_entity: bool, in_label: bool) -> bool {
        let in_entity = in_entity || entity_of(line) == self.entity;
        let named = |line: &Line| self.is_label(&line.label.name);
        let in_label = in_label || named(line) || line.annotations().any(named);
        if in_entity && in_label {
            return true;
        }
        // A block's record must still sum to its total, so it stays whole or goes whole.
        if line.is_commands() {
            return in_entity && holds(line, &named);
        }
        line.unclaimed = 0;
        line.children.retain_mut(|it| it.is_annotation() || self.keep(it, in_entity, in_label));
        line.parts().next().is_some()
    }
}

tickscope_model::setters!(Filter {
    with_direction(direction: impl Into<Option<Direction>>),
    with_ticks(ticks: impl Into<Option<RangeInclusive<u32>>>),
    with_entity(entity: impl Into<Option<u64>>),
    with_label(label: impl Into<Option<String>>),
});

fn holds(line: &Line, wanted: &impl Fn(&Line) -> bool) -> bool {
    line.children.iter().any(|child| wanted(child) || holds(child, wanted))
}

fn entity_of(line: &Line) -> Option<u64> {
    match line.label.kind {
        LabelKind::Commands => line.annotation("entityId").and_then(whole_number),
        LabelKind::Entity => line.instance,
        _ => line.instance.filter(|_| line.label.name == "despawn"),
    }
}

//! A packet's spans as rows, for an inspector.

use tickscope_model::{LabelInfo, LabelKind};

use super::text::Shown;
use super::tree::Line;

/// One span of a packet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Row {
    /// 0 at the top.
    pub depth: usize,
    /// Its label's name.
    pub name: String,
    /// The [name](LabelKind::name) of its label's kind. A category has none.
    pub kind: Option<&'static str>,
    /// Which one it is, such as an entity's id. It is text, since JSON's readers round large numbers.
    pub instance: Option<String>,
    /// Its value, as the dump prints it.
    pub value: Option<String>,
    /// Its first bit in the packet. Categories and annotations have no place.
    pub offset: Option<u32>,
    /// Its width, its children included.
    pub bits: u32,
    /// Its width is an estimate.
    pub estimated: bool,
    /// Such as `resent` or `a slice`.
    pub remark: Option<&'static str>,
}

impl Row {
    fn unattributed(depth: usize, offset: Option<u32>, bits: u32) -> Option<Self> {
        let (name, kind) = (LabelInfo::UNATTRIBUTED.to_owned(), Some(LabelKind::Overhead.name()));
        (bits > 0).then(|| Self { depth, name, kind, offset, bits, ..Self::default() })
    }
}

pub(super) fn of_categories(root: &Line) -> Vec<Row> {
    let row =
        |line: &Line| Row { name: line.label.name.clone(), bits: line.bits, ..Row::default() };
    let rest = if root.children.is_empty() { root.bits } else { root.unclaimed };
    root.children.iter().map(row).chain(Row::unattributed(0, None, rest)).collect()
}

pub(super) fn of_tree(root: &Line) -> Vec<Row> {
    let mut rows = Vec::new();
    add_children(root, 0, 0, &mut rows);
    rows
}

fn add_children(parent: &Line, depth: usize, mut offset: u32, rows: &mut Vec<Row>) {
    for line in &parent.children {
        let bits = if line.is_annotation() { 0 } else { line.bits };
        rows.push(Row {
            depth,
            name: line.label.name.clone(),
            kind: Some(line.label.kind.name()),
            instance: line.instance.filter(|_| !line.is_commands()).map(|it| it.to_string()),
            value: line.value.map(|value| Shown(value, line.label).to_string()),
            offset: (!line.is_annotation()).then_some(offset),
            bits,
            estimated: line.label.estimated,
            remark: line.remark.or((!line.whole).then_some("a slice")),
        });
        add_children(line, depth + 1, offset, rows);
        offset = offset.saturating_add(bits);
    }
    rows.extend(Row::unattributed(depth, Some(offset), parent.unclaimed));
}

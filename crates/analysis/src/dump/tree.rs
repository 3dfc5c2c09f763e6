//! A packet's spans as a tree of lines, and their text.

use tickscope_model::{LabelInfo, LabelKind, Value};

use super::text::{Safe, Shown, put};

/// One span, and what lies below it.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub label: &'a LabelInfo,
    /// The width that it claims, even if its parent has less: a dump is for finding wrong marks.
    pub bits: u32,
    pub instance: Option<u64>,
    pub value: Option<&'a Value>,
    /// All of it is in this packet.
    pub whole: bool,
    pub resent: bool,
    pub remark: Option<&'static str>,
    pub children: Vec<Line<'a>>,
    /// Its bits that no child claims, if any child has bits.
    pub unclaimed: u32,
}

impl<'a> Line<'a> {
    pub fn new(label: &'a LabelInfo, bits: u32) -> Self {
        let (instance, value, remark, children) = (None, None, None, Vec::new());
        Self {
            label,
            bits,
            instance,
            value,
            whole: true,
            resent: false,
            remark,
            children,
            unclaimed: 0,
        }
    }

    pub fn balanced(self) -> Self {
        let claimed = self.parts().map(|part| part.bits).reduce(u32::saturating_add);
        Self { unclaimed: claimed.map_or(0, |claimed| self.bits.saturating_sub(claimed)), ..self }
    }

    pub fn is_annotation(&self) -> bool {
        self.label.kind == LabelKind::Annotation
    }

    /// A block that can be printed as a `[CSS]` or `[CRS]` record.
    pub fn is_commands(&self) -> bool {
        self.label.kind == LabelKind::Commands && self.whole
    }

    /// The children that are not annotations.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| !child.is_annotation())
    }

    pub fn annotations(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_annotation())
    }

    pub fn annotation(&self, name: &str) -> Option<&'a Value> {
        self.annotations().find(|child| child.label.name == name)?.value
    }

    /// The blocks of commands at or below this line.
    pub fn blocks<'b>(&'b self, found: &mut Vec<&'b Self>) {
        match self.is_commands() {
            true => found.push(self),
            false => self.children.iter().for_each(|child| child.blocks(found)),
        }
    }

    /// Ends a line with its annotations. Those of one name that follow each other are one list.
    pub fn write_annotations(&self, out: &mut String) {
        let mut previous = None;
        for annotation in self.annotations() {
            let name = annotation.label.name.as_str();
            if previous.replace(name) != Some(name) {
                put!(out, " | {}:", Safe(name));
            }
            if let Some(value) = annotation.value {
                put!(out, " {}", Shown(value, annotation.label));
            }
        }
        out.push('\n');
    }

    /// Writes all that is below this line. `expand` shows the spans of every block of commands, and
    /// not only of those whose record has no text for its inputs.
    pub fn write_children(&self, out: &mut String, depth: usize, expand: bool) {
        let indent = |out: &mut String| (0..depth).for_each(|_| out.push('\t'));
        for line in self.parts() {
            indent(out);
            line.write_own(out);
            let has_text = || line.children.iter().any(|input| input.annotation("text").is_some());
            if line.is_commands() && !expand && has_text() {
                out.push('\n');
            } else {
                line.write_annotations(out);
                line.write_children(out, depth + 1, expand);
            }
        }
        if self.unclaimed > 0 {
            indent(out);
            put!(out, "{} ({} bits)\n", LabelInfo::UNATTRIBUTED, self.unclaimed);
        }
    }

    fn write_own(&self, out: &mut String) {
        put!(out, "{}", Safe(&self.label.name));
        if let Some(instance) = self.instance.filter(|_| !self.is_commands()) {
            put!(out, " #{instance}");
        }
        match self.value {
            Some(Value::Text(text)) => put!(out, " = \"{}\"", Safe(text)),
            Some(value) => put!(out, " = {}", Shown(value, self.label)),
            None => {}
        }
        put!(out, " ({}{} bits", if self.label.estimated { "~" } else { "" }, self.bits);
        for remark in [(!self.whole).then_some("a slice"), self.remark].into_iter().flatten() {
            put!(out, ", {remark}");
        }
        out.push(')');
    }
}

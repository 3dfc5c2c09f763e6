//! A span tree whose labels are still names.

use tickscope_model::{LabelKind, Value};

#[derive(Debug)]
pub(super) struct Node<'a> {
    pub name: &'a str,
    pub kind: LabelKind,
    pub bits: u32,
    pub instance: Option<u64>,
    pub value: Option<Value>,
    pub children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn new(kind: LabelKind, name: &'a str, bits: u32) -> Self {
        Self { name, kind, bits, instance: None, value: None, children: Vec::new() }
    }

    pub fn overhead(name: &'a str, bits: u32) -> Self {
        Self::new(LabelKind::Overhead, name, bits)
    }

    pub fn annotation(name: &'a str, value: Value) -> Self {
        Self { value: Some(value), ..Self::new(LabelKind::Annotation, name, 0) }
    }

    /// The bits of its children together.
    pub fn claimed(&self) -> u32 {
        self.children.iter().fold(0, |sum, child| sum.saturating_add(child.bits))
    }

    /// A stated total stands, so parts that add up to more are dropped: nothing says which is wrong.
    /// Gives whether all fitted.
    pub fn fit(&mut self) -> bool {
        let mut fitted = self.claimed() <= self.bits;
        if !fitted {
            self.children.retain(|child| child.kind == LabelKind::Annotation);
        }
        for child in &mut self.children {
            fitted &= child.fit();
        }
        fitted
    }
}

pub(super) const OVERFULL: &str = "the parts add up to more than their total, which alone is kept";

//! Numbers the paths of the ledger.

use rustc_hash::FxHashMap;
use tickscope_model::{Direction, LabelKind};

/// Past this much text, new names share one path called `(other)` under their parent.
const MAX_BYTES: usize = 32 << 20;

/// A path of the ledger, such as `down/snapshot/Player/health`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Path {
    /// Its names, joined by `/`.
    pub text: String,
    /// Its last name.
    pub name: String,
    /// The kind of its label. Directions and categories have none.
    pub kind: Option<LabelKind>,
    /// Its level; 0 is a direction.
    pub depth: usize,
    parent: Option<usize>,
    pub(super) is_overflow: bool,
}

/// Every path so far. Spans of one name under one parent share a path.
#[derive(Debug)]
pub struct Paths {
    list: Vec<Path>,
    children: FxHashMap<(usize, u32), usize>,
    names: Vec<String>,
    name_ids: FxHashMap<String, u32>,
    bytes: usize,
}

impl Default for Paths {
    fn default() -> Self {
        let list = Direction::BOTH.map(|direction| Path {
            text: direction.name().to_owned(),
            name: direction.name().to_owned(),
            kind: None,
            depth: 0,
            parent: None,
            is_overflow: false,
        });
        let (children, names, name_ids) = Default::default();
        Self { list: list.into(), children, names, name_ids, bytes: 0 }
    }
}

impl Paths {
    /// The path with the number that an [`Entry`](super::Entry) gives.
    pub fn get(&self, number: usize) -> &Path {
        &self.list[number]
    }

    pub(crate) fn parent(&self, number: usize) -> Option<&Path> {
        self.list[number].parent.map(|parent| &self.list[parent])
    }

    /// The names from its direction down to it.
    pub(crate) fn names(&self, number: usize) -> Vec<String> {
        let upwards = std::iter::successors(Some(number), |&it| self.list[it].parent);
        let mut names: Vec<_> = upwards.map(|it| self.list[it].name.clone()).collect();
        names.reverse();
        names
    }

    pub(super) fn name_id(&mut self, name: &str) -> u32 {
        self.name_ids.get(name).copied().unwrap_or_else(|| {
            let id = self.names.len() as u32;
            self.names.push(name.to_owned());
            self.name_ids.insert(name.to_owned(), id);
            id
        })
    }

    #[inline]
    pub(super) fn child(&mut self, parent: usize, name: u32, kind: Option<LabelKind>) -> usize {
        match self.children.get(&(parent, name)) {
            Some(&child) => child,
            None => self.new_child(parent, name, kind),
        }
    }

    #[cold]
    fn new_child(&mut self, parent: usize, name: u32, kind: Option<LabelKind>) -> usize {
        let is_overflow = self.bytes > MAX_BYTES;
        let (id, kind) = if is_overflow { (self.name_id("(other)"), None) } else { (name, kind) };
        *self.children.entry((parent, id)).or_insert_with(|| {
            let (above, name) = (&self.list[parent], self.names[id as usize].clone());
            let (text, depth) = (format!("{}/{name}", above.text), above.depth + 1);
            self.bytes += text.len() + size_of::<Path>();
            self.list.push(Path { text, name, kind, depth, parent: Some(parent), is_overflow });
            self.list.len() - 1
        })
    }
}

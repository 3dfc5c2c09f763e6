//! Reads the ghosts of a snapshot record, and leaves out those that the server took back.

use std::collections::HashMap;

use tickscope_model::{LabelKind, Value};

use super::tree::{Node, OVERFULL};
use super::words::{Faults, after, first_line, number, number_after};

const UNKNOWN_TYPE: &str = "(unknown ghost type)";

#[derive(Clone, Copy)]
enum Sign {
    Ghost,
    /// The ghosts that follow are of this type.
    Type,
    /// As `Type`, for a child in a ghost group, of which a server prints only the number.
    ChildType,
    GroupBegins,
    GroupEnds,
    GroupFailed,
    /// The last ghost did not fit.
    UndoGhost,
    /// Nothing in the last chunk had changed.
    UndoChunk,
    /// The snapshot is written again, with more room.
    Restart,
}

const SIGNS: [(&str, Sign); 12] = [
    ("GID:", Sign::Ghost),
    ("[SerializeChunk:", Sign::Type),
    ("GhostType:", Sign::Type),
    (" Type:", Sign::ChildType),
    ("GhostGroup.Len:", Sign::GroupBegins),
    ("GrpLen:", Sign::GroupBegins),
    ("] Failed!", Sign::GroupFailed),
    ("] Ok!", Sign::GroupEnds),
    ("undoing write of ent:", Sign::UndoGhost),
    ("Undid write of static", Sign::UndoChunk),
    ("Skip last chunk", Sign::UndoChunk),
    ("[SendEntities]", Sign::Restart),
];

/// Each sign, with the text from its end to the next.
fn signs(text: &str) -> Vec<(Sign, &str)> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        let mut signs = SIGNS.iter().filter(|(word, _)| word.as_bytes()[0] == rest[0]);
        let mut sign = signs.find(|(word, _)| rest.starts_with(word.as_bytes())).copied();
        if rest.starts_with(b"]\n") && text[..at].trim_end_matches([' ', '\t']).ends_with('\n') {
            sign = Some(("]", Sign::GroupEnds));
        }
        // An error message names a ghost's type in parentheses.
        match sign.filter(|_| at == 0 || bytes[at - 1] != b'(') {
            Some((word, sign)) => {
                found.push((sign, at, at + word.len()));
                at += word.len();
            }
            None => at += 1,
        }
    }
    let ends = found.iter().skip(1).map(|next| next.1).chain([text.len()]);
    found.iter().zip(ends).map(|(&(sign, _, start), end)| (sign, &text[start..end])).collect()
}

/// The names of ghost types by their numbers, as far as the dump has told.
#[derive(Default)]
pub(super) struct GhostTypes(HashMap<u16, String>);

impl GhostTypes {
    /// Learns the types that a record names.
    pub fn learn(&mut self, record: &str) {
        let lines =
            ["[SerializeChunk:", "GhostType:"].into_iter().flat_map(|it| record.split(it).skip(1));
        for (name, index) in lines.map(type_name) {
            if let Some(index) = index.filter(|index| !self.0.contains_key(index)) {
                self.0.insert(index, tickscope_model::text::truncate(name, 256).to_owned());
            }
        }
    }
}

/// Reads `12] Ship(0), Count:3`, `Ship(0) RelevantGhostCount:3` or `Ship RelevantGhostCount:3`.
fn type_name(text: &str) -> (&str, Option<u16>) {
    let line = first_line(text).0;
    let chunk = number::<u64>(line).and_then(|(_, rest)| rest.strip_prefix("] "));
    let line = chunk.unwrap_or(line);
    let end = [", Count:", " RelevantGhostCount:"].iter().find_map(|end| line.find(end));
    let title = line[..end.unwrap_or(line.len())].trim();
    // A prefab may be called `Ship (1)`, but the number that Unity adds has no space before it.
    let numbered = title.strip_suffix(')').and_then(|title| title.rsplit_once('('));
    match numbered.map(|(name, index)| (name, index.parse().ok())) {
        Some((name, index @ Some(_))) if !name.ends_with(' ') => (name, index),
        _ => (title, None),
    }
}

/// The ghosts of one snapshot.
#[derive(Default)]
pub(super) struct Ghosts<'a> {
    pub all: Vec<Node<'a>>,
    /// Where in `all` each ghost is that is no child in a group.
    roots: Vec<usize>,
}

impl<'a> Ghosts<'a> {
    pub fn read(record: &'a str, types: &'a GhostTypes, faults: &mut Faults) -> Self {
        let mut this = Self::default();
        let (mut name, mut chunk_start) = (UNKNOWN_TYPE, 0);
        // While in a group, the type of its root.
        let mut outer = None;
        for (sign, text) in signs(record) {
            match sign {
                Sign::Ghost => {
                    let Some(ghost) = ghost(name, text, faults) else { continue };
                    if outer.is_none() {
                        this.roots.push(this.all.len());
                    }
                    this.all.push(ghost);
                }
                Sign::Type | Sign::ChildType if outer.is_some() => {
                    let index = number(text).filter(|_| !text.contains("RelevantGhostCount:"));
                    name = match index {
                        Some((index, _)) => {
                            types.0.get(&index).map_or(UNKNOWN_TYPE, String::as_str)
                        }
                        None => type_name(text).0,
                    };
                }
                Sign::Type => (name, chunk_start) = (type_name(text).0, this.count()),
                Sign::GroupBegins => outer = outer.or(Some(name)),
                Sign::GroupEnds => name = outer.take().unwrap_or(name),
                Sign::GroupFailed => {
                    name = outer.take().unwrap_or(name);
                    this.keep(this.count().saturating_sub(1));
                }
                Sign::UndoGhost if outer.is_none() => this.keep(this.count().saturating_sub(1)),
                Sign::UndoChunk => this.keep(chunk_start),
                Sign::Restart => (this, outer) = (Self::default(), None),
                Sign::UndoGhost | Sign::ChildType => {}
            }
        }
        this
    }

    /// How many there are, as Unity counts updates.
    pub fn count(&self) -> usize {
        self.roots.len()
    }

    /// Keeps the first `count`, with their children.
    pub fn keep(&mut self, count: usize) {
        if let Some(&end) = self.roots.get(count) {
            self.all.truncate(end);
            self.roots.truncate(count);
        }
    }
}

/// Reads what follows `GID:`, unless that is only a remark about the ghost.
fn ghost<'a>(name: &'a str, text: &'a str, faults: &mut Faults) -> Option<Node<'a>> {
    let line = first_line(text).0;
    let is_written = line.contains("ask:") || line.contains("SKIP") || sizes(line).next().is_some();
    let Some((id, rest)) = number::<i64>(text).filter(|_| is_written) else {
        if is_written {
            faults.add(text, "expected a ghost's id");
        }
        return None;
    };
    let mut ghost = Node::new(LabelKind::Entity, name, 0);
    // The ids of ghosts that were placed in a scene have the top bit set, and print as negative.
    ghost.instance = Some((id as u32).into());
    let spawn = number_after(line, "SpawnTick:").map(Value::Uint);
    ghost.children.extend(spawn.map(|tick| Node::annotation("spawnTick", tick)));

    let mut total = None;
    for (title, size) in sizes(rest) {
        let Ok(bits) = size.parse() else {
            if size.as_ptr() < line.as_bytes().as_ptr_range().end {
                faults.add(size, "expected a size, such as `(12b)`");
            }
            continue;
        };
        let Some(bits) = faults.within_limit(size, bits) else { continue };
        match component_name(title) {
            Some(component) => {
                ghost.children.push(Node::new(LabelKind::Component, component, bits))
            }
            None if title.ends_with("Total ") || title.ends_with("SKIP ") => {
                total = Some(bits);
                break;
            }
            None => {}
        }
    }
    ghost.bits = total.unwrap_or(ghost.claimed());
    if !ghost.fit() {
        faults.add(text, OVERFULL);
    }
    Some(ghost)
}

/// Each `(12b)`, as the text before it and its number. Some releases print `B`, and mean bits too.
fn sizes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive(')')
        .filter_map(|piece| piece.strip_suffix(')')?.strip_suffix(['b', 'B'])?.rsplit_once('('))
}

/// Takes `Type` from ` SpawnTick:5 ChangeMask:101 CONT Type:field,field `.
fn component_name(title: &str) -> Option<&str> {
    let mut rest = title.rsplit('\n').next()?.trim_start();
    let leads = ["SpawnTick:", "ChangeMask:", "Changemask:"];
    while rest.starts_with("CONT ") || leads.iter().any(|lead| rest.starts_with(lead)) {
        rest = after(rest, " ")?;
    }
    Some(rest.rsplit_once(':')?.0)
}

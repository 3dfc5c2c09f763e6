//! Reads the ghosts of a snapshot record, and leaves out those that the server took back.

use tickscope_model::{LabelKind, Value};

use super::ghost_types::{GhostTypes, type_name, type_number};
use super::tree::{Node, OVERFULL};
use super::words::{Faults, first_line, number, number_after};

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
                    name = match type_number(text) {
                        Some(index) => types.name(index).unwrap_or(UNKNOWN_TYPE),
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

    let (mut total, mut unsized_components) = (None, Vec::new());
    for (title, size) in sizes(rest) {
        let Ok(bits) = size.parse() else {
            if size.as_ptr() < line.as_bytes().as_ptr_range().end {
                faults.add(size, "expected a size, such as `(12b)`");
            }
            continue;
        };
        let Some(bits) = faults.within_limit(size, bits) else { continue };
        let is_total = title.split(char::is_whitespace).nth_back(1) == Some("Total")
            || title.ends_with("SKIP ");
        let mut components = components(title);
        if let Some(last) = components.last_mut().filter(|_| !is_total) {
            last.bits = Some(bits);
        }
        for Component { name, bits } in components {
            match bits.and_then(|bits| faults.within_limit(title, bits.into())) {
                Some(bits) => ghost.children.push(Node::new(LabelKind::Component, name, bits)),
                None => unsized_components.push((ghost.children.len(), name)),
            }
        }
        if is_total {
            total = Some(bits);
            break;
        }
    }
    // The total is the sum of the components, so it gives the size of one that has none.
    if let (Some(total), &[(place, name)]) = (total, &unsized_components[..]) {
        let bits = total.saturating_sub(ghost.claimed());
        ghost.children.insert(place, Node::new(LabelKind::Component, name, bits));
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

struct Component<'a> {
    name: &'a str,
    bits: Option<u32>,
}

/// The components in the text before a size, such as ` ChangeMask:101 CONT Big: Health:Value `.
///
/// Unity formats ` Type:field,field (12b)` in 125 B. Of a longer one it leaves out the fields and all
/// after them, or stops inside the size, whose digits are either all there or all missing.
fn components(title: &str) -> Vec<Component<'_>> {
    let (earlier, last) = title.rsplit_once('\n').unwrap_or(("", title));
    // Any other line is custom text between two messages.
    let lines = earlier.lines().filter(|line| line.ends_with(" CONT")).chain([last]);
    let mut found = Vec::new();
    for line in lines {
        let mut rest = line.trim_start();
        while let Some(colon) = rest.find(':') {
            let end = rest[colon..].find(' ').map_or(rest.len(), |space| colon + space);
            let name = rest[..end].rsplit_once(':').map_or("", |(name, _)| name);
            let name = name.trim_start_matches("CONT ");
            rest = rest[end..].trim_start();
            let size =
                rest.strip_prefix('(').map(|size| size.split_once(' ').unwrap_or((size, "")));
            rest = size.map_or(rest, |(_, after)| after.trim_start());
            if !["SpawnTick", "ChangeMask", "Changemask"].contains(&name) {
                let bits = size.and_then(|(size, _)| number(size)).map(|(bits, _)| bits);
                found.push(Component { name, bits });
            }
        }
    }
    found
}
